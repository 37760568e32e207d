import numpy as np
import pytest
import torch
from torch.testing import assert_close

from freerun.corpus.tokens import BOS, EOS
from freerun.models.model import IMPOSSIBLE
from freerun.strategies.rewards import OverlapReward
from freerun.strategies.sentence_oracle import most_rewarded
from freerun.strategies.strategy import Update
from passes import last_pass, plain_loss, tokens_of
from toys import ARCHITECTURES, gradient_of, sequences, toy_batch, toy_model, toy_strategy

every_model = pytest.mark.parametrize("kind", ARCHITECTURES)
NO_GOLD = {"mu": 1, "steps": 1}  # from update 1 on


@pytest.mark.parametrize(
    ("options", "index", "expected"),
    [
        ({"mu": 12, "rescale": False}, 0, 0.923077),
        ({"mu": 12, "rescale": False}, 12, 0.815313),
        ({"mu": 12, "rescale": False}, 30, 0.496227),
        ({"mu": 5800, "steps": 300}, 300, 0.854341),
    ],
)
def test_the_probability_of_keeping_gold(options, index, expected):
    strategy = toy_strategy("word_oracle", toy_model(), **options)
    assert strategy.keep_gold(Update(index, 1, 1), None) == pytest.approx(expected, abs=1e-6)


NOISES = [(1, [0.665241, 0.244728, 0.090031]), (0.5, [0.866813, 0.117310, 0.015876])]


@pytest.mark.parametrize(("noise", "expected"), [*NOISES, (0, [1, 0, 0])])
def test_both_oracles_have_the_frequencies_of_gumbel_noise(noise, expected):
    model, logits = toy_model(), torch.tensor([2.0, 1, 0]).repeat(20_000, 1)
    for chosen in (
        toy_strategy("word_oracle", model, noise=noise).choose(logits),
        toy_strategy("sentence_oracle", model, noise=noise).with_noise(logits).argmax(1),
    ):
        assert (chosen.bincount(minlength=3) / 20_000).tolist() == pytest.approx(expected, abs=0.01)


@every_model
def test_the_word_oracle_reads_the_best_token_of_the_slot_before(kind):
    model, batch = toy_model(kind), toy_batch()
    strategy = toy_strategy("word_oracle", model, noise=0, **NO_GOLD)
    loss = last_pass(strategy, model, batch, index=1).loss

    encoding, layout = model.encode(batch.source), batch.target.layout
    best = model.logits(model.teacher_force(encoding, batch.target)).argmax(1)
    inputs = model.embed(torch.where(layout.positions == 0, BOS, best.roll(1)))
    plain = plain_loss(model, model.decode(encoding, inputs, layout), batch.target.tokens)
    assert_close(loss, plain / layout.size)
    assert_close(*(gradient_of(each, model) for each in (loss, plain / layout.size)))


@every_model
@pytest.mark.parametrize("eos_bonus", [-50, 50])
def test_every_candidate_has_the_references_length(kind, eos_bonus):
    model, batch = toy_model(kind), toy_batch(targets=(4, 7, 2, 1, 11))
    logits = model.logits
    model.logits = lambda hidden: logits(hidden) + eos_bonus * (torch.arange(24) == EOS)
    strategy = toy_strategy("sentence_oracle", model, beam=3)
    candidates = strategy.candidates(model, batch.source, batch.target.lengths).tolist()
    assert [row.index(EOS) + 1 for row in candidates] == batch.target.lengths.repeat(3).tolist()
    assert [len(row) for row in candidates] == batch.target.lengths.repeat(3).tolist()
    assert len({tuple(row) for row in candidates[:3]}) == 3


@every_model
def test_a_beam_of_one_is_greedy_search_with_the_end_banned(kind):
    model, batch = toy_model(kind), toy_batch()
    strategy = toy_strategy("sentence_oracle", model, beam=1, noise=0, **NO_GOLD)
    *_, inputs, hidden = last_pass(strategy, model, batch, index=1)
    logits, later = model.logits(hidden), batch.target.layout.positions > 0
    logits[:, EOS] = IMPOSSIBLE
    assert torch.equal(tokens_of(model, inputs)[later], logits.argmax(1).roll(1)[later])


def test_the_best_candidate_wins_and_a_tie_goes_to_the_searchs_choice():
    references = sequences([[4, 5, 6, EOS], [7, EOS]])
    rows = [[9, 9, 6, EOS], [4, 5, 9, EOS], [4, 9, 6, EOS], [8, EOS], [9, EOS], [5, EOS]]
    best = most_rewarded(sequences(rows), references, OverlapReward("bleu", EOS))
    assert best.tolist() == [rows[1], rows[3]]


def test_a_reference_among_the_candidates_gives_teacher_forcing():
    model, batch = toy_model(vocabulary=7), toy_batch((3, 4, 2), (4, 1, 3), vocabulary=7)
    strategy = toy_strategy("sentence_oracle", model, beam=27, **NO_GOLD)  # every sentence
    _, logged, inputs, _ = last_pass(strategy, model, batch, index=1)
    assert logged["replaced"].total == 5
    assert torch.equal(tokens_of(model, inputs), model.shift(batch.target).tokens)


def test_the_search_has_no_dropout_and_leaves_it_on():
    model, batch = toy_model().train(), toy_batch()
    strategy = toy_strategy("sentence_oracle", model, noise=0)
    first, second = (strategy.candidates(model, batch.source, batch.target.lengths) for _ in "ab")
    assert first.tolist() == second.tolist() and model.training


def test_one_coin_for_the_batch_replaces_every_input_or_none():
    layout, update = toy_batch().target.layout, Update(0, 1, 1)
    strategy = toy_strategy("sentence_oracle", toy_model(), mu=3, coins="batch")
    counts = np.array([len(strategy.toss(update, layout)) for _ in range(1000)])
    assert set(counts) == {0, layout.size - len(layout)}
    assert (counts == 0).mean() == pytest.approx(3 / 4, abs=0.04)
