"""Putting the K candidates of each of S sources in order of merit."""

import numpy as np
import torch
from torch import Tensor

from freerun.models.sequences import Sequences
from freerun.strategies.outputs import rows_of, without_duplicates
from freerun.strategies.rewards import Reward

ABSENT = -torch.inf  # the merit of an empty row


def consensus(outputs: Sequences, sources: int, reward: Reward) -> Tensor:
    """Each candidate's mean reward when the others stand in for the reference, [S, K]."""
    present = outputs.layout.send(outputs.lengths > 0).view(sources, -1)
    total = torch.zeros_like(present, dtype=torch.float32)
    for row in range(present.shape[1]):  # one at a time, so that memory grows with K and not K * K
        rewards = reward(outputs, rows_of(outputs, sources, slice(row, row + 1))).view_as(total)
        rewards[:, row] = 0
        total += rewards * present[:, row, None]
    return total / (present.sum(1, keepdim=True) - 1).clamp_min(1)


def ranked(outputs: Sequences, merits: Tensor) -> tuple[Sequences, Tensor, Tensor]:
    """The distinct candidates, best first and then empty rows; their merits; their old rows."""
    outputs = without_duplicates(outputs, len(merits))
    empty = outputs.layout.send(outputs.lengths == 0).view_as(merits)
    merits, order = merits.masked_fill(empty, ABSENT).sort(dim=1, descending=True, stable=True)
    rows = np.take_along_axis(np.arange(len(outputs)).reshape(order.shape), order.cpu().numpy(), 1)
    return outputs.take(rows.ravel()), merits, order


def best_and_worst(outputs: Sequences, merits: Tensor) -> Sequences:
    """Two rows of each source's `ranked` candidates, which are left empty if they tie."""
    flat = merits.flatten().cpu().numpy()
    best = np.arange(len(merits)) * merits.shape[1]
    worst = best + (outputs.lengths > 0).reshape(merits.shape).sum(1) - 1
    rows = np.column_stack([best, worst]).ravel()
    return outputs.take(rows, outputs.lengths[rows] * (flat[best] > flat[worst]).repeat(2))


def ranking_losses(scores: Tensor, merits: Tensor, margin: float) -> Tensor:
    """BRIO's loss [S]: the mean hinge of the pairs that lie a gap apart, summed over gaps."""
    losses = []
    for gap in range(1, merits.shape[1]):
        hinges = (scores[:, gap:] - scores[:, :-gap] + gap * margin).relu()
        present = merits[:, gap:] > ABSENT
        counted = present & (merits[:, :-gap] > merits[:, gap:])
        losses.append((hinges * counted).sum(1) / present.sum(1).clamp_min(1))
    return torch.stack(losses).sum(0)
