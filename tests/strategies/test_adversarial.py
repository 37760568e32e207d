"""Professor Forcing and SeqGAN."""

import math

import pytest
import torch
from torch.testing import assert_close

from enumeration import (
    batch_of,
    exact_gradient,
    ids,
    relative_error,
    sampled_gradient,
    two_word_model,
)
from freerun.search.choosing import most_likely
from freerun.search.generate import generate
from freerun.strategies import branches
from freerun.strategies.outputs import limits_for
from freerun.strategies.professor_forcing import behave
from freerun.strategies.strategy import Mean, Update
from toys import gradient_of, toy_batch, toy_model, toy_strategy, whole_update


def judging(method, model, accuracy=0.78, **options):
    """A strategy whose discriminator has opinions, and was this accurate in the last update."""
    strategy = toy_strategy(method, model, **options)
    torch.nn.init.normal_(strategy.discriminator.head.weight, std=0.3)
    strategy.after_update(Update(0, 1, 1), {"discriminator_accuracy": Mean(accuracy, 1)})
    return strategy


@pytest.mark.parametrize("method", ["professor_forcing", "seqgan"])
def test_a_discriminator_starts_undecided_and_learns(method):
    model, batch = toy_model(), toy_batch()
    strategy = toy_strategy(method, model, discriminator_rate=3e-3)
    optimizer, history = torch.optim.Adam(strategy.parameter_groups()), []
    for _ in range(15):
        torch.manual_seed(0)
        loss, logged = strategy.prepare(model, batch, whole_update(batch))
        history.append(loss.item())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert history[0] == pytest.approx(1.386294)
    assert logged["discriminator_accuracy"].total >= 9


@pytest.mark.parametrize(("both_ways", "fooling"), [(False, 1.203973), (True, 1.203973 + 1.609438)])
def test_the_losses_of_known_verdicts(both_ways, fooling):
    model, batch, update = toy_model(), batch_of("ab"), Update(0, 1, 1)
    strategy = judging("professor_forcing", model, both_ways=both_ways)
    strategy.discriminator.forward = lambda *_: torch.tensor([[0.8, 0.3]]).logit()
    loss, logged = strategy(model, batch, update)
    plain, _ = toy_strategy("teacher_forcing", model)(model, batch, update)
    assert (loss - plain).item() == pytest.approx(0.579818 + fooling, abs=1e-5)
    assert logged["discriminator_accuracy"] == (2, 2)


@pytest.mark.parametrize(
    ("accuracy", "heeded", "learns"), [(0.5, False, True), (0.9, True, True), (1.0, True, False)]
)
def test_accuracy_opens_and_closes_the_gates(accuracy, heeded, learns):
    model, batch = toy_model(), toy_batch()
    strategy, update = judging("professor_forcing", model, accuracy), whole_update(batch)
    loss, _ = strategy(model, batch, update)
    plain, _ = toy_strategy("teacher_forcing", model)(model, batch, update)
    same = torch.allclose(gradient_of(loss, model), gradient_of(plain, model), atol=1e-5)
    assert same != heeded
    assert gradient_of(loss, strategy).any() == learns


def test_fooling_the_discriminator_does_not_train_it():
    model, batch = toy_model(), toy_batch()
    strategy, gradients = judging("professor_forcing", model, weight=100), []
    for work in (strategy.prepare, strategy):
        torch.manual_seed(0)
        gradients.append(gradient_of(work(model, batch, whole_update(batch))[0], strategy))
    assert_close(*gradients)


def test_lengths_do_not_give_the_free_run_away():
    batch = batch_of(*["abababab"] * 20)
    _, behaviour, layout = behave(two_word_model(), batch)
    assert layout.lengths.min() < 9
    assert (layout.lengths[::2] == layout.lengths[1::2]).all()
    first_slots = behaviour[layout.starts]
    assert_close(first_slots[::2], first_slots[1::2])


def test_what_a_known_sample_earns():
    strategy = toy_strategy("seqgan", toy_model())
    strategy.discriminator.forward = lambda *_: torch.tensor([[math.log(0.8 / 0.2)]])
    strategy.reward = lambda *_: torch.tensor([0.4])
    assert strategy.earnings(batch_of("a"), ids("a"))[0].item() == pytest.approx(0.33)


def test_an_undecided_discriminator_alone_gives_no_gradient():
    model, batch = toy_model(), toy_batch()
    strategy = toy_strategy("seqgan", model, samples=1, discriminator_weight=1, cross_entropy=0)
    assert not gradient_of(strategy(model, batch, whole_update(batch))[0], model).any()


def test_the_discriminator_reads_the_source():
    discriminator = judging("seqgan", toy_model()).discriminator
    first, second = discriminator(ids("ab", "cd"), ids("ef", "ef"))
    assert abs(first - second) > 1e-3


def test_without_chance_every_token_earns_what_its_sample_does(monkeypatch):
    model, batch = toy_model(), toy_batch()
    monkeypatch.setattr(branches, "sampled", most_likely)
    strategy = judging("seqgan", model, samples=2, roll_outs=2)
    outputs = generate(model, model.encode(batch.source), most_likely, limits_for(batch.target), 2)
    earned, _ = strategy.earnings(batch, outputs)
    values = strategy.values(model, batch, outputs, earned)
    assert_close(values, earned.flatten()[outputs.layout.rows])


@pytest.mark.parametrize("options", [{}, {"roll_outs": 2, "forks": 2}])
def test_the_sampled_gradient_is_that_of_the_expected_earnings(options):
    model = two_word_model()
    strategy = judging("seqgan", model, samples=3, cross_entropy=0, **options)
    exact = exact_gradient(model, lambda outputs, batch: strategy.earnings(batch, outputs)[0][0])
    assert relative_error(sampled_gradient(model, strategy, 1200), exact) < 0.1
