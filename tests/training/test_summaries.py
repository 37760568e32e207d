"""Training for `task: summarization`, and from a model that comes trained."""

import random

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close

from freerun import Translator
from freerun.corpus.arrays import EncodedPairs, encode_corpus
from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import EOS
from freerun.files import read_json, read_lines, write_json, write_lines
from freerun.models.pretrained.fetch import fetch_model
from freerun.models.pretrained.options import PretrainedOptions
from freerun.models.storage import load_settings
from freerun.training import validation
from freerun.training.batches import Updates
from freerun.training.options import COMES_TRAINED, FROM_THE_HUB, TrainingOptions
from freerun.training.pairs import TrainingPairs
from freerun.training.ranks import Ranks
from freerun.training.run import Training, train
from freerun.training.setting import Setting
from freerun.training.validation import comparable
from hub_toys import hub_folder, toy_pretrained
from toy_folders import toy_folder
from toys import CPU, ENGLISH, log_of, toy_task, train_until, weights_of

SUMMARIES = {"task": "summarization", "target_language": "en"}


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("FREERUN_DEVICE", "cpu")


@pytest.fixture(scope="module")
def corpus(toy_corpus, tmp_path_factory):
    """Document n has 10 + n words of one token each, and its summary is the first 3 to 12."""
    folder, draw = tmp_path_factory.mktemp("summaries"), random.Random(0)
    clean = folder / "clean"
    for each in (clean, folder / "arrays"):
        each.mkdir()
    (folder / "subwords").symlink_to(toy_corpus / "subwords")
    for split, count in (("train", 100), ("valid", 4)):
        documents = [draw.choices(ENGLISH.split(), k=10 + n) for n in range(count)]
        write_lines(clean / f"{split}.src", map(" ".join, documents))
        summaries = [" ".join(words[: 3 + n % 10]) for n, words in enumerate(documents)]
        for suffix in ("ref", "raw"):
            write_lines(clean / f"{split}.{suffix}", summaries)
    write_lines(clean / "valid.raw2", ["", "eins <n> zwei", "", ""])
    encode_corpus(clean, folder / "subwords", folder / "arrays")
    return folder


def pairs_of(corpus, task="summarization", longest=None, **options):
    arrays = EncodedPairs(corpus / "arrays")
    return TrainingPairs(arrays, TrainingOptions(**options), task, longest)


def test_long_documents_and_summaries_are_cut_and_counted(corpus):
    pairs, whole = pairs_of(corpus, max_source_length=30, max_length=10), pairs_of(corpus)
    assert pairs.counts() == {"pairs_too_long": 0, "sources_cut": 80, "targets_cut": 30}
    ids = np.array([99, 0, 19, 20, 6, 7])
    for cut, uncut, limit in ((pairs.source, whole.source, 30), (pairs.target, whole.target, 10)):
        expected = [[*row[:-1][: limit - 1], EOS] for row in uncut.read(ids).tolist()]
        assert cut.read(ids).tolist() == expected


def test_the_cut_suits_the_task_and_the_model(corpus):
    limits = [pairs_of(corpus, longest=longest).source.limit for longest in (None, 40, 16_384)]
    assert limits == [512, 40, 1024]
    assert pairs_of(corpus, longest=8, max_source_length=99).counts()["targets_cut"] == 50
    translations = pairs_of(corpus, "translation", longest=40)
    assert translations.counts() == {"pairs_too_long": 70, "sources_cut": 0, "targets_cut": 0}


def test_a_devices_batch_is_bounded_by_both_sides(corpus):
    pairs = pairs_of(corpus)
    share = Updates(pairs, 10**4, seed=1).share(0, 0, 1)
    parts = list(share.batches(600, padding=0.125, rows_per_source=8, device=CPU))
    assert sorted(np.concatenate([part.ids for part in parts])) == list(range(100))
    for part in parts:
        costs = part.source.lengths + 8 * part.target.lengths
        assert costs.sum() - costs.min() <= 600
    assert len(parts) < 30


def test_rouge_chooses_under_the_limits_that_the_folder_keeps(corpus, tmp_path, monkeypatch):
    first, asked = read_lines(corpus / "clean" / "valid.ref"), []
    answers = iter([[first[0], "eins zwei", *first[2:]], ["x"] * 4])

    def scripted(model, subwords, lines, options, task):
        asked.append(options)
        return next(answers)

    monkeypatch.setattr(validation, "translate", scripted)
    fields = SUMMARIES | {"decode": {"beam": 5, "max_length": 9}}
    task = toy_task(corpus, tmp_path, task=fields, steps=2, validate_every=1, max_source_length=30)
    train(task)
    settings, record = (
        load_settings(task.output / "model"),
        read_json(task.output / "training.json"),
    )
    limits = {"min_length": 4, "max_length": 13, "no_repeat_ngram": 3, "max_source_length": 30}
    assert (settings.task, settings.decoding) == ("summarization", limits)
    assert dict(asked[0]).items() >= (limits | {"beam": 1, "max_length": 9}).items()
    best = log_of(task)[0]
    assert [best[f"valid_rouge{n}"] for n in "12L"] == [100] * 3 and best["length_ratio"] == 1
    assert (record["chosen_steps"], record["sources_cut"]) == ([1], 80)
    assert record["collapse"] == "far too short"
    assert read_json(task.work / "status.json")["valid_metric"] == "ROUGE"


def test_a_summary_is_judged_against_its_nearest_reference_that_is_there():
    references = [["a b c d <n> e f", "long enough"], ["a <n> b", ""]]
    assert comparable(["x <n> y", ""], references) == (["x y", ""], ["a b", "long enough"])


@pytest.fixture
def origin(corpus, tmp_path):
    (folder := tmp_path / "origin").mkdir()
    model = toy_folder(folder / "model", Subwords(corpus / "subwords"))
    own = {"task": "summarization", "decoding": {"beam": 2, "min_length": 30, "max_length": 200}}
    write_json(model / "model.json", read_json(model / "model.json") | own)
    write_json(folder / "origin.json", {"family": "transformer"})
    return folder


def test_a_fetched_model_is_fine_tuned_even_after_no_adaptation(corpus, origin, tmp_path):
    start = toy_task(
        corpus, tmp_path / "start", task=SUMMARIES | {"origin": origin}, steps=0, **COMES_TRAINED
    )
    train(start)
    fetched = weights_of(start.model_copy(update={"output": origin}))
    assert_close(weights_of(start), fetched, atol=0, rtol=0)
    assert load_settings(start.output / "model").decoding["min_length"] == 30

    fields = SUMMARIES | {"start": start.output}
    tuned = toy_task(
        corpus,
        tmp_path / "tuned",
        task=fields,
        steps=1,
        recompute_activations=True,
        **COMES_TRAINED,
    )
    training = Training(tuned, CPU, Ranks())
    run = training.learner.strategy.run
    assert not run.from_scratch and run.task == "summarization"
    assert training.model.recompute_activations
    assert training.budget.learning_rate == pytest.approx(0.2 * 0.2 * 0.008)
    train(tuned)
    decoding = load_settings(tuned.output / "model").decoding
    assert (decoding["beam"], decoding["min_length"], decoding["max_length"]) == (2, 4, 13)
    changes = [(weights_of(tuned)[name] - each).abs().max() for name, each in fetched.items()]
    assert 0 < torch.stack(changes).max() < 2e-3


def test_a_model_of_another_task_loses_its_way_of_decoding(corpus, origin, tmp_path):
    task = toy_task(corpus, tmp_path, task={"origin": origin}, steps=0)
    train(task)
    settings = load_settings(task.output / "model")
    assert (settings.task, settings.decoding) == ("translation", {})


def test_a_tuned_translator_loses_the_lengths_of_other_data(corpus, origin, tmp_path):
    file = origin / "model" / "model.json"
    write_json(file, read_json(file) | {"task": "translation"})
    task = toy_task(corpus, tmp_path, task={"origin": origin}, steps=1)
    train(task)
    assert load_settings(task.output / "model").decoding == {"beam": 2}


@pytest.mark.parametrize(("adapts", "decoding"), [(True, {"max_length_ratio": 5}), (False, {})])
def test_others_subwords_may_need_longer_outputs(corpus, origin, tmp_path, adapts, decoding):
    write_lines(tmp_path / "train.src", ["one two three"])
    write_lines(tmp_path / "train.ref", [" ".join(["one"] * 17)])
    encode_corpus(tmp_path, corpus / "subwords", tmp_path)
    task = toy_task(
        corpus, tmp_path, task={"arrays": tmp_path, "origin": origin if adapts else None}
    )
    assert Training(task, CPU, Ranks()).settings.decoding == decoding


def test_prophetnets_rate_is_that_of_one_streams_width(corpus, tmp_path):
    write_json(tmp_path / "origin.json", {"family": "prophetnet"})
    model, task = (
        toy_pretrained("prophetnet", 400),
        toy_task(corpus, tmp_path, task={"origin": tmp_path}),
    )
    model.stream_width, model.width = 1024, 2048  # as published
    assert Setting(task, model, Subwords(task.subwords)).budget.learning_rate == 3e-5


@pytest.mark.parametrize(
    "kind",
    [
        "t5",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("bart", "pegasus", "prophetnet")),
    ],
)
def test_a_hub_model_is_adapted_and_resumes_exactly(corpus, tmp_path, kind):
    architecture = PretrainedOptions(pretrained=str(hub_folder(tmp_path / "hub", kind)))
    origin, arrays = tmp_path / "origin", tmp_path / "arrays"
    fetch_model(architecture, "en", "en", "summarization", origin)
    arrays.mkdir()
    encode_corpus(corpus / "clean", origin / "model", arrays)
    fields = {"architecture": architecture, "origin": origin, "subwords": origin / "model"}
    fields |= SUMMARIES | {"arrays": arrays}
    options = {"steps": 2, "batch_tokens": 32, "checkpoint": "average", "weight_decay": 0.1}
    whole, broken = (
        toy_task(corpus, tmp_path / n, task=fields, **options | FROM_THE_HUB) for n in "ab"
    )
    train(whole)
    train_until(broken, 0)
    train(broken)
    assert_close(weights_of(broken), weights_of(whole), atol=0, rtol=0)
    fetched = load_file(origin / "model" / "model.safetensors")
    assert weights_of(whole).keys() == fetched.keys()
    changes = [(weights_of(whole)[name] - each).abs().max() for name, each in fetched.items()]
    assert 0 < torch.stack(changes).max() < 2e-3
    (summary,) = Translator(whole.output / "model").n_best(["one two three " * 400])
    assert summary
