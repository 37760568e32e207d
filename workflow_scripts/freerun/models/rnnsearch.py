"""RNNSearch (Bahdanau, Cho and Bengio 2015).

Each slot attends from the state before it and feeds the context to the GRU, so even a pass over
known inputs is a loop. Departures: embeddings, states and the maxout layer have one width, so that
the output layer can be tied, and the maxout layer reads the slot's new state.
"""

import torch
from torch import Tensor, nn

from freerun.models.options import RnnSearchOptions
from freerun.models.recurrent import Memory, Recurrent
from freerun.models.tied import Vocabulary


class RnnSearch(Recurrent):
    def __init__(self, options: RnnSearchOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.decoder = nn.GRUCell(3 * self.width, self.width)
        self.readout = nn.Linear(4 * self.width, 2 * self.width)

    def run(self, memory: Memory, x: Tensor, first: Tensor) -> tuple[Tensor, Tensor]:
        state, slots = first, []
        for word in x.unbind(2):
            read = torch.cat([word, self.attend(memory, state).to(word.dtype)], dim=2)  # [S, K, 3D]
            with torch.autocast(x.device.type, enabled=False):  # as in `Gru.states`
                state = self.decoder(read.flatten(0, 1), state.flatten(0, 1)).view(state.shape)
            slots.append((state, read))
        states, reads = (torch.stack(parts, dim=2) for parts in zip(*slots, strict=True))
        pairs = self.readout(torch.cat([states, reads], dim=3))
        return states, torch.maximum(pairs[..., 0::2], pairs[..., 1::2])
