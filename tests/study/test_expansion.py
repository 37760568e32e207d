"""Which jobs a study asks for, and what their keys depend on."""

from pathlib import Path

import pytest

from freerun.errors import UserError
from freerun.strategies.mixer import Mixer
from freerun.study.plan import Job, Plan
from freerun.study.planning import load_plan
from freerun.study.reasons import reasons_to_train
from freerun.study.revisions import REVISIONS
from freerun.study.running.stages import STAGES
from freerun.study.store import Store
from study.plans import controls, points, run
from workflow.project import TINY_MODEL, append, tiny_study

DATASET = tiny_study()["datasets"]["words"]


def test_a_key_is_the_same_in_every_version():
    job = Job("train", "any name", 1, {"b": 0.1, "a": [1]}, {"start": "f"}, context={"any": 1})
    assert job.key == "d8467eb123ddbefa"


def test_every_stage_has_a_revision():
    assert STAGES.keys() == REVISIONS.keys()


def test_a_plan_survives_being_stored(plan_of):
    plan = plan_of()
    assert Plan.from_dict(plan.as_dict()) == plan


def test_the_order_of_rows_and_seeds_is_no_part_of_a_plan(plan_of):
    first = plan_of(seeds=[1, 2], strategies={"r_drop": {}, "ss_decoding": {}})
    assert plan_of(seeds=[2, 1], strategies={"ss_decoding": {}, "r_drop": {}}) == first
    assert list(controls(first)) == [
        "copy",
        "pretrained",
        "teacher_forcing",
        "r_drop",
        "ss_decoding",
    ]


def test_names_labels_and_file_names_reach_only_the_report(plan_of):
    before = plan_of()
    Path("data/train.en").rename("data/other.en")
    after = plan_of(
        name="renamed",
        datasets={"other": DATASET | {"train": ["data/other.en", "data/train.xx"]}},
        strategies={"mine": {"method": "ss_decoding", "label": "Mine & better"}},
    )
    assert [after.jobs[key].stage for key in after.jobs.keys() - before.jobs.keys()] == ["report"]


def test_a_new_seed_adds_jobs_and_changes_none(plan_of):
    one, two = plan_of(), plan_of(seeds=[1, 2])
    assert [one.jobs[key].stage for key in one.jobs.keys() - two.jobs.keys()] == ["report"]
    assert run(two, "pretrained", 1).key != run(two, "pretrained", 2).key


def test_a_strategy_and_its_matched_control_may_have_only_some_seeds(plan_of):
    strategies = {"r_drop": {"only": {"seeds": [2]}, "match_arithmetic": True}, "ss_decoding": {}}
    plan = plan_of(seeds=[1, 2], strategies=strategies, diagnostics=True)
    assert {title.split("/", 2)[2] for title in plan.runs if "r_drop" in title} == {
        "r_drop/seed2",
        "teacher_forcing.arithmetic_of_r_drop/seed2",
    }
    assert run(plan, "r_drop", 2).needs["start"] == run(plan, "pretrained", 2).key
    assert "diagnose words/tiny/r_drop/seed2" in {job.title for job in plan.jobs.values()}
    first = load_plan(Path("config.yaml"), Store(), {"seeds": 1})
    assert {title.split("/")[2] for title in first.runs} == {
        "pretrained",
        "teacher_forcing",
        "ss_decoding",
    }
    with pytest.raises(UserError, match=r"r_drop\.only\.seeds: 2: unknown seed"):
        plan_of(strategies=strategies)


def test_a_fixed_pretraining_seed_is_shared(plan_of):
    plan = plan_of(seeds=[1, 2], pretrain={"seed": 7})
    first, second = run(plan, "ss_decoding", 1), run(plan, "ss_decoding", 2)
    assert first.needs["start"] == second.needs["start"]
    assert plan.jobs[first.needs["start"]].settings["seed"] == 7
    assert (first.settings["seed"], second.settings["seed"]) == (1, 2)


def test_a_raised_revision_reruns_its_stage_and_what_follows(plan_of, monkeypatch):
    before = plan_of()
    monkeypatch.setitem(REVISIONS, "decode", REVISIONS["decode"] + 1)
    after = plan_of()
    stages = {after.jobs[key].stage for key in after.jobs.keys() - before.jobs.keys()}
    assert stages == {"decode", "score", "report"}


def test_later_layers_win(plan_of, monkeypatch):
    monkeypatch.setattr(Mixer, "finetune", {"clip_norm": 3, "warmup": 3, "weight_decay": 3})
    plan = plan_of(
        pretrain={"batch_tokens": 64, "steps": 99, "clip_norm": 9},
        finetune={"warmup": 4, "steps": 4, "max_length": 4, "average_last": 4},
        datasets={"words": DATASET | {"finetune": {"steps": 5, "max_length": 5}}},
        models={"tiny": TINY_MODEL | {"finetune": {"max_length": 6, "average_last": 6}}},
        strategies={"mixer": {"average_last": 7, "weight_decay": 0.1}},
    )
    assert run(plan, "mixer").settings["options"] == {
        "batch_tokens": 64,
        "clip_norm": 3,
        "warmup": 4,
        "steps": 5,
        "max_length": 6,
        "average_last": 7,
    }


def test_a_strategy_with_its_own_budget_gets_a_control_to_match(plan_of):
    plan = plan_of(
        strategies={
            "long": {"method": "ss_decoding", "steps": 12, "weight_decay": 0.5},
            "longer": {"method": "teacher_forcing", "steps": 12},
            "same": {"method": "ss_decoding", "steps": 6},
            "wide": {"method": "ss_decoding", "batch_tokens": 512},
        }
    )
    matched = controls(plan)
    assert matched["same"] == matched["pretrained"] == "teacher_forcing"
    assert matched["long"] == matched["longer"] == "teacher_forcing.steps_12"
    assert matched[matched["long"]] is None
    usual = run(plan, "teacher_forcing").settings["options"]
    assert run(plan, matched["long"]).settings["options"] == usual | {"steps": 12}
    assert run(plan, matched["wide"]).settings["options"] == usual | {"batch_tokens": 512}
    assert run(plan, "longer") == run(plan, matched["longer"])


def test_the_control_can_be_tuned_like_any_row(plan_of):
    plan = plan_of(strategies={"teacher_forcing": {"learning_rate": 0.5}, "ss_decoding": {}})
    own, rivals = points(plan, "teacher_forcing")
    assert own.settings["options"]["learning_rate"] == 0.5
    assert rivals.settings["options"] == run(plan, "ss_decoding").settings["options"]
    assert "learning_rate" not in run(plan, "ss_decoding").settings["options"]


@pytest.mark.parametrize(
    ("changes", "pretrained", "strategy"),
    [
        ({}, "not finished", "not finished"),
        ({"finetune": {"steps": 9}}, "not finished", "steps: 6 → 9"),
        (
            {"models": {"tiny": TINY_MODEL | {"width": 8}}},
            "width: 32 → 8",
            "width: 32 → 8; its pretrained model changed",
        ),
        ({"datasets": {"words": DATASET | {"vocab_size": 400}}}, *["its subwords changed"] * 2),
    ],
)
def test_the_reason_to_train_is_the_difference(plan_of, store, changes, pretrained, strategy):
    last = plan_of()
    reasons = [reason for _, reason in reasons_to_train(plan_of(**changes), last, store)]
    assert (reasons[0], reasons[-1]) == (pretrained, strategy)


def test_changed_data_is_a_reason_to_train(plan_of, store):
    last = plan_of()
    append(Path("data/train.en"), "new\n")
    append(Path("data/train.xx"), "wen\n")
    assert {reason for _, reason in reasons_to_train(plan_of(), last, store)} == {
        "its data changed"
    }
