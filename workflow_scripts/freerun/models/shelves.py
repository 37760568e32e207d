"""Rectangles for attention, which is all that needs them.

Several short sequences share one shelf of a grid, which wastes less than padding and gives the
kernels rows of a length that they run well. A token pays for its shelf's whole length, so long
sequences have bands of long shelves to themselves.
Shapes: a band has R shelves of L slots; H heads of size d; M tokens with their filler.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from freerun.models.sequences import Integers, Layout
from freerun.models.shapes import filled_size, round_up

BAND_SLOTS = 32, 64, 128  # one more band takes the rest
SLOT_MULTIPLE, SHELF_MULTIPLE = 16, 4


class Shelving(NamedTuple):
    shelves: Integers  # [B], the shelf of each sequence, counted over all bands
    counts: list[int]  # the shelves of each band. The very last stays empty, for the filler


def deal(layout: Layout, banded: bool = True) -> Shelving:
    """Longest first, each sequence goes to the fullest shelf of its band that has room for it."""
    bands = np.searchsorted(BAND_SLOTS, layout.lengths) * banded
    order, lengths = np.argsort(-layout.lengths, kind="stable"), layout.lengths.tolist()
    shelves, counts = [0] * len(layout), list[int]()
    for band in np.unique(bands)[::-1]:
        rows, first = order[bands[order] == band].tolist(), sum(counts)
        slots = round_up(max(BAND_SLOTS[0], lengths[rows[0]]), SLOT_MULTIPLE)
        spaces: list[tuple[int, int]] = []  # each shelf's free slots and its number, in order
        for row in rows:
            at = bisect_left(spaces, (lengths[row], 0))
            free, shelves[row] = (
                spaces.pop(at) if at < len(spaces) else (slots, first + len(spaces))
            )
            insort(spaces, (free - lengths[row], shelves[row]))
        used = len(spaces) + (band == bands.min())
        counts.append(int(used if used < SHELF_MULTIPLE else round_up(used, SHELF_MULTIPLE)))
    return Shelving(np.array(shelves), counts)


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
    shelving: Shelving
    tokens: list[Tensor]  # a band: [R, L], the token in each cell
    owners: list[Tensor]  # a band: [R, L], the sequence in each cell, or -1
    places: Tensor  # [5, M]: its band's first cell and size, its shelf's start and L, its slot
    _moves: dict[tuple[int, int], tuple[Tensor, Tensor]] = field(default_factory=dict)

    @classmethod
    def of(cls, layout: Layout, shelving: Shelving | None = None) -> Self:
        shelves, counts = shelving = shelving or deal(layout)
        loads = np.bincount(shelves, layout.lengths, sum(counts)).astype(np.int64)
        by_band = np.split(loads, np.cumsum(counts[:-1], dtype=np.int64))
        slots = np.array([round_up(max(int(band.max()), 1), SLOT_MULTIPLE) for band in by_band])
        sizes, widths = slots * counts, slots.repeat(counts)
        firsts, starts = sizes.cumsum() - sizes, widths.cumsum() - widths  # of bands, of shelves

        order = np.argsort(shelves, kind="stable")
        before = np.empty_like(order)
        before[order] = layout.lengths[order].cumsum() - layout.lengths[order]
        first_slots = before - (loads.cumsum() - loads)[shelves]  # [B]
        filler = 0, filled_size(layout.size) - layout.size
        shelf = np.pad(shelves[layout.host_rows], filler, constant_values=len(loads) - 1)  # [M]
        slot = np.pad(first_slots[layout.host_rows] + layout.host_positions, filler)
        of_shelves = np.stack([firsts.repeat(counts), sizes.repeat(counts), starts, widths])
        places = np.concatenate([of_shelves[:, shelf], slot[None]])

        real = (starts[shelf] + slot)[: layout.size]
        tokens, owners = np.full(sizes.sum(), layout.size), np.full(sizes.sum(), -1)
        tokens[real], owners[real] = np.arange(layout.size), layout.host_rows

        def in_bands(cells: Integers) -> list[Tensor]:
            bands = layout.send(cells).split(sizes.tolist())
            return [band.view(count, -1) for band, count in zip(bands, counts, strict=True)]

        return cls(shelving, in_bands(tokens), in_bands(owners), layout.send(places))

    def spread(self, values: Tensor) -> list[list[Tensor]]:
        """[M, parts, H, d] to each band's parts, [R, H, L, d]."""
        _, parts, heads, size = values.shape
        moved = Rearrange.apply(values.reshape(-1, size), *self._moves_of(parts, heads))
        sizes = [band.numel() * heads for band in self.tokens for _ in range(parts)]
        pieces = iter(moved.split(sizes) if len(sizes) > 1 else [moved])
        return [
            [next(pieces).view(len(band), heads, -1, size) for _ in range(parts)]
            for band in self.tokens
        ]

    def collect(self, bands: list[Tensor]) -> Tensor:
        """Each band's [R, H, L, d] to [M, H * d]."""
        _, heads, _, size = bands[0].shape
        to_cells, to_tokens = self._moves_of(1, heads)
        rows = [band.reshape(-1, size) for band in bands]
        whole = torch.cat(rows) if len(rows) > 1 else rows[0]
        return Rearrange.apply(whole, to_tokens, to_cells).view(-1, heads * size)

    def _moves_of(self, parts: int, heads: int) -> tuple[Tensor, Tensor]:
        """Where each head's vector comes from, either way. So one gather also sorts the heads."""
        if (parts, heads) not in self._moves:
            vectors = torch.arange(parts * heads, device=self.places.device).view(parts, heads)
            part, head = vectors // heads, vectors % heads
            to_cells = [
                (band[:, None] * (parts * heads) + vectors[:, None, :, None]).flatten()
                for band in self.tokens
            ]
            first, size, start, width, slot = self.places[:, :, None, None]
            of_band = (parts - 1) * first + start
            to_tokens = (heads * of_band + slot) + (heads * size) * part + width * head
            self._moves[parts, heads] = torch.cat(to_cells), to_tokens.flatten()
        return self._moves[parts, heads]
