import pytest
import torch
from torch.testing import assert_close

from enumeration import (
    batch_of,
    every_output,
    exact_gradient,
    ids,
    relative_error,
    sampled_gradient,
    two_word_model,
)
from freerun.strategies import actor_critic
from freerun.strategies.outputs import token_log_probs
from freerun.strategies.strategy import Update
from toys import gradient_of, sequences, toy_batch, toy_model, toy_strategy, whole_update


def opinionated(model, **options):
    strategy = toy_strategy("actor_critic", model, cross_entropy=0, **options)
    torch.nn.init.normal_(strategy.critic.head.weight)
    return strategy


def factored(dense):
    """Any values [N, V], as a critic gives them."""
    mean, size = dense.mean(1), dense.shape[1]
    return actor_critic.Values(mean, dense - mean[:, None], torch.eye(size) - 1 / size)


def written_out(values):
    return values.state[:, None] + values.slope @ values.table.T


def test_factored_values_equal_those_written_out():
    values = opinionated(toy_model()).critic(ids("abc"), ids("ab"))
    dense, logits, tokens = written_out(values), torch.randn(3, 24), torch.tensor([5, 3, 9])
    assert_close(values.of(tokens), dense[range(3), tokens])
    assert_close(values.expected(logits), (logits.softmax(1) * dense).sum(1))
    assert_close(values.spread(), (dense - dense.mean(1, keepdim=True)).square().sum())


def test_the_losses_of_known_values(monkeypatch):
    model, logits = toy_model(), torch.tensor([[2.0, 1, 0]] * 2, requires_grad=True)
    values = factored(torch.tensor([[1, 0.5, 0]] * 2))
    strategy = opinionated(model, variance_penalty=0.01)
    monkeypatch.setattr(actor_critic, "generate", lambda *_: sequences([[0, 1]]))
    model.logits = lambda hidden: logits
    strategy.slow_actor.logits = lambda hidden: torch.tensor([[0.5, 0.3, 0.2]] * 2).log()
    strategy.critic.forward = strategy.slow_critic.forward = lambda *_: values
    strategy.reward.gains = lambda *_: torch.tensor([0.1, 0.2])
    loss, logged = strategy(model, batch_of("a"), Update(0, 1, 1))
    loss.backward()

    error = (1 - 0.75) ** 2 + (0.5 - 0.2) ** 2  # nothing is to come after the last token
    assert logged["critic_loss"].total == pytest.approx(error)
    assert loss.item() == pytest.approx(error + 2 * 0.01 * 0.5 - 2 * 0.787605, abs=1e-5)
    assert logits.grad[0].tolist() == pytest.approx([-0.141294, 0.070385, 0.070909], abs=1e-6)


def test_a_value_sees_the_reference_and_not_the_token_it_values():
    critic = opinionated(toy_model()).critic
    values = written_out(critic(ids("abc"), ids("ab")))
    assert_close(written_out(critic(ids("abc"), ids("ac")))[:2], values[:2])
    assert not torch.allclose(written_out(critic(ids("abd"), ids("ab"))), values)


def test_the_critic_learns_from_its_own_loss_alone():
    model, batch = toy_model(), toy_batch()
    strategy, gradients = opinionated(model), []
    for work in (strategy.prepare, strategy):
        torch.manual_seed(0)
        loss, _ = work(model, batch, whole_update(batch))
        gradients.append((gradient_of(loss, strategy), gradient_of(loss, model)))
    (alone, untouched), (together, moved) = gradients
    assert_close(alone, together)
    assert alone.any() and moved.any() and not untouched.any()


def test_the_slow_copies_follow():
    model = toy_model()
    strategy = opinionated(model, slow_rate=0.25)
    model.target_embedding.weight.data += 1
    strategy.after_update(Update(0, 1, 1), {})
    lag = model.target_embedding.weight - strategy.slow_actor.target_embedding.weight
    assert_close(lag, torch.full_like(lag, 0.75))
    assert_close(strategy.slow_critic.head.weight, strategy.critic.head.weight / 4)


@torch.no_grad()
def true_critic(model, reward, batch):
    """Q by enumeration: the expected reward after a prefix and a token, less the prefix's own."""
    every, earned, chances = every_output(3), {}, {}
    log_p = every.layout.sums(token_log_probs(model, model.encode(batch.source), every))
    for row, p, value in zip(every.tolist(), log_p.exp(), reward(every, batch.target), strict=True):
        for slot, token in enumerate(row):
            prefix = tuple(row[:slot])
            so_far = reward(sequences([row[:slot]]), batch.target)[0]
            earned.setdefault(prefix, torch.zeros(6))[token] += p * (value - so_far)
            chances.setdefault(prefix, torch.full((6,), 1e-20))[token] += p
    table = {prefix: earned[prefix] / chances[prefix] for prefix in earned}
    return lambda _, outputs: factored(
        torch.stack(
            [table[tuple(row[:slot])] for row in outputs.tolist() for slot in range(len(row))]
        )
    )


def test_the_true_values_have_no_error_and_give_the_gradient_of_the_expected_reward():
    model, batch = two_word_model(), batch_of(*"a" * 50)
    strategy = opinionated(model)
    true_values = true_critic(model, strategy.reward, batch_of("a"))
    strategy.critic.forward = strategy.slow_critic.forward = true_values
    assert strategy.prepare(model, batch, whole_update(batch))[1]["critic_loss"].total < 1e-9
    exact = exact_gradient(model, lambda outputs, batch: strategy.reward(outputs, batch.target))
    assert relative_error(sampled_gradient(model, strategy, 2000), exact) < 0.05
