"""The scores of additive attention, v . tanh(query + key).

Every pair of a query and a key makes a vector, which is far more than a CPU's cache holds. So they
are made for a few sources at a time, without those sources' padding, and made again for the
gradient. tanh(x) is 2 sigmoid(2x) - 1, which is faster, and a softmax ignores the constant.
Shapes: S sources with up to Q queries and L keys, width D.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from freerun.models.deferred import Deferred
from freerun.models.sequences import Integers

CHUNK_VALUES = {"cpu": 2**19, "cuda": 2**28}

Chunk = tuple[slice, slice, slice]  # of sources, queries and keys


class Keys:
    """For one pass over them, which may ask for scores in each of its slots."""

    def __init__(self, doubled: Tensor, lengths: Integers, v: Tensor) -> None:
        self.lengths, self.v = lengths, 2 * v.flatten()
        self.gradient: list[Tensor] = []  # holds one tensor, to which every use adds
        self.doubled = Deferred.apply(doubled, self.gradient.pop)  # [S, L, D]

    def scores(self, queries: Tensor, counts: Integers | None = None) -> Tensor:
        """[first sources, Q, D] to [first sources, Q, L]. Source s has `counts[s]` real queries."""
        sources, most, width = queries.shape
        counts = np.full(sources, most) if counts is None else counts
        pairs = CHUNK_VALUES[queries.device.type] // width
        parts = list(chunks(counts, self.lengths[:sources], pairs))
        with torch.autocast(queries.device.type, enabled=False):
            doubled = 2 * queries.to(self.v.dtype)
            return Scores.apply(doubled, self.doubled, self.v, parts, self.gradient)


def chunks(queries: Integers, keys: Integers, pairs: int) -> Iterator[Chunk]:
    """Runs of sources that have at most this many `pairs`, with their padding."""
    start = 0
    while start < len(keys):
        asking, asked = (np.maximum.accumulate(each[start:]) for each in (queries, keys))
        size = max(1, int((asking * asked * np.arange(1, len(asked) + 1) <= pairs).sum()))
        yield slice(start, start + size), slice(int(asking[size - 1])), slice(int(asked[size - 1]))
        start += size


def activations(queries: Tensor, keys: Tensor, chunk: Chunk) -> Tensor:
    sources, asking, asked = chunk
    return (queries[sources, asking, None] + keys[sources, None, asked]).sigmoid_()


class Scores(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, v: Tensor, parts: list[Chunk], total: list[Tensor]
    ) -> Any:
        ctx.save_for_backward(queries, keys, v)
        ctx.parts, ctx.total = parts, total
        scores = queries.new_zeros(*queries.shape[:2], keys.shape[1])
        for chunk in parts:
            scores[chunk] = activations(queries, keys, chunk) @ v
        return scores

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        queries, keys, v = ctx.saved_tensors
        if not ctx.total:
            ctx.total.append(torch.zeros_like(keys))
        of_queries, of_keys, of_v = torch.zeros_like(queries), ctx.total[0], torch.zeros_like(v)
        for chunk in ctx.parts:
            sources, asking, asked = chunk
            own, active = gradient[chunk], activations(queries, keys, chunk)  # [s, q, l] and by D
            of_v.addmv_(active.flatten(0, 2).T, own.flatten())
            slopes = torch.ops.aten.sigmoid_backward(own[..., None], active)
            of_queries[sources, asking] = slopes.sum(2)
            of_keys[sources, asked].addcmul_(
                slopes.sum(1) if own.shape[1] != 1 else slopes[:, 0], v
            )
        return of_queries * v, None, of_v, None, None
