"""Whole studies that start from a trained model."""

import shutil
import socket
from pathlib import Path

import pytest

from freerun import Translator
from freerun.corpus.learning import list_words
from freerun.corpus.subwords import Subwords
from freerun.files import read_json, read_lines
from hub_toys import hub_folder
from study.plans import records
from toy_folders import toy_folder
from workflow.project import tiny_study

WORDS = tiny_study()["datasets"]["words"]
SUMMARIES = WORDS | {"task": "summarization", "target": None}
SHORT = {
    "pretrain": {"steps": 2, "batch_tokens": 64, "precision": "fp32"},
    "finetune": {"steps": 2},
}


@pytest.fixture
def results_of(plan_of, run_here, monkeypatch):
    """As on a node without a network."""
    monkeypatch.setattr(socket.socket, "connect", None)

    def run(name, dataset, model, **changes):
        sections = {"name": name, "datasets": {"d": dataset}, "models": {"m": model}}
        return run_here(plan_of(file=f"{name}.yaml", **sections | SHORT | changes))

    return run


def folder(results, row):
    return results / "runs" / "d" / "m" / row / "seed1"


def outputs(results, row):
    return read_lines(folder(results, row) / "test.hyp")


def test_a_hub_model_is_tuned_and_the_next_study_starts_where_it_ended(results_of):
    hub_folder(Path("t5"), "t5")
    strategies = {"self_critical": {"match_arithmetic": True}}
    first = results_of("first", SUMMARIES, {"pretrained": "t5"}, strategies=strategies)
    rows = {row["strategy"] for row in records(first / "scores.csv")}
    assert rows >= {"untuned", "self_critical", "teacher_forcing.arithmetic_of_self_critical"}
    tuned, expected = folder(first, "self_critical") / "model", outputs(first, "self_critical")
    assert Translator(tuned, beam=2).translate(read_lines(Path("data/test.en"))) == expected

    changes = {"pretrain": SHORT["pretrain"] | {"steps": 0}, "strategies": {}}
    second = results_of("second", SUMMARIES, {"pretrained": str(tuned)}, **changes)
    assert outputs(second, "untuned") == outputs(second, "pretrained") == expected


def test_a_freerun_model_of_words_is_adapted_to_the_other_task(results_of):
    shutil.copy("data/train.en", "train.src")
    shutil.copy("data/train.xx", "train.ref")
    list_words(Path(), Path(), separate=True)
    general = toy_folder(Path("general"), Subwords(Path()))
    changes = {"strategies": {"ss_decoding": {"k": [0.9, 0.5]}}, "diagnostics": {"segments": 2}}
    results = results_of("domain", SUMMARIES, {"pretrained": str(general)}, **changes)
    tuned = folder(results, "ss_decoding")
    assert read_json(tuned / "choice.json")["values"]["k"] in (0.9, 0.5)
    for name in ("subwords.source.words", "subwords.target.words"):
        assert (tuned / "model" / name).read_text() == (general / name).read_text()
    summariser = Translator(tuned / "model", beam=2)
    assert (summariser.task, summariser.options.no_repeat_ngram) == ("summarization", 3)
    assert summariser.translate(read_lines(Path("data/test.en"))) == outputs(results, "ss_decoding")
