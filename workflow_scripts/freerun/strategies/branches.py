"""Finishing a sentence in several ways from the middle.

C cells each name a row of some paths and a slot in it, and A tokens are tried in each cell.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from freerun.models.model import Model
from freerun.models.sequences import Integers, Sequences
from freerun.search.choosing import sampled
from freerun.search.generate import roll_out
from freerun.search.stepper import Chooser
from freerun.strategies.outputs import limits_for, repeated
from freerun.strategies.strategy import Batch

# A row that is decoded without gradient keeps only its keys and values.
BRANCH_MEMORY = 1 / 16  # of a row that is trained on


class Cells(NamedTuple):
    rows: Integers  # [C]
    slots: Integers  # [C]

    def only(self, chosen: Integers | NDArray[np.bool_]) -> "Cells":
        return Cells(self.rows[chosen], self.slots[chosen])


def stems(paths: Sequences, cells: Cells, tokens: Integers) -> Sequences:
    """What comes before each cell, followed by each of its tokens [C, A]: C * A rows."""
    rows, slots = (part.repeat(tokens.shape[1]) for part in cells)
    tried = Sequences.from_padded(tokens.reshape(-1, 1), np.ones(tokens.size), paths.layout.device)
    return paths.take(rows, slots).followed_by(tried)


@torch.no_grad()
def branches(
    model: Model,
    source: Sequences,
    paths: Sequences,
    cells: Cells,
    tokens: Integers,
    choose: Chooser,
    limits: Integers,
) -> Sequences:
    """The `stems`, finished by the model within `limits` [C] tokens. A path is read only once."""
    state = model.start(model.encode(source), tokens.shape[1], model.shift(paths))
    state.select(paths.layout.send(cells.rows))
    state.rewind(paths.layout.send(cells.slots + 1))
    endings = roll_out(model, state, choose, limits - cells.slots - 1, tokens)
    return stems(paths, cells, tokens).followed_by(endings)


def forked_samples(
    model: Model, batch: Batch, samples: Sequences, forks: int, roll_outs: int
) -> tuple[Sequences, Tensor]:
    """Each sample drawn anew `roll_outs` times after each of `forks` evenly spaced slots.

    Also gives, for each token, the first fork that keeps it, or `forks` if none does, [N].
    """
    layout, count = samples.layout, len(samples) // len(batch.target)
    # The reference places the forks, since a sample's own length depends on its later tokens.
    marks = batch.target.lengths.repeat(count)[:, None] * np.arange(1, forks + 1) // (forks + 1)
    slots = np.minimum(marks, layout.lengths[:, None] - 1).ravel()
    cells = Cells(np.arange(len(samples)).repeat(forks), slots)
    kept = samples.tokens.cpu().numpy()[layout.starts[cells.rows] + slots]
    tokens = kept[:, None].repeat(roll_outs, axis=1)
    source, limits = repeated(batch.source, count), limits_for(batch.target)[cells.rows // count]
    passed = (layout.host_positions[:, None] > marks[layout.host_rows]).sum(1)
    return branches(model, source, samples, cells, tokens, sampled, limits), layout.send(passed)
