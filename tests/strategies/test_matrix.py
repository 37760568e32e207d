"""Every method on every model that it accepts. A new method joins by being in `strategies/`."""

from copy import deepcopy
from functools import partial
from threading import Event

import pytest
import torch
from torch.testing import assert_close

from freerun.strategies.branches import BRANCH_MEMORY
from freerun.strategies.registry import load_method, method_names
from freerun.training.run import train
from matrix import (
    BUSIER,
    CELLS,
    EXACTLY,
    MODELS,
    models_of,
    ranks_stay_equal,
    short_task,
    short_training,
    state_of,
)
from ranked import on_ranks
from toys import toy_task

# Options that set how many rows a method makes of each source.
MULTIPLIERS = ("beam", "levels", "roll_outs", "samples")


@pytest.fixture(scope="module")
def starts(toy_corpus, tmp_path_factory):
    """Models that are right often enough for rewards to differ, and that end their outputs."""
    outputs = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FREERUN_DEVICE", "cpu")
        for kind in MODELS:
            options = {"steps": 50, "learning_rate": 0.02, "validate_every": 50}
            task = toy_task(toy_corpus, tmp_path_factory.mktemp(kind), kind, **options)
            train(task)
            outputs[kind] = task.output
    return outputs


def rows_of(training):
    return [{**row, "seconds": 0} for row in training.log.rows]


def watched_run(training):
    """Train, check each update, and return the parameters that some update gave a gradient."""
    learner, update, reached = training.learner, training.learner.update, set()

    def watched(share, rate):
        before = deepcopy(learner.model.state_dict())
        outcome = update(share, rate)
        parts = [outcome.loss, *(part for mean in outcome.logged.values() for part in mean)]
        assert all(part.isfinite().all() for part in [outcome.gradient_norm, *parts])
        assert learner.model.training
        if share.update.index < 0:
            assert_close(learner.model.state_dict(), before, **EXACTLY)
        reached.update(weight for weight in learner.optimizers.parameters if weight.grad.any())
        return outcome

    learner.update = watched
    assert training.loop(Event())
    return reached


@pytest.mark.parametrize(("method", "kind"), CELLS)
def test_a_run_trains_what_it_should_and_resumes_exactly(
    toy_corpus, starts, tmp_path, method, kind
):
    task = short_task(toy_corpus, starts, tmp_path / "whole", method, kind)
    whole = short_training(task)
    model, strategy = whole.model, whole.learner.strategy
    assert not set(model.parameters()) & set(strategy.parameters())
    trained = {weight for weight in strategy.parameters() if weight.requires_grad}
    assert watched_run(whole) == trained | set(model.parameters())

    task, stop = task.model_copy(update={"work": tmp_path / "broken"}), Event()
    stop.set()  # after every update
    while not (broken := short_training(task)).loop(stop):
        pass
    assert_close(state_of(broken), state_of(whole), **EXACTLY)
    assert rows_of(broken) == rows_of(whole)


@pytest.mark.parametrize("method", method_names())
def test_a_method_trains_in_bf16(toy_corpus, starts, tmp_path, method):
    kind = models_of(method)[0]
    task = short_task(toy_corpus, starts, tmp_path, method, kind, steps=2, precision="bf16")
    training = short_training(task, batches=None)
    assert watched_run(training) >= set(training.model.parameters())


def test_two_ranks_stay_equal(toy_corpus, starts, tmp_path):
    on_ranks(2, ranks_stay_equal, toy_corpus, starts, tmp_path)


def watch_rows(model, strategy):
    """A list that gets each batch with the most rows that were at work on it at once.

    Those are the rows of a step or of a pass, and those of earlier passes that await `backward`.
    A row that only steps keeps little, and counts as a share of one.
    """
    peaks, held, loads = [], [], []
    decode, step = model.decode, model.step

    def counted_decode(encoding, inputs, layout):
        rows = (layout.lengths > 0).sum()
        loads.append(sum(held) + rows)
        held.append(rows * torch.is_grad_enabled())
        return decode(encoding, inputs, layout)

    def counted_step(state, tokens):
        loads.append(sum(held) + tokens.numel() * BRANCH_MEMORY)
        return step(state, tokens)

    def watched(work, model, batch, update):
        held.clear()
        loads.clear()
        result = work(model, batch, update)
        peaks.append((batch, max(loads, default=0)))
        return result

    model.decode, model.step = counted_decode, counted_step
    strategy.forward, strategy.prepare = (
        partial(watched, work) for work in (strategy.forward, strategy.prepare)
    )
    return peaks


@pytest.mark.parametrize("method", method_names())
def test_device_tokens_bounds_the_rows_at_work(toy_corpus, starts, tmp_path, method):
    known, kind = load_method(method).Options.model_fields, models_of(method)[0]
    options = BUSIER.get(method, {}) | {name: 6 for name in MULTIPLIERS if name in known}
    fields = {"method_options": options, "device_tokens": 256}
    task = short_task(toy_corpus, starts, tmp_path, method, kind, fields, steps=1, batch_tokens=230)
    training = short_training(task, batches=None)
    peaks = watch_rows(training.model, training.learner.strategy)
    training.loop(Event())
    assert peaks
    for batch, rows in peaks:
        tokens = batch.target.layout.size - batch.target.layout.longest  # it may overrun by a pair
        assert rows / len(batch.target) * tokens <= 256
