"""freerun's two recurrent networks, as a PyTorch tutorial would write them."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from benchmarks.peers import PAD, loop


class Network(nn.Module):
    def __init__(self, kind: str, width: int, dropout: float, vocabulary: int) -> None:
        super().__init__()
        self.feeds_context, self.drop = kind == "rnnsearch", nn.Dropout(dropout)
        self.embedding = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.encoder = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.bridge, self.key = nn.Linear(width, width), nn.Linear(2 * width, width)
        self.query, self.score = nn.Linear(width, width, False), nn.Linear(width, 1, False)
        if self.feeds_context:
            self.decoder = nn.GRUCell(3 * width, width)
            self.readout = nn.Linear(4 * width, 2 * width)
        else:
            self.decoder = nn.GRU(width, width, batch_first=True)
            self.readout = nn.Linear(3 * width, width)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.drop(self.embedding(tokens) * self.embedding.embedding_dim**0.5)

    def forward(self, source: Tensor, inputs: Tensor) -> Tensor:
        lengths = (source != PAD).sum(1).cpu()
        packed, last = self.encoder(pack_padded_sequence(self.embed(source), lengths, True, False))
        values = self.drop(pad_packed_sequence(packed, batch_first=True)[0])
        keys, state, x = self.key(values), self.bridge(last[1]).tanh().float(), self.embed(inputs)

        def attend(states: Tensor) -> Tensor:
            energies = (self.query(states)[:, :, None] + keys[:, None]).tanh()
            scores = self.score(energies).squeeze(3).masked_fill((source == PAD)[:, None], -1e4)
            return scores.softmax(2) @ values

        if self.feeds_context:
            slots = []
            for word in x.unbind(1):
                read = torch.cat([word, attend(state[:, None])[:, 0]], dim=1)
                state = self.decoder(read, state)
                slots.append(torch.cat([state, read], dim=1))
            hidden = self.readout(torch.stack(slots, dim=1)).unflatten(2, (-1, 2)).amax(3)
        else:
            states = self.decoder(x, state[None])[0]
            hidden = self.readout(torch.cat([states, attend(states)], dim=2)).tanh()
        return self.drop(hidden) @ self.embedding.weight.T


def train(sizes: dict[str, Any], vocabulary: int, **setting: Any) -> Iterator[int]:
    return loop.train(Network(**sizes, vocabulary=vocabulary), **setting)
