"""The Transformer's state between steps.

All K rows of a source write their keys and values into that source's C columns, and a mask says
which columns each row descends from. Reordering a beam then moves the mask and never the cache.
Most of a beam's columns soon have no descendants, and go when the cache is next copied.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from freerun.models.attention import HIDDEN, attend
from freerun.models.model import DecoderState
from freerun.models.shapes import round_up

# Making room copies the cache, and each new shape costs a CPU some compiling.
ROOM_STEPS, ROOM_COLUMNS = 8, 32  # whichever is less, but two steps at least


@dataclass
class Cache(DecoderState):
    own: list[Tensor]  # a layer: [2, S, H, C, d]
    own_bias: Tensor  # [S, 1, K, C]
    source: list[Tensor]  # a layer: [2, S, H, source slots, d]
    source_bias: Tensor  # [S, 1, 1, source slots]
    positions: Tensor  # [S], the slot that is read next
    written: int  # columns. The K rows write the next K
    lead: int = 0  # slots that the model filled by itself, before the prefix
    origins: Tensor | None = None  # [S], each source's place in `own` after a `select`

    @property
    def rows(self) -> int:
        return self.own_bias.shape[2]

    @property
    def step_bias(self) -> Tensor:
        """Over the columns that a step attends to. Only a CPU in fp32 takes any number as well."""
        exact = self.own_bias.is_cpu and self.own_bias.dtype == torch.float32
        return self.own_bias[..., : self.written + self.rows] if exact else self.own_bias

    def reorder(self, parents: Tensor) -> None:
        lines = parents[:, None, :, None].expand(-1, 1, -1, self.own_bias.shape[-1])
        self.own_bias = self.own_bias.gather(2, lines)

    def select(self, sources: Tensor) -> None:
        """`own` is the largest, so it waits for the next step, which drops its dead columns too."""
        self.origins = sources if self.origins is None else self.origins[sources]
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
        if self.origins is not None or self.written + self.rows > self.own_bias.shape[-1]:
            self._repack()
        self.own_bias.diagonal(self.written, 2, 3).zero_()

    def _repack(self) -> None:
        """Keep the columns that some row descends from, in their order, and make room."""
        dead, order = (self.own_bias[:, 0] != 0).all(1).sort(stable=True)  # [S, C]
        self.written = int((~dead).sum(1).max())
        order = order[:, : self.written]
        wanted = max(min(ROOM_STEPS * self.rows, ROOM_COLUMNS), 2 * self.rows)
        room = round_up(self.written + wanted, 8) - self.written
        bias = self.own_bias.take_along_dim(order[:, None, None], dim=3)
        self.own_bias = functional.pad(bias, (0, room), value=HIDDEN)

        parts, sources, heads, columns, size = self.own[0].shape
        starts = columns * torch.arange(parts * sources * heads, device=order.device)
        starts = starts.view(parts, sources, heads, 1)
        starts = starts if self.origins is None else starts[:, self.origins]
        places = starts + functional.pad(order, (0, room))[:, None]  # the room repeats column 0
        moved = (layer.view(-1, size).index_select(0, places.flatten()) for layer in self.own)
        self.own, self.origins = [layer.view(*places.shape, size) for layer in moved], None

    def close_step(self) -> None:
        self.positions += 1
        self.written += self.rows

    def read(self, layer: int, projected: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Store a step's keys and values. Returns its queries, and all the keys and values."""
        parts = self.by_source(projected)
        self.own[layer].narrow(3, self.written, self.rows).copy_(parts[1:])
        key, value = self.own[layer].narrow(3, 0, self.step_bias.shape[-1])
        return parts[0], key, value

    def attend_own(self, layer: int, projected: Tensor, rate: float) -> Tensor:
        return self.by_row(attend(*self.read(layer, projected), self.step_bias, rate))

    def attend_source(self, layer: int, projected: Tensor, rate: float) -> Tensor:
        query, (key, value) = self.by_source(projected)[0], self.source[layer]
        return self.by_row(attend(query, key, value, self.source_bias, rate))

    def by_source(self, projected: Tensor) -> Tensor:
        """[S * K, parts, H, d] to [parts, S, H, K, d]."""
        return projected.unflatten(0, (-1, self.rows)).permute(2, 0, 3, 1, 4)

    @staticmethod
    def by_row(attended: Tensor) -> Tensor:
        """[S, H, K, d] to [S * K, H * d]."""
        return attended.transpose(1, 2).flatten(2).flatten(0, 1)
