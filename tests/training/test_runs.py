"""Whole runs: they learn, resume exactly, and fail loudly."""

import errno
import json
import os
import resource
import signal

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

from freerun.errors import UserError
from freerun.files import read_json, read_lines, write_json
from freerun.strategies.teacher_forcing import TeacherForcing
from freerun.training import log, run, validation
from freerun.training.options import TrainingOptions
from freerun.training.run import train
from freerun.training.selection import Selection
from freerun.training.validation import Validation
from toys import log_of, toy_task, train_until, weights_of

EXACTLY = {"atol": 0, "rtol": 0}


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("FREERUN_DEVICE", "cpu")
    monkeypatch.setattr(run, "LOG_EVERY", 4)


def checkpoints_of(task):
    return sorted((task.work / "checkpoints").iterdir())


@pytest.mark.parametrize(("kind", "optimizer"), [("pre-norm", "muon"), ("gru", "adam")])
def test_a_model_learns_to_translate(toy_corpus, tmp_path, kind, optimizer):
    options = {"steps": 400, "optimizer": optimizer, "learning_rate": 0.015}
    task = toy_task(toy_corpus, tmp_path, kind, **options)
    train(task)
    last = log_of(task)[-1]
    assert last["step"] == 400 and last["valid_bleu"] > 60
    assert last["tokens"] == pytest.approx(400 * 256, rel=0.15)


@pytest.mark.parametrize(
    ("kind", "method", "method_options", "options"),
    [
        ("post-norm", "teacher_forcing", {}, {"optimizer": "adam", "checkpoint": "average"}),
        ("pre-norm", "ss_decoding", {"decay": "error_rate"}, {"precision": "bf16"}),
    ],
)
def test_a_resumed_run_is_the_same_run(toy_corpus, tmp_path, kind, method, method_options, options):
    start = toy_task(toy_corpus, tmp_path / "start", kind, steps=2)
    train(start)
    fields = {"start": start.output, "method_options": method_options, "device_tokens": 150}
    whole, broken = (
        toy_task(toy_corpus, tmp_path / name, kind, method, fields, steps=14, **options)
        for name in ("whole", "broken")
    )
    train(whole)
    if method_options.get("decay") == "error_rate":
        train_until(broken, -20)
    for index, number in ((1, signal.SIGUSR1), (4, signal.SIGINT), (9, signal.SIGTERM)):
        train_until(broken, index, number)
    assert len(checkpoints_of(broken)) == 2
    train(broken)
    assert_close(weights_of(broken), weights_of(whole), **EXACTLY)
    assert log_of(broken) == log_of(whole)
    curves = EventAccumulator(str(broken.work / "tensorboard")).Reload()
    assert [point.step for point in curves.Tensors("loss")] == [4, 8, 12, 14]


def test_the_timer_saves_and_the_status_says_so(toy_corpus, tmp_path):
    task = toy_task(toy_corpus, tmp_path, task={"save_seconds": 0}, steps=5)
    train(task)
    status = json.loads((task.work / "status.json").read_text())
    assert (status["step"], status["steps"], status["saved_step"]) == (5, 5, 5)
    assert (status["valid_metric"], status["valid_score"]) == (
        "BLEU",
        log_of(task)[-1]["valid_bleu"],
    )
    weights, rows = weights_of(task), log_of(task)
    train(task)  # as after a kill between the last save and the result's publication
    assert_close(weights_of(task), weights, **EXACTLY)
    assert log_of(task) == rows


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip_a_byte, lambda path: os.truncate(path, 5000)])
def test_a_damaged_checkpoint_gives_way_to_the_earlier_one_or_an_error(
    toy_corpus, tmp_path, capsys, damage
):
    whole, task = (toy_task(toy_corpus, tmp_path / name) for name in ("whole", "broken"))
    train(whole)
    train_until(task, 3)
    train_until(task, 6)
    earlier, newer = checkpoints_of(task)
    damage(newer)
    train(task)
    assert f"{newer} is damaged" in capsys.readouterr().out
    assert_close(weights_of(task), weights_of(whole), **EXACTLY)
    damage(earlier)
    with pytest.raises(UserError, match=f"{newer.name} is damaged, and no earlier"):
        train(task)


def test_a_write_that_fails_halfway_keeps_the_earlier_checkpoint(toy_corpus, tmp_path):
    task = toy_task(toy_corpus, tmp_path, task={"save_seconds": 0})
    train_until(task, 0)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(UserError, match=f"{os.strerror(errno.EFBIG)}.*make room"):
            train(task)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in checkpoints_of(task)] == ["000000001.pt"]
    train(task)
    assert log_of(task)[-1]["step"] == 12


@pytest.mark.parametrize("save_seconds", [0, 600])
def test_a_nan_stops_the_run_and_is_never_saved(toy_corpus, tmp_path, monkeypatch, save_seconds):
    forward = TeacherForcing.forward

    def poisoned(strategy, model, batch, update):
        loss, logged = forward(strategy, model, batch, update)
        return loss * (torch.nan if update.index == 6 else 1), logged

    monkeypatch.setattr(TeacherForcing, "forward", poisoned)
    task = toy_task(toy_corpus, tmp_path, task={"save_seconds": save_seconds})
    with pytest.raises(UserError, match="diverged at step 7"):
        train(task)
    assert not task.output.exists()
    assert all(int(path.stem) < 7 for path in task.work.glob("checkpoints/*"))


@pytest.mark.parametrize(
    ("rule", "weight", "steps"), [("best", 2, [2]), ("last", 4, [4]), ("average", 3.5, [3, 4])]
)
def test_the_choice_of_weights(rule, weight, steps):
    selection = Selection(TrainingOptions(checkpoint=rule, average_last=2))
    model = torch.nn.Linear(1, 1)
    for step, bleu in enumerate([5, 9, 3, 7], 1):
        model.weight.data.fill_(step)
        selection.offer(step, bleu, model)
    assert selection.apply(model) == steps and model.weight.item() == weight


def test_a_tied_weight_is_kept_once_and_stays_tied():
    selection = Selection(TrainingOptions())
    model = torch.nn.Sequential(*(torch.nn.Linear(2, 2, bias=False) for _ in range(2)))
    model[1].weight = model[0].weight
    model.register_buffer("positions", torch.arange(3))
    best = model[0].weight.detach().clone()
    selection.offer(1, 9, model)
    model[0].weight.data.zero_()
    selection.offer(2, 3, model)
    assert selection.kept[0][2].keys() == {"0.weight", "positions"}
    assert selection.apply(model) == [1] and torch.equal(model[1].weight, best)


def test_the_cost_is_recorded_across_a_resume(toy_corpus, tmp_path, monkeypatch):
    task = toy_task(toy_corpus, tmp_path, steps=4)
    assert 10**8 < log.peak_memory(torch.device("cpu")) < 10**11  # torch alone is over 100 MB
    monkeypatch.setattr(log, "peak_memory", lambda device: 700)
    train_until(task, 1)
    monkeypatch.setattr(log, "peak_memory", lambda device: 500)
    train(task)
    record = read_json(task.output / "training.json")
    assert (record["peak_memory"], record["threads"], record["updates"]) == (700, 1, 4)
    last = json.loads(read_lines(task.output / "log.jsonl")[-1])
    assert record["seconds"] == last["seconds"] > 0


def test_a_checkpoint_and_a_record_without_the_later_keys_still_serve(toy_corpus, tmp_path):
    start = toy_task(toy_corpus, tmp_path / "start", steps=2)
    train_until(start, 0)
    (path,) = checkpoints_of(start)
    saved = torch.load(path)
    del saved["state"]["log"]["peak_memory"]
    torch.save(saved, path)
    train(start)
    budget = {"steps": 8, "batch_tokens": 256, "optimizer": "muon", "learning_rate": 0.01}
    budget |= {"schedule": "linear", "warmup": 0, "earlier_steps": 0, "validate_every": 2}
    write_json(start.output / "training.json", {"format": 1, "budget": budget})
    tuned = toy_task(toy_corpus, tmp_path / "tuned", task={"start": start.output}, steps=None)
    train(tuned)
    assert [row["learning_rate"] for row in log_of(tuned)] == pytest.approx([5e-4, 2.5e-4])


def test_a_plateau_halves_the_rate_and_resumes_exactly(toy_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(Validation, "__call__", lambda *_: {"valid_bleu": 1.0})
    options = {"schedule": "plateau", "patience": 2, "validate_every": 1, "warmup": 0, "steps": 7}
    options |= {"learning_rate": 0.004, "batch_tokens": None, "batch_sentences": 9}
    whole, broken = (toy_task(toy_corpus, tmp_path / name, **options) for name in "ab")
    train(whole)
    train_until(broken, 3)
    train(broken)
    assert [1000 * row["learning_rate"] for row in log_of(whole)] == [4, 4, 4, 2, 2, 1, 1]
    assert_close(weights_of(broken), weights_of(whole), **EXACTLY)


def test_validation_takes_spread_segments_and_training_pairs(toy_corpus, tmp_path, monkeypatch):
    clean, asked = toy_corpus / "clean", []
    sides = [read_lines(clean / f"train.{side}") for side in ("src", "ref")]
    memorised = dict(zip(*sides, strict=True))

    def recite(model, subwords, lines, *_):
        asked.append(lines)
        return [memorised.get(line, "x") for line in lines]

    monkeypatch.setattr(validation, "translate", recite)
    task = toy_task(toy_corpus, tmp_path, steps=1, validation_segments=5, score_training=10)
    train(task)
    assert asked == [read_lines(clean / "valid.src")[::4], sides[0][::30]]
    (row,) = log_of(task)
    assert row["train_bleu"] == pytest.approx(100) and row["valid_bleu"] < 50


def test_a_run_of_no_steps_gives_a_model_to_train_from(toy_corpus, tmp_path):
    start = toy_task(toy_corpus, tmp_path / "start", steps=0)
    train(start)
    task = toy_task(toy_corpus, tmp_path / "tuned", task={"start": start.output}, steps=1)
    train(task)
    assert log_of(start) == [] and [row["step"] for row in log_of(task)] == [1]
