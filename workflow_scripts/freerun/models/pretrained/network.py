"""A Hugging Face encoder-decoder as a `Model`. `families.py` says where each keeps its parts."""

import shutil
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from freerun.models.cache import Cache
from freerun.models.cross_entropy import smoothed_cross_entropy
from freerun.models.hardware import active_dtype
from freerun.models.layers import Context
from freerun.models.memories import TransformerEncoding
from freerun.models.model import IMPOSSIBLE, Model
from freerun.models.pretrained.layers import Stack, Style
from freerun.models.pretrained.options import Framing
from freerun.models.pretrained.sights import OneByOne, Pass, Sight, Step
from freerun.models.products import linear
from freerun.models.sequences import Layout, Sequences
from freerun.models.shapes import with_filler
from freerun.models.shelves import Grid, deal

LONG_SOURCE = 64  # tokens, on average, from which a CPU attends to sources one by one


class Pretrained(Model):
    bearable_padding = 8.0  # only its steps pad
    output_scale = 1.0
    output_bias: Tensor | None
    banned: Tensor

    def __init__(self, network: Any, framing: Framing, rates: dict[str, float]) -> None:
        super().__init__()
        # It shares our weights, and writes them. As a submodule it would list each of them twice.
        self.network: Any
        object.__setattr__(self, "network", network)
        self.framing, self.rates = framing, rates
        style = replace(self.style(network.config), **rates)  # type: ignore[arg-type]
        encoder, decoder = network.get_encoder(), network.get_decoder()
        self.encoder, self.decoder = self.stack(encoder, style), self.stack(decoder, style)

        self.table = plain(decoder.get_input_embeddings())
        self.source_table = self._unless_tied(encoder.get_input_embeddings())
        self.output_table = self._unless_tied(network.get_output_embeddings())
        self.vocabulary_size, self.width = self.table.weight.shape
        self.bos, self.eos = self.vocabulary_size, framing.eos  # some models start from EOS's id
        bias = getattr(network, "final_logits_bias", torch.zeros(1))[0]
        self.register_buffer("output_bias", bias if bias.any() else None, persistent=False)
        self.register_buffer("banned", torch.tensor(framing.banned).long(), persistent=False)

        *self.lead, self.start_token = framing.before_target  # slot 0 reads the last
        if self.decoder.positions:
            added = max(len(framing.before_source + framing.after_source), len(self.lead))
            self.longest = self.decoder.positions.room - added

    @abstractmethod
    def style(self, config: Any) -> Style: ...

    @abstractmethod
    def stack(self, theirs: Any, style: Style) -> Stack:
        """Transformers' encoder or decoder, as ours."""

    def encode(self, source: Sequences) -> TransformerEncoding:
        before = self._each(self.framing.before_source, len(source))
        after = self._each(self.framing.after_source, len(source))
        source = before.followed_by(source).followed_by(after)
        layout, vectors = source.layout, (self.source_table or self.table)(source.tokens)
        grid, dtype = Grid.of(layout, deal(layout, banded=False)), active_dtype(vectors)
        sight: Sight
        if self.device.type == "cpu" and layout.size >= LONG_SOURCE * len(layout):
            sight = OneByOne.of(layout, dtype)
        else:
            sight = Pass.of(grid, dtype, causal=False)
        x = with_filler(self.encoder.enter(vectors, layout.positions))
        x = self._run(self.encoder, x, sight, [None] * len(self.encoder.layers)).to(dtype)
        memories = [each.source.memory(x) for each in self.decoder.layers if each.source]
        return TransformerEncoding.of(layout, grid, memories)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.table(tokens.masked_fill(tokens == self.bos, self.start_token))

    def embed_distribution(self, probabilities: Tensor) -> Tensor:
        return (probabilities @ self.table.weight).to(self.table.weight.dtype)

    def decode(self, encoding: TransformerEncoding, inputs: Tensor, layout: Layout) -> Tensor:
        if layout.size == 0 or not self.lead:
            return self._decode(encoding, inputs, layout)
        led = Layout(layout.lengths + len(self.lead) * (layout.lengths > 0), layout.device)
        slots = led.host_positions - len(self.lead)  # negative in the lead
        order = len(self.lead) + np.where(slots < 0, slots, layout.starts[led.host_rows] + slots)
        lead = self.embed(self._each(self.lead, 1).tokens)
        inputs = torch.cat([lead, inputs]).index_select(0, led.send(order))
        return self._decode(encoding, inputs, led).index_select(0, led.where(slots >= 0))

    @torch.no_grad()
    def start(
        self, encoding: TransformerEncoding, rows: int = 1, prefix: Sequences | None = None
    ) -> Cache:
        read = self._each(self.lead, len(encoding.layout))
        read = read.followed_by(prefix) if prefix else read
        projections: list[Tensor] = []
        self._decode(encoding, self.embed(read.tokens), read.layout, projections)
        return replace(encoding.cache(projections, read.layout, rows), lead=len(self.lead))

    @torch.no_grad()
    def step(self, state: Cache, tokens: Tensor) -> Tensor:
        slots = state.positions[:, None].expand_as(tokens).flatten()
        x = self._enter_step(self.embed(tokens.flatten()), slots)
        sources = [partial(state.attend_source, layer) for layer in range(len(state.source))]
        state.open_step()
        x = self._run(self.decoder, x, Step(state.step_bias, state.step_bias, state), sources)
        state.close_step()
        return x.unflatten(0, tokens.shape)

    def logits(self, hidden: Tensor) -> Tensor:
        logits = linear(hidden * self.output_scale, self._output, self.output_bias)
        logits.detach()[..., self.banned] = IMPOSSIBLE  # as in `TiedModel.logits`
        return logits

    def loss(self, hidden: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        scaled = hidden * self.output_scale
        return smoothed_cross_entropy(scaled, self._output, labels, smoothing, self.output_bias)

    def hidden_to_input(self, hidden: Tensor) -> Tensor:
        """At the embeddings' mean length, from which hidden vectors may be far."""
        table = self.table.weight.detach()
        return functional.normalize(hidden.to(table.dtype), dim=-1) * table.norm(dim=1).mean()

    def fresh(self) -> Self:
        critic = type(self)(type(self.network)(self.network.config), self.framing, self.rates)
        critic.source_table = critic.output_table = None
        critic.recompute_activations = self.recompute_activations
        return critic.to(self.device)

    def save_weights(self, file: Path) -> None:
        """As Transformers writes them, with their configuration, and always in one file."""
        self.network.save_pretrained(file.parent, max_shard_size=2**62)
        shutil.copymode(file.with_name("config.json"), file)  # safetensors makes it private

    def _decode(
        self,
        encoding: TransformerEncoding,
        inputs: Tensor,
        layout: Layout,
        record: list[Tensor] | None = None,
    ) -> Tensor:
        if layout.size == 0:
            return inputs
        grid, dtype = Grid.of(layout, deal(layout, banded=False)), active_dtype(inputs)
        sight, sources = Pass.of(grid, dtype, True, record), encoding.facing(layout, dtype)
        x = with_filler(self.decoder.enter(inputs, layout.positions))
        return self._run(self.decoder, x, sight, sources)[: layout.size]

    def _enter_step(self, inputs: Tensor, slots: Tensor) -> Tensor:
        return self.decoder.enter(inputs, slots)

    def _run(
        self, stack: Stack, x: Tensor, sight: Sight, sources: Sequence[Context | None]
    ) -> Tensor:
        for index, (layer, source) in enumerate(zip(stack.layers, sources, strict=True)):
            if layer.distance_table:
                sight = sight.scoring(layer.distance_table)
            x = self.through(layer, x, index, sight, source)
        return stack.leave(x)

    @property
    def _output(self) -> Tensor:
        return (self.output_table or self.table).weight

    def _each(self, tokens: list[int], rows: int) -> Sequences:
        return Sequences.from_lists([tokens] * rows, self.device)

    def _unless_tied(self, module: Any) -> nn.Embedding | None:
        return None if module.weight is self.table.weight else plain(module)


def plain(module: Any) -> nn.Embedding:
    """The same weight as a table that scales nothing, and that optimisers know for one."""
    rows, width = module.weight.shape
    table = nn.Embedding(rows, width, getattr(module, "padding_idx", None), device="meta")
    table.weight = module.weight
    return table
