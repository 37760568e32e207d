"""Attention among sequences that share the shelves of a grid, kept apart by a mask.

Shapes: a band has R shelves of L slots, H heads of size d, M tokens with their filler.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from freerun.models.noise import dropout
from freerun.models.shelves import Grid

HIDDEN = -1e4  # added to a score; finite, so that a slot which sees nothing gives no NaN


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, rate: float) -> Tensor:
    """softmax(q k / sqrt(d) + bias) v, for tensors [batch, H, slots, d]."""
    if query.device.type != "cpu":
        return functional.scaled_dot_product_attention(query, key, value, bias, rate)
    # On a CPU, plain products are several times faster than the fused kernel at these lengths.
    scores = torch.add(bias, query @ key.mT, alpha=query.shape[-1] ** -0.5)
    return dropout(scores.softmax(-1), rate) @ value


def bias_of(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return (~visible).view(torch.uint8).to(dtype).mul_(HIDDEN)


@dataclass(frozen=True)
class WithinSequences:
    """Self-attention over whole sequences."""

    grid: Grid
    biases: list[Tensor]  # a band: [R, 1, L, L]

    @classmethod
    def of(cls, grid: Grid, dtype: torch.dtype, causal: bool) -> Self:
        visible = (owners[:, None, :, None] == owners[:, None, None, :] for owners in grid.owners)
        return cls(grid, [bias_of(band.tril() if causal else band, dtype) for band in visible])

    def __call__(self, projected: Tensor, rate: float) -> Tensor:
        """Queries, keys and values [M, 3, H, d] to [M, H * d]."""
        bands = zip(self.grid.spread(projected), self.biases, strict=True)
        return self.grid.collect([attend(q, k, v, bias, rate) for (q, k, v), bias in bands])


@dataclass(frozen=True)
class ToSources:
    """Attention from whole targets to their sources, whose shelves they face."""

    grid: Grid
    biases: list[Tensor]  # a band: [R, 1, L, source slots]
    memory: list[list[Tensor]]  # a band's keys and values: [R, H, source slots, d]

    def __call__(self, projected: Tensor, rate: float) -> Tensor:
        """Queries [M, 1, H, d] to [M, H * d]."""
        bands = zip(self.grid.spread(projected), self.memory, self.biases, strict=True)
        return self.grid.collect([attend(q, k, v, bias, rate) for (q,), (k, v), bias in bands])
