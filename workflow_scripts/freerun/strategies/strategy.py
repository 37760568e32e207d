"""What a training method is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from freerun import options as settings
from freerun.corpus.subwords import Tokeniser
from freerun.models.model import Model
from freerun.models.options import Architecture
from freerun.models.sequences import Integers, Sequences


@dataclass(frozen=True)
class Run:
    """What is known before the first update."""

    model: Model  # the one that trains, still with its starting weights
    steps: int
    smoothing: float
    target_lengths: Integers  # of every training pair, with EOS
    tokeniser: Tokeniser  # the target's
    from_scratch: bool = False  # the model has had no pretraining
    task: settings.Task = "translation"


@dataclass(frozen=True)
class Batch:
    """The part of an update that one device works on at once."""

    ids: Integers  # the pairs' places in the training set
    source: Sequences
    target: Sequences


@dataclass(frozen=True)
class Update:
    """The whole update, over all its batches and devices."""

    index: int  # from 0, and negative during preparation
    tokens: int
    sentences: int


class Mean(NamedTuple):
    """A value to log, kept as a fraction so that batches, devices and updates add up."""

    total: Tensor | float
    weight: Tensor | float  # how many things `total` adds up


# The batch's share of the update's loss, and values to log under names that never vary.
Loss = tuple[Tensor, dict[str, Mean]]


class Strategy(nn.Module):
    """A training method. All its state, its own networks included, is in its `state_dict`."""

    class Options(settings.Options):
        """The method's keys in a study file."""

    citation: ClassVar[str]
    finetune: ClassVar[dict[str, Any]] = {}  # its own defaults for `finetune` keys
    options: Any
    rows_per_source = 1.0  # the targets it makes of each source, for sizing batches
    preparation_steps = 0

    def __init__(self, options: Any, run: Run) -> None:
        super().__init__()
        self.options, self.run = options, run

    @classmethod
    def objection(cls, architecture: Architecture) -> str | None:
        """Why the method cannot train this model, if it cannot. Planning then refuses the study."""
        return None

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        """Divide a sum over tokens by `update.tokens`, and one over sentences by its sentences."""
        raise NotImplementedError

    def prepare(self, model: Model, batch: Batch, update: Update) -> Loss:
        """Stands in for `forward` in `preparation_steps` updates that leave the model as it is."""
        raise NotImplementedError

    def after_update(self, update: Update, logged: dict[str, Mean]) -> None:
        """The one place to change buffers: `logged` is the whole update's, alike on every rank."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Adam's groups for the method's own networks, each with `params` and a constant `lr`."""
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return [{"params": trained, "lr": 1e-3}] if trained else []
