"""Self-critical training: REINFORCE, with the reward of the model's greedy output as baseline.

Departures: several samples share each source's baseline, and teacher forcing is mixed in.
"""

from typing import Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from freerun.models.model import Model
from freerun.search.choosing import most_likely, sampled
from freerun.search.generate import generate
from freerun.strategies.outputs import (
    LONGEST_OUTPUT,
    limits_for,
    mean_of_others,
    rows_of,
    sequence_log_probs,
)
from freerun.strategies.rewards import RewardOptions, reward_for
from freerun.strategies.sequence_level import SequenceLevel, described
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Update

LEAST_DEVIATION = 1e-4


class SelfCritical(SequenceLevel):
    citation = "Rennie et al. 2017, Self-critical Sequence Training, CVPR"

    class Options(SequenceLevel.Options, RewardOptions):
        samples: int = Field(4, ge=1)
        """Outputs drawn for each source."""
        baseline: Literal["greedy", "leave_one_out", "group", "none"] = "greedy"
        """What a sample's reward is held against: the greedy output's, the other samples' mean, the
        group's mean and deviation as in GRPO, or nothing as in plain REINFORCE."""

        @model_validator(mode="after")
        def groups_have_several_samples(self) -> Self:
            if self.baseline in ("leave_one_out", "group") and self.samples < 2:
                raise ValueError(f"the baseline {self.baseline} needs at least 2 samples")
            return self

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.reward = reward_for(options, run)
        self.greedy_rows = int(options.baseline == "greedy")
        self.rows_per_source = 1 + LONGEST_OUTPUT * (self.greedy_rows + options.samples)

    def objective(self, model: Model, batch: Batch, update: Update) -> Loss:
        target, samples, first = batch.target, self.options.samples, self.greedy_rows
        encoding = model.encode(batch.source)
        choosers = [most_likely] * first + [sampled] * samples  # all in the same steps
        decoded = generate(model, encoding, choosers, limits_for(target), len(choosers))
        outputs = rows_of(decoded, len(target), slice(first, None))
        scores = self.reward(decoded, target).view(len(target), -1)
        greedy, rewards = scores[:, :first], scores[:, first:]  # [S, 0 or 1] and [S, K]

        log_p = sequence_log_probs(model, encoding, outputs)
        loss = -(self.advantages(rewards, greedy) * log_p).mean(1).sum()
        logged = described(outputs, rewards, target)
        if first:
            logged |= {"greedy_reward": Mean(greedy.sum(), len(greedy))}
        return loss / update.sentences, logged

    def advantages(self, rewards: Tensor, greedy: Tensor) -> Tensor:
        match self.options.baseline:
            case "greedy":
                return rewards - greedy
            case "leave_one_out":
                return rewards - mean_of_others(rewards)
            case "group":
                deviation, mean = torch.std_mean(rewards, dim=1, keepdim=True)
                return (rewards - mean) / (deviation + LEAST_DEVIATION)
            case "none":
                return rewards
