"""A Transformer's encoded sources, and how whole targets and cached steps get at them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from freerun.models.attention import bias_of
from freerun.models.cache import Cache
from freerun.models.model import Encoding
from freerun.models.sequences import Layout
from freerun.models.shapes import round_up
from freerun.models.shelves import Grid


@dataclass(frozen=True)
class TransformerEncoding(Encoding):
    grid: Grid
    memories: list[Tensor]  # a decoder layer's keys and values: [2, R, H, L, d]

    def facing(self, targets: Layout, dtype: torch.dtype) -> tuple[Grid, Tensor]:
        """A grid of targets on their sources' shelves, and the bias that shows each its own."""
        rows = len(targets) // len(self.layout)
        grid = Grid.of(targets, self.grid.shelves.repeat(rows))
        sources = (grid.owners // rows)[:, None, :, None]
        return grid, bias_of(sources == self.grid.owners[:, None, None, :], dtype)

    def cache(self, projections: list[Tensor], read: Layout, rows: int) -> Cache:
        """A state that has read a prefix. `projections` are its keys and values, if it has any."""
        memories = [self.grid.collect(memory) for memory in self.memories]
        own, own_bias = by_source(projections or [memory[:0] for memory in memories], read)
        source, source_bias = by_source(memories, self.layout)
        return Cache(
            own=own,
            own_bias=own_bias.repeat(1, 1, rows, 1),
            source=source,
            source_bias=source_bias,
            positions=read.send(read.lengths.copy()),
            columns=torch.arange(rows, device=read.device) + read.longest,
            reserved=read.longest,
        )


def by_source(layers: list[Tensor], layout: Layout) -> tuple[list[Tensor], Tensor]:
    """Keys and values [M, 2, H, d] as [2, S, H, slots, d], and the bias that hides the padding."""
    slots = np.arange(round_up(layout.longest, 8))
    real = slots < layout.lengths[:, None]  # [S, slots]
    tokens = layout.send(np.where(real, layout.starts[:, None] + slots, 0))
    padded = [layer[tokens].permute(2, 0, 3, 1, 4).contiguous() for layer in layers]
    return padded, bias_of(layout.send(real)[:, None, None, :], layers[0].dtype)
