"""Scheduled sampling in two passes: the second reads some of what the first predicted."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Integers, Layout
from freerun.search.choosing import most_likely, sampled
from freerun.strategies.schedules import Floats
from freerun.strategies.strategy import Batch, Loss, Mean, Strategy, Update


class TwoPass(Strategy):
    class Options(Strategy.Options):
        inputs: Literal["soft", "argmax", "sample"] = "soft"
        """What replaces a gold input: the expected embedding, the best token or a drawn one."""

    def keep_gold(self, update: Update, slots: Integers) -> Floats:
        """h(i, t), the probability that slot t reads the gold token in update i."""
        raise NotImplementedError

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        layout = batch.target.layout
        slots = layout.host_positions  # [N]
        coins = torch.rand(layout.size).numpy()
        replaced = np.flatnonzero((coins >= self.keep_gold(update, slots)) & (slots > 0))

        encoding = model.encode(batch.source)
        inputs = model.embed(model.shift(batch.target).tokens)  # [N, D]
        if len(replaced):
            before = first_pass(model, encoding, inputs, layout, replaced - 1)
            inputs = inputs.index_copy(0, layout.send(replaced), self.prediction(model, before))
        hidden = model.decode(encoding, inputs, layout)
        loss = model.loss(hidden, batch.target.tokens, self.run.smoothing) / update.tokens
        return loss, {"replaced": Mean(len(replaced), layout.size)}

    def prediction(self, model: Model, hidden: Tensor) -> Tensor:
        """The inputs that stand for these predictions. Only the embeddings get gradient."""
        with torch.no_grad():
            logits = model.logits(hidden)
        if self.options.inputs == "soft":
            return model.embed_distribution(logits.softmax(-1))
        return model.embed((sampled if self.options.inputs == "sample" else most_likely)(logits))


@torch.no_grad()
def first_pass(
    model: Model, encoding: Encoding, gold: Tensor, layout: Layout, wanted: Integers
) -> Tensor:
    """The hidden vectors of the `wanted` tokens. No row is decoded beyond its last such token."""
    rows, slots = layout.host_rows[wanted], layout.host_positions[wanted]
    needed = np.zeros(len(layout), dtype=np.int64)
    np.maximum.at(needed, rows, slots + 1)
    part, tokens = layout.take(np.arange(len(layout)), needed)
    return model.decode(encoding, gold[tokens], part)[layout.send(part.starts[rows] + slots)]
