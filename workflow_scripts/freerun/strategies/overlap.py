"""BLEU, GLEU and ROUGE of token ids, from 0 to 1, for a whole batch on its device.

Each score takes the `words` of outputs [B, T] and of references [B, U], and scores every prefix of
the outputs, [B, T]. Column 0 is the empty prefix, and the last column is the whole output.
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from freerun.models.sequences import Sequences

ORDERS = 4
NO_WORD = -1


def words(sequences: Sequences, eos: int) -> Tensor:
    """[B, 1 + longest], with `NO_WORD` in the first column and for EOS and padding."""
    tokens = sequences.tokens
    padded = sequences.layout.pad(tokens.masked_fill(tokens == eos, NO_WORD), NO_WORD)
    return functional.pad(padded, (1, 0), value=NO_WORD)


def equal_ngrams(first: Tensor, second: Tensor, orders: int) -> Iterator[Tensor]:
    """For each n, whether the n-grams that start at i and j are one, [B, T - n + 1, U - n + 1]."""
    same = (first[:, :, None] == second[:, None]) & (first != NO_WORD)[:, :, None]
    yield same
    for _ in range(1, orders):
        same = same[:, :-1, :-1] & same[:, 1:, 1:]
        yield same


def matches(output: Tensor, reference: Tensor, orders: int = ORDERS) -> Tensor:
    """The clipped matches of each prefix and order, [B, T, orders].

    An n-gram matches if fewer copies of it come before it than the reference has.
    """
    flags = output.new_zeros((*output.shape, orders), dtype=torch.float32)
    pairs = equal_ngrams(output, output, orders), equal_ngrams(output, reference, orders)
    for n, (repeated, shared) in enumerate(zip(*pairs, strict=True)):
        earlier = repeated.tril(-1).sum(2, dtype=torch.int16)
        flags[:, n:, n] = earlier < shared.sum(2, dtype=torch.int16)  # where the n-gram ends
    return flags.cumsum(1)


def counts(text: Tensor, orders: int = ORDERS) -> Tensor:
    """The n-grams of each prefix and order, [B, T, orders]."""
    lengths = (text != NO_WORD).cumsum(1, dtype=torch.float32)
    return (lengths[..., None] - torch.arange(orders, device=text.device)).clamp_min(0)


def log_brevity(length: Tensor, reference_length: Tensor) -> Tensor:
    return (1 - reference_length / length.clamp_min(1)).clamp_max(0)


def bleu(output: Tensor, reference: Tensor, smooth_unigrams: bool = True) -> Tensor:
    """With one added to each order's matches and counts, and 0 if no word matches."""
    matched, own, gold = matches(output, reference), counts(output), counts(reference)[:, -1:]
    precisions = (matched + 1) / (own + 1)
    if not smooth_unigrams:
        precisions[..., 0] = matched[..., 0] / own[..., 0].clamp_min(1)
    log_score = log_brevity(own[..., 0], gold[..., 0]) + precisions.log().mean(2)
    return log_score.exp() * (matched[..., 0] > 0)


def gleu(output: Tensor, reference: Tensor) -> Tensor:
    """The lower of precision and recall, with all orders pooled."""
    own, gold = counts(output).sum(2), counts(reference)[:, -1:].sum(2)
    return matches(output, reference).sum(2) / own.maximum(gold).clamp_min(1)


def rouge_n(output: Tensor, reference: Tensor, n: int) -> Tensor:
    return f1(matches(output, reference, n)[..., -1], output, reference, n)


def rouge_l(output: Tensor, reference: Tensor) -> Tensor:
    """The F1 of the longest common subsequence, whose table is filled a row at a time."""
    (same,) = equal_ngrams(output, reference, 1)
    row = torch.zeros_like(reference)  # [B, U], against each prefix of the reference
    longest = []
    for hits in same.unbind(1):
        row = torch.where(hits, row.roll(1, dims=1) + 1, row).cummax(1).values
        longest.append(row[:, -1])
    return f1(torch.stack(longest, dim=1), output, reference, 1)


def rouge(output: Tensor, reference: Tensor) -> Tensor:
    """The mean of ROUGE-1, -2 and -L."""
    unigrams, bigrams = (rouge_n(output, reference, n) for n in (1, 2))
    return (unigrams + bigrams + rouge_l(output, reference)) / 3


def f1(matched: Tensor, output: Tensor, reference: Tensor, n: int) -> Tensor:
    both = counts(output, n)[..., -1] + counts(reference, n)[:, -1:, -1]
    return 2 * matched / both.clamp_min(1)
