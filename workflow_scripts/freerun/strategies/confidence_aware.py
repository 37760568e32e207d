"""Confidence-aware scheduled sampling: the surer a slot is of its label, the harder its input.

With q = p[y] from a pass over gold inputs, a slot reads gold, the expected embedding of the slot
before it, or a random word of its sentence. Both passes are trained: L = TF + CE(mixed inputs).
This follows the authors' code, in which q is that of the slot whose input it chooses.
"""

from typing import Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from freerun.models.model import Model
from freerun.strategies.mixed_inputs import drawn_from_sentence
from freerun.strategies.strategy import Batch, Loss, Mean, Strategy, Update


class ConfidenceAware(Strategy):
    citation = "Liu, Meng, Chen, Xu and Zhou 2021, arXiv:2107.10427"
    rows_per_source = 2

    class Options(Strategy.Options):
        predicted_from: float = Field(0.9, ge=0)
        """The confidence from which a slot reads the model's prediction."""
        random_above: float = Field(0.95, ge=0)
        """The confidence above which it reads a random word of its sentence."""

        @model_validator(mode="after")
        def thresholds_rise(self) -> Self:
            if self.random_above < self.predicted_from:
                raise ValueError(
                    f"random_above is {self.random_above}, and must be at least predicted_from, "
                    f"which is {self.predicted_from}"
                )
            return self

    options: Options

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        labels, layout = batch.target.tokens, batch.target.layout
        encoding = model.encode(batch.source)
        gold = model.embed(model.shift(batch.target).tokens)  # [N, D]
        first = model.decode(encoding, gold, layout)
        with torch.no_grad():
            p = model.log_probs(first).exp_()  # [N, V]
        predicted, random = self.branches(p.gather(1, labels[:, None]), layout.positions[:, None])

        # Every slot gets all three inputs: picking out those that need one would wait for a GPU.
        expected = model.embed_distribution(p).roll(1, 0)
        drawn = model.embed(drawn_from_sentence(batch.target, np.arange(layout.size)))
        mixed = torch.where(random, drawn, torch.where(predicted, expected, gold))
        second = model.decode(encoding, mixed, layout)

        loss = model.loss(torch.cat([first, second]), labels.repeat(2), self.run.smoothing)
        return loss / update.tokens, {
            "replaced": Mean((predicted | random).sum(), layout.size),
            "predicted": Mean(predicted.sum(), layout.size),
            "random": Mean(random.sum(), layout.size),
        }

    def branches(self, confidence: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
        """Which slots read a prediction, and which a random word. Slot 0 reads the start token."""
        replaced = (confidence >= self.options.predicted_from) & (slots > 0)
        random = replaced & (confidence > self.options.random_above)
        return replaced & ~random, random
