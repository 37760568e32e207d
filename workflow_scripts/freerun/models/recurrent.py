"""What the recurrent models share: a bidirectional GRU encoder and additive attention.

Shapes: S sources of up to L tokens, K rows a source, N tokens, width D.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from freerun.models.additive import Keys
from freerun.models.attention import bias_of
from freerun.models.hardware import active_dtype
from freerun.models.model import DecoderState, Encoding
from freerun.models.noise import dropout
from freerun.models.options import RecurrentOptions
from freerun.models.products import Linear
from freerun.models.recurrence import Gru, product
from freerun.models.sequences import Integers, Layout, Sequences
from freerun.models.tied import TiedModel, Vocabulary


class Memory(NamedTuple):
    keys: Tensor  # [S, L, D], doubled
    values: Tensor  # [S, L, 2D]
    bias: Tensor  # [S, 1, L]
    lengths: Integers  # [S], at least each source's


@dataclass(frozen=True)
class RecurrentEncoding(Encoding):
    memory: Memory
    first_state: Tensor  # [S, D]


@dataclass
class RecurrentState(DecoderState):
    memory: Memory
    history: Tensor  # [S, P + 1, D], the state before each slot of the prefix, and after it
    current: Tensor  # [S, K, D]

    def reorder(self, parents: Tensor) -> None:
        self.current = self.current.take_along_dim(parents[..., None], dim=1)

    def select(self, sources: Tensor) -> None:
        keys, values, bias, _ = self.memory
        longest = np.full(len(sources), keys.shape[1])  # the host does not know the sources
        self.memory = Memory(keys[sources], values[sources], bias[sources], longest)
        self.history, self.current = self.history[sources], self.current[sources]

    def rewind(self, positions: Tensor) -> None:
        self.current.copy_(self.history.take_along_dim(positions[:, None, None], dim=1))


class Recurrent(TiedModel):
    options: RecurrentOptions
    bearable_padding = 0.5  # only its attention pads

    def __init__(self, options: RecurrentOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        width = options.width
        self.rightward, self.leftward = Gru(width), Gru(width)
        self.bridge = nn.Linear(width, width)
        self.key = nn.Linear(2 * width, width)
        self.query = Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    @abstractmethod
    def run(
        self, memory: Memory, x: Tensor, layout: Layout, first: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Read x from the states `first` [S, K, D]: states and hidden vectors, each [N, D]."""

    @abstractmethod
    def advance(self, memory: Memory, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One slot of `run`, with every tensor [S, K, D]."""

    def encode(self, source: Sequences) -> RecurrentEncoding:
        layout = source.layout
        x = self._drop(self.embed_source(source.tokens) * self.input_scale)
        rightward = self.rightward.states(x, layout)
        leftward = self.leftward.states_leftward(x, layout)
        values = self._drop(torch.cat([rightward, leftward], dim=1).to(active_dtype(x)))
        keys = 2 * product(values, self.key.weight, self.key.bias).to(x.dtype)
        real = layout.pad(torch.ones_like(source.tokens, dtype=torch.bool))
        bias = bias_of(real, keys.dtype)[:, None]
        memory = Memory(layout.pad(keys), layout.pad(values), bias, layout.lengths)
        first_state = self.bridge(leftward.index_select(0, layout.send(layout.starts))).tanh()
        return RecurrentEncoding(layout, memory, first_state.to(x.dtype))

    def decode(self, encoding: RecurrentEncoding, inputs: Tensor, layout: Layout) -> Tensor:
        if layout.size == 0:
            return inputs
        return self._drop(self._run_from_start(encoding, inputs, layout)[1])

    @torch.no_grad()
    def start(
        self, encoding: RecurrentEncoding, rows: int = 1, prefix: Sequences | None = None
    ) -> RecurrentState:
        history = encoding.first_state[:, None]
        if prefix and prefix.layout.size:
            states, _ = self._run_from_start(encoding, self.embed(prefix.tokens), prefix.layout)
            history = torch.cat([history, prefix.layout.pad(states)], dim=1)
        state = RecurrentState(encoding.memory, history, history[:, :1].repeat(1, rows, 1))
        if prefix:
            state.rewind(prefix.layout.send(prefix.lengths))
        return state

    @torch.no_grad()
    def step(self, state: RecurrentState, tokens: Tensor) -> Tensor:
        x = self._drop(self.embed(tokens) * self.input_scale)
        state.current, hidden = self.advance(state.memory, x, state.current)
        return self._drop(hidden)

    def attention(self, memory: Memory) -> Callable[..., Tensor]:
        """What gives the weights [S, Q, L] of queries [S, Q, D], for all sources or the first."""
        keys = Keys(memory.keys, memory.lengths, self.score.weight)

        def weights(queries: Tensor, counts: Integers | None = None) -> Tensor:
            return (keys.scores(queries, counts) + memory.bias[: len(queries)]).softmax(2)

        return weights

    def context(self, memory: Memory, state: Tensor) -> Tensor:
        """In a step: [S, K, D] to [S, K, 2D]."""
        return self.attention(memory)(self.query(state)) @ memory.values

    def _run_from_start(
        self, encoding: RecurrentEncoding, inputs: Tensor, layout: Layout
    ) -> tuple[Tensor, Tensor]:
        first = encoding.first_state[:, None].repeat(1, len(layout) // len(encoding.layout), 1)
        return self.run(encoding.memory, self._drop(inputs * self.input_scale), layout, first)

    def _drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.options.dropout if self.training else 0)
