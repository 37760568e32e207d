"""R-Drop: two passes under different dropout masks, which are pulled towards each other.

L = CE(p) + CE(p') + alpha * (KL(p || p') + KL(p' || p)) / 2. Every input is gold, so this is a
control: it shows how much of a two-pass method's gain mere regularisation would give.
"""

import numpy as np
from pydantic import Field
from torch import Tensor

from freerun.models.model import Model
from freerun.strategies.strategy import Batch, Loss, Mean, Strategy, Update


class RDrop(Strategy):
    citation = "Liang et al. 2021, NeurIPS"
    rows_per_source = 2

    class Options(Strategy.Options):
        alpha: float = Field(1.0, ge=0)
        """The weight of the divergence. The paper has 5 for translation with dropout 0.3, and 0.7
        for summaries."""

    options: Options

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        twice = np.tile(np.arange(len(batch.target)), 2)
        source, target = batch.source.take(twice), batch.target.take(twice)
        hidden = model.teacher_force(model.encode(source), target)  # [2N, D]
        cross_entropy = model.loss(hidden, target.tokens, self.run.smoothing)
        divergence = symmetric_kl(*model.logits(hidden).chunk(2))
        loss = cross_entropy + self.options.alpha * divergence
        return loss / update.tokens, {"divergence": Mean(divergence, batch.target.layout.size)}


def symmetric_kl(logits: Tensor, others: Tensor) -> Tensor:
    """(KL(p || q) + KL(q || p)) / 2, summed over the rows of [N, V].

    That is the sum of (p - q)(log p - log q) / 2, where logits will do, since p - q sums to zero.
    """
    return ((logits.softmax(1) - others.softmax(1)) * (logits - others)).sum(1).float().sum() / 2
