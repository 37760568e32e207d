"""Methods that train on scores of whole outputs, steadied by a share of teacher forcing."""

import logging
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from torch import Tensor

from freerun.models.model import Model
from freerun.models.sequences import Sequences
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Strategy, Update

log = logging.getLogger(__name__)


class SequenceLevel(Strategy):
    finetune: ClassVar[dict[str, Any]] = {"relative_rate": 0.05}
    needs_pretraining: ClassVar[bool] = True

    class Options(Strategy.Options):
        cross_entropy: float = Field(0.3, ge=0)
        """The weight of teacher forcing's loss, which is added to the method's own."""

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        if run.from_scratch and self.needs_pretraining:
            log.warning(
                "This method learns from the model's own outputs, and an untrained model's are "
                "noise. From scratch it is likely to collapse: pretrain, or raise cross_entropy."
            )

    def objective(self, model: Model, batch: Batch, update: Update) -> Loss:
        """The method's own loss. Dropout is off: samples must come from the policy that learns."""
        raise NotImplementedError

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        with model.without_dropout():
            loss, logged = self.objective(model, batch, update)
        if self.options.cross_entropy:
            hidden = model.teacher_force(model.encode(batch.source), batch.target)
            summed = model.loss(hidden, batch.target.tokens, self.run.smoothing)
            loss = loss + self.options.cross_entropy * summed / update.tokens
            logged |= {"cross_entropy": Mean(summed, len(hidden))}
        return loss, logged


def described(outputs: Sequences, rewards: Tensor, references: Sequences) -> dict[str, Mean]:
    """The mean reward of the rows that are not empty, and their length over the gold."""
    present = outputs.lengths > 0
    gold_lengths = references.lengths.repeat(len(outputs) // len(references))
    return {
        "reward": Mean(rewards.flatten()[outputs.layout.where(present)].sum(), int(present.sum())),
        "output_length": Mean(outputs.layout.size, int(np.sum(gold_lengths[present]))),
    }
