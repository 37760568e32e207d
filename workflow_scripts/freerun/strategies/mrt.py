"""Minimum risk training: the expected cost over a few distinct candidates of each source.

Departures: the risk is divided by alpha, so that the teacher forcing that is mixed in does not
swamp it. The reference is no candidate unless asked for, as it would earn most of the gradient.
"""

from typing import ClassVar

from pydantic import Field
from torch import Tensor

from freerun.models.model import Model
from freerun.strategies.candidates import CandidateOptions, candidates
from freerun.strategies.outputs import (
    LONGEST_OUTPUT,
    limits_for,
    sequence_log_probs,
    side_by_side,
    without_duplicates,
)
from freerun.strategies.rewards import RewardOptions, reward_for
from freerun.strategies.sequence_level import SequenceLevel, described
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Update


class MinimumRisk(SequenceLevel):
    citation = "Shen et al. 2016, Minimum Risk Training for Neural Machine Translation, ACL"

    class Options(SequenceLevel.Options, CandidateOptions, RewardOptions):
        translation_reward: ClassVar[str] = "bleu+1"
        alpha: float = Field(0.005, gt=0)
        """The sharpness of the distribution over candidates."""
        include_reference: bool = False
        """Add the reference to the candidates."""
        per_token: bool = False
        """Score a candidate by its mean log-probability, as Edunov et al. 2018 do. Use `alpha: 1`
        with it."""

    options: Options

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.reward = reward_for(options, run)
        self.rows_per_source = 1 + options.include_reference + LONGEST_OUTPUT * options.samples

    def objective(self, model: Model, batch: Batch, update: Update) -> Loss:
        target, options = batch.target, self.options
        encoding = model.encode(batch.source)
        decoded = candidates(model, encoding, limits_for(target), options)
        outputs = side_by_side(target, decoded) if options.include_reference else decoded
        outputs = without_duplicates(outputs, len(target))

        log_p = sequence_log_probs(model, encoding, outputs)  # [S, K]
        lengths = outputs.layout.send(outputs.lengths).view_as(log_p)
        if options.per_token:
            log_p = log_p / lengths.clamp_min(1)
        rewards = self.reward(outputs, target).view_as(log_p)
        total = risk(options.alpha * log_p, 1 - rewards, lengths > 0).sum()
        return total / options.alpha / update.sentences, described(outputs, rewards, target) | {
            "risk": Mean(total, len(target)),
            "candidates": Mean((lengths > 0).sum(), len(target)),
        }


def risk(scores: Tensor, costs: Tensor, present: Tensor) -> Tensor:
    """Each source's expected cost under the softmax of its candidates' scores, [S, K] to [S]."""
    return (scores.masked_fill(~present, -float("inf")).softmax(1) * costs).sum(1)
