"""ProphetNet (Qi et al. 2020), whose decoder has a main stream and n predicting streams.

The main stream reads the inputs. Predicting stream i sees itself and the main stream up to i slots
earlier, and all of them predict the slot's label. Stream 0 alone gives the model's probabilities.

Between layers the streams lie side by side, [M, (1 + n) * D]. A hidden vector holds the predicting
streams, so that `loss` can read them all: the model's width is n * D, and input vectors are filled
up to it with zeros. A step computes only stream 0.

Transformers' whole pass gives the predicting streams the distance scores of other slots and heads,
so it disagrees with its own cached steps. This follows the steps, which `generate` uses.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.models.prophetnet.modeling_prophetnet import compute_relative_buckets

from freerun.models.attention import HIDDEN
from freerun.models.cache import Cache
from freerun.models.layers import Context
from freerun.models.noise import dropout
from freerun.models.pretrained.layers import (
    Distances,
    FeedForward,
    Layer,
    Positions,
    SelfAttention,
    SourceAttention,
    Stack,
    Style,
)
from freerun.models.pretrained.network import Pretrained
from freerun.models.pretrained.sights import Rectangle, Sight


class StreamAttention(SelfAttention):
    def __init__(self, style: Style, norm: nn.Module, theirs: Any) -> None:
        super().__init__(style, norm, *parts(theirs))
        reach = theirs.relative_max_distance
        bucket = partial(compute_relative_buckets, theirs.num_buckets, reach)
        self.distances, self.bucket_scores = (
            Distances(bucket, reach),
            theirs.relative_pos_embeddings,
        )

    def forward(self, x: Tensor, sight: Any, layer: int) -> Tensor:
        entered = self.enter(x)  # [M, streams, D]
        main, *predicting = self.project(entered).unbind(1)
        by_bucket = self.bucket_scores(entered).unflatten(-1, (-1, self.heads)).mT
        main_buckets, *predicting_buckets = sight.spread(by_bucket)  # each [B, H, Q, buckets]

        query, key, value = sight.read(layer, main)
        scores = self._scores(query, key, main_buckets, sight.distances) + sight.mask
        attended = [dropout(scores.softmax(-1), self.rate) @ value]
        for lag, (stream, buckets) in enumerate(zip(predicting, predicting_buckets, strict=True)):
            query, own_key, own_value = sight.spread(stream)
            earlier = self._scores(query, key, buckets, sight.distances + 1) + lagging(sight, lag)
            own = (query * own_key).sum(-1, keepdim=True) * query.shape[-1] ** -0.5
            scores = torch.cat([earlier, own + buckets[..., :1]], dim=-1)
            weights = dropout(scores.softmax(-1), self.rate)
            attended.append(weights[..., :-1] @ value + weights[..., -1:] * own_value)
        return self.leave(x, torch.stack([sight.collect(each) for each in attended], dim=1))

    def _scores(self, query: Tensor, key: Tensor, by_bucket: Tensor, distances: Tensor) -> Tensor:
        buckets = self.distances(distances).expand(*query.shape[:-1], -1)
        return query @ key.mT * query.shape[-1] ** -0.5 + by_bucket.gather(-1, buckets)


def lagging(sight: Rectangle, lag: int) -> Tensor:
    """The mask without the last `lag` slots. The first slot always stays."""
    if lag == 0:
        return sight.mask
    after_first = (sight.mask == 0).cumsum(-1) > 1
    return sight.mask.masked_fill((sight.distances < lag) & after_first, HIDDEN)


class StreamLayer(Layer):
    def forward(self, x: Tensor, index: int, sight: Sight, source: Any) -> Tensor:
        streams = x.unflatten(1, (-1, self.own.output.out_features))
        return super().forward(streams, index, sight, for_each_stream(source)).flatten(1)


def for_each_stream(context: Context) -> Context:
    def attend(queries: Tensor, rate: float) -> Tensor:
        return torch.stack([context(stream, rate) for stream in queries.unbind(1)], dim=1)

    return attend


class StreamStack(Stack):
    positions: Positions

    def __init__(self, style: Style, layers: list[Layer], theirs: Any) -> None:
        super().__init__(
            style, layers, positions_of(theirs), first_norm=theirs.embeddings_layer_norm
        )
        self.marks = theirs.ngram_embeddings  # what predicting streams read in place of a token
        self.size = theirs.config.hidden_size

    def enter(self, vectors: Tensor, slots: Tensor) -> Tensor:
        main = vectors[:, : self.size] + self.positions(slots)
        marks = self.marks.weight.roll(1, 0)  # stream i has row i - 1
        streams = torch.cat([main[:, None], marks + self.positions(slots + 1)[:, None]], dim=1)
        return self.drop(self.first_norm(streams)).flatten(1)

    def leave(self, x: Tensor) -> Tensor:
        return x[:, self.size :]


class ProphetNet(Pretrained):
    def __init__(self, network: Any, *settings: Any) -> None:
        super().__init__(network, *settings)
        config = network.config
        self.stream_width, self.width = self.width, config.ngram * self.width
        self.trained_streams = 1 if config.disable_ngram_loss else config.ngram

    @property
    def layer_width(self) -> int:
        return self.stream_width

    def style(self, config: Any) -> Style:
        return Style(False, config.dropout, config.attention_dropout, config.activation_dropout)

    def stack(self, theirs: Any, style: Style) -> Stack:
        layers = [self._layer(layer, style) for layer in theirs.layers]
        if hasattr(theirs, "ngram_embeddings"):
            return StreamStack(style, layers, theirs)
        return Stack(style, layers, positions_of(theirs), first_norm=theirs.embeddings_layer_norm)

    def embed(self, tokens: Tensor) -> Tensor:
        return self._widened(super().embed(tokens))

    def embed_distribution(self, probabilities: Tensor) -> Tensor:
        return self._widened(super().embed_distribution(probabilities))

    def step(self, state: Cache, tokens: Tensor) -> Tensor:
        return self._widened(super().step(state, tokens))

    def logits(self, hidden: Tensor) -> Tensor:
        return super().logits(hidden[..., : self.stream_width])

    def loss(self, hidden: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        """The mean over the predicting streams."""
        count = self.trained_streams
        streams = hidden.unflatten(1, (-1, self.stream_width))[:, :count].flatten(0, 1)
        return super().loss(streams, labels[:, None].expand(-1, count).flatten(), smoothing) / count

    def hidden_to_input(self, hidden: Tensor) -> Tensor:
        return self._widened(super().hidden_to_input(hidden[..., : self.stream_width]))

    def _enter_step(self, inputs: Tensor, slots: Tensor) -> Tensor:
        return super()._enter_step(inputs, slots)[:, : 2 * self.stream_width]

    def _widened(self, vectors: Tensor) -> Tensor:
        return functional.pad(vectors, (0, self.width - self.stream_width))

    @staticmethod
    def _layer(theirs: Any, style: Style) -> Layer:
        dense, norm = theirs.feed_forward, theirs.self_attn_layer_norm
        maps = dense.intermediate, dense.activation_fn, dense.output
        feed_forward = FeedForward(style, theirs.feed_forward_layer_norm, *maps)
        if not hasattr(theirs, "cross_attn"):
            return Layer(SelfAttention(style, norm, *parts(theirs.self_attn)), None, feed_forward)
        source = SourceAttention(style, theirs.cross_attn_layer_norm, *parts(theirs.cross_attn))
        return StreamLayer(StreamAttention(style, norm, theirs.self_attn), source, feed_forward)


def parts(attention: Any) -> tuple[list[nn.Linear], int]:
    maps = [attention.query_proj, attention.key_proj, attention.value_proj, attention.out_proj]
    return maps, attention.num_attn_heads


def positions_of(stack: Any) -> Positions:
    """The predicting streams read the position after their slot's."""
    table = stack.position_embeddings
    return Positions(table, first=table.padding_idx + 1, spare=1)
