"""Teacher forcing: every slot reads the gold token. It pretrains, and it is the control."""

from freerun.models.model import Model
from freerun.strategies.strategy import Batch, Loss, Strategy, Update


class TeacherForcing(Strategy):
    citation = "Williams and Zipser 1989, Neural Computation 1(2)"

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        hidden = model.teacher_force(model.encode(batch.source), batch.target)
        return model.loss(hidden, batch.target.tokens, self.run.smoothing) / update.tokens, {}
