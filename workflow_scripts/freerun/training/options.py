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
    """Updates. By default 20 passes over the data, from 400 to 100,000 updates, and for fine-tuning
    a quarter of pretraining's."""
    batch_tokens: int | None = Field(None, ge=1, le=10**7)
    """Target tokens in one update, however many devices share it. By default from 1,024 to 32,768,
    by the corpus's size: 2,048 for Multi30k."""
    batch_sentences: int | None = Field(None, ge=1, le=10**6)
    """Pairs in one update. It replaces a `batch_tokens` from a more general section, and the
    reverse. One section cannot have both."""
    max_length: int = Field(256, ge=2, le=10_000)
    """Translation pairs with a longer side, in tokens, are left out. Longer summaries are cut. Both
    are counted."""
    max_source_length: int | None = Field(None, ge=2, le=10_000)
    """Longer sources are cut to this many tokens and counted, before `max_length` applies. The
    model then decodes with the same cut. By default only documents to summarise are cut."""
    optimizer: Literal["muon", "adam"] = "muon"
    """Muon for the hidden matrices and Adam for embeddings and vectors, or Adam alone."""
    adam_betas: tuple[Rate, Rate] = ADAM_BETAS
    """The decay of Adam's means of the gradient and of its square."""
    learning_rate: float | None = Field(None, gt=0)
    """The rate at the end of the warm-up. By default 0.004 for Muon and 0.001 for Adam at width
    256, in inverse proportion to widths from 128 up."""
    relative_rate: float = Field(0.05, gt=0)
    """When fine-tuning without a `learning_rate`, its ratio to pretraining's. For a model that
    comes trained the default is 0.2, and some methods have their own."""
    schedule: Schedule = "linear"
    """How the rate falls after the warm-up. `linear` falls to zero, and `inverse_sqrt` is the
    Transformer paper's."""
    patience: int = Field(3, ge=1)
    """Under `plateau`, the rate halves after this many validations without a new best score, down
    to a hundredth of `learning_rate`. Those in the warm-up do not count."""
    warmup: int | None = Field(None, ge=0)
    """Updates over which the rate rises from zero. By default a tenth of `steps`, at most 4,000."""
    continue_schedule: bool = False
    """For fine-tuning only: carry on pretraining's schedule, which must not be `linear`, with a new
    optimiser."""
    weight_decay: float = Field(0.1, ge=0)
    """Decoupled, on matrices and embeddings. If pretraining uses Adam, the default is 0."""
    clip_norm: float | None = Field(1.0, gt=0)
    """The largest norm of an update's gradient; `null` for no limit."""
    label_smoothing: Rate = 0.1
    """The share of each label's probability that is spread over the vocabulary."""
    precision: Precision = "auto"
    """`auto` is bf16 where the GPU or CPU has it, and otherwise fp32. Weights stay in fp32."""
    recompute_activations: bool = False
    """A Transformer or pretrained model keeps only each layer's input, and computes the layer again
    for its gradient: less memory, more time."""
    validate_every: int | None = Field(None, ge=1)
    """Updates between measurements of greedy BLEU or ROUGE on the validation set. By default a
    quarter of `steps`, or a twentieth under `plateau`, and at most 2,000. The last update is always
    validated."""
    validation_segments: int | None = Field(None, ge=1)
    """Validate on this many segments, evenly spread. By default on all. The tables' scores are
    always of the whole set."""
    score_training: int = Field(0, ge=0)
    """Each validation also scores this many training pairs, evenly spread and always the same."""
    checkpoint: Literal["best", "last", "average"] = "best"
    """Which validated weights become the model. `best` never falls back on the starting weights, so
    a strategy that only harms shows as a loss."""
    average_last: int = Field(5, ge=1, le=100)
    """How many of the last validated weights `checkpoint: average` averages."""

    @model_validator(mode="after")
    def one_batch_size(self) -> Self:
        if self.batch_tokens and self.batch_sentences:
            raise ValueError("give batch_tokens or batch_sentences, not both")
        return self


BATCH_SIZES = ("batch_tokens", "batch_sentences")

# Defaults that replace those above, which were tuned with Muon on models trained from scratch.
WITH_ADAM: dict[str, Any] = {"weight_decay": 0}
COMES_TRAINED: dict[str, Any] = {"relative_rate": 0.2}  # in both sections
FROM_THE_HUB: dict[str, Any] = {"optimizer": "adam"}  # as most of its models were trained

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
