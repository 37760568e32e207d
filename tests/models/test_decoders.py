"""RNNSearch and the two-stream decoder against their equations, one slot at a time."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from freerun.models.layers import DecoderLayer
from freerun.models.recurrent import Memory
from toys import toy_batch, toy_model

CLOSE = {"atol": 3e-5, "rtol": 1e-4}


def test_additive_attention_over_two_values():
    model, first = toy_model("rnnsearch"), torch.eye(32)[:1]
    model.score.weight.data = first
    keys, values = torch.stack([0 * first, 2 * first], dim=1), torch.tensor([[[1.0], [3.0]]])
    memory = Memory(keys, values, torch.zeros(1, 1, 2), np.array([2]))
    weights = model.attention(memory)(torch.zeros(1, 1, 32))
    assert (weights @ values).item() == pytest.approx(2.363399, abs=1e-6)


def test_rnnsearch_equals_its_equations():
    model, batch = toy_model("rnnsearch"), toy_batch((6,), (9,))
    x = model.embed(batch.source.tokens) * 32**0.5
    leftward = model.leftward(x.flip(0))[0].flip(0)
    annotations = torch.cat([model.rightward(x)[0], leftward], dim=1)
    state, hidden = model.bridge(leftward[0]).tanh(), []
    for word in model.embed(model.shift(batch.target).tokens) * 32**0.5:
        scores = model.score((model.query(state) + model.key(annotations)).tanh())
        context = scores.flatten().softmax(0) @ annotations
        state = model.decoder(torch.cat([word, context]), state)
        hidden.append(model.readout(torch.cat([state, word, context])).view(32, 2).amax(1))
    ours = model.teacher_force(model.encode(batch.source), batch.target)
    assert_close(ours, torch.stack(hidden), **CLOSE)


def test_the_streams_equal_one_sequence_with_the_papers_mask():
    model, batch = toy_model("two-streams"), toy_batch((6,), (9,))
    encoding, inputs = model.encode(batch.source), model.embed(model.shift(batch.target).tokens)
    positions = torch.cat([torch.arange(9), torch.arange(1, 10)])  # content, then queries
    angles = positions[:, None] / 10_000 ** (torch.arange(16) / 16)
    x = torch.cat([inputs, model.mask.expand(9, -1)]) * 32**0.5
    x = x + torch.cat([angles.sin(), angles.cos()], dim=1)
    visible = torch.ones(9, 9, dtype=torch.bool).tril().repeat(2, 1)

    def attend(queries, keys_and_values, mask=None):
        parts = (queries[:, 0], *keys_and_values.unbind(1))
        heads = (part.transpose(0, 1) for part in parts)
        return (
            torch.nn.functional.scaled_dot_product_attention(*heads, mask)
            .transpose(0, 1)
            .flatten(1)
        )

    def own(projected, rate):
        return attend(projected, projected[:9, 1:], visible)

    for layer, memory in zip(model.decoder, encoding.memories, strict=True):
        source = memory[:6]
        x = DecoderLayer.forward(layer, x, own, lambda queries, _, s=source: attend(queries, s))
    ours = model.decode_streams(encoding, inputs, batch.target.layout)
    assert_close(torch.cat(ours), model.decoder_norm[1](x), **CLOSE)
