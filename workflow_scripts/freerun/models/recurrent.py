"""What the recurrent models share: a bidirectional GRU encoder and additive attention.

Shapes: S sources of up to L tokens, K rows a source, T slots, width D.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from freerun.models.attention import bias_of
from freerun.models.dropout import dropout
from freerun.models.model import DecoderState, Encoding
from freerun.models.options import RecurrentOptions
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
class RecurrentEncoding(Encoding):
    memory: Memory
    first_state: Tensor  # [S, D]


@dataclass
class RecurrentState(DecoderState):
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


class Recurrent(TiedModel):
    options: RecurrentOptions

    def __init__(self, options: RecurrentOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        width = options.width
        self.rightward, self.leftward = Gru(width), Gru(width)
        self.bridge = nn.Linear(width, width)
        self.key = nn.Linear(2 * width, width)
        self.query = nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    @abstractmethod
    def run(self, memory: Memory, x: Tensor, first: Tensor) -> tuple[Tensor, Tensor]:
        """Read x from the states `first` [S, K, D]: states and hidden vectors, [S, K, T, D]."""

    def encode(self, source: Sequences) -> RecurrentEncoding:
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
        return RecurrentEncoding(layout, memory, self.bridge(leftward[:, 0]).tanh().to(x.dtype))

    def decode(self, encoding: RecurrentEncoding, inputs: Tensor, layout: Layout) -> Tensor:
        if layout.size == 0:
            return inputs
        _, hidden = self._run_from_start(encoding, inputs, layout)
        return self._drop(layout.unpad(hidden.flatten(0, 1)))

    @torch.no_grad()
    def start(
        self, encoding: RecurrentEncoding, rows: int = 1, prefix: Sequences | None = None
    ) -> RecurrentState:
        history = encoding.first_state[:, None]
        if prefix and prefix.layout.size:
            states, _ = self._run_from_start(encoding, self.embed(prefix.tokens), prefix.layout)
            history = torch.cat([history, states[:, 0]], dim=1)
        state = RecurrentState(encoding.memory, history, history[:, :1].repeat(1, rows, 1))
        if prefix:
            state.rewind(prefix.layout.send(prefix.lengths))
        return state

    @torch.no_grad()
    def step(self, state: RecurrentState, tokens: Tensor) -> Tensor:
        x = self._drop(self.embed(tokens[:, :, None]) * self.input_scale)
        states, hidden = self.run(state.memory, x, state.current)
        state.current.copy_(states[:, :, 0])
        return self._drop(hidden[:, :, 0])

    def attend(self, memory: Memory, states: Tensor) -> Tensor:
        """The contexts of Q decoder states of each source: [S, Q, D] to [S, Q, 2D]."""
        energies = (self.query(states)[:, :, None] + memory.keys[:, None]).tanh_()  # [S, Q, L, D]
        weights = (self.score(energies).squeeze(3) + memory.bias).softmax(2)
        return weights @ memory.values

    def _run_from_start(
        self, encoding: RecurrentEncoding, inputs: Tensor, layout: Layout
    ) -> tuple[Tensor, Tensor]:
        x = layout.pad(self._drop(inputs * self.input_scale))
        x = x.unflatten(0, (len(encoding.layout), -1))
        return self.run(encoding.memory, x, encoding.first_state[:, None].repeat(1, x.shape[1], 1))

    def _drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.options.dropout if self.training else 0)
