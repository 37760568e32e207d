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
from freerun.models.sequences import Integers, Layout
from freerun.models.tied import Vocabulary

BAND_SOURCES = 32


class GruModel(Recurrent):
    def __init__(self, options: GruOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.decoder = Gru(self.width)
        self.readout = Linear(3 * self.width, self.width)

    def run(
        self, memory: Memory, x: Tensor, layout: Layout, first: Tensor
    ) -> tuple[Tensor, Tensor]:
        states = self.decoder.states(x, layout, first.flatten(0, 1))
        counts = layout.lengths.reshape(len(first), -1).sum(1)
        contexts = self.contexts(memory, product(states, self.query.weight), counts)
        both = torch.cat([states.to(contexts.dtype), contexts], dim=1)
        return states, product(both, self.readout.weight, self.readout.bias).tanh()

    def advance(self, memory: Memory, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        state = cell_step(self.decoder, x, state)
        context = self.attention(memory, self.query(state)) @ memory.values
        return state, self.readout(torch.cat([state.to(context.dtype), context], dim=2)).tanh()

    def contexts(self, memory: Memory, queries: Tensor, counts: Integers) -> Tensor:
        """[N, D] to [N, 2D], where source s has `counts[s]` queries.

        Neighbouring sources are of like length, so a band of them has little padding.
        """
        size = BAND_SOURCES if queries.device.type == "cpu" else len(counts)
        layouts = [
            Layout(counts[at : at + size], queries.device) for at in range(0, len(counts), size)
        ]
        own_queries = queries.split([layout.size for layout in layouts])
        found = [
            layout.unpad(self.attention(band, layout.pad(own)) @ band.values)
            for layout, own, band in zip(layouts, own_queries, memory.bands(size), strict=True)
        ]
        return torch.cat(found)
