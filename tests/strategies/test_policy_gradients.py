"""Self-critical training, minimum risk training, and what sequence-level methods share."""

import dataclasses

import pytest
import torch
from pydantic import ValidationError
from torch.testing import assert_close

from enumeration import (
    batch_of,
    exact_gradient,
    ids,
    relative_error,
    sampled_gradient,
    two_word_model,
)
from freerun.strategies import mrt, self_critical
from freerun.strategies.strategy import Update
from toys import gradient_of, sequences, toy_batch, toy_model, toy_strategy, whole_update


def bleu_gradient(model, strategy):
    return exact_gradient(model, lambda outputs, batch: strategy.reward(outputs, batch.target))


@pytest.mark.parametrize("baseline", ["greedy", "leave_one_out", "none"])
def test_the_sampled_gradient_is_that_of_the_expected_reward(baseline):
    model = two_word_model()
    strategy = toy_strategy("self_critical", model, baseline=baseline, samples=3, cross_entropy=0)
    estimate = sampled_gradient(model, strategy, 2000)
    assert relative_error(estimate, bleu_gradient(model, strategy)) < 0.1


@pytest.mark.parametrize(
    ("baseline", "rewards", "expected"),
    [
        ("leave_one_out", [0.2, 0.5, 0.8], [-0.45, 0, 0.45]),
        ("group", [0.2, 0.5, 0.8], [-1, 0, 1]),
        ("group", [0.3, 0.3, 0.3], [0, 0, 0]),
    ],
)
def test_the_advantages_within_a_group(baseline, rewards, expected):
    strategy = toy_strategy("self_critical", toy_model(), baseline=baseline)
    advantages = strategy.advantages(torch.tensor([rewards]), None)
    assert advantages[0].tolist() == pytest.approx(expected, abs=1e-3)


def test_a_group_of_one_is_refused():
    with pytest.raises(ValidationError, match="at least 2 samples"):
        toy_strategy("self_critical", toy_model(), baseline="group", samples=1)


def test_the_loss_and_gradient_of_one_sampled_token(monkeypatch):
    model, logits = toy_model(), torch.tensor([[2.0, 1, 0]], requires_grad=True)
    monkeypatch.setattr(model, "logits", lambda hidden: logits)
    monkeypatch.setattr(self_critical, "generate", lambda *_: sequences([[0], [1]]))
    strategy = toy_strategy("self_critical", model, samples=1, cross_entropy=0)
    strategy.reward = lambda *_: torch.tensor([0.5, 0.8])
    loss, logged = strategy(model, batch_of("a"), Update(0, 1, 1))
    loss.backward()
    assert loss.item() == pytest.approx(0.422282, abs=1e-6)
    assert logits.grad[0].tolist() == pytest.approx([0.199572, -0.226581, 0.027009], abs=1e-6)
    assert [logged[name].total for name in ("greedy_reward", "reward")] == pytest.approx([0.5, 0.8])


def test_samples_that_equal_the_greedy_output_give_no_gradient(monkeypatch):
    model, batch = two_word_model().train(), batch_of("ab", "bba", "abab")
    monkeypatch.setattr(self_critical, "sampled", self_critical.most_likely)
    strategy = toy_strategy("self_critical", model, cross_entropy=0)
    loss, logged = strategy(model, batch, whole_update(batch))
    assert logged["reward"].total > 0
    assert not gradient_of(loss, model).any()


def test_the_share_of_cross_entropy_is_teacher_forcing_with_its_dropout():
    model, batch = toy_model().train(), toy_batch()
    losses = []
    for method, options in [
        ("probabilistic_ngram", {"cross_entropy": 0.5}),
        ("probabilistic_ngram", {"cross_entropy": 0}),
        ("teacher_forcing", {}),
    ]:
        torch.manual_seed(0)
        losses.append(toy_strategy(method, model, **options)(model, batch, whole_update(batch))[0])
    assert_close(losses[0], losses[1] + 0.5 * losses[2])


@pytest.mark.parametrize(("method", "warns"), [("mrt", True), ("searnn", False)])
def test_a_method_that_needs_pretraining_says_so(caplog, method, warns):
    pretrained = toy_strategy(method, toy_model())
    assert not caplog.text
    type(pretrained)(pretrained.options, dataclasses.replace(pretrained.run, from_scratch=True))
    assert ("likely to collapse" in caplog.text) == warns


def test_the_risk_of_known_candidates():
    log_p = torch.tensor([[-1.0, -2, -4, 0]], requires_grad=True)
    costs, present = torch.tensor([[0.5, 0.2, 0.9, 1]]), torch.tensor([[True, True, True, False]])
    risk = mrt.risk(log_p, costs, present)
    risk.backward()
    assert risk.item() == pytest.approx(0.436199, abs=1e-6)
    assert log_p.grad[0].tolist() == pytest.approx([0.045004, -0.061293, 0.016288, 0], abs=1e-6)
    assert mrt.risk(0.005 * log_p, costs, present).item() == pytest.approx(0.532059, abs=1e-6)


def risk_of(monkeypatch, texts, references=("abc", "cd"), **options):
    model, batch = toy_model(), batch_of(*references)
    monkeypatch.setattr(mrt, "candidates", lambda *_: ids(*texts))
    strategy = toy_strategy("mrt", model, cross_entropy=0, **options)
    loss, _ = strategy(model, batch, whole_update(batch))
    return loss, gradient_of(loss, model)


def test_a_duplicate_changes_nothing_but_another_source_may_share_a_candidate(monkeypatch):
    twice = risk_of(monkeypatch, ["ab", "c", "ab", "c", "c", "d"], alpha=1)
    alone = [
        risk_of(monkeypatch, ["ab", "c"], ["abc"], alpha=1),
        risk_of(monkeypatch, ["c", "d"], ["cd"], alpha=1),
    ]
    assert_close(twice, [sum(parts) / 2 for parts in zip(*alone, strict=True)])


def test_samples_that_are_all_equal_give_no_gradient(monkeypatch):
    loss, gradient = risk_of(monkeypatch, ["a", "a", "", ""])
    assert loss.isfinite()
    assert not gradient.any()


def test_the_reference_can_join_the_candidates(monkeypatch):
    added = risk_of(monkeypatch, ["ab", "abc", "c", "d"], include_reference=True)
    assert_close(added, risk_of(monkeypatch, ["abc", "ab", "ab", "cd", "c", "d"]))


def test_with_every_candidate_the_risk_has_the_gradient_of_the_expected_reward():
    model = two_word_model()
    strategy = toy_strategy("mrt", model, samples=400, temperature=9, alpha=1, cross_entropy=0)
    estimate = sampled_gradient(model, strategy, 1)
    assert relative_error(estimate, bleu_gradient(model, strategy)) < 1e-4


def test_a_beam_with_too_few_hypotheses_leaves_rows_empty():
    model, batch = two_word_model(), batch_of("a")
    strategy = toy_strategy("mrt", model, samples=9, search="beam", per_token=True, alpha=1)
    loss, logged = strategy(model, batch, whole_update(batch))
    assert logged["candidates"].total == 6  # one or two words, and EOS
    assert gradient_of(loss, model).isfinite().all()
