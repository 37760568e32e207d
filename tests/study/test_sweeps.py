"""Sweeps, and the controls that keep a comparison fair."""

from pathlib import Path

import numpy as np
import pytest

from freerun.errors import UserError
from freerun.files import read_json
from freerun.metrics.stored import Score, save_scores
from freerun.strategies.registry import load_method
from freerun.study import sweeps
from freerun.study.running.stages import choose_best
from study.plans import entries, points, run


def options_of(jobs, *keys):
    return [tuple(job.settings["options"].get(key) for key in keys) for job in jobs]


def test_a_sweep_trains_every_combination(plan_of):
    plan = plan_of(strategies={"ss_decoding": {"k": [0.9, 0.8], "weight_decay": [0.3, 0.2]}})
    tried = [
        (job.settings["method_options"]["k"], job.settings["options"]["weight_decay"])
        for job in points(plan, "ss_decoding")
    ]
    assert tried == [(0.9, 0.3), (0.9, 0.2), (0.8, 0.3), (0.8, 0.2)]
    assert run(plan, "ss_decoding.k_0.8.weight_decay_0.3") == points(plan, "ss_decoding")[2]


def test_only_the_chosen_point_meets_the_test_set(plan_of):
    plan = plan_of(strategies={"ss_decoding": {"k": [0.9, 0.8]}})
    assert {entry["split"] for entry in entries(plan) if entry.get("sweep_of")} == {"valid"}
    needed = [plan.jobs[key] for key in run(plan, "ss_decoding").needs.values()]
    assert {job.settings["split"] for job in needed if job.stage == "score"} == {"valid"}


def test_another_value_trains_only_itself(plan_of):
    before = plan_of(strategies={"ss_decoding": {"k": 0.9}})
    after = plan_of(strategies={"ss_decoding": {"k": [0.9, 0.8]}})
    new = [after.jobs[key] for key in after.jobs.keys() - before.jobs.keys()]
    assert [job.name for job in new if job.stage == "train"] == [
        "words/tiny/ss_decoding.k_0.8/seed1"
    ]


def test_a_list_is_one_value_where_the_key_takes_a_list(plan_of):
    one = plan_of(strategies={"ss_decoding": {"adam_betas": [0.8, 0.9]}})
    assert run(one, "ss_decoding").settings["options"]["adam_betas"] == [0.8, 0.9]
    two = plan_of(strategies={"ss_decoding": {"adam_betas": [[0.8, 0.9], [0.5, 0.6]]}})
    assert options_of(points(two, "ss_decoding"), "adam_betas") == [([0.8, 0.9],), ([0.5, 0.6],)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"k": []}, r"ss_decoding\.k: give each value"),
        ({"k": [0.9, 0.9]}, r"ss_decoding\.k: give each value"),
        ({"k": [0.9, 7]}, "k must be above 0 and at most 1"),
        ({"steps": [5, "many"]}, r"ss_decoding\.steps"),
        ({"steps": list(range(20)), "warmup": list(range(20))}, "400 points"),
    ],
)
def test_a_bad_sweep_is_refused(plan_of, keys, message):
    with pytest.raises(UserError, match=message):
        plan_of(strategies={"ss_decoding": keys})


def test_values_that_a_folder_cannot_spell_keep_distinct_names():
    names = {sweeps.named("row", {"reward": file}) for file in ("a/b.py", "a b.py", "a_b.py")}
    assert len(names) == 3
    assert all(Path(name).name == name and " " not in name for name in names)


def test_the_control_chooses_among_its_rivals_rates(plan_of, monkeypatch):
    monkeypatch.setattr(load_method("mrt"), "finetune", {"relative_rate": 0.01})
    plan = plan_of(
        strategies={
            "better": {"method": "teacher_forcing", "learning_rate": 0.001},
            "mrt": {},  # whose default rate is its own
            "ss_decoding": {"learning_rate": [0.001, 0.002]},
        }
    )
    rates = options_of(points(plan, "teacher_forcing"), "learning_rate", "relative_rate")
    assert rates == [(None, None), (0.001, None), (None, 0.01), (0.002, None)]
    assert run(plan, "better") in points(plan, "teacher_forcing")
    usual = run(plan_of(), "teacher_forcing")
    assert run(plan, "teacher_forcing.relative_rate_0.05").key == usual.key


def test_a_rate_that_is_overruled_adds_no_control(plan_of):
    plan = plan_of(finetune={"steps": 6, "learning_rate": 0.001}, strategies={"mrt": {}})
    assert run(plan, "teacher_forcing").stage == "train"


def test_a_control_has_its_rivals_budgets_with_their_rates(plan_of):
    plan = plan_of(strategies={"ss_decoding": {"steps": [24, 12], "learning_rate": 0.5}})
    matched = points(plan, "teacher_forcing.steps_12_24")
    expected = [(24, None), (24, 0.5), (12, None), (12, 0.5)]
    assert options_of(matched, "steps", "learning_rate") == expected
    assert run(plan, "teacher_forcing").stage == "train"


def test_a_batch_of_sentences_gets_its_own_control(plan_of):
    plan = plan_of(strategies={"ss_decoding": {"batch_sentences": 8}})
    control = run(plan, "teacher_forcing.batch_sentences_8")
    assert options_of([control], "batch_sentences", "batch_tokens") == [(8, None)]


def test_a_control_of_equal_arithmetic_follows_its_rival(plan_of):
    def control(**keys):
        plan = plan_of(strategies={"r_drop": {"match_arithmetic": True, **keys}})
        (name,) = {entry["also_against"] for entry in entries(plan) if "also_against" in entry}
        return run(plan, name)

    assert control().settings["method"] == "teacher_forcing"
    assert control().settings["match"]["method"] == "r_drop"
    assert control(alpha=2).key != control().key


def test_such_a_control_has_a_point_for_each_of_a_sweeps(plan_of):
    plan = plan_of(strategies={"r_drop": {"match_arithmetic": True, "weight_decay": [0.1, 0.2]}})
    control = run(plan, "teacher_forcing.arithmetic_of_r_drop")
    assert control.settings["values"] == [{"rival_weight_decay": 0.1}, {"rival_weight_decay": 0.2}]


def test_the_best_mean_over_seeds_is_chosen_for_every_seed(plan_of, store):
    plan = plan_of(seeds=[1, 2], strategies={"ss_decoding": {"k": [0.9, 0.8]}})
    job = run(plan, "ss_decoding", seed=1)
    needs = {role: store[key].result for role, key in job.needs.items()}
    # The first point wins with seed 1, and loses on average.
    for role, bleu in {"0 1": 30, "0 2": 10, "1 1": 25, "1 2": 24}.items():
        save_scores({"bleu": Score(bleu, "", np.zeros((1, 10)))}, needs[f"scores {role}"])
    for point in "01":
        (needs[f"run {point}"] / "model").mkdir(parents=True)
        (needs[f"run {point}"] / "model" / "weights").write_text(point)

    choose_best(job, store[job.key], needs)
    assert (store[job.key].output / "model" / "weights").read_text() == "1"
    assert read_json(store[job.key].output / "choice.json")["values"] == {"k": 0.8}
