"""A Transformer whose decoder has two streams (Song, Tan and Lu 2020).

The content stream reads the inputs, as any decoder does. The query stream reads a mask vector at
the position of the next label, and predicts that label. Both go through the same weights and
attend to the content's keys and values, so the cache is that of one stream.
Between layers the streams lie side by side, [M, 2D].
"""

from typing import Any

import torch
from torch import Tensor, nn

from freerun.models.cache import Cache
from freerun.models.layers import Context, DecoderLayer
from freerun.models.memories import TransformerEncoding
from freerun.models.options import TransformerOptions
from freerun.models.sequences import Layout
from freerun.models.tied import Vocabulary
from freerun.models.transformer import Transformer

QUERY = 1


def for_both_streams(context: Context) -> Context:
    def attend(projected: Tensor, rate: float) -> Tensor:
        content, query = projected.unflatten(0, (-1, 2)).unbind(1)  # [M, parts, H, d]
        query = torch.cat([query[:, :1], content[:, 1:]], dim=1)
        return torch.stack([context(content, rate), context(query, rate)], dim=1).flatten(0, 1)

    return attend


class TwoStreamLayer(DecoderLayer):
    def forward(self, x: Tensor, own: Context, source: Context) -> Tensor:
        streams = x.view(2 * len(x), -1)
        return super().forward(streams, for_both_streams(own), for_both_streams(source)).view_as(x)


class TwoStreamTransformer(Transformer):
    decoder_norm: Any

    def __init__(self, options: TransformerOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.decoder = nn.ModuleList(TwoStreamLayer(options) for _ in self.decoder)
        self.decoder_norm = nn.Sequential(nn.Unflatten(1, (2, self.width)), self.decoder_norm)
        self.mask = nn.Parameter(torch.randn(self.width) / self.input_scale)

    def decode_streams(
        self, encoding: TransformerEncoding, inputs: Tensor, layout: Layout
    ) -> tuple[Tensor, ...]:
        """The hidden vectors of the content stream and of the query stream, each [N, D]."""
        return super().decode(encoding, inputs, layout).view(-1, 2, self.width).unbind(1)

    def decode(self, encoding: TransformerEncoding, inputs: Tensor, layout: Layout) -> Tensor:
        return self.decode_streams(encoding, inputs, layout)[QUERY]

    def step(self, state: Cache, tokens: Tensor) -> Tensor:
        return super().step(state, tokens)[:, :, QUERY]

    def _streams(self, content: Tensor, slots: Tensor) -> Tensor:
        sinusoids = self._sinusoids(slots.flatten() + 1).unflatten(0, slots.shape)
        return torch.cat([content, self._add(self.mask.expand_as(content), sinusoids)], dim=-1)

    def _decode(
        self,
        encoding: TransformerEncoding,
        inputs: Tensor,
        layout: Layout,
        record: list[Tensor] | None,
    ) -> Tensor:
        hidden = super()._decode(encoding, inputs, layout, record)
        if record:
            del record[1::2]  # the query stream attended to the same keys and values
        return hidden
