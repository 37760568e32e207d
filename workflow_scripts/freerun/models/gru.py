"""The recurrent model of the SEARNN report (Emezue 2024, after Leblond et al. 2018).

A bidirectional GRU encodes. A GRU decodes, and additive attention follows it without feeding
back, so a pass over known inputs attends for all slots at once.
"""

import torch
from torch import Tensor

from freerun.models.options import GruOptions
from freerun.models.products import Linear
from freerun.models.recurrence import Gru, cell_step, product
from freerun.models.recurrent import Memory, Recurrent
from freerun.models.sequences import Layout
from freerun.models.tied import Vocabulary


class GruModel(Recurrent):
    def __init__(self, options: GruOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.decoder = Gru(self.width)
        self.readout = Linear(3 * self.width, self.width)

    def run(
        self, memory: Memory, x: Tensor, layout: Layout, first: Tensor
    ) -> tuple[Tensor, Tensor]:
        states = self.decoder.states(x, layout, first.flatten(0, 1))
        by_source = Layout(layout.lengths.reshape(len(first), -1).sum(1), layout.device)
        queries = by_source.pad(product(states, self.query.weight))  # [S, Q, D]
        weights = self.attention(memory)(queries, by_source.lengths)
        contexts = by_source.unpad(weights @ memory.values)
        both = torch.cat([states.to(contexts.dtype), contexts], dim=1)
        return states, product(both, self.readout.weight, self.readout.bias).tanh()

    def advance(self, memory: Memory, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        state = cell_step(self.decoder, x, state)
        context = self.context(memory, state)
        return state, self.readout(torch.cat([state.to(context.dtype), context], dim=2)).tanh()
