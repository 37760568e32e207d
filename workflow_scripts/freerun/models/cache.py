"""The Transformer's state between steps.

All K rows of a source write their keys and values into that source's C columns, and a mask says
which columns each row descends from. Reordering a beam then moves the mask and never the cache.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from freerun.models.attention import HIDDEN, attend
from freerun.models.model import DecoderState
from freerun.models.shapes import round_up


@dataclass
class Cache(DecoderState):
    own: list[Tensor]  # a layer: [2, S, H, C, d]
    own_bias: Tensor  # [S, 1, K, C]
    source: list[Tensor]  # a layer: [2, S, H, source slots, d]
    source_bias: Tensor  # [S, 1, 1, source slots]
    positions: Tensor  # [S], the slot that is read next
    columns: Tensor  # [K], where each row writes next
    reserved: int  # columns that are written or promised
    lead: int = 0  # slots that the model filled by itself, before the prefix

    def reserve(self, steps: int) -> None:
        self.reserved += steps * len(self.columns)
        more = round_up(self.reserved, 8) - self.own_bias.shape[-1]
        self.own = [functional.pad(layer, (0, 0, 0, more)) for layer in self.own]
        self.own_bias = functional.pad(self.own_bias, (0, more), value=HIDDEN)

    def reorder(self, parents: Tensor) -> None:
        lines = parents[:, None, :, None].expand_as(self.own_bias)
        self.own_bias.copy_(self.own_bias.gather(2, lines))

    def select(self, sources: Tensor) -> None:
        self.own = [layer.index_select(1, sources) for layer in self.own]
        self.source = [layer.index_select(1, sources) for layer in self.source]
        self.own_bias, self.source_bias = self.own_bias[sources], self.source_bias[sources]
        self.positions = self.positions[sources]

    def rewind(self, positions: Tensor) -> None:
        positions = positions + self.lead
        slots = torch.arange(self.own_bias.shape[-1], device=positions.device)
        self.own_bias = self.own_bias.masked_fill(slots >= positions[:, None, None, None], HIDDEN)
        self.positions = positions

    def open_step(self) -> None:
        """Let each row see the column that it is about to write."""
        sources = len(self.positions)
        self.own_bias.scatter_(3, self.columns[:, None].expand(sources, 1, -1, 1), 0.0)

    def close_step(self) -> None:
        self.positions += 1
        self.columns += len(self.columns)

    def read(self, layer: int, projected: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Store a step's keys and values. Returns its queries, and all the keys and values."""
        parts = self.by_source(projected)
        key, value = self.own[layer].index_copy_(3, self.columns, parts[1:])
        return parts[0], key, value

    def attend_own(self, layer: int, projected: Tensor, rate: float) -> Tensor:
        return self.by_row(attend(*self.read(layer, projected), self.own_bias, rate))

    def attend_source(self, layer: int, projected: Tensor, rate: float) -> Tensor:
        query, (key, value) = self.by_source(projected)[0], self.source[layer]
        return self.by_row(attend(query, key, value, self.source_bias, rate))

    def by_source(self, projected: Tensor) -> Tensor:
        """[S * K, parts, H, d] to [parts, S, H, K, d]."""
        return projected.unflatten(0, (-1, len(self.columns))).permute(2, 0, 3, 1, 4)

    @staticmethod
    def by_row(attended: Tensor) -> Tensor:
        """[S, H, K, d] to [S * K, H * d]."""
        return attended.transpose(1, 2).flatten(2).flatten(0, 1)
