"""Choosing tokens from logits [..., V].

Torch's `topk`, `argmax` and `multinomial` are slow over a vocabulary, while its sums and maxima
are fast. So each choice first picks blocks of the vocabulary, and then looks only inside them.
"""

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 64


def in_blocks(values: Tensor, fill: float) -> Tensor:
    """[..., V] to [rows, blocks, BLOCK]."""
    missing = -values.shape[-1] % BLOCK
    whole = functional.pad(values, (0, missing), value=fill) if missing else values
    return whole.reshape(-1, whole.shape[-1] // BLOCK, BLOCK)


def inside(blocks: Tensor, chosen: Tensor) -> Tensor:
    """The values in each row's `chosen` blocks, [rows, k] to [rows, k * BLOCK]."""
    rows, count, _ = blocks.shape
    firsts = torch.arange(0, rows * count, count, device=chosen.device)[:, None]
    found = blocks.flatten(0, 1).index_select(0, (firsts + chosen).flatten())
    return found.view(rows, chosen.shape[1] * BLOCK)


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k highest scores, best first, and their tokens. They lie in the k best blocks."""
    blocks, k = in_blocks(scores, -torch.inf), min(k, scores.shape[-1])
    best = blocks.amax(-1).topk(min(k, blocks.shape[1])).indices  # [rows, k]
    values, places = inside(blocks, best).topk(k)
    tokens = best.gather(1, places // BLOCK) * BLOCK + places % BLOCK
    return values.view(*scores.shape[:-1], k), tokens.view(*scores.shape[:-1], k)


def most_likely(logits: Tensor) -> Tensor:
    return top_k(logits, 1)[1].squeeze(-1)


def sampled(logits: Tensor) -> Tensor:
    """A draw from softmax(logits)."""
    blocks = in_blocks(logits.softmax(-1, dtype=torch.float32), 0)
    block = draw(blocks.sum(-1))  # [rows, 1]
    return (block * BLOCK + draw(inside(blocks, block))).view(logits.shape[:-1])


def draw(weights: Tensor) -> Tensor:
    """An index in proportion to its weight, by inverting the cumulative sum, [..., 1]."""
    cumulative = weights.cumsum(-1)
    total = cumulative[..., -1:]
    point = (1 - torch.rand_like(total)) * total  # in (0, total], so never at a zero weight
    return torch.searchsorted(cumulative, point).clamp_max(weights.shape[-1] - 1)
