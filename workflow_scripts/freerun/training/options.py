"""The `pretrain` and `finetune` sections of a study."""

from typing import Literal

from pydantic import Field

from freerun.models.options import Precision, Rate
from freerun.options import Options


class TrainingOptions(Options):
    """`None` stands for a value that suits the data and the model: see `budget.py`."""

    steps: int | None = Field(None, ge=0, le=10**8)
    """Updates. By default 20 passes over the data, and for fine-tuning a quarter of pretraining."""
    batch_tokens: int | None = Field(None, ge=1, le=10**7)
    """Target tokens in one update, however many devices share it."""
    max_length: int = Field(256, ge=2, le=10_000)
    """Training pairs with a longer side, in tokens, are left out and counted."""
    optimizer: Literal["muon", "adam"] = "muon"
    """Muon trains the hidden matrices, and leaves embeddings and vectors to Adam."""
    learning_rate: float | None = Field(None, gt=0)
    """The rate at the end of the warm-up."""
    relative_rate: float = Field(0.2, gt=0)
    """When fine-tuning without a `learning_rate`, its ratio to pretraining's."""
    schedule: Literal["linear", "inverse_sqrt", "constant"] = "linear"
    """How the rate falls after the warm-up. `inverse_sqrt` is the Transformer paper's."""
    warmup: int | None = Field(None, ge=0)
    """Updates over which the rate rises from zero."""
    continue_schedule: bool = False
    """When fine-tuning, carry on pretraining's `inverse_sqrt` or `constant` schedule."""
    weight_decay: float = Field(0.0, ge=0)
    clip_norm: float | None = Field(1.0, gt=0)
    """The largest norm of an update's gradient; `null` for no limit."""
    label_smoothing: Rate = 0.1
    precision: Precision = "auto"
    """`auto` is bf16 where the hardware makes that faster."""
    validate_every: int | None = Field(None, ge=1)
    """Updates between measurements of greedy BLEU on the validation set."""
    checkpoint: Literal["best", "last", "average"] = "best"
    """Which validated weights become the model."""
    average_last: int = Field(5, ge=1, le=100)
    """How many validated weights `checkpoint: average` averages."""


# What fine-tuning takes over from pretraining, unless the study says otherwise.
INHERITED = (
    "batch_tokens",
    "max_length",
    "optimizer",
    "weight_decay",
    "clip_norm",
    "label_smoothing",
    "precision",
)
