"""The Transformer's layers. They are told what to attend to, so steps and passes share them."""

from collections.abc import Callable

from torch import Tensor, nn

from freerun.models.noise import dropout
from freerun.models.options import TransformerOptions
from freerun.models.products import Linear

# Takes projections [M, parts, H, d] and a dropout rate, and returns the attended values [M, D].
Context = Callable[[Tensor, float], Tensor]


def linear(inputs: int, outputs: int) -> Linear:
    layer = Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Block(nn.Module):
    """Two linear maps on a residual branch, with attention or a ReLU between them."""

    def __init__(self, options: TransformerOptions, expanded: int, mixed: int) -> None:
        super().__init__()
        self.pre_norm, self.dropout = options.norm == "pre", options.dropout
        self.norm = nn.LayerNorm(options.width)
        self.input = linear(options.width, expanded)
        self.output = linear(mixed, options.width)

    def enter(self, x: Tensor) -> Tensor:
        return self.input(self.norm(x) if self.pre_norm else x)

    def leave(self, x: Tensor, mixed: Tensor) -> Tensor:
        x = x + dropout(self.output(mixed), self.dropout if self.training else 0)
        return x if self.pre_norm else self.norm(x).to(x.dtype)


class Attention(Block):
    def __init__(self, options: TransformerOptions, parts: int) -> None:
        super().__init__(options, parts * options.width, options.width)
        self.parts, self.heads, self.inner_dropout = parts, options.heads, options.attention_dropout

    def forward(self, x: Tensor, context: Context) -> Tensor:
        projected = self.enter(x).unflatten(1, (self.parts, self.heads, -1))
        return self.leave(x, context(projected, self.inner_dropout if self.training else 0))


class FeedForward(Block):
    def __init__(self, options: TransformerOptions) -> None:
        super().__init__(options, options.feed_forward, options.feed_forward)
        self.inner_dropout = options.activation_dropout

    def forward(self, x: Tensor) -> Tensor:
        active = self.enter(x).relu_()
        return self.leave(x, dropout(active, self.inner_dropout if self.training else 0))


class EncoderLayer(nn.Module):
    def __init__(self, options: TransformerOptions) -> None:
        super().__init__()
        self.self_attention = Attention(options, parts=3)
        self.feed_forward = FeedForward(options)

    def forward(self, x: Tensor, own: Context) -> Tensor:
        return self.feed_forward(self.self_attention(x, own))


class DecoderLayer(nn.Module):
    def __init__(self, options: TransformerOptions) -> None:
        super().__init__()
        self.self_attention = Attention(options, parts=3)
        self.source_attention = Attention(options, parts=1)
        self.feed_forward = FeedForward(options)
        # Applied once, when encoding: every pass and step shares the source's keys and values.
        self.source_memory = linear(options.width, 2 * options.width)

    def forward(self, x: Tensor, own: Context, source: Context) -> Tensor:
        return self.feed_forward(self.source_attention(self.self_attention(x, own), source))
