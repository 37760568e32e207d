"""TeaForN: the decoder runs N times, and each level reads the hidden vectors of the one before.

Level s thus predicts a label from gold tokens that lie s further back, and
L = sum_s discount^s CE_s, with gradient through every level.

Departures: each level keeps the start token in front, so that it needs no offset in its positions
and suits any decoder. Its first s slots only repeat the level before, and are left out of its
loss, which gives it the paper's labels. The levels always share their weights.
"""

import torch
from pydantic import Field

from freerun.models.model import Model
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Strategy, Update


class TeaForN(Strategy):
    citation = "Goodman, Ding and Soricut 2020, EMNLP"

    class Options(Strategy.Options):
        levels: int = Field(2, ge=1, le=16)
        """N, the number of decoder passes. 1 is teacher forcing."""
        discount: float = Field(0.4, ge=0, le=1)
        """The weight of each level, as a share of that of the one before."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.rows_per_source = options.levels

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        labels, layout = batch.target.tokens, batch.target.layout
        encoding = model.encode(batch.source)
        gold = model.embed(model.shift(batch.target).tokens)  # [N, D]
        hidden = model.decode(encoding, gold, layout)
        loss = model.loss(hidden, labels, self.run.smoothing)
        logged = {"level_0_loss": Mean(loss, layout.size)}

        starts = (layout.positions == 0)[:, None]
        for level in range(1, self.options.levels):
            inputs = torch.where(starts, gold, model.hidden_to_input(hidden).roll(1, 0))
            hidden = model.decode(encoding, inputs, layout)
            new = layout.where(layout.host_positions >= level)
            cross_entropy = model.loss(hidden[new], labels[new], self.run.smoothing)
            loss = loss + self.options.discount**level * cross_entropy
            logged[f"level_{level}_loss"] = Mean(cross_entropy, len(new))
        return loss / update.tokens, logged
