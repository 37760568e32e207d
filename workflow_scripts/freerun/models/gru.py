"""The recurrent model of the SEARNN report (Emezue 2024, after Leblond et al. 2018).

A bidirectional GRU encodes. A GRU decodes, and additive attention follows it without feeding
back, so a pass over known inputs is one call of the library's GRU.
"""

import torch
from torch import Tensor, nn

from freerun.models.options import GruOptions
from freerun.models.recurrent import Gru, Memory, Recurrent
from freerun.models.tied import Vocabulary


class GruModel(Recurrent):
    def __init__(self, options: GruOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.decoder = Gru(self.width)
        self.readout = nn.Linear(3 * self.width, self.width)

    def run(self, memory: Memory, x: Tensor, first: Tensor) -> tuple[Tensor, Tensor]:
        states = self.decoder.states(x.flatten(0, 1), first.flatten(0, 1))
        states = states.reshape(len(x), -1, self.width)  # [S, K * T, D]
        contexts = self.attend(memory, states)
        hidden = self.readout(torch.cat([states.to(contexts.dtype), contexts], dim=2)).tanh()
        return states.view(x.shape), hidden.view(x.shape)
