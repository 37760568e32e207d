"""A Transformer's encoded sources, and how whole targets and cached steps get at them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from freerun.models.attention import ToSources, bias_of
from freerun.models.cache import Cache
from freerun.models.model import Encoding
from freerun.models.sequences import Layout
from freerun.models.shapes import round_up
from freerun.models.shelves import Grid, Shelving


@dataclass(frozen=True)
class TransformerEncoding(Encoding):
    grid: Grid
    memories: list[Tensor]  # a decoder layer's keys and values: [M, 2, H, d]
    shelved: list[list[list[Tensor]]]  # the same, on the grid

    @classmethod
    def of(cls, layout: Layout, grid: Grid, memories: list[Tensor]) -> Self:
        return cls(layout, grid, memories, list(map(grid.spread, memories)))

    def facing(self, targets: Layout, dtype: torch.dtype) -> list[ToSources]:
        """Each layer's attention from these targets, which lie on their sources' shelves."""
        rows, (shelves, counts) = len(targets) // len(self.layout), self.grid.shelving
        grid = Grid.of(targets, Shelving(shelves.repeat(rows), counts))
        biases = [
            bias_of((owners // rows)[:, None, :, None] == sources[:, None, None, :], dtype)
            for owners, sources in zip(grid.owners, self.grid.owners, strict=True)
        ]
        return [ToSources(grid, biases, memory) for memory in self.shelved]

    def cache(self, projections: list[Tensor], read: Layout, rows: int) -> Cache:
        """A state that has read a prefix. `projections` are its keys and values, if it has any."""
        source, source_bias = by_source(self.memories, self.layout, multiple=8)
        # Without a prefix, any finite values will do for the one hidden column.
        own, own_bias = by_source(projections or self.memories, read, multiple=1)
        return Cache(
            own=own,
            own_bias=own_bias.repeat(1, 1, rows, 1),
            source=source,
            source_bias=source_bias,
            positions=read.send(read.lengths.copy()),
            written=read.longest,
        )


def by_source(layers: list[Tensor], layout: Layout, multiple: int) -> tuple[list[Tensor], Tensor]:
    """Keys and values [M, 2, H, d] as [2, S, H, slots, d], and the bias that hides the padding."""
    _, parts, heads, size = layers[0].shape
    slots = np.arange(round_up(max(layout.longest, 1), multiple))
    real = slots < layout.lengths[:, None]  # [S, slots]
    tokens = layout.send(np.where(real, layout.starts[:, None] + slots, 0))
    vectors = torch.arange(parts * heads, device=layout.device).view(parts, 1, heads, 1)
    wanted = tokens[:, None] * (parts * heads) + vectors
    moved = (layer.reshape(-1, size).index_select(0, wanted.flatten()) for layer in layers)
    padded = [layer.view(*wanted.shape, size) for layer in moved]
    return padded, bias_of(layout.send(real)[:, None, None, :], layers[0].dtype)
