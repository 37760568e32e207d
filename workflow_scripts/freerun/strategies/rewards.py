"""Sentence scores of token ids, for a whole batch on its device."""

import torch
from torch import Tensor

from freerun.models.sequences import Sequences

ORDERS = 4
NO_WORD = -1


def words(sequences: Sequences, eos: int) -> Tensor:
    """[B, longest], with `NO_WORD` for EOS and padding."""
    tokens = sequences.tokens
    return sequences.layout.pad(tokens.masked_fill(tokens == eos, NO_WORD), NO_WORD)


def clipped_matches(output: Tensor, reference: Tensor, orders: int = ORDERS) -> Tensor:
    """The number of matches of each order, [B, orders], between words [B, T] and [B, U].

    An n-gram matches if fewer copies of it come before it than the reference has.
    """
    real = (output != NO_WORD)[:, :, None]
    shared = (output[:, :, None] == reference[:, None]) & real  # [B, T, U]
    repeated = (output[:, :, None] == output[:, None]).tril(-1) & real  # [B, T, T]
    matches = []
    for _ in range(orders):
        matches.append((repeated.sum(2) < shared.sum(2)).sum(1))
        shared, repeated = (same[:, :-1, :-1] & same[:, 1:, 1:] for same in (shared, repeated))
    return torch.stack(matches, dim=1)


def sentence_bleu(outputs: Sequences, references: Sequences, eos: int) -> Tensor:
    """BLEU from 0 to 1 with one added to every order's counts, and 0 if no word matches, [B]."""
    output, reference = words(outputs, eos), words(references, eos)
    length, reference_length = (output != NO_WORD).sum(1), (reference != NO_WORD).sum(1)
    matches = clipped_matches(output, reference)
    counts = (length[:, None] - torch.arange(ORDERS, device=length.device)).clamp_min(0)
    log_precision = ((matches + 1) / (counts + 1)).log().mean(1)
    log_brevity = (1 - reference_length / length.clamp_min(1)).clamp_max(0)
    return (log_brevity + log_precision).exp() * (matches[:, 0] > 0)
