"""The Transformer (Vaswani et al. 2017), with sinusoidal positions and tied embeddings."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from freerun.models.attention import Grid, ToSources, WithinSequences, bias_of, deal
from freerun.models.cache import Cache
from freerun.models.dropout import dropout
from freerun.models.hardware import active_dtype
from freerun.models.layers import Context, DecoderLayer, EncoderLayer
from freerun.models.model import Encoding
from freerun.models.options import TransformerOptions
from freerun.models.sequences import Integers, Layout, Sequences
from freerun.models.shapes import round_up, with_filler
from freerun.models.tied import TiedModel, Vocabulary


@dataclass(frozen=True)
class TransformerEncoding(Encoding):
    shelves: Integers  # [S]
    grid: Grid
    memories: list[Tensor]  # a decoder layer's keys and values: [R, L, 2, H, d]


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
        shelves, count = deal(layout)
        grid = Grid.of(layout, shelves, count)
        own = WithinSequences.of(grid, x.dtype, causal=False)
        for layer in self.encoder:
            x = layer(x, own)
        x = self.encoder_norm(x).to(x.dtype)
        memories = [
            grid.spread(layer.source_memory(x).unflatten(1, (2, self.options.heads, -1)))
            for layer in self._decoder_layers()
        ]
        return TransformerEncoding(layout, shelves, grid, memories)

    def decode(self, encoding: TransformerEncoding, inputs: Tensor, layout: Layout) -> Tensor:
        return self._decode(encoding, inputs, layout, record=None)

    @torch.no_grad()
    def start(
        self, encoding: TransformerEncoding, rows: int = 1, prefix: Sequences | None = None
    ) -> Cache:
        sources = encoding.layout
        read = prefix.layout if prefix else Layout(np.zeros(len(sources)), sources.device)
        memories = [memory.flatten(0, 1)[encoding.grid.cells] for memory in encoding.memories]
        projections = [memory[:0] for memory in memories]
        if prefix and read.size:
            projections.clear()
            self._decode(encoding, self.embed(prefix.tokens), read, record=projections)
        own, own_bias = by_source(projections, read)
        source, source_bias = by_source(memories, sources)
        return Cache(
            own=own,
            own_bias=own_bias.repeat(1, 1, rows, 1),
            source=source,
            source_bias=source_bias,
            positions=read.send(read.lengths.copy()),
            columns=torch.arange(rows, device=read.device) + read.longest,
            reserved=read.longest,
        )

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
        rows, count = len(layout) // len(encoding.layout), len(encoding.grid.owners)
        shelves = (encoding.shelves[:, None] * rows + np.arange(rows)).ravel()
        grid = Grid.of(layout, shelves, count * rows)
        own: Context = WithinSequences.of(grid, x.dtype, causal=True)
        if record is not None:
            own = recording(own, record)
        sources = (grid.owners // rows).view(count, 1, -1, 1)
        bias = bias_of(sources == encoding.grid.owners[:, None, None, :], x.dtype)
        for layer, memory in zip(self._decoder_layers(), encoding.memories, strict=True):
            x = layer(x, own, ToSources(grid, bias, memory))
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


def by_source(layers: list[Tensor], layout: Layout) -> tuple[list[Tensor], Tensor]:
    """Keys and values [M, 2, H, d] as [2, S, H, slots, d], and the bias that hides the padding."""
    slots = np.arange(round_up(layout.longest, 8))
    real = slots < layout.lengths[:, None]  # [S, slots]
    tokens = layout.send(np.where(real, layout.starts[:, None] + slots, 0))
    padded = [layer[tokens].permute(2, 0, 3, 1, 4).contiguous() for layer in layers]
    return padded, bias_of(layout.send(real)[:, None, None, :], layers[0].dtype)
