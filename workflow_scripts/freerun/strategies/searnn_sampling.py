"""Which slots of a sentence SEARNN explores, and which tokens it tries there."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from freerun.models.model import IMPOSSIBLE
from freerun.models.noise import gumbel, noise_like
from freerun.models.sequences import Layout, Sequences
from freerun.options import Options
from freerun.search.choosing import top_k
from freerun.strategies.branches import Cells
from freerun.strategies.searnn_policies import gold_at


class SamplingOptions(Options):
    cells: int = Field(20, ge=0)
    """Slots drawn from each sentence, beside those of its last word and its EOS."""
    tokens: int = Field(15, ge=0)
    """Tokens drawn for each cell, beside EOS, the gold token and its neighbours."""
    token_sampling: Literal["top", "policy", "uniform"] = "top"
    """Take the model's best tokens, draw from its distribution, or draw from the vocabulary."""
    neighbours: int = Field(5, ge=0)
    """The reference's tokens on each side of the gold one that are tried too."""

    @property
    def actions(self) -> int:
        return self.tokens + 2 * self.neighbours + 2


def draw_cells(layout: Layout, count: int) -> tuple[Cells, Tensor]:
    """The cells, and the number of its sentence's slots that each stands for, [C]."""
    rows, slots = layout.host_rows, layout.host_positions
    lots = np.where(slots >= layout.lengths[rows] - 2, -1, torch.rand(layout.size).numpy())
    chosen = np.sort(np.lexsort([lots, rows])[slots < count + 2])
    weights = np.maximum(layout.lengths / (count + 2), 1).astype(np.float32)
    return Cells(rows[chosen], slots[chosen]), layout.send(weights[rows[chosen]])


def draw_actions(
    logits: Tensor, target: Sequences, cells: Cells, eos: int, options: SamplingOptions
) -> tuple[Tensor, Tensor]:
    """Each cell's tokens [C, A], and which count: those that are neither repeated nor banned."""
    window = np.arange(-options.neighbours, options.neighbours + 1)
    gold = gold_at(target, cells.rows[:, None], cells.slots[:, None] + window)
    parts = [torch.full_like(gold[:, :1], eos), gold]
    if options.tokens:
        scores = logits
        if options.token_sampling != "top":
            # The best few under Gumbel noise are a draw without replacement.
            noise = noise_like(logits.float(), gumbel, 1)
            uniform = options.token_sampling == "uniform"
            scores = noise + (logits * (logits < IMPOSSIBLE / 2) if uniform else logits)
        parts.append(top_k(scores, options.tokens)[1])
    actions = torch.cat(parts, dim=1)
    repeats = (actions[:, :, None] == actions[:, None]).tril(-1).any(2)
    return actions, ~repeats & (logits.gather(1, actions) > IMPOSSIBLE / 2)
