"""A reward in a user's own file, from the study file to the training job."""

import json
from pathlib import Path

import pytest

from freerun.errors import UserError
from freerun.study.reasons import reasons_to_train
from freerun.study.running import stages

MINE = """\
from scale import SCALE

def reward(outputs, references):
    return [SCALE for _ in outputs]
"""
STRATEGIES = {"mrt": {}, "mine": {"method": "mrt", "reward": "rewards/mine.py", "samples": 2}}


@pytest.fixture
def folder(store):
    Path("rewards").mkdir()
    Path("rewards/mine.py").write_text(MINE)
    Path("rewards/scale.py").write_text("SCALE = 0.25")
    return Path("rewards")


def test_an_edit_reruns_only_the_jobs_that_use_the_file(plan_of, store, folder):
    before = plan_of(strategies=STRATEGIES)
    (folder / "mine.py").write_text(f"# A comment.\n{MINE}")
    assert plan_of(strategies=STRATEGIES).runs == before.runs
    (folder / "scale.py").write_text("SCALE = 0.5")
    after = plan_of(strategies=STRATEGIES)
    (changed,) = [name for name, key in after.runs.items() if key != before.runs[name]]
    assert "/mine/" in changed
    reasons = {job.name: reason for job, reason in reasons_to_train(after, before, store)}
    assert reasons[changed] == "the reward's source changed"


def test_the_file_is_found_beside_the_study_wherever_that_is_moved(plan_of, folder):
    before = plan_of(strategies=STRATEGIES)
    Path("moved").mkdir()
    for name in ("rewards", "data"):
        Path(name).rename(f"moved/{name}")
    assert plan_of(file="moved/config.yaml", strategies=STRATEGIES).runs == before.runs


@pytest.mark.parametrize(
    ("source", "message"),
    [(None, "there is no file"), ("x = 1", "must define a function"), ("1 / 0", "line 1: Zero")],
)
def test_planning_checks_the_file(plan_of, folder, source, message):
    if source:
        (folder / "mine.py").write_text(source)
    else:
        (folder / "mine.py").unlink()
    with pytest.raises(UserError, match=rf"strategies\.mine\.reward: .*{message}"):
        plan_of(strategies=STRATEGIES)


def test_the_job_trains_on_the_reward_as_it_was_planned(
    plan_of, store, folder, toy_corpus, monkeypatch
):
    monkeypatch.setenv("FREERUN_DEVICE", "cpu")
    plan = plan_of(strategies=STRATEGIES, finetune={"steps": 1, "batch_tokens": 32})
    (job,) = [plan.jobs[key] for name, key in plan.runs.items() if "/mine/" in name]
    needs = {name: toy_corpus / name for name in ("subwords", "arrays")}
    needs["corpus"] = toy_corpus / "clean"
    stages.train(job, store[job.key], needs)
    assert json.loads((store[job.key].output / "log.jsonl").read_text())["reward"] == 0.25

    (folder / "scale.py").write_text("SCALE = 0.5")
    with pytest.raises(UserError, match=r"The source of .*mine\.py"):
        stages.train(job, store[job.key], needs)
