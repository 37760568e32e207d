"""Professor Forcing: the decoder learns to behave on its own outputs as it does on gold inputs.

Departures: its behaviour is each slot's input and hidden vectors. Both runs are cut to the shorter,
so that length gives nothing away. The discriminator first trains alone. The gates read the last
update's accuracy, and the model's opens below the published 0.75, which a short run seldom reaches.
"""

import math
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import layer_norm, softplus

from freerun.models.model import Model
from freerun.models.sequences import Layout
from freerun.search.choosing import sampled
from freerun.search.generate import generate
from freerun.strategies.discriminators import BehaviourDiscriminator, DiscriminatorOptions
from freerun.strategies.outputs import side_by_side
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Strategy, Update


class ProfessorForcing(Strategy):
    citation = "Lamb et al. 2016, Professor Forcing, NIPS"
    rows_per_source = 3.0  # gold, free, and the discriminator's states

    class Options(Strategy.Options, DiscriminatorOptions):
        discriminator_rate: float = Field(2e-3, gt=0)
        """Adam's rate for the discriminator."""
        weight: float = Field(1.0, ge=0)
        """The weight of a sentence's adversarial loss, beside its summed cross-entropy."""
        both_ways: bool = False
        """Also move the behaviour on gold inputs towards the free one."""
        least_accuracy: float = Field(0.6, ge=0, le=1)
        """The model heeds the discriminator only above this accuracy."""
        most_accuracy: float = Field(0.99, ge=0.5, le=1)
        """The discriminator stops learning above this accuracy."""
        discriminator_width: int = Field(64, ge=1)
        """The size of its recurrent states and hidden layers."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.preparation_steps = math.ceil(options.preparation * run.steps)
        self.discriminator = BehaviourDiscriminator(
            2 * run.model.width, options.discriminator_width, options.most_accuracy
        )

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": self.options.discriminator_rate}]

    def prepare(self, model: Model, batch: Batch, update: Update) -> Loss:
        with torch.no_grad():
            _, behaviour, layout = behave(model, batch)
        return self.discriminator.loss(self.discriminator(behaviour, layout), update)

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        forced, behaviour, layout = behave(model, batch)
        judge = self.discriminator
        discriminator_loss, logged = judge.loss(judge(behaviour.detach(), layout), update)

        judge.requires_grad_(False)  # the model's loss must not train it
        try:
            gold, free = judge(behaviour, layout).unbind(1)
        finally:
            judge.requires_grad_(True)
        fooling = (softplus(-free) + self.options.both_ways * softplus(gold)).sum()
        heeded = judge.accuracy > self.options.least_accuracy
        cross_entropy = model.loss(forced, batch.target.tokens, self.run.smoothing)
        loss = (cross_entropy + heeded * self.options.weight * fooling) / update.tokens
        return loss + discriminator_loss, logged | {
            "cross_entropy": Mean(cross_entropy, len(forced)),
            "adversarial_loss": Mean(fooling, len(free)),
            "heeded": Mean(heeded, 1),
        }

    def after_update(self, update: Update, logged: dict[str, Mean]) -> None:
        self.discriminator.remember(logged)


def behave(model: Model, batch: Batch) -> tuple[Tensor, Tensor, Layout]:
    """Teacher-forced hidden vectors, and the behaviour of gold and free rows of equal length."""
    encoding = model.encode(batch.source)
    with model.without_dropout():
        free = generate(model, encoding, sampled, limits=batch.target.lengths)
    both = side_by_side(batch.target, free)
    inputs = model.embed(model.shift(both).tokens)
    hidden = model.decode(encoding, inputs, both.layout)  # one pass, so dropout treats them alike
    behaviour = torch.cat([layer_norm(inputs, [model.width]), hidden.to(inputs.dtype)], dim=1)
    layout, compared = both.layout.take(np.arange(len(both)), free.lengths.repeat(2))
    return hidden[both.layout.where(both.layout.host_rows % 2 == 0)], behaviour[compared], layout
