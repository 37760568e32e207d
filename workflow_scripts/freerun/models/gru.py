"""The recurrent model of the SEARNN report (Emezue 2024, after Leblond et al. 2018).

A bidirectional GRU encodes. A GRU decodes, and additive attention follows it without feeding
back, so a pass over known inputs is one call of the library's GRU.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from freerun.models.attention import bias_of
from freerun.models.dropout import dropout
from freerun.models.model import DecoderState, Encoding
from freerun.models.options import GruOptions
from freerun.models.sequences import Layout, Sequences
from freerun.models.tied import TiedModel, Vocabulary


class Gru(nn.GRU):
    """One layer over padded rows, which returns every state."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, batch_first=True)

    def train(self, mode: bool = True) -> Self:
        return self  # it has no dropout, and cuDNN gives no gradient in evaluation mode

    def states(self, inputs: Tensor, first: Tensor | None = None) -> Tensor:
        """Inputs [B, T, D] and the state before them [B, D] to states [B, T, D]."""
        # Rounding a state to half precision at each step would add up along the sequence.
        with torch.autocast(inputs.device.type, enabled=False):
            return self(inputs, None if first is None else first[None].to(inputs.dtype))[0]


@dataclass(frozen=True)
class Memory:
    keys: Tensor  # [S, L, D]
    values: Tensor  # [S, L, 2D]
    bias: Tensor  # [S, 1, L]


@dataclass(frozen=True)
class GruEncoding(Encoding):
    memory: Memory
    first_state: Tensor  # [S, D]


@dataclass
class GruState(DecoderState):
    memory: Memory
    history: Tensor  # [S, P + 1, D], the state before each slot of the prefix, and after it
    current: Tensor  # [S, K, D]

    def reserve(self, steps: int) -> None:
        """A recurrent state does not grow."""

    def reorder(self, parents: Tensor) -> None:
        self.current.copy_(self.current.take_along_dim(parents[..., None], dim=1))

    def select(self, sources: Tensor) -> None:
        memory = self.memory
        self.memory = Memory(memory.keys[sources], memory.values[sources], memory.bias[sources])
        self.history, self.current = self.history[sources], self.current[sources]

    def rewind(self, positions: Tensor) -> None:
        self.current.copy_(self.history.take_along_dim(positions[:, None, None], dim=1))


class GruModel(TiedModel):
    options: GruOptions

    def __init__(self, options: GruOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        width = options.width
        self.rightward, self.leftward, self.decoder = Gru(width), Gru(width), Gru(width)
        self.bridge = nn.Linear(width, width)
        self.key = nn.Linear(2 * width, width)
        self.query = nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)
        self.readout = nn.Linear(3 * width, width)

    def encode(self, source: Sequences) -> GruEncoding:
        layout = source.layout
        x = self._drop(self.embed_source(source.tokens) * self.input_scale)
        # Each sequence is mirrored within its own length, so no state has read padding.
        ends = (layout.starts + layout.lengths - 1)[layout.host_rows]
        mirror = layout.send(ends - layout.host_positions)
        rightward = self.rightward.states(layout.pad(x))
        leftward = layout.pad(layout.unpad(self.leftward.states(layout.pad(x[mirror])))[mirror])
        values = self._drop(torch.cat([rightward, leftward], dim=2))
        keys = self.key(values)
        real = layout.pad(torch.ones_like(source.tokens, dtype=torch.bool))
        memory = Memory(keys, values.to(keys.dtype), bias_of(real, keys.dtype)[:, None])
        return GruEncoding(layout, memory, self.bridge(leftward[:, 0]).tanh().to(x.dtype))

    def decode(self, encoding: GruEncoding, inputs: Tensor, layout: Layout) -> Tensor:
        if layout.size == 0:
            return inputs
        states = self._states(encoding, inputs, layout)  # [S * K, T, D]
        hidden = self._read(encoding.memory, states.reshape(len(encoding.layout), -1, self.width))
        return layout.unpad(hidden.view(states.shape))

    @torch.no_grad()
    def start(
        self, encoding: GruEncoding, rows: int = 1, prefix: Sequences | None = None
    ) -> GruState:
        history = encoding.first_state[:, None]
        if prefix and prefix.layout.size:
            states = self._states(encoding, self.embed(prefix.tokens), prefix.layout)
            history = torch.cat([history, states], dim=1)
        state = GruState(encoding.memory, history, history[:, :1].repeat(1, rows, 1))
        if prefix:
            state.rewind(prefix.layout.send(prefix.lengths))
        return state

    @torch.no_grad()
    def step(self, state: GruState, tokens: Tensor) -> Tensor:
        x = self._drop(self.embed(tokens.reshape(-1, 1)) * self.input_scale)
        states = self.decoder.states(x, state.current.flatten(0, 1))
        state.current.copy_(states.view(state.current.shape))
        return self._read(state.memory, state.current)

    def _states(self, encoding: GruEncoding, inputs: Tensor, layout: Layout) -> Tensor:
        rows = len(layout) // len(encoding.layout)
        first = encoding.first_state[:, None].expand(-1, rows, -1).flatten(0, 1).contiguous()
        return self.decoder.states(layout.pad(self._drop(inputs * self.input_scale)), first)

    def _read(self, memory: Memory, states: Tensor) -> Tensor:
        """Attend from Q decoder states of each source: [S, Q, D] to hidden [S, Q, D]."""
        energies = (self.query(states)[:, :, None] + memory.keys[:, None]).tanh_()  # [S, Q, L, D]
        weights = (self.score(energies).squeeze(3) + memory.bias).softmax(2)
        context = weights @ memory.values
        return self._drop(self.readout(torch.cat([states.to(context.dtype), context], 2)).tanh())

    def _drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.options.dropout if self.training else 0)
