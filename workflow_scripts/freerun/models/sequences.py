"""Batches without padding.

Sequences lie end to end, so a tensor has one entry for each of the batch's N real tokens and no
loss needs a mask. Lengths stay on the host, where reading them never waits for a GPU.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from freerun.models.hardware import to_device

Integers = NDArray[np.int64]


class Layout:
    """Where each of B sequences lies among the N tokens. A sequence may be empty."""

    def __init__(self, lengths: ArrayLike, device: torch.device) -> None:
        self.device = device
        self.lengths: Integers = np.asarray(lengths, dtype=np.int64)  # [B]
        self.starts = self.lengths.cumsum() - self.lengths  # [B]
        self.size = int(self.lengths.sum())
        self.longest = int(self.lengths.max(initial=0))
        self.host_rows = np.repeat(np.arange(len(self)), self.lengths)  # [N]
        self.host_positions = np.arange(self.size) - self.starts[self.host_rows]  # [N]

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def rows(self) -> Tensor:
        """The sequence of each token, [N]."""
        return self.send(self.host_rows)

    @cached_property
    def positions(self) -> Tensor:
        """The place of each token in its sequence, from 0, [N]."""
        return self.send(self.host_positions)

    def send(self, array: NDArray[Any]) -> Tensor:
        return to_device(array, self.device)

    def where(self, chosen: NDArray[np.bool_]) -> Tensor:
        """The indices of the chosen tokens. Indexing by a mask would wait for the GPU."""
        return self.send(np.flatnonzero(chosen))

    def pad(self, values: Tensor, fill: float = 0) -> Tensor:
        """[N, ...] to [B, longest, ...]."""
        padded = values.new_full((len(self) * self.longest, *values.shape[1:]), fill)
        padded.index_copy_(0, self.rows * self.longest + self.positions, values)
        return padded.unflatten(0, (len(self), self.longest))

    def unpad(self, padded: Tensor) -> Tensor:
        """[B, at least longest, ...] to [N, ...]."""
        return padded.flatten(0, 1).index_select(0, self.rows * padded.shape[1] + self.positions)

    def sums(self, values: Tensor) -> Tensor:
        """Each sequence's sum, [N, ...] to [B, ...]."""
        return self.pad(values).sum(1)

    def take(self, rows: ArrayLike, lengths: ArrayLike | None = None) -> tuple["Layout", Tensor]:
        """The layout of these sequences, cut to `lengths`, and the indices of their tokens."""
        rows = np.asarray(rows, dtype=np.int64)
        whole = self.lengths[rows]
        part = Layout(whole if lengths is None else np.minimum(whole, lengths), self.device)
        return part, self.send(self.starts[rows][part.host_rows] + part.host_positions)


@dataclass(frozen=True)
class Sequences:
    """Token ids. Sources and references end with EOS; no sequence begins with BOS."""

    tokens: Tensor  # [N]
    layout: Layout

    @classmethod
    def from_padded(cls, padded: Integers, lengths: ArrayLike, device: torch.device) -> Self:
        layout = Layout(lengths, device)
        return cls(layout.send(padded[layout.host_rows, layout.host_positions]), layout)

    @classmethod
    def from_lists(cls, lists: list[list[int]], device: torch.device) -> Self:
        layout = Layout([len(tokens) for tokens in lists], device)
        flat = np.array([token for tokens in lists for token in tokens], dtype=np.int64)
        return cls(layout.send(flat), layout)

    def __len__(self) -> int:
        return len(self.layout)

    @property
    def lengths(self) -> Integers:
        return self.layout.lengths

    def tolist(self) -> list[list[int]]:
        return [part.tolist() for part in self.tokens.cpu().split(self.lengths.tolist())]

    def take(self, rows: ArrayLike, lengths: ArrayLike | None = None) -> "Sequences":
        """These sequences, in this order and as often as named, cut to `lengths`."""
        layout, indices = self.layout.take(rows, lengths)
        return Sequences(self.tokens[indices], layout)

    def cut(self, lengths: ArrayLike) -> "Sequences":
        return self.take(np.arange(len(self)), lengths)

    def followed_by(self, rest: "Sequences") -> "Sequences":
        """Each sequence joined to the one in the same row of `rest`."""
        owners = np.concatenate([self.layout.host_rows, rest.layout.host_rows])
        order = self.layout.send(np.argsort(owners, kind="stable"))
        layout = Layout(self.lengths + rest.lengths, self.layout.device)
        return Sequences(torch.cat([self.tokens, rest.tokens])[order], layout)
