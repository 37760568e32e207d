"""MIXER: cross-entropy on a gold prefix and REINFORCE on a sampled suffix, which grows in stages.

Departures: the stages are scaled to the data's lengths and to the run. The reward is that of
the whole sentence. Dropout is off, so that samples come from the policy that is differentiated.
"""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from torch import nn

from freerun.models.model import Model
from freerun.search.choosing import sampled
from freerun.search.generate import generate
from freerun.strategies.networks import Head
from freerun.strategies.outputs import LONGEST_OUTPUT, limits_for
from freerun.strategies.rewards import RewardOptions, reward_for
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Strategy, Update


class Mixer(Strategy):
    citation = "Ranzato, Chopra, Auli and Zaremba 2016, arXiv:1511.06732"
    # Smoothing the prefix would flatten the distribution faster than the reward sharpens it.
    finetune: ClassVar[dict[str, Any]] = {"relative_rate": 0.05, "label_smoothing": 0}
    rows_per_source = LONGEST_OUTPUT

    class Options(Strategy.Options, RewardOptions):
        stages: int = Field(8, ge=1)
        """Equal parts of the run. The gold prefix shortens with each, and the last has none."""
        reinforce_weight: float = Field(0.5, ge=0, le=1)
        """The weight of REINFORCE on the suffix. The prefix's cross-entropy has the rest."""
        baseline_weight: float = Field(0.01, ge=0)
        """The weight of the baseline's squared error."""
        baseline_rate: float = Field(1e-3, gt=0)
        """Adam's rate for the linear map that predicts the reward."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.usual_length = float(np.percentile(run.target_lengths, 95))
        self.reward = reward_for(options, run)
        self.baseline = Head(run.model.width, 1)
        nn.init.constant_(self.baseline.bias, 0.01)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.baseline.parameters()), "lr": self.options.baseline_rate}]

    def gold_slots(self, update: Update) -> int:
        stage = update.index * self.options.stages // self.run.steps
        return round(self.usual_length * (1 - (stage + 1) / self.options.stages))

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        target, k = batch.target, self.gold_slots(update)
        sampling = target.lengths > k  # [B]
        limits = sampling * (limits_for(target) - k)
        with model.without_dropout():
            encoding, prefix = model.encode(batch.source), target.cut(k)
            output = prefix.followed_by(generate(model, encoding, sampled, limits, prefix=prefix))
            hidden = model.teacher_force(encoding, output)

        layout = output.layout
        gold, own = (
            layout.where(layout.host_positions < k),
            layout.where(layout.host_positions >= k),
        )
        rewards = self.reward(output, target)  # [B]
        advantage = rewards[layout.rows[own]] - self.baseline(hidden[own].detach()).squeeze(1)

        cross_entropy = model.loss(hidden[gold], output.tokens[gold], self.run.smoothing)
        log_p = model.label_log_probs(hidden[own], output.tokens[own])
        reinforce = -(advantage.detach() * log_p).sum()
        baseline_error = advantage.square().sum()
        loss = (
            (1 - self.options.reinforce_weight) * cross_entropy
            + self.options.reinforce_weight * reinforce
            + self.options.baseline_weight * baseline_error
        )
        return loss / update.tokens, {
            "reward": Mean(rewards[layout.where(sampling)].sum(), int(sampling.sum())),
            "sampled": Mean(len(own), layout.size),
            "baseline_error": Mean(baseline_error, len(own)),
        }
