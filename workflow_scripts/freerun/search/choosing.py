"""Choosing tokens from logits [..., V].

Torch's `topk`, `argmax` and `multinomial` are slow over a vocabulary, while its sums and maxima
are fast. So each choice first picks blocks of the vocabulary, and then looks only inside them.
"""

from functools import cache

import torch
from torch import Tensor


@cache
def block_size(vocabulary: int) -> int:
    return max(size for size in range(1, 129) if vocabulary % size == 0)


def in_blocks(values: Tensor) -> Tensor:
    return values.unflatten(-1, (-1, block_size(values.shape[-1])))


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k highest scores, best first, and their tokens. They lie in the k best blocks."""
    blocks = in_blocks(scores)
    count, size = blocks.shape[-2:]
    best = blocks.amax(-1).topk(min(k, count)).indices  # [..., k]
    inside = blocks.gather(-2, best[..., None].expand(*best.shape, size)).flatten(-2)
    values, places = inside.topk(min(k, scores.shape[-1]))
    return values, best.gather(-1, places // size) * size + places % size


def most_likely(logits: Tensor) -> Tensor:
    return top_k(logits, 1)[1].squeeze(-1)


def sampled(logits: Tensor) -> Tensor:
    """A draw from softmax(logits)."""
    blocks = in_blocks(logits.softmax(-1, dtype=torch.float32))
    size = blocks.shape[-1]
    block = draw(blocks.sum(-1))  # [..., 1]
    inside = blocks.gather(-2, block[..., None].expand(*block.shape, size)).squeeze(-2)
    return (block * size + draw(inside)).squeeze(-1)


def draw(weights: Tensor) -> Tensor:
    """An index in proportion to its weight, by inverting the cumulative sum, [..., 1]."""
    cumulative = weights.cumsum(-1)
    total = cumulative[..., -1:]
    point = (1 - torch.rand_like(total)) * total  # in (0, total], so never at a zero weight
    return torch.searchsorted(cumulative, point).clamp_max(weights.shape[-1] - 1)
