import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from enumeration import batch_of, ids, texts_of
from freerun.corpus.tokens import EOS
from freerun.models.sequences import Layout
from freerun.search.choosing import most_likely
from freerun.search.generate import generate
from freerun.strategies import searnn_policies as policies
from freerun.strategies.branches import Cells
from freerun.strategies.outputs import limits_for
from freerun.strategies.searnn_sampling import SamplingOptions, draw_actions, draw_cells
from toys import (
    ARCHITECTURES,
    CPU,
    gradient_of,
    sequences,
    toy_batch,
    toy_model,
    toy_strategy,
    whole_update,
)

POLICIES = ("reference", "learned", "mixed", "mixed_cells")


@pytest.mark.parametrize(("loss", "expected"), [("ll", 1.407606), ("kl", 1.288403)])
def test_the_losses_of_known_costs(loss, expected):
    aim = toy_strategy("searnn", toy_model(), loss=loss).aim(torch.tensor([[0.30, 0.29, 0.50]]))
    log_p = torch.tensor([2.0, 1, 0]).log_softmax(0)
    assert -(aim * log_p).sum().item() == pytest.approx(expected, abs=1e-5)


def test_the_costs_of_known_reference_roll_outs():
    model, batch = toy_model(vocabulary=30), batch_of("abcde")
    strategy = toy_strategy("searnn", model, roll_out="reference")
    cell, actions = Cells(np.array([0]), np.array([2])), np.array(ids("cbdxy").tolist())
    costs = 1 - strategy.rewards(model, batch, batch.target, cell, actions)
    expected = [0, 0.319625, 0.511077, 0.511077, 0.511077, 0.776870]
    assert costs[0].tolist() == pytest.approx(expected, abs=1e-6)


def test_the_best_suffix_is_the_best_of_all():
    def merit(text, reference):
        matched = (Counter(text) & Counter(reference)).total()
        brevity = min(1, math.exp(1 - len(reference) / len(text)))
        return brevity * ((matched + 1) / (len(text) + 1)) ** 0.25

    draw = random.Random(0)
    texts = ["".join(draw.choices("abcd", k=draw.randint(1, 7))) for _ in range(400)]
    prefixes, references = texts[:200], texts[200:]
    expected = [
        max((x + y[at:] for at in range(len(y), -1, -1)), key=lambda text: merit(text, y))
        for x, y in zip(prefixes, references, strict=True)
    ]
    begun = ids(*prefixes).cut(list(map(len, prefixes)))
    assert texts_of(policies.with_best_suffix(begun, ids(*references), EOS)) == expected


@pytest.mark.parametrize("options", [{"loss": "ll"}, {"loss": "kl", "alpha": 1e4}])
def test_the_reference_policies_with_every_token_give_teacher_forcing(options):
    model, batch = toy_model(), batch_of("abcde", "fg", "hijklmn")
    every_token = {"roll_out": "reference", "tokens": 24, "cross_entropy": 0}
    strategy = toy_strategy("searnn", model, **every_token, **options)
    loss, _ = strategy(model, batch, whole_update(batch))
    hidden = model.teacher_force(model.encode(batch.source), batch.target)
    plain = -model.label_log_probs(hidden, batch.target.tokens).mean()
    assert_close((loss, gradient_of(loss, model)), (plain, gradient_of(plain, model)))


@pytest.mark.parametrize("kind", ARCHITECTURES)
@pytest.mark.parametrize("steps", [None, 2])
def test_a_learned_roll_out_equals_decoding_its_prefix_alone(kind, steps):
    model, batch, seen = toy_model(kind), toy_batch(), []
    strategy = toy_strategy("searnn", model, roll_out="learned", learned_steps=steps)
    strategy.reward = lambda outputs, _: seen.append(outputs) or torch.zeros(len(outputs))
    cells, actions = Cells(np.array([1, 1, 4]), np.array([0, 6, 3])), [[5, EOS], [6, 7], [8, 9]]
    strategy.rewards(model, batch, batch.target, cells, np.array(actions))

    rows, slots = (part.repeat(2) for part in cells)
    stems = batch.target.take(rows, slots).followed_by(sequences(np.reshape(actions, (-1, 1))))
    limits = np.full(6, steps) if steps else limits_for(batch.target)[rows] - stems.lengths
    encoding = model.encode(batch.source.take(rows))
    expected = stems.followed_by(generate(model, encoding, most_likely, limits, prefix=stems))
    if steps:
        expected = policies.with_best_suffix(expected, batch.target.take(rows), EOS)
    assert seen[0].tolist() == expected.tolist()


def test_a_roll_in_follows_its_policy():
    model, batch = toy_model(), toy_batch([5] * 12, [8] * 12)
    gold, paths = batch.target.tolist(), {p: policies.roll_in(model, batch, p) for p in POLICIES}
    own = generate(model, model.encode(batch.source), most_likely, limits_for(batch.target))
    kinds = {
        policy: {
            "gold" if path == a else "own" if path == b else "both"
            for path, a, b in zip(paths[policy].tolist(), gold, own.tolist(), strict=True)
        }
        for policy in POLICIES
    }
    assert list(kinds.values()) == [{"gold"}, {"own"}, {"gold", "own"}, {"both"}]


@pytest.mark.parametrize(("roll_in", "roll_out"), list(itertools.product(POLICIES, POLICIES)))
def test_every_pair_of_policies_gives_a_gradient(roll_in, roll_out):
    model, batch = toy_model().train(), toy_batch()
    options = {"roll_in": roll_in, "roll_out": roll_out, "cells": 2, "tokens": 2, "neighbours": 1}
    loss, _ = toy_strategy("searnn", model, **options)(model, batch, whole_update(batch))
    assert 0 < gradient_of(loss, model).norm() < math.inf


def test_cells_include_the_end_and_stand_for_their_sentence():
    layout = Layout([1, 4, 30], CPU)
    draws = [draw_cells(layout, 3) for _ in range(100)]
    for cells, weights in draws:
        assert cells.rows.tolist() == [0] + [1] * 4 + [2] * 5
        assert cells.slots[-2:].tolist() == [28, 29]
        assert weights.sum() == layout.size
    assert {slot for cells, _ in draws for slot in cells.slots} == set(range(30))


def actions_drawn(count, **options):
    """How often each token is tried at slot 1 of `abcd`, where the model likes 9 and then 10."""
    logits = torch.tensor([-1e9] * 3 + [-9.0] * 6 + [1, 0, -9]).expand(count, -1)
    cells = Cells(np.zeros(count, dtype=int), np.ones(count, dtype=int))
    actions, distinct = draw_actions(logits, ids("abcd"), cells, EOS, SamplingOptions(**options))
    return (actions[distinct].bincount(minlength=12) / count).tolist()


def test_actions_are_eos_the_neighbours_and_the_drawn_tokens_once_each():
    assert actions_drawn(1, tokens=2, neighbours=1) == [0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1, 0]
    assert actions_drawn(1, tokens=12) == [0] * 3 + [1] * 9
    by_policy = actions_drawn(3000, tokens=1, neighbours=0, token_sampling="policy")
    assert by_policy[9:] == pytest.approx([0.731, 0.269, 0], abs=0.03)
    uniform = actions_drawn(3000, tokens=1, neighbours=0, token_sampling="uniform")
    assert uniform[6:] == pytest.approx([1 / 9] * 6, abs=0.03)
