"""What a strategy feeds its decoder."""

from typing import NamedTuple

import torch
from torch import Tensor

from toys import whole_update


class LastPass(NamedTuple):
    loss: Tensor
    logged: dict
    inputs: Tensor
    hidden: Tensor


def last_pass(strategy, model, batch, index=0):
    """A seeded update's loss and values, and the inputs and outputs of its last decoder pass."""
    seen, decode = [], model.decode

    def spy(encoding, inputs, layout):
        seen[:] = inputs, decode(encoding, inputs, layout)
        return seen[1]

    model.decode = spy
    torch.manual_seed(0)
    loss, logged = strategy(model, batch, whole_update(batch, index))
    del model.decode
    return LastPass(loss, logged, *seen)


def tokens_of(model, inputs):
    """The token of each input vector, or -1 for a vector that is no token's."""
    same = (inputs[:, None] == model.target_embedding.weight).all(2)
    return torch.where(same.any(1), same.int().argmax(1), -1)


def plain_loss(model, hidden, labels):
    """Torch's own smoothed cross-entropy, summed."""
    logits = hidden @ model.target_embedding.weight.T
    return torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.1, reduction="sum")
