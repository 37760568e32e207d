"""The benchmarks' peers must compute what freerun computes, or their times would say nothing."""

import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from freerun.strategies.branches import Cells
from toys import ARCHITECTURES, toy_batch, toy_model, toy_strategy

sys.path.append(str(Path(__file__).parents[1]))

from benchmarks import plain_searnn
from benchmarks.peers import hugging_face, recurrent


def our_logits_and_padded(model, batch):
    logits = model.teacher_force(model.encode(batch.source), batch.target)
    sides = batch.source, model.shift(batch.target)
    return logits @ model.target_embedding.weight.T, [s.layout.pad(s.tokens) for s in sides]


@pytest.mark.parametrize("kind", ["pre-norm", "post-norm"])
def test_transformers_network_is_ours(kind):
    model, batch = toy_model(kind), toy_batch()
    theirs = hugging_face.Network(ARCHITECTURES[kind].model_dump(), 24, "eager").eval()
    theirs.inner.load_state_dict(hugging_face.renamed(model.state_dict()), strict=False)
    expected, padded = our_logits_and_padded(model, batch)
    assert_close(batch.target.layout.unpad(theirs(*padded)), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["gru", "rnnsearch"])
def test_the_plain_recurrent_network_is_ours(kind):
    model, batch, theirs = toy_model(kind), toy_batch(), recurrent.Network(kind, 32, 0, 24)
    names = {}
    for name, weight in model.state_dict().items():
        name = name.replace("target_", "") + "_reverse" * name.startswith("leftward")
        names[name.replace("leftward", "encoder").replace("rightward", "encoder")] = weight
    theirs.load_state_dict(names)
    expected, padded = our_logits_and_padded(model, batch)
    assert_close(batch.target.layout.unpad(theirs(*padded)), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("roll_out", ["reference", "learned"])
def test_plain_roll_outs_earn_what_searnns_earn(roll_out):
    model, batch = toy_model(), toy_batch()
    strategy, layout = toy_strategy("searnn", model, roll_out=roll_out), batch.target.layout
    cells, actions = Cells(layout.host_rows, layout.host_positions), torch.randint(3, 24, (30, 6))
    ours, plain = (
        rewards(model, batch, batch.target, cells, actions.numpy())
        for rewards in (strategy.rewards, partial(plain_searnn.rewards, strategy))
    )
    assert_close(ours, plain)
    assert ours.std() > 0.05
