"""The `pretrain` and `finetune` sections of a study."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from freerun.models.options import Precision, Rate
from freerun.options import Options

Schedule = Literal["linear", "inverse_sqrt", "constant", "plateau"]
ADAM_BETAS = 0.9, 0.98  # the Transformer paper's


class TrainingOptions(Options):
    """`None` stands for a value that suits the data and the model: see `budget.py`."""

    steps: int | None = Field(None, ge=0, le=10**8)
    """Updates. By default 20 passes over the data, and for fine-tuning a quarter of pretraining."""
    batch_tokens: int | None = Field(None, ge=1, le=10**7)
    """Target tokens in one update, however many devices share it."""
    batch_sentences: int | None = Field(None, ge=1, le=10**6)
    """Pairs in one update, in place of `batch_tokens`."""
    max_length: int = Field(256, ge=2, le=10_000)
    """Translation pairs with a longer side, in tokens, are left out. Longer summaries are cut."""
    max_source_length: int | None = Field(None, ge=2, le=10_000)
    """Longer sources are cut. By default only documents to summarise are, to suit the model."""
    optimizer: Literal["muon", "adam"] = "muon"
    """Muon trains the hidden matrices, and leaves embeddings and vectors to Adam."""
    adam_betas: tuple[Rate, Rate] = ADAM_BETAS
    """The decay of Adam's means of the gradient and of its square."""
    learning_rate: float | None = Field(None, gt=0)
    """The rate at the end of the warm-up."""
    relative_rate: float = Field(0.2, gt=0)
    """When fine-tuning without a `learning_rate`, its ratio to pretraining's."""
    schedule: Schedule = "linear"
    """How the rate falls after the warm-up. `inverse_sqrt` is the Transformer paper's."""
    patience: int = Field(3, ge=1)
    """Under `plateau`, the rate halves after this many validations without a better score."""
    warmup: int | None = Field(None, ge=0)
    """Updates over which the rate rises from zero."""
    continue_schedule: bool = False
    """When fine-tuning, carry on pretraining's schedule, which must not be `linear`."""
    weight_decay: float = Field(0.0, ge=0)
    clip_norm: float | None = Field(1.0, gt=0)
    """The largest norm of an update's gradient; `null` for no limit."""
    label_smoothing: Rate = 0.1
    precision: Precision = "auto"
    """`auto` is bf16 where the hardware makes that faster."""
    recompute_activations: bool = False
    """Save memory by computing each layer again in the backward pass."""
    validate_every: int | None = Field(None, ge=1)
    """Updates between measurements of greedy BLEU or ROUGE on the validation set."""
    validation_segments: int | None = Field(None, ge=1)
    """Validate on this many segments, evenly spread. By default on all."""
    score_training: int = Field(0, ge=0)
    """At each validation, also score this many training pairs, always the same."""
    checkpoint: Literal["best", "last", "average"] = "best"
    """Which validated weights become the model."""
    average_last: int = Field(5, ge=1, le=100)
    """How many validated weights `checkpoint: average` averages."""

    @model_validator(mode="after")
    def one_batch_size(self) -> Self:
        if self.batch_tokens and self.batch_sentences:
            raise ValueError("give batch_tokens or batch_sentences, not both")
        return self


BATCH_SIZES = ("batch_tokens", "batch_sentences")

# The lowest layer of `pretrain` for a model that comes trained. Most were trained with Adam.
ADAPTATION: dict[str, Any] = {"optimizer": "adam"}

# What fine-tuning takes over from pretraining, unless the study says otherwise.
INHERITED = (
    *BATCH_SIZES,
    "max_length",
    "max_source_length",
    "optimizer",
    "adam_betas",
    "weight_decay",
    "clip_norm",
    "label_smoothing",
    "precision",
    "recompute_activations",
    "validation_segments",
    "score_training",
)


def layered(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later keys win, and a batch size replaces an earlier one in either unit."""
    values: dict[str, Any] = {}
    for layer in layers:
        if layer.keys() & BATCH_SIZES:
            values = {key: value for key, value in values.items() if key not in BATCH_SIZES}
        values |= layer
    return values
