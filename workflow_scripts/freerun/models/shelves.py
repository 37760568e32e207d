"""A rectangle for attention, which is all that needs one.

Several short sequences share one shelf of a grid, which wastes less than padding and gives the
kernels rows of a length that they run well.
Shapes: R shelves of L slots, H heads of size d, M tokens with their filler.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from freerun.models.sequences import Integers, Layout
from freerun.models.shapes import filled_size, round_up

LEAST_SLOTS, SLOT_MULTIPLE, SHELF_MULTIPLE = 32, 16, 4


def deal(layout: Layout) -> Integers:
    """The shelf of each sequence. Longest first, each goes to the fullest that has room for it."""
    slots = round_up(max(LEAST_SLOTS, layout.longest), SLOT_MULTIPLE)
    lengths, shelves = layout.lengths.tolist(), [0] * len(layout)
    spaces: list[tuple[int, int]] = []  # each shelf's free slots and its number, in order
    for row in np.argsort(-layout.lengths, kind="stable").tolist():
        at = bisect_left(spaces, (lengths[row], 0))
        free, shelves[row] = spaces.pop(at) if at < len(spaces) else (slots, len(spaces))
        insort(spaces, (free - lengths[row], shelves[row]))
    return np.array(shelves)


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
    shelves: Integers  # [B], the shelf of each sequence
    tokens: Tensor  # [R, L], the token in each cell
    cells: Tensor  # [M], the cell of each token
    owners: Tensor  # [R, L], the sequence in each cell, or -1
    _moves: dict[tuple[int, int], tuple[Tensor, Tensor]] = field(default_factory=dict)

    @classmethod
    def of(cls, layout: Layout, shelves: Integers | None = None) -> Self:
        """By default the sequences are dealt anew. The last shelf stays empty, for the filler."""
        shelves = deal(layout) if shelves is None else shelves
        count = round_up(int(shelves.max()) + 2, SHELF_MULTIPLE)
        loads = np.bincount(shelves, layout.lengths, count).astype(np.int64)
        slots = round_up(int(loads.max()), SLOT_MULTIPLE)
        order = np.argsort(shelves, kind="stable")
        before = np.empty_like(order)
        before[order] = layout.lengths[order].cumsum() - layout.lengths[order]
        first_cells = shelves * slots + before - (loads.cumsum() - loads)[shelves]  # [B]

        real = first_cells[layout.host_rows] + layout.host_positions  # [N]
        cells = np.full(filled_size(layout.size), count * slots - 1)
        cells[: layout.size] = real
        tokens, owners = np.full((count, slots), layout.size), np.full((count, slots), -1)
        tokens.ravel()[real], owners.ravel()[real] = np.arange(layout.size), layout.host_rows
        return cls(shelves, layout.send(tokens), layout.send(cells), layout.send(owners))

    def spread(self, values: Tensor) -> Tensor:
        """[M, parts, H, d] to [parts, R, H, L, d]."""
        (_, parts, heads, size), (count, slots) = values.shape, self.tokens.shape
        to_cells, to_tokens = self.moves(parts, heads)
        moved = Rearrange.apply(values.reshape(-1, size), to_cells, to_tokens)
        return moved.view(parts, count, heads, slots, size)

    def collect(self, values: Tensor) -> Tensor:
        """[parts, R, H, L, d] to [M, parts, H, d]."""
        parts, _, heads, _, size = values.shape
        to_cells, to_tokens = self.moves(parts, heads)
        moved = Rearrange.apply(values.reshape(-1, size), to_tokens, to_cells)
        return moved.view(-1, parts, heads, size)

    def moves(self, parts: int, heads: int) -> tuple[Tensor, Tensor]:
        """Where each head's vector comes from, either way. So one gather also sorts the heads."""
        if (parts, heads) not in self._moves:
            count, slots = self.tokens.shape
            vectors = torch.arange(parts * heads, device=self.cells.device).view(parts, heads)
            to_cells = self.tokens[:, None] * (parts * heads) + vectors[:, None, :, None]
            in_first_head = self.cells + self.cells // slots * (heads - 1) * slots  # [M]
            offsets = (vectors + vectors // heads * (count - 1) * heads) * slots  # [parts, H]
            to_tokens = in_first_head[:, None, None] + offsets
            self._moves[parts, heads] = to_cells.flatten(), to_tokens.flatten()
        return self._moves[parts, heads]
