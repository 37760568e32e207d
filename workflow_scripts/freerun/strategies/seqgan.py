"""SeqGAN, in its translation form BR-CSGAN: REINFORCE on a discriminator's verdict and on BLEU.

Departures: the discriminator is a copy of the model with a new head, not a CNN, and learns in the
same updates as the model. Samples are judged against the others of their source. Roll-outs are
off by default; they start from a few slots and come from the model itself.
"""

import math
from typing import Any

import torch
from pydantic import Field
from torch import Tensor

from freerun.models.model import Model
from freerun.models.sequences import Sequences
from freerun.search.choosing import sampled
from freerun.search.generate import generate
from freerun.strategies.branches import forked_samples
from freerun.strategies.discriminators import DiscriminatorOptions, TextDiscriminator
from freerun.strategies.outputs import (
    LONGEST_OUTPUT,
    limits_for,
    mean_of_others,
    rows_of,
    side_by_side,
    token_log_probs,
)
from freerun.strategies.rewards import RewardOptions, reward_for
from freerun.strategies.sequence_level import SequenceLevel, described
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Update


class SeqGan(SequenceLevel):
    citation = "Yu, Zhang, Wang and Yu 2017, AAAI; Yang, Chen, Wang and Xu 2018, arXiv:1703.04887"

    class Options(SequenceLevel.Options, RewardOptions, DiscriminatorOptions):
        samples: int = Field(4, ge=1)
        """Outputs drawn for each source. With 1, `baseline` is the only baseline."""
        discriminator_weight: float = Field(0.7, ge=0, le=1)
        """The discriminator's share of what a sample earns; `reward` has the rest. Plain SeqGAN has
        1."""
        baseline: float = Field(0.5, ge=0, le=1)
        """Subtracted from the discriminator's probability. Plain SeqGAN has 0."""
        most_accuracy: float = Field(0.8, ge=0.5, le=1)
        """The discriminator stops learning above this accuracy: a perfect one rewards nothing."""
        roll_outs: int = Field(0, ge=0)
        """Completions from each fork. With none, every token earns what its sample does."""
        forks: int = Field(3, ge=1)
        """Evenly spaced slots of a sample. A token earns the mean of the next fork's roll-outs."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.reward = reward_for(options, run)
        self.preparation_steps = math.ceil(options.preparation * run.steps)
        self.discriminator = TextDiscriminator(run.model, options.most_accuracy)
        # The discriminator reads roll-outs in one pass, without gradient or logits.
        rows = 1 + options.samples * (1 + options.forks * options.roll_outs / 4)
        self.rows_per_source = 2 + LONGEST_OUTPUT * rows

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": self.options.discriminator_rate}]

    def prepare(self, model: Model, batch: Batch, update: Update) -> Loss:
        with model.without_dropout(), torch.no_grad():
            own = generate(model, model.encode(batch.source), sampled, limits_for(batch.target))
        return self.discriminate(batch, own, update)

    def discriminate(self, batch: Batch, own: Sequences, update: Update) -> Loss:
        logits = self.discriminator(batch.source, side_by_side(batch.target, own))
        return self.discriminator.loss(logits, update)

    def objective(self, model: Model, batch: Batch, update: Update) -> Loss:
        target, samples = batch.target, self.options.samples
        encoding = model.encode(batch.source)
        outputs = generate(model, encoding, sampled, limits_for(target), samples)
        earned, rewards = self.earnings(batch, outputs)  # [S, K]
        baselines = mean_of_others(earned).flatten()[outputs.layout.rows]
        advantages = self.values(model, batch, outputs, earned) - baselines  # [N]
        loss = -(advantages * token_log_probs(model, encoding, outputs)).sum() / samples

        first = rows_of(outputs, len(target), slice(1))
        discriminator_loss, logged = self.discriminate(batch, first, update)
        logged |= described(outputs, rewards, target)
        logged |= {"earned": Mean(earned.sum(), len(outputs))}
        return loss / update.sentences + discriminator_loss, logged

    @torch.no_grad()
    def earnings(self, batch: Batch, outputs: Sequences) -> tuple[Tensor, Tensor]:
        """What each source's outputs earn in all, and their `reward`, both [S, K]."""
        verdicts = self.discriminator(batch.source, outputs).sigmoid() - self.options.baseline
        rewards = self.reward(outputs, batch.target).view_as(verdicts)
        return rewards.lerp(verdicts, self.options.discriminator_weight), rewards

    def values(self, model: Model, batch: Batch, outputs: Sequences, earned: Tensor) -> Tensor:
        """An unbiased estimate of what a sample will earn once it holds each token, [N]."""
        layout, options = outputs.layout, self.options
        if options.roll_outs == 0:
            return earned.flatten()[layout.rows]
        forks = options.forks, options.roll_outs
        finished, next_forks = forked_samples(model, batch, outputs, *forks)
        at_forks = self.earnings(batch, finished)[0].view(-1, *forks).mean(2)  # [S * K, F]
        return torch.cat([at_forks, earned.view(-1, 1)], dim=1)[layout.rows, next_forks]

    def after_update(self, update: Update, logged: dict[str, Mean]) -> None:
        self.discriminator.remember(logged)
