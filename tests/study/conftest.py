from pathlib import Path

import pytest
import yaml

from freerun.study.planning import load_plan
from freerun.study.store import Store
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
