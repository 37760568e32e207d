"""Attention among sequences that lie end to end.

Only attention needs a rectangle. Several short sequences share one shelf of a grid, kept apart by
a mask, which wastes less than padding and gives the kernels rows of a length that they run well.
Shapes: R shelves of L slots, H heads of size d, M tokens with their filler.
"""

import heapq
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from freerun.models.dropout import dropout
from freerun.models.sequences import Integers, Layout
from freerun.models.shapes import filled_size, round_up

SHELF_TOKENS = 48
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


def deal(layout: Layout) -> tuple[Integers, int]:
    """The shelf of each sequence, and the number of shelves, of which the last stays empty.

    Each goes to the emptiest shelf, longest first. Targets follow their sources, so their shelves
    come out nearly as even.
    """
    room = max(SHELF_TOKENS, layout.longest)
    used = math.ceil(len(layout) / (room * len(layout) // layout.size))
    order, lengths = np.argsort(-layout.lengths, kind="stable"), layout.lengths.tolist()
    loads, shelves = list(range(used)), [0] * len(layout)  # a heap of load * used + shelf
    for row in order.tolist():
        shelves[row] = heapq.heapreplace(loads, loads[0] + lengths[row] * used) % used
    return np.array(shelves), round_up(used + 1, 4)


class Rearrange(torch.autograd.Function):
    """Move rows between tokens and cells. The gradient moves back by a gather too, not a sum.

    Empty cells and filler tokens stand in for each other, and their gradients are all zero.
    """

    @staticmethod
    def forward(ctx: Any, rows: Tensor, there: Tensor, back: Tensor) -> Any:
        ctx.save_for_backward(back)
        return rows.index_select(0, there)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return gradient.index_select(0, ctx.saved_tensors[0]), None, None


@dataclass(frozen=True)
class Grid:
    tokens: Tensor  # [R, L], the token in each cell
    cells: Tensor  # [M], the cell of each token
    owners: Tensor  # [R, L], the sequence in each cell, or -1

    @classmethod
    def of(cls, layout: Layout, shelves: Integers, count: int) -> Self:
        """Put sequence b on shelf `shelves[b]`, out of `count`."""
        loads = np.bincount(shelves, layout.lengths, count).astype(np.int64)
        slots = round_up(int(loads.max()), 16)
        order = np.argsort(shelves, kind="stable")
        before = np.empty_like(order)
        before[order] = layout.lengths[order].cumsum() - layout.lengths[order]
        first_cells = shelves * slots + before - (loads.cumsum() - loads)[shelves]  # [B]

        real = first_cells[layout.host_rows] + layout.host_positions  # [N]
        cells = np.full(filled_size(layout.size), count * slots - 1)
        cells[: layout.size] = real
        tokens, owners = np.full((count, slots), layout.size), np.full((count, slots), -1)
        tokens.ravel()[real], owners.ravel()[real] = np.arange(layout.size), layout.host_rows
        return cls(layout.send(tokens), layout.send(cells), layout.send(owners))

    def spread(self, values: Tensor) -> Tensor:
        """[M, ...] to [R, L, ...]."""
        moved = Rearrange.apply(values, self.tokens.flatten(), self.cells)
        return moved.unflatten(0, self.tokens.shape)

    def collect(self, attended: Tensor) -> Tensor:
        """[any, H, slots, d], in the order of the cells, to [M, H * d]."""
        by_cell = attended.transpose(1, 2).flatten(2).flatten(0, 1)
        return Rearrange.apply(by_cell, self.cells, self.tokens.flatten())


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
        query, key, value = (part.transpose(1, 2) for part in self.grid.spread(projected).unbind(2))
        return self.grid.collect(attend(query, key, value, self.bias, rate))


@dataclass(frozen=True)
class ToSources:
    """Attention from whole targets to their sources. K shelves of targets face one of sources."""

    grid: Grid
    bias: Tensor  # [R, 1, K * L, source slots]
    memory: Tensor  # [R, source slots, 2, H, d]

    def __call__(self, projected: Tensor, rate: float) -> Tensor:
        """Queries [M, 1, H, d] to [M, H * d]."""
        query = self.grid.spread(projected).view(self.bias.shape[0], -1, *projected.shape[2:])
        key, value = (part.transpose(1, 2) for part in self.memory.unbind(2))
        return self.grid.collect(attend(query.transpose(1, 2), key, value, self.bias, rate))
