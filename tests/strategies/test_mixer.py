import pytest
import torch
from torch.testing import assert_close

from enumeration import exact_gradient, relative_error, sampled_gradient, two_word_model
from freerun.strategies import mixer
from freerun.strategies.strategy import Update
from toys import (
    ARCHITECTURES,
    gradient_of,
    sequences,
    toy_batch,
    toy_model,
    toy_strategy,
    whole_update,
)


def test_the_gold_prefix_shortens_in_stages_to_nothing():
    strategy = toy_strategy("mixer", toy_model(), steps=8, lengths=[24] * 9, stages=4)
    assert [strategy.gold_slots(Update(i, 1, 1)) for i in range(8)] == [18, 18, 12, 12, 6, 6, 0, 0]


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_prefix_that_covers_every_target_gives_half_of_teacher_forcing(kind):
    model, batch = toy_model(kind), toy_batch()
    loss, logged = toy_strategy("mixer", model, lengths=[50])(model, batch, whole_update(batch))
    plain, _ = toy_strategy("teacher_forcing", model)(model, batch, whole_update(batch))
    assert_close(loss, plain / 2)
    assert logged["reward"].weight == logged["sampled"].total == 0


def test_the_loss_and_gradient_of_one_sampled_token(monkeypatch):
    model, batch = toy_model(), toy_batch((2,), (2,))
    logits = torch.tensor([[2.0, 1, 0]], requires_grad=True)
    monkeypatch.setattr(model, "logits", lambda hidden: logits)
    monkeypatch.setattr(mixer, "generate", lambda *_, **__: sequences([[1]]))
    strategy = toy_strategy("mixer", model, stages=1, reinforce_weight=1)
    strategy.reward = lambda *_: torch.tensor([0.8])
    strategy.baseline.bias.data.fill_(0.5)
    loss, _ = strategy(model, batch, Update(0, 1, 1))
    loss.backward()
    assert loss.item() == pytest.approx(0.422282 + 0.01 * 0.3**2, abs=1e-6)
    assert logits.grad[0].tolist() == pytest.approx([0.199572, -0.226581, 0.027009], abs=1e-6)
    assert strategy.baseline.bias.grad.item() == pytest.approx(-0.01 * 2 * 0.3)


def test_the_baseline_loss_never_reaches_the_model():
    model, batch = toy_model(), toy_batch()
    gradients = []
    for weight in (0, 100):
        strategy = toy_strategy("mixer", model, stages=1, baseline_weight=weight)
        strategy.baseline.weight.data.fill_(0.1)
        torch.manual_seed(0)
        gradients.append(gradient_of(strategy(model, batch, whole_update(batch))[0], model))
    assert torch.equal(*gradients)


def test_the_sampled_gradient_is_that_of_the_expected_reward():
    model = two_word_model()
    strategy = toy_strategy("mixer", model, stages=1, reinforce_weight=1, reward="rouge1")
    strategy.baseline.bias.data.fill_(0.3)
    exact = exact_gradient(model, lambda outputs, batch: strategy.reward(outputs, batch.target))
    assert relative_error(sampled_gradient(model, strategy, 6000), exact) < 0.1
