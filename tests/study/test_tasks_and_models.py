"""Planning summaries, pretrained models, added metrics, and rows that only some places have."""

from pathlib import Path

import pytest

from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.study.planning import load_plan
from freerun.training.options import TrainingOptions
from study.plans import controls, entries, new_stages, run
from toy_folders import toy_folder
from workflow.project import TINY_MODEL, tiny_study

DATASET = tiny_study()["datasets"]["words"]
SUMMARIES = {"words": DATASET | {"task": "summarization", "target": None}}
HUB = {"tiny": {"pretrained": "someone/some-model"}}


def stages(plan):
    return {job.stage for job in plan.jobs.values()}


def test_a_pretrained_model_brings_its_tokeniser_and_is_a_row(plan_of):
    plan = plan_of(models=HUB)
    assert "subwords" not in stages(plan)
    assert list(controls(plan))[:3] == ["copy", "untuned", "pretrained"]
    adaptation = run(plan, "pretrained")
    assert plan.jobs[adaptation.needs["arrays"]].needs["origin"] == adaptation.needs["origin"]
    assert adaptation.settings["options"]["optimizer"] == "adam"


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        ({}, (0.1, 0.05)),
        ({"pretrain": {"optimizer": "adam"}}, (0, 0.05)),
        ({"pretrain": {"optimizer": "adam", "weight_decay": 0.1}}, (0.1, 0.05)),
        ({"models": HUB}, (0, 0.2)),
        ({"models": HUB, "finetune": {"relative_rate": 0.05}}, (0, 0.05)),
    ],
)
def test_decay_and_rate_suit_the_optimizer_and_the_model(plan_of, study, expected):
    options = TrainingOptions(**run(plan_of(**study), "teacher_forcing").settings["options"])
    assert (options.weight_decay, options.relative_rate) == expected


def test_a_decoding_key_at_our_default_still_overrules_the_models(plan_of):
    plan = plan_of(models=HUB, decode={"beam": 4})
    decodes = [job for job in plan.jobs.values() if job.stage == "decode"]
    assert {job.settings["options"]["beam"] for job in decodes} == {4}
    assert "train" not in new_stages(plan, plan_of(models=HUB, decode={"beam": 2}))


def test_a_folders_content_enters_the_key_and_its_place_does_not(plan_of, toy_corpus):
    toy_folder(Path("general"), Subwords(toy_corpus / "subwords"))
    before = plan_of(models={"tiny": {"pretrained": "general"}})
    assert "optimizer" not in run(before, "pretrained").settings["options"]
    for row in ("pretrained", "teacher_forcing"):
        assert run(before, row).settings["options"]["relative_rate"] == 0.2
    Path("general").rename("moved")
    moved = {"tiny": {"pretrained": "moved"}}
    assert new_stages(before, plan_of(models=moved)) == {"report"}
    with Path("moved/model.safetensors").open("ab") as weights:
        weights.write(b" ")
    assert {"fetch_model", "train"} <= new_stages(before, plan_of(models=moved))


def test_a_folder_that_comes_after_planning_is_noticed(plan_of, store, toy_corpus):
    as_hub_name = plan_of(models={"tiny": {"pretrained": "general"}})
    toy_folder(Path("general"), Subwords(toy_corpus / "subwords"))
    assert "fetch_model" in new_stages(as_hub_name, load_plan(Path("config.yaml"), store))


def test_summaries_have_a_lead_and_rouge(plan_of):
    plan = plan_of(datasets=SUMMARIES, strategies={"ss_decoding": {"k": [0.9, 0.8]}})
    lead = next(entry for entry in entries(plan) if entry["strategy"] == "copy")
    assert plan.jobs[lead["output"]].stage == "write_lead"
    assert plan.jobs[lead["scores"][0]].settings["task"] == "summarization"
    assert run(plan, "pretrained").settings["task"] == "summarization"
    assert run(plan, "ss_decoding").settings["metrics"] == ["rouge1", "rouge2", "rougeL"]


def test_adding_or_editing_a_metric_only_scores(plan_of):
    Path("mine.py").write_text("def score(sources, outputs, references): return [1]")
    plain, added = plan_of(), plan_of(metrics={"mine": {"file": "mine.py"}, "bleu_nltk": None})
    assert new_stages(plain, added) == {"score", "report"}
    assert new_stages(added, plain) == {"report"}
    Path("mine.py").write_text("def score(sources, outputs, references): return [2]")
    edited = plan_of(metrics={"mine": {"file": "mine.py"}, "bleu_nltk": None})
    rescored = {edited.jobs[key].name.split("/")[-1] for key in edited.jobs.keys() - added.jobs}
    assert rescored == {"mine", "toy"}


def test_only_keeps_models_and_strategies_to_their_places(plan_of):
    plan = plan_of(
        datasets={"words": DATASET, "other": DATASET | {"vocab_size": 331}},
        models={"tiny": TINY_MODEL, "gru": {"preset": "gru", "only": {"datasets": ["other"]}}},
        strategies={"ss_decoding": {"only": {"models": ["gru"]}}},
    )
    places = {name.rsplit("/", 2)[0] for name in plan.runs}
    assert places == {"words/tiny", "other/tiny", "other/gru"}
    assert [name for name in plan.runs if "ss_decoding" in name] == ["other/gru/ss_decoding/seed1"]


def test_diagnostics_are_of_the_first_seed_unless_told_otherwise(plan_of):
    def measured(**changes):
        return {e["seed"] for e in entries(plan_of(seeds=[3, 5], **changes)) if "diagnostics" in e}

    assert measured(diagnostics=True) == {3}
    assert measured(diagnostics={"seeds": "all"}) == {3, 5}
    assert measured(diagnostics=False) == set()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": {"m": {"preset": "gru", "pretrained": "a/b"}}}, "models.m: give a preset or"),
        ({"models": {"m": {"pretrained": "no/such/folder"}}}, "models.m.pretrained: no/such"),
        ({"models": {"m": {"pretrained": "a/b", "width": 8}}}, "models.m.width: unknown key"),
        ({"models": HUB, "strategies": {"untuned": {"method": "mrt"}}}, "uses this name"),
        ({"models": HUB, "strategies": {"error_correction": {}}}, "cannot train the model"),
        ({"strategies": {"mrt": {"only": {"datasets": ["word"]}}}}, "Did you mean words"),
        ({"datasets": {"d": {"corpus": "scitldr", "task": "translation"}}}, "is summarization"),
        ({"metrics": {"blue": {}}}, "metrics.blue: Unknown metric"),
        ({"diagnostics": {"split": "train"}}, "diagnostics.split: unknown split"),
    ],
)
def test_faults_name_their_key(plan_of, changes, message):
    with pytest.raises(UserError, match=message):
        plan_of(**changes)
