"""RNNSearch (Bahdanau, Cho and Bengio 2015).

Each slot attends from the state before it and feeds the context to the GRU, so even a pass over
known inputs is a loop. Departures: embeddings, states and the maxout layer have one width, so that
the output layer can be tied, and the maxout layer reads the slot's new state.
"""

import torch
from torch import Tensor, nn

from freerun.models.hardware import active_dtype
from freerun.models.options import RnnSearchOptions
from freerun.models.products import Linear
from freerun.models.recurrence import Factor, Slots, cell_step, next_state, product
from freerun.models.recurrent import Memory, Recurrent
from freerun.models.sequences import Layout
from freerun.models.tied import Vocabulary


class RnnSearch(Recurrent):
    def __init__(self, options: RnnSearchOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.decoder = nn.GRUCell(3 * self.width, self.width)
        self.readout = Linear(4 * self.width, 2 * self.width)

    def run(
        self, memory: Memory, x: Tensor, layout: Layout, first: Tensor
    ) -> tuple[Tensor, Tensor]:
        cell, slots = self.decoder, Slots(layout, len(first))
        on_word, on_context = cell.weight_ih.to(active_dtype(x)).split(
            [self.width, 2 * self.width], dim=1
        )
        factors = self.query.weight.T, memory.values, on_context.contiguous().T, cell.weight_hh.T
        query, values, reading, recurring = map(Factor, factors)
        attention, state, states, contexts = self.attention(memory), first, [], []
        for of_word in slots.split(product(x, on_word, cell.bias_ih)):  # [S, K, 3D]
            state = state[: len(of_word)]
            context = values.times(attention(query.times(state)))
            of_input = of_word + reading.times(context)
            state = next_state(of_input, recurring.times(state) + cell.bias_hh, state)
            states.append(state)
            contexts.append(context)
        written, read = slots.join(states), slots.join(contexts)
        everything = torch.cat([written.to(read.dtype), x.to(read.dtype), read], dim=1)
        pairs = product(everything, self.readout.weight, self.readout.bias)
        return written, maxout(pairs)

    def advance(self, memory: Memory, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        context = self.context(memory, state)
        read = torch.cat([x.to(context.dtype), context], dim=2)
        state = cell_step(self.decoder, read, state)
        return state, maxout(self.readout(torch.cat([state.to(read.dtype), read], dim=2)))


def maxout(pairs: Tensor) -> Tensor:
    return torch.maximum(*pairs.unflatten(-1, (-1, 2)).unbind(-1))
