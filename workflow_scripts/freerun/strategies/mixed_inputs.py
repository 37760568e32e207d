"""Cross-entropy of the gold labels, with some decoder inputs replaced.

A method of this family says which inputs are replaced, and by what.
"""

import numpy as np
import torch
from torch import Tensor

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Integers, Layout, Sequences
from freerun.strategies.schedules import Floats
from freerun.strategies.strategy import Batch, Loss, Mean, Strategy, Update


class MixedInputs(Strategy):
    def keep_gold(self, update: Update, slots: Integers) -> Floats:
        """h(i, t), the probability that slot t reads the gold token in update i."""
        raise NotImplementedError

    def toss(self, update: Update, layout: Layout) -> Integers:
        """The tokens whose slots do not read gold."""
        return losers(layout, uniform(layout.size), self.keep_gold(update, layout.host_positions))

    def replacements(
        self, model: Model, batch: Batch, encoding: Encoding, gold: Tensor, replaced: Integers
    ) -> Tensor:
        """What the R `replaced` slots read in place of their `gold` input vectors, [R, D]."""
        raise NotImplementedError

    def mix(self, model: Model, batch: Batch, encoding: Encoding, replaced: Integers) -> Tensor:
        """The input vector of every slot, [N, D]."""
        gold = model.embed(model.shift(batch.target).tokens)
        if len(replaced) == 0:
            return gold
        others = self.replacements(model, batch, encoding, gold, replaced)
        return gold.index_copy(0, batch.target.layout.send(replaced), others)

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        layout = batch.target.layout
        replaced = self.toss(update, layout)
        encoding = model.encode(batch.source)
        hidden = model.decode(encoding, self.mix(model, batch, encoding, replaced), layout)
        loss = model.loss(hidden, batch.target.tokens, self.run.smoothing) / update.tokens
        return loss, {"replaced": Mean(len(replaced), layout.size)}


def uniform(count: int) -> Floats:
    """Draws from [0, 1) on the host, which follow torch's seed."""
    return torch.rand(count).double().numpy()


def losers(layout: Layout, coins: Floats, keep_gold: Floats | float) -> Integers:
    """The tokens whose coin says to replace their input. The start token is never replaced."""
    return np.flatnonzero((coins >= keep_gold) & (layout.host_positions > 0))


def drawn_from_sentence(target: Sequences, tokens: Integers) -> Tensor:
    """For each of these tokens, a word of its own sentence. That is EOS only if it has no other."""
    layout, rows = target.layout, target.layout.host_rows[tokens]
    places = (uniform(len(rows)) * (layout.lengths[rows] - 1)).astype(np.int64)
    return target.tokens[layout.send(layout.starts[rows] + places)]
