"""Shelves, loops, packed products and noise, each against the plain computation."""

import random

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from freerun.models import additive
from freerun.models.attention import WithinSequences
from freerun.models.cross_entropy import LabelLogProbs
from freerun.models.noise import PLACES, dropout
from freerun.models.products import Linear, packing_into
from freerun.models.recurrence import Gru
from freerun.models.sequences import Layout
from freerun.models.shapes import with_filler
from freerun.models.shelves import Grid, deal
from toys import ARCHITECTURES, CPU, gradient_of, random_sequences, toy_model

CLOSE = {"atol": 5e-5, "rtol": 1e-4}
RAGGED = [3, 140, 0, 33, 64, 1, 32, 70, *range(2, 30)]  # reaches every band


@pytest.mark.parametrize("seed", range(20))
def test_every_token_has_a_cell_of_its_own_on_a_shelf_no_longer_than_its_band_needs(seed):
    draw = random.Random(seed)
    layout = Layout([int(draw.expovariate(0.03)) + (n == 0) for n in range(1 + 9 * seed)], CPU)
    grid = Grid.of(layout)
    tokens, owners = (torch.cat([b.flatten() for b in side]) for side in (grid.tokens, grid.owners))
    assert sorted(tokens[owners >= 0].tolist()) == list(range(layout.size))
    assert torch.equal(layout.rows[tokens[owners >= 0]], owners[owners >= 0])
    for band in grid.owners:
        lengths = layout.lengths[band[band >= 0].numpy()]
        assert band.shape[1] <= max(32, 2 * lengths.min(initial=10**6)) or lengths.min() > 128


@pytest.mark.parametrize("banded", [True, False])
@pytest.mark.parametrize("causal", [True, False])
def test_attention_on_shelves_equals_one_sequence_at_a_time(banded, causal):
    layout = Layout(RAGGED, CPU)
    leaves = nn.ParameterList([torch.randn(layout.size, 3, 2, 8)])
    within = WithinSequences.of(Grid.of(layout, deal(layout, banded)), torch.float32, causal)
    ours = within(with_filler(leaves[0].flatten(1)).view(-1, 3, 2, 8), 0)[: layout.size]
    attend = nn.functional.scaled_dot_product_attention
    parts = [attend(*own.permute(1, 2, 0, 3), is_causal=causal) for own in leaves[0].split(RAGGED)]
    plain = torch.cat(parts, dim=1).transpose(0, 1).flatten(1)
    assert_close(ours, plain, **CLOSE)
    weights = torch.randn_like(plain)
    assert_close(*(gradient_of((each * weights).sum(), leaves) for each in (ours, plain)), **CLOSE)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_ragged_batch_has_the_gradient_of_its_pairs_alone(kind, monkeypatch):
    monkeypatch.setitem(additive.CHUNK_VALUES, "cpu", 32 * 100)
    model, lengths = toy_model(kind).double(), [140, 70, 33, *range(20, 1, -1)]
    source, target = random_sequences(lengths), random_sequences(np.roll(lengths, 1), seed=1)

    def loss_of(rows):
        labels = target.take(rows)
        hidden = model.teacher_force(model.encode(source.take(rows)), labels)
        return model.loss(hidden, labels.tokens, 0.1)

    rows = range(len(lengths))
    together, alone = loss_of(rows), sum(loss_of([row]) for row in rows)
    assert_close(gradient_of(together, model), gradient_of(alone, model))


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_sources_with_only_empty_rows_add_nothing(kind):
    model, source, target = toy_model(kind), random_sequences([4] * 17), random_sequences([3] * 17)
    losses = (
        model.loss(model.teacher_force(model.encode(sources), labels), labels.tokens, 0.1)
        for sources, labels in (
            (source, target.cut([3] * 16 + [0])),
            (source.take(range(16)), target.take(range(16))),
        )
    )
    assert_close(*(gradient_of(loss, model) for loss in losses), **CLOSE)


@pytest.mark.parametrize("lengths", [RAGGED, sorted(RAGGED, reverse=True)])
def test_the_loop_equals_torchs_gru(lengths):
    layer, layout = Gru(6, inputs=5).double(), Layout(lengths, CPU)
    shapes = (layout.size, 5), (len(layout), 6)
    layer.leaves = nn.ParameterList(torch.randn(shape, dtype=torch.double) for shape in shapes)
    inputs, first = layer.leaves
    ours = layer.states(inputs, layout, first)
    plain = layout.unpad(layer(layout.pad(inputs), first[None])[0])
    assert_close(ours, plain)
    weights = torch.randn_like(plain)
    for _ in range(2):  # a second backward pass must not count the first one's slots again
        assert_close(*(gradient_of((each * weights).sum(), layer) for each in (ours, plain)))


@pytest.mark.parametrize("pairs", [1, 12, 1000])
def test_additive_scores_equal_their_equation(pairs, monkeypatch):
    monkeypatch.setitem(additive.CHUNK_VALUES, "cpu", 4 * pairs)
    shapes, lengths, counts = [(3, 2, 4), (3, 5, 4), (4,)], np.array([2, 5, 1]), np.array([2, 0, 1])
    queries, keys, v = leaves = nn.ParameterList(map(torch.randn, shapes))
    real = (np.arange(2)[:, None] < counts[:, None, None]) & (np.arange(5) < lengths[:, None, None])
    real, own = torch.from_numpy(real), additive.Keys(2 * keys, lengths, v)
    ours = own.scores(queries, counts)[real] - v.sum(), own.scores(-queries[:1])[0, :, :2] - v.sum()
    plain = [(each[:, :, None] + keys[:, None]).tanh() @ v for each in (queries, -queries)]
    ours, plain = (
        torch.cat([a, b.flatten()]) for a, b in (ours, (plain[0][real], plain[1][0, :, :2]))
    )
    assert_close(ours, plain)
    weights = torch.randn_like(plain)
    assert_close(*(gradient_of(each @ weights, leaves) for each in (ours, plain)))


@pytest.mark.parametrize("rows", [1, 7, 130])
@pytest.mark.parametrize("bf16", [False, True])
def test_a_packed_product_equals_the_plain_one(rows, bf16):
    layer, x = Linear(48, 100), torch.randn(2, rows, 48)
    with torch.no_grad(), torch.autocast("cpu", enabled=bf16):
        plain = layer(x)
        with packing_into({}):
            first, again = layer(x), layer(x)
    assert_close(first, plain, atol=0.03 if bf16 else 1e-5, rtol=0)
    assert torch.equal(first, again)


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.01)])
def test_label_log_probs_equal_torchs(dtype, error):
    leaves = nn.ParameterList([(5 * torch.randn(9, 30)).to(dtype)])
    labels = torch.cat([leaves[0][:4].argmax(1), torch.randint(30, (5,))])
    ours = LabelLogProbs.apply(leaves[0], labels)
    plain = -nn.functional.cross_entropy(leaves[0].float(), labels, reduction="none")
    assert_close(ours, plain, atol=error, rtol=0)
    weights = torch.rand(9)
    assert_close(
        *(gradient_of(each @ weights, leaves) for each in (ours, plain)), atol=error, rtol=0
    )


@pytest.mark.parametrize("size", [10**5, PLACES - 1, PLACES, 3 * PLACES + 5])
def test_masks_follow_the_seed_and_are_independent(size):
    def kept():
        return (dropout(torch.ones(size), 0.3) > 0).float()

    torch.manual_seed(0)
    first, second = kept(), kept()
    torch.manual_seed(0)
    assert torch.equal(kept(), first)
    for both in (first * second, first[1:] * first[:-1]):
        assert both.mean().item() == pytest.approx(0.49, abs=0.006)
