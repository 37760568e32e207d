"""Stored results of each stage, which catch a change of results without a raise of its revision.

After raising a number in `study/revisions.py`, run `make test ARGS='-k revision --record -n 0'`.
"""

import json
from pathlib import Path

import pytest

from freerun.corpus.arrays import EncodedPairs
from freerun.corpus.cleaning import clean
from freerun.corpus.lead import write_lead
from freerun.corpus.readers import read_aligned
from freerun.corpus.sampling import write_training_sample
from freerun.corpus.subwords import Subwords
from freerun.diagnostics.measure import diagnose
from freerun.diagnostics.options import DiagnosticOptions
from freerun.files import read_json, read_lines, sha256, write_lines
from freerun.metrics.scores import score_files
from freerun.metrics.stored import load_scores
from freerun.models.options import PRESETS, TransformerOptions
from freerun.models.pretrained.fetch import fetch_model
from freerun.models.pretrained.options import PretrainedOptions
from freerun.models.storage import save_model, settings_for
from freerun.report.results import Result
from freerun.report.tables import write_table
from freerun.search.options import DecodeOptions
from freerun.search.translator import Translator
from freerun.study.revisions import REVISIONS
from freerun.training.budget import budget_for
from freerun.training.options import TrainingOptions
from freerun.training.run import train
from hub_toys import hub_folder
from toys import ARCHITECTURES, log_of, number_pairs, toy_model, toy_task

STORED = Path(__file__).with_name("revisions.json")


def of_clean(corpus, folder):
    (folder / "source").write_text("a  b\n\ufeffc\td\n\na b\nheld\ne\u0301\n", encoding="utf-8")
    (folder / "target").write_text("x\ny\nz\nx\nw\n v \n", encoding="utf-8")
    write_lines(folder / "held", ["held"])
    names = {"train": ("source", "target"), "valid": ("held", "held")}
    clean({split: read_aligned(folder / a, folder / b) for split, (a, b) in names.items()}, folder)
    return {name: read_lines(folder / name) for name in ("train.src", "train.ref", "valid.src")}


def of_sample_training(corpus, folder):
    clean(
        {"train": list(zip(*number_pairs(30, seed=1), strict=True)), "valid": [("a", "b")]},
        folder / "all",
    )
    write_training_sample(folder / "all", folder, pairs_per_bin=2)
    return {"sources": read_lines(folder / "train.src")}


def of_fetch_model(corpus, folder):
    options = PretrainedOptions(pretrained=str(hub_folder(folder / "hub", "t5")))
    fetch_model(options, "en", "de", "summarization", folder)
    stored = read_json(folder / "model" / "model.json")
    ids = Subwords(folder / "model").source.encode(["one two"])
    return {"framing": stored["framing"], "decoding": stored["decoding"], "ids": ids}


def of_subwords(corpus, folder):
    return {"ids": Subwords(corpus / "subwords").target.encode(["one fünfzehn ▁ŋ"])[0]}


def of_encode(corpus, folder):
    pairs = EncodedPairs(corpus / "arrays")
    return {"pairs": len(pairs), "tokens": sha256(corpus / "arrays" / "target.tokens")}


def of_train(corpus, folder):
    results = {f"option {name}": value for name, value in TrainingOptions()}
    for name, field in TransformerOptions.model_fields.items():
        results |= {} if field.is_required() else {f"model {name}": field.default}
    results["recurrent"] = [PRESETS["gru"].width, PRESETS["gru"].dropout]
    for tokens in (10**5, 10**8):
        budget = budget_for(TrainingOptions(), tokens, 512, None)
        results |= {f"{name} for {tokens}": value for name, value in budget}
    for kind in ARCHITECTURES:
        start = toy_task(corpus, folder / kind, kind, steps=4)
        tuned = toy_task(
            corpus,
            folder / kind / "tuned",
            kind,
            task={"start": start.output},
            steps=2,
            optimizer="adam",
        )
        for task in (start, tuned):
            train(task)
        results[kind] = [row["loss"] for task in (start, tuned) for row in log_of(task)]
    return results


def untrained(corpus, folder):
    subwords = Subwords(corpus / "subwords")
    model = toy_model(vocabulary=subwords.target.size)  # training would amplify a CPU's rounding
    save_model(model, settings_for(model.options, subwords), subwords, folder)
    return folder


def of_write_lead(corpus, folder):
    pairs = [(f"Item {n} came. It was late. Nobody cared.", f"Item {n} was late.") for n in "abc"]
    clean({"train": pairs[:2], "valid": pairs[2:]}, folder, task="summarization")
    write_lead(folder, "valid", folder / "lead")
    return {"lead": read_lines(folder / "lead")}


def of_diagnose(corpus, folder):
    options, text = DiagnosticOptions(segments=6), (corpus / "clean", "valid", "de", "translation")
    diagnose(untrained(corpus, folder), *text, options, DecodeOptions(), folder)
    return dict(DiagnosticOptions()) | read_json(folder / "diagnostics.json")


def of_decode(corpus, folder):
    found = Translator(untrained(corpus, folder)).n_best(number_pairs(3, seed=5)[0])
    return dict(DecodeOptions()) | {
        "found": [[[len(each.text), each.score] for each in n_best] for n_best in found]
    }


def scored(folder, keep):
    folder.mkdir(exist_ok=True)
    references = number_pairs(60, seed=1)[1]
    write_lines(folder / "reference", references)
    write_lines(folder / "output", (line[:keep] for line in references))
    score_files(folder / "output", [folder / "reference"], "de", folder)
    return folder


def of_score(corpus, folder):
    return {name: score.value for name, score in load_scores(scored(folder, 25)).items()}


def of_report(corpus, folder):
    common = {"dataset": "d", "model": "m", "seed": 1, "split": "test", "source_language": "en"}
    common["source"] = folder / "a" / "reference"
    results = [
        Result(
            strategy=name, label=name, control=control, scores=scored(folder / name, keep), **common
        )
        for name, control, keep in (("a", None, 25), ("b", "a", 26))
    ]
    write_table(results, "main", folder)
    return {"table": read_lines(folder / "main.md")[:6]}


def roughly(value):
    if isinstance(value, list):
        return [roughly(item) for item in value]
    if isinstance(value, dict):
        return {key: roughly(item) for key, item in value.items()}
    return pytest.approx(value, rel=2e-4) if isinstance(value, float) else value


# The other two only link files.
@pytest.mark.parametrize("stage", sorted(REVISIONS.keys() - {"download", "choose_best"}))
def test_results_change_only_with_the_revision(stage, toy_corpus, tmp_path, request, monkeypatch):
    monkeypatch.setenv("FREERUN_DEVICE", "cpu")
    results, everything = globals()[f"of_{stage}"](toy_corpus, tmp_path), read_json(STORED)
    results = json.loads(json.dumps(results))  # as they would be stored
    stored = everything.get(stage, {"revision": None})
    if request.config.getoption("--record") and stored["revision"] != REVISIONS[stage]:
        everything[stage] = stored = {"revision": REVISIONS[stage], "results": results}
        STORED.write_text(json.dumps(everything, indent=1, sort_keys=True) + "\n")
    assert stored["revision"] == REVISIONS[stage], "Record the new revision's results."
    for name, value in stored["results"].items():  # a new option or model needs no raise
        # Other CPUs round otherwise.
        assert results[name] == roughly(value), f"{name} has changed. Raise {stage}'s revision."
