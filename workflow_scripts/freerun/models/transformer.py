"""The Transformer (Vaswani et al. 2017), with sinusoidal positions and tied embeddings."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from freerun.models.attention import WithinSequences
from freerun.models.cache import Cache
from freerun.models.hardware import active_dtype
from freerun.models.layers import Context, DecoderLayer, EncoderLayer
from freerun.models.memories import TransformerEncoding
from freerun.models.noise import dropout
from freerun.models.options import TransformerOptions
from freerun.models.sequences import Layout, Sequences
from freerun.models.shapes import with_filler
from freerun.models.shelves import Grid
from freerun.models.tied import TiedModel, Vocabulary


class Transformer(TiedModel):
    options: TransformerOptions
    frequencies: Tensor
    bearable_padding = 8.0  # only its steps pad

    def __init__(self, options: TransformerOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.encoder = nn.ModuleList(EncoderLayer(options) for _ in range(options.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(options) for _ in range(options.decoder_layers))
        final_norm = nn.LayerNorm if options.norm == "pre" else nn.Identity
        self.encoder_norm, self.decoder_norm = final_norm(self.width), final_norm(self.width)
        frequencies = 10_000 ** -(torch.arange(0, self.width, 2) / self.width)
        self.register_buffer("frequencies", frequencies, persistent=False)

    def encode(self, source: Sequences) -> TransformerEncoding:
        layout = source.layout
        x = with_filler(self._place(self.embed_source(source.tokens), layout))
        grid = Grid.of(layout)
        own = WithinSequences.of(grid, x.dtype, causal=False)
        for layer in self.encoder:
            x = self.through(layer, x, own)
        x = self.encoder_norm(x).to(x.dtype)
        memories = [
            layer.source_memory(x).unflatten(1, (2, self.options.heads, -1))
            for layer in self._decoder_layers()
        ]
        return TransformerEncoding.of(layout, grid, memories)

    def decode(self, encoding: TransformerEncoding, inputs: Tensor, layout: Layout) -> Tensor:
        return self._decode(encoding, inputs, layout, record=None)

    @torch.no_grad()
    def start(
        self, encoding: TransformerEncoding, rows: int = 1, prefix: Sequences | None = None
    ) -> Cache:
        read = prefix.layout if prefix else Layout(np.zeros(len(encoding.layout)), self.device)
        projections: list[Tensor] = []
        if prefix:
            self._decode(encoding, self.embed(prefix.tokens), read, record=projections)
        return encoding.cache(projections, read, rows)

    @torch.no_grad()
    def step(self, state: Cache, tokens: Tensor) -> Tensor:
        x = self._add(self.embed(tokens), self._sinusoids(state.positions)[:, None])
        x = self._streams(x, state.positions[:, None]).flatten(0, 1)
        state.open_step()
        for index, layer in enumerate(self._decoder_layers()):
            own, source = partial(state.attend_own, index), partial(state.attend_source, index)
            x = layer(x, own, source)
        state.close_step()
        return self.decoder_norm(x).unflatten(0, tokens.shape)

    def _decode(
        self,
        encoding: TransformerEncoding,
        inputs: Tensor,
        layout: Layout,
        record: list[Tensor] | None,
    ) -> Tensor:
        """`record`, if given, receives each layer's keys and values."""
        if layout.size == 0:
            return inputs
        x = with_filler(self._streams(self._place(inputs, layout), layout.positions))
        own: Context = WithinSequences.of(Grid.of(layout), x.dtype, causal=True)
        if record is not None:
            own = recording(own, record)
        for layer, source in zip(self.decoder, encoding.facing(layout, x.dtype), strict=True):
            x = self.through(layer, x, own, source)
        return self.decoder_norm(x[: layout.size]).to(x.dtype)

    def _streams(self, content: Tensor, slots: Tensor) -> Tensor:
        """What the first decoder layer reads. `TwoStreamTransformer` adds its second stream."""
        return content

    def _decoder_layers(self) -> Iterable[DecoderLayer]:
        return self.decoder  # type: ignore[return-value]

    def _place(self, vectors: Tensor, layout: Layout) -> Tensor:
        table = self._sinusoids(torch.arange(layout.longest, device=layout.device))
        return self._add(vectors, table.index_select(0, layout.positions))

    def _add(self, vectors: Tensor, sinusoids: Tensor) -> Tensor:
        x = torch.add(sinusoids, vectors, alpha=self.input_scale).to(active_dtype(vectors))
        return dropout(x, self.options.dropout if self.training else 0)

    def _sinusoids(self, positions: Tensor) -> Tensor:
        angles = positions[:, None] * self.frequencies
        return torch.cat([angles.sin(), angles.cos()], dim=1)


def recording(context: Context, record: list[Tensor]) -> Context:
    def attend(projected: Tensor, rate: float) -> Tensor:
        record.append(projected[:, 1:])
        return context(projected, rate)

    return attend
