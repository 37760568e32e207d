"""What self-attention sees: in a whole pass, or in a cached step.

A sight lays M tokens out as B groups of Q queries that face C keys. It is never changed, since a
layer may be run again in the backward pass.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import torch
from torch import Tensor

from freerun.models.attention import WithinSequences, attend
from freerun.models.cache import Cache
from freerun.models.sequences import Layout
from freerun.models.shapes import with_filler
from freerun.models.shelves import Grid

# Takes how far each query lies after each key, [B, 1, Q, C], and returns scores [B, H, Q, C].
DistanceScores = Callable[[Tensor], Tensor]


class Sight(Protocol):
    def scoring(self, scores: DistanceScores) -> Self:
        """The same sight, with these scores for distance added to its attention."""

    def attend(self, layer: int, projected: Tensor, rate: float) -> Tensor:
        """Queries, keys and values [M, 3, H, d] to [M, H * d]."""


@dataclass(frozen=True)
class Rectangle(ABC):
    mask: Tensor  # [B, 1, Q, C], zero where a key is visible
    bias: Tensor  # the mask, and any scores for distance

    @property
    @abstractmethod
    def distances(self) -> Tensor:
        """How far each query lies after each key that it sees, [B or 1, 1, Q, C]."""

    @abstractmethod
    def spread(self, values: Tensor) -> Sequence[Tensor]:
        """[M, parts, H, d] to its parts, each [B, H, Q, d]."""

    @abstractmethod
    def collect(self, attended: Tensor) -> Tensor:
        """[B, H, Q, d] to [M, H * d]."""

    @abstractmethod
    def read(self, layer: int, projected: Tensor) -> tuple[Tensor, ...]:
        """Take in tokens [M, 3, H, d]. Returns their queries, and all keys and values so far."""

    def scoring(self, scores: DistanceScores) -> Self:
        return replace(self, bias=self.mask + scores(self.distances).to(self.mask.dtype))

    def attend(self, layer: int, projected: Tensor, rate: float) -> Tensor:
        query, key, value = self.read(layer, projected)
        return self.collect(attend(query, key, value, self.bias, rate))


@dataclass(frozen=True)
class Pass(Rectangle):
    grid: Grid  # of one band
    record: list[Tensor] | None = None  # receives each layer's keys and values

    @classmethod
    def of(
        cls, grid: Grid, dtype: torch.dtype, causal: bool, record: list[Tensor] | None = None
    ) -> Self:
        (mask,) = WithinSequences.of(grid, dtype, causal).biases
        return cls(mask, mask, grid, record)

    @cached_property
    def distances(self) -> Tensor:
        return distances_within(self.mask.shape[-1], self.mask.device)

    def spread(self, values: Tensor) -> Sequence[Tensor]:
        return self.grid.spread(values)[0]

    def collect(self, attended: Tensor) -> Tensor:
        return self.grid.collect([attended])

    def read(self, layer: int, projected: Tensor) -> tuple[Tensor, ...]:
        if self.record is not None:
            self.record.append(projected[:, 1:])
        return tuple(self.spread(projected))


@dataclass(frozen=True)
class Step(Rectangle):
    cache: Cache

    @cached_property
    def distances(self) -> Tensor:
        # The columns that a row sees hold its slots 0, 1, 2, ... in order.
        return self.cache.positions[:, None, None, None] + 1 - (self.mask == 0).cumsum(-1)

    def spread(self, values: Tensor) -> Sequence[Tensor]:
        return self.cache.by_source(values).unbind()

    def collect(self, attended: Tensor) -> Tensor:
        return self.cache.by_row(attended)

    def read(self, layer: int, projected: Tensor) -> tuple[Tensor, ...]:
        return self.cache.read(layer, projected)


@dataclass(frozen=True)
class OneByOne:
    """An encoder's pass over long sources on a CPU: no padding, and scores that fit its cache."""

    layout: Layout
    biases: list[Tensor]

    @classmethod
    def of(cls, layout: Layout, dtype: torch.dtype) -> Self:
        return cls(layout, [torch.zeros((), dtype=dtype)] * len(layout))

    def scoring(self, scores: DistanceScores) -> Self:
        table = scores(distances_within(self.layout.longest, self.layout.device))[0]
        table = table.to(self.biases[0].dtype).contiguous()
        return replace(self, biases=[table[:, :n, :n] for n in self.layout.lengths.tolist()])

    def attend(self, layer: int, projected: Tensor, rate: float) -> Tensor:
        filler = len(projected) - self.layout.size
        sources = projected.split([*self.layout.lengths.tolist(), filler])[:-1]
        attended = []
        for source, bias in zip(sources, self.biases, strict=True):
            query, key, value = source.permute(1, 2, 0, 3).contiguous()  # each [H, length, d]
            attended.append(attend(query, key, value, bias, rate).transpose(0, 1))
        return with_filler(torch.cat(attended).flatten(1))


def distances_within(length: int, device: torch.device) -> Tensor:
    slots = torch.arange(length, device=device)
    return (slots[:, None] - slots)[None, None]
