import math

import pytest
import torch
from torch.testing import assert_close

from enumeration import batch_of, ids, texts_of
from freerun.corpus.tokens import EOS
from freerun.strategies import preference
from freerun.strategies.ranking import ABSENT, best_and_worst, consensus, ranked, ranking_losses
from freerun.strategies.rewards import OverlapReward
from freerun.strategies.strategy import Update
from toys import gradient_of, sequences, toy_batch, toy_model, toy_strategy, whole_update

ONE = Update(0, 1, 1)


def loss_of(monkeypatch, model, texts, **options):
    monkeypatch.setattr(preference, "candidates", lambda *_: ids(*texts))
    strategy = toy_strategy("preference", model, cross_entropy=0, **options)
    return strategy(model, batch_of("abcde"), ONE)[0]


def test_dpo_starts_at_log_two(monkeypatch):
    loss = loss_of(monkeypatch, toy_model().train(), ["ab", "abcd", "f"])
    assert loss.item() == pytest.approx(math.log(2))


@pytest.mark.parametrize(("loss", "expected"), [("dpo", 0.598139), ("cpo", 0.598139 + 10 / 5)])
def test_the_losses_of_a_known_pair(monkeypatch, loss, expected):
    model = toy_model()

    def log_probs(network, _, pairs):
        assert texts_of(pairs) == ["abcd", "f"]
        return torch.tensor([[-10.0, -12] if network is model else [-11.0, -11]])

    monkeypatch.setattr(preference, "sequence_log_probs", log_probs)
    value = loss_of(monkeypatch, model, ["ab", "f", "abcd"], loss=loss)
    assert value.item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("loss", ["dpo", "cpo", "brio"])
def test_candidates_that_tie_teach_nothing(monkeypatch, loss):
    model = toy_model()
    value = loss_of(monkeypatch, model, ["f", "gh", "f"], loss=loss)
    assert value == 0
    assert not gradient_of(value, model).any()


@pytest.mark.parametrize(("rank_by", "winner"), [(None, "fgh"), ("reference", "abc")])
def test_mbr_is_teacher_forcing_on_the_winner(monkeypatch, rank_by, winner):
    model = toy_model()
    loss = loss_of(monkeypatch, model, ["abc", "fgi", "fgh", "jgh"], loss="mbr", rank_by=rank_by)
    assert_close(loss, toy_strategy("teacher_forcing", model)(model, batch_of(winner), ONE)[0])


def test_consensus_counts_repeats_and_no_empty_row():
    outputs = sequences([[4, EOS], [4, EOS], [5, EOS], []])
    assert consensus(outputs, 1, OverlapReward("bleu", EOS)).tolist() == [[0.5, 0.5, 0, 0]]


def test_ranking_drops_repeats_and_pairs_the_ends():
    merits = torch.tensor([[0.1, 0.9, 0.1, 0.5], [0.2] * 4])
    outputs, merits, _ = ranked(ids(*"abac", *"defg"), merits)
    assert texts_of(outputs) == ["b", "c", "a", "", *"defg"]
    assert texts_of(best_and_worst(outputs, merits)) == ["b", "a", "", ""]


def test_the_ranking_loss_of_known_scores():
    scores, merits = torch.tensor([[-0.5, -0.4, -0.9, 0]]), torch.tensor([[3, 2, 1, ABSENT]])
    assert ranking_losses(scores, merits, 0.001).item() == pytest.approx(0.0505)


@pytest.mark.parametrize("loss", ["dpo", "cpo", "brio"])
def test_a_step_widens_the_winners_lead(monkeypatch, loss):
    model, pair = toy_model(), ids("abcd", "fghi")
    log_p = preference.sequence_log_probs(model, model.encode(batch_of("a").source), pair)[0]
    value = loss_of(monkeypatch, model, ["fghi", "abcd"], loss=loss, margin=10)
    assert gradient_of(-value, model) @ gradient_of(log_p[0] - log_p[1], model) > 0


def test_candidates_can_come_from_the_starting_model():
    model, batch = toy_model(), toy_batch()
    options = {"loss": "brio", "search": "beam", "samples": 3}
    frozen = toy_strategy("preference", model, candidates_from="start", **options)
    live = toy_strategy("preference", model, **options)

    def reward(strategy):
        return strategy(model, batch, whole_update(batch))[1]["reward"].total

    before = reward(live)
    model.load_state_dict(toy_model(seed=1).state_dict())
    assert reward(frozen) == before != reward(live)
