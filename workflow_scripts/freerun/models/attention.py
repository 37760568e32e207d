"""Attention among sequences that share the shelves of a grid, kept apart by a mask.

Shapes: R shelves of L slots, H heads of size d, M tokens with their filler.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from freerun.models.dropout import dropout
from freerun.models.shelves import Grid

HIDDEN = -1e4  # added to a score; finite, so that a slot which sees nothing gives no NaN


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, rate: float) -> Tensor:
    """softmax(q k / sqrt(d) + bias) v, for tensors [batch, H, slots, d]."""
    if query.device.type != "cpu":
        return functional.scaled_dot_product_attention(query, key, value, bias, rate)
    # On a CPU, plain products are several times faster than the fused kernel at these lengths.
    scores = torch.add(bias, query @ key.contiguous().mT, alpha=query.shape[-1] ** -0.5)
    return dropout(scores.softmax(-1), rate) @ value


def bias_of(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return (~visible).view(torch.uint8).to(dtype).mul_(HIDDEN)


@dataclass(frozen=True)
class WithinSequences:
    """Self-attention over whole sequences."""

    grid: Grid
    bias: Tensor  # [R, 1, L, L]

    @classmethod
    def of(cls, grid: Grid, dtype: torch.dtype, causal: bool) -> Self:
        visible = grid.owners[:, None, :, None] == grid.owners[:, None, None, :]
        return cls(grid, bias_of(visible.tril() if causal else visible, dtype))

    def __call__(self, projected: Tensor, rate: float) -> Tensor:
        """Queries, keys and values [M, 3, H, d] to [M, H * d]."""
        query, key, value = self.grid.spread(projected)
        return self.grid.collect(attend(query, key, value, self.bias, rate)[None]).flatten(1)


@dataclass(frozen=True)
class ToSources:
    """Attention from whole targets to their sources, whose shelves they face."""

    grid: Grid
    bias: Tensor  # [R, 1, L, source slots]
    memory: Tensor  # [2, R, H, source slots, d]

    def __call__(self, projected: Tensor, rate: float) -> Tensor:
        """Queries [M, 1, H, d] to [M, H * d]."""
        query, (key, value) = self.grid.spread(projected).squeeze(0), self.memory
        return self.grid.collect(attend(query, key, value, self.bias, rate)[None]).flatten(1)
