import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.testing import assert_close

from freerun.strategies.curves import keep_gold_grid
from freerun.strategies.precision import nearby_matches
from freerun.strategies.schedules import decay
from freerun.strategies.strategy import Mean, Update
from passes import last_pass
from toys import (
    ARCHITECTURES,
    gradient_of,
    sequences,
    toy_batch,
    toy_model,
    toy_strategy,
    whole_update,
)

every_model = pytest.mark.parametrize("kind", ARCHITECTURES)
G20, F200K = 0.817907, 0.475891


def h(method, i, t, steps=300_000, lengths=(30,), **options):
    strategy = toy_strategy(method, toy_model(), steps, lengths, **options)
    return strategy.keep_gold(Update(i, 1, 1), np.array(t))


@pytest.mark.parametrize(
    ("method", "i", "t", "options", "expected"),
    [
        ("ss_decoding", 0, 20, {"k": 0.99}, G20),
        ("ss_decoding", 0, [0, 60], {"decay": "sigmoid", "k": 20}, [0.952381, 0.498933]),
        ("ss_decoding", 0, [32, 100], {"decay": "linear", "k": -1 / 64}, [0.5, 0.2]),
        ("ss_decoding", 0, 20, {"k": 0.99, "increase": True}, 1 - G20),
        ("ss_decoding", 0, [1, 50], {"decay": "always"}, [0, 0]),
        ("ss_decoding", 0, [1, 50], {"decay": "uniform"}, [0.5, 0.5]),
        ("ss_training", 0, 5, {}, 0.999950),
        ("ss_training", 200_000, 5, {}, F200K),
        ("ss_training", 300_000, 5, {}, 0.006081),
        ("ss_training", 200_000, 5, {"increase": True}, 1 - F200K),
        ("ss_training", 75_000, 5, {"decay": "linear"}, 0.5),
        ("ss_training", 100_000, 5, {"decay": "exponential"}, 0.367878),
        ("ss_training", 200, 5, {"steps": 300}, F200K),
        ("ss_training", 200, 5, {"steps": 300, "rescale": False}, 0.999949),
        ("ss_composite", 0, 20, {"k": 0.99}, 0.999990),
        ("ss_composite", 200_000, 20, {"k": 0.99}, 0.900010),
        ("ss_composite", 300_000, 20, {"k": 0.99}, 0.818907),
        ("ss_composite", 200, 20, {"k": 0.99, "steps": 300}, 0.900010),
        ("ss_composite", 200_000, 20, {"k": 0.99, "combine": "product"}, F200K * G20),
        ("ss_composite", 200_000, 20, {"k": 0.99, "combine": "mean"}, (F200K + G20) / 2),
        ("ss_composite", 200_000, 20, {"k": 0.99, "combine": "reverse_composite"}, 0.999691),
    ],
)
def test_the_probability_of_keeping_gold(method, i, t, options, expected):
    assert h(method, i, t, **options) == pytest.approx(expected, abs=1e-6)


def test_the_sigmoid_does_not_overflow():
    with np.errstate(over="raise"):
        assert decay("sigmoid", 20, 1e9) == 0


@pytest.mark.parametrize("lengths", [(3, 4, 5), (25,) * 4, (2, 2, 9, 200), (500, 400)])
def test_the_default_replaces_one_input_in_seven(lengths):
    slots = np.concatenate([np.arange(length) for length in lengths])
    assert 1 - h("ss_decoding", 0, slots, lengths=lengths).mean() == pytest.approx(1 / 7, abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"k": 20}, {"decay": "linear", "k": 0.1}, {"decay": "sigmoid", "k": 0.99}, {"training_k": 0}],
)
def test_a_constant_of_another_decay_is_refused(options):
    with pytest.raises(ValidationError, match="k must be"):
        toy_strategy("ss_composite", toy_model(), **options)


@every_model
@pytest.mark.parametrize("inputs", ["soft", "argmax"])
def test_the_update_equals_the_plain_computation(kind, inputs):
    model, batch = toy_model(kind), toy_batch()
    strategy = toy_strategy("ss_decoding", model, k=0.8, inputs=inputs)
    loss, logged, *_ = last_pass(strategy, model, batch)

    torch.manual_seed(0)
    labels, layout = batch.target.tokens, batch.target.layout
    keep = torch.rand(layout.size) < 0.8**layout.positions
    encoding, table = model.encode(batch.source), model.target_embedding.weight
    p = model.log_probs(model.teacher_force(encoding, batch.target)).exp().detach()
    predicted = p @ table if inputs == "soft" else table[p.argmax(1)]
    gold = table[model.shift(batch.target).tokens]
    hidden = model.decode(encoding, torch.where(keep[:, None], gold, predicted.roll(1, 0)), layout)
    plain = torch.nn.functional.cross_entropy(hidden @ table.T, labels, label_smoothing=0.1)

    assert logged["replaced"] == ((~keep).sum(), layout.size) and not keep.all()
    assert_close(loss, plain)
    assert_close(gradient_of(loss, model), gradient_of(plain, model), atol=1e-5, rtol=1e-3)


@every_model
@pytest.mark.parametrize("inputs", ["soft", "argmax", "sample"])
@pytest.mark.parametrize("decay", ["always", "uniform"])
def test_a_label_cannot_reach_its_own_slot_or_an_earlier_one(kind, inputs, decay):
    model = toy_model(kind)
    strategy = toy_strategy("ss_decoding", model, decay=decay, inputs=inputs)
    *_, before = last_pass(strategy, model, toy_batch((5,), (12,)))
    reached_later = False
    for t in range(11):
        batch = toy_batch((5,), (12,))
        batch.target.tokens[t] = 4 + (batch.target.tokens[t] - 3) % 20
        *_, after = last_pass(strategy, model, batch)
        assert torch.equal(before[: t + 1], after[: t + 1])
        reached_later |= not torch.equal(before, after)
    assert reached_later


def test_each_token_has_its_own_coin_and_the_start_token_has_none():
    model, batch = toy_model(), toy_batch([2] * 2000, [12] * 2000)
    gold = model.embed(model.shift(batch.target).tokens)
    _, _, inputs, _ = last_pass(toy_strategy("ss_decoding", model, k=0.9), model, batch)
    kept = (inputs == gold).all(1).view(2000, 12).float()
    assert kept.mean(0)[[0, 1, 10]].tolist() == pytest.approx([1, 0.9, 0.349], abs=0.025)
    assert kept.T[[6, 7]].corrcoef()[0, 1].abs() < 0.07
    never_gold = toy_strategy("ss_training", model, decay="always", inputs="soft")
    _, _, inputs, _ = last_pass(never_gold, model, batch)
    assert (inputs == gold).all(1).view(2000, 12).sum(0).tolist() == [2000] + [0] * 11


def test_a_drawn_schedule_is_the_one_that_trains():
    updates, grid = keep_gold_grid("ss_composite", {}, None, longest=21)
    assert updates[[0, -1]].tolist() == [0, 300_000]
    assert grid[[0, -1], 20].tolist() == pytest.approx([0.999990, 0.818907], abs=1e-6)
    _, by_update = keep_gold_grid("ss_training", {}, steps=30, longest=2)
    assert by_update[-1].tolist() == pytest.approx([0.006081] * 2, abs=1e-6)
    assert keep_gold_grid("ss_decoding", {"decay": "error_rate"}, None, longest=2) is None


def test_a_free_running_token_may_match_a_neighbouring_label():
    target = sequences([[4, 5, 6, 7, 8], [4, 5]])
    output = sequences([[5, 4, 4, 7], [6, 5]])
    assert nearby_matches(output, target).tolist() == [1, 1, 0, 1, 0, 0, 1]


def test_the_error_rate_prior_is_the_measured_precision():
    model, batch = toy_model(), toy_batch(targets=(2, 2, 3, 3, 4))
    strategy = toy_strategy("ss_decoding", model, lengths=(4,), decay="error_rate")
    _, logged = strategy.prepare(model, batch, whole_update(batch, -1))
    assert logged["precision"].weight.tolist() == [5, 5, 3, 1]
    measured = Mean(torch.tensor([40.0, 20, 5, 1]), torch.tensor([50.0, 50, 25, 1]))
    strategy.after_update(Update(-1, 1, 1), {"precision": measured})
    assert strategy.g([0, 1, 2, 3, 90]) == pytest.approx([0.8, 0.4, 0.2, 0.2, 0.2])
