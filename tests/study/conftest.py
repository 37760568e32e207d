from pathlib import Path

import pytest
import yaml

from freerun.study.planning import load_plan
from freerun.study.running.worker import work
from freerun.study.store import Store
from freerun.study.view import View
from workflow.project import tiny_study, write_corpus


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "data")
    return Store()


@pytest.fixture
def plan_of(store):
    """Plan the tiny study with some sections replaced, or a file's whole content."""

    def plan(content=None, file="config.yaml", **changes):
        content = content or yaml.safe_dump(tiny_study(**changes), sort_keys=False)
        Path(file).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_plan(Path(file), store)

    return plan


@pytest.fixture
def run_here(store, monkeypatch):
    """Every job in this process, which spares each the start of Python."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("FREERUN_DEVICE", "cpu")

    def run(plan):
        for key, job in plan.whole_run.items():
            if not store[key].is_finished():
                store[key].write(job)
                store[key].output.mkdir()
                work(store[key])
        view = View(store, plan.name)
        view.update(plan)
        return view.path

    return run
