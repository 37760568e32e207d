"""Layers made of Transformers' own modules, which run on batches without padding.

Transformers' layers want a padded batch, a copy of the source for each row, and one position for
all rows of a step. So only their leaves are used: linear maps, norms and tables.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from freerun.models.hardware import active_dtype
from freerun.models.layers import Context
from freerun.models.noise import dropout
from freerun.models.pretrained.sights import Sight
from freerun.models.products import sharing


@dataclass(frozen=True)
class Style:
    """What all the blocks of a network have in common."""

    pre_norm: bool
    dropout: float
    attention_dropout: float
    activation_dropout: float
    scales_scores: bool = True  # T5 does not divide them by sqrt(d)


class Block(nn.Module):
    """A residual branch. The residual itself stays in float32, as in Transformers."""

    def __init__(self, style: Style, norm: nn.Module, output: nn.Linear) -> None:
        super().__init__()
        self.style, self.norm, self.output = style, norm, sharing(output)

    def enter(self, x: Tensor) -> Tensor:
        return (self.norm(x) if self.style.pre_norm else x).to(active_dtype(x))

    def leave(self, x: Tensor, mixed: Tensor) -> Tensor:
        x = x + dropout(self.output(mixed), self.style.dropout if self.training else 0)
        return x if self.style.pre_norm else self.norm(x)


class FeedForward(Block):
    def __init__(
        self,
        style: Style,
        norm: nn.Module,
        input: nn.Linear,
        activation: Callable[[Tensor], Tensor],
        output: nn.Linear,
        gated: nn.Linear | None = None,
    ) -> None:
        super().__init__(style, norm, output)
        self.input, self.activation = sharing(input), activation
        self.gated = sharing(gated) if gated else None

    def forward(self, x: Tensor) -> Tensor:
        entered = self.enter(x)
        active = self.activation(self.input(entered))
        if self.gated:
            active = active * self.gated(entered)
        return self.leave(x, dropout(active, self.style.activation_dropout if self.training else 0))


class Attention(Block):
    def __init__(self, style: Style, norm: nn.Module, maps: list[nn.Linear], heads: int) -> None:
        """`maps` make the queries, the keys, the values and the output."""
        super().__init__(style, norm, maps[-1])
        self.heads = heads
        self.query, self.key, self.value = map(sharing, maps[:-1])

    @property
    def rate(self) -> float:
        return self.style.attention_dropout if self.training else 0

    def queries(self, entered: Tensor) -> Tensor:
        queries = self.query(entered)
        size = queries.shape[-1] // self.heads
        return queries if self.style.scales_scores else queries * size**0.5  # undoes `attend`'s

    def by_head(self, *parts: Tensor) -> Tensor:
        """Tensors [..., H * d] as [..., parts, H, d]."""
        return torch.stack(parts, dim=-2).unflatten(-1, (self.heads, -1))


class SelfAttention(Attention):
    def project(self, entered: Tensor) -> Tensor:
        return self.by_head(self.queries(entered), self.key(entered), self.value(entered))

    def forward(self, x: Tensor, sight: Sight, layer: int) -> Tensor:
        return self.leave(x, sight.attend(layer, self.project(self.enter(x)), self.rate))


class SourceAttention(Attention):
    def memory(self, encoded: Tensor) -> Tensor:
        """The keys and values that every pass and step shares, [M, 2, H, d]."""
        return self.by_head(self.key(encoded), self.value(encoded))

    def forward(self, x: Tensor, source: Context) -> Tensor:
        return self.leave(x, source(self.by_head(self.queries(self.enter(x))), self.rate))


class Distances(nn.Module):
    """Sorts distances into buckets. All that are further than `reach` share the last one."""

    buckets: Tensor

    def __init__(self, bucket_of_offset: Callable[[Tensor], Tensor], reach: int) -> None:
        super().__init__()
        self.reach = reach
        offsets = torch.arange(reach, -reach - 1, -1)  # Transformers counts from query to key
        self.register_buffer("buckets", bucket_of_offset(offsets).long(), persistent=False)

    def forward(self, distances: Tensor) -> Tensor:
        return self.buckets[distances.clamp(-self.reach, self.reach) + self.reach]


class DistanceTable(nn.Module):
    """T5's score for each head and distance."""

    def __init__(self, distances: Distances, table: nn.Embedding) -> None:
        super().__init__()
        self.distances, self.table = distances, table

    def forward(self, distances: Tensor) -> Tensor:
        return self.table(self.distances(distances[:, 0])).permute(0, 3, 1, 2).contiguous()


class Layer(nn.Module):
    def __init__(
        self,
        own: SelfAttention,
        source: SourceAttention | None,
        feed_forward: FeedForward,
        distance_table: DistanceTable | None = None,
    ) -> None:
        super().__init__()
        self.own, self.source, self.feed_forward = own, source, feed_forward
        self.distance_table = distance_table  # it serves the later layers too

    def forward(self, x: Tensor, index: int, sight: Sight, source: Context | None) -> Tensor:
        x = self.own(x, sight, index)
        return self.feed_forward(self.source(x, source) if self.source else x)


class Positions(nn.Module):
    """A vector for each slot. Slots beyond the table, as in an overlong sample, get its last."""

    fixed: Tensor

    def __init__(self, table: nn.Embedding | Tensor, first: int = 0, spare: int = 0) -> None:
        """Slot 0 has row `first`, and no token may have one of the last `spare` rows."""
        super().__init__()
        self.learned = table if isinstance(table, nn.Embedding) else None
        if isinstance(table, Tensor):
            self.register_buffer("fixed", table.detach(), persistent=False)
        self.first, self.room = first, len(self.table) - first - spare

    @property
    def table(self) -> Tensor:
        return self.learned.weight if self.learned else self.fixed

    def forward(self, slots: Tensor) -> Tensor:
        rows = (slots + self.first).clamp_max(len(self.table) - 1)
        return nn.functional.embedding(rows, self.table)


class Stack(nn.Module):
    """An encoder or a decoder: what comes before its layers, and what comes after them."""

    def __init__(
        self,
        style: Style,
        layers: list[Layer],
        positions: Positions | None = None,
        scale: float = 1.0,
        first_norm: nn.Module | None = None,
        last_norm: nn.Module | None = None,
        drops_output: bool = False,
    ) -> None:
        super().__init__()
        self.style, self.scale, self.drops_output = style, scale, drops_output
        self.layers: list[Layer] = nn.ModuleList(layers)  # type: ignore[assignment]
        self.positions = positions
        self.first_norm, self.last_norm = first_norm or nn.Identity(), last_norm or nn.Identity()

    def enter(self, vectors: Tensor, slots: Tensor) -> Tensor:
        """What the first layer reads, for input vectors [N, D] in slots [N]."""
        if self.positions:
            vectors = torch.add(self.positions(slots), vectors, alpha=self.scale)
        return self.drop(self.first_norm(vectors))

    def leave(self, x: Tensor) -> Tensor:
        x = self.last_norm(x)
        return self.drop(x) if self.drops_output else x

    def drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.style.dropout if self.training else 0)
