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
from freerun.strategies.teacher_forcing import TeacherForcing
from freerun.training import run
from freerun.training.options import TrainingOptions
from freerun.training.run import train
from freerun.training.validation import Selection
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
    assert status["valid_bleu"] == log_of(task)[-1]["valid_bleu"]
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


def test_a_run_of_no_steps_gives_a_model_to_train_from(toy_corpus, tmp_path):
    start = toy_task(toy_corpus, tmp_path / "start", steps=0)
    train(start)
    task = toy_task(toy_corpus, tmp_path / "tuned", task={"start": start.output}, steps=1)
    train(task)
    assert log_of(start) == [] and [row["step"] for row in log_of(task)] == [1]
