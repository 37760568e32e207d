"""The `decode` section of a study."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from freerun.errors import UserError
from freerun.models.options import Precision
from freerun.options import Options

MOST_LENGTH_RATIO = 100


class DecodeOptions(Options):
    beam: int = Field(4, ge=1, le=1000)
    """Hypotheses kept for each source. 1 is greedy search."""
    length_penalty: float = Field(1.0, ge=0, le=10)
    """The exponent a of the divisor of a finished hypothesis's log-probability."""
    length_form: Literal["power", "gnmt"] = "power"
    """The divisor for n tokens: n^a for `power`, and ((5 + n) / 6)^a for `gnmt`. The Transformer
    paper has `gnmt` with 0.6."""
    max_length_ratio: float = Field(2.0, ge=0, le=MOST_LENGTH_RATIO)
    """An output has at most this many tokens for each source token, plus `max_length_extra`."""
    max_length_extra: int = Field(10, ge=2, le=10_000)
    """The tokens that an output may have beyond that ratio."""
    min_length_ratio: float = Field(0.0, ge=0, le=MOST_LENGTH_RATIO)
    """An output has at least this many tokens for each source token, as far as its limit allows.
    For a weak model that stops early."""
    min_length: int | None = Field(None, ge=0, le=10_000)
    """An output has at least this many tokens, even beyond that ratio."""
    max_length: int | None = Field(None, ge=2, le=10_000)
    """An output never has more than this many tokens."""
    no_repeat_ngram: int = Field(0, ge=0, le=100)
    """No run of this many tokens comes twice in an output; 0 allows any. Runs across a sentence
    break that takes several tokens are exempt."""
    max_source_length: int = Field(1024, ge=2, le=10_000)
    """Longer sources are cut to this many tokens. In translation, the job's log counts them."""
    precision: Precision = "fp32"
    """In bf16, which `auto` takes where the hardware has it, the rest of a batch can tip a near
    tie."""

    @model_validator(mode="after")
    def lengths_in_order(self) -> Self:
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise ValueError(f"min_length {self.min_length} is over max_length {self.max_length}")
        return self


def with_defaults(options: DecodeOptions, decoding: dict[str, Any]) -> DecodeOptions:
    """The keys that are set in `options`, over a model folder's `decoding`."""
    try:
        own = DecodeOptions.model_validate(decoding)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = ".".join(["decoding", *map(str, error["loc"])])
        raise UserError(f"The model folder's {key} is wrong: {error['msg']}.") from None
    merged = own.model_copy(update=options.model_dump(exclude_unset=True))
    if merged.min_length and merged.max_length and merged.min_length > merged.max_length:
        chosen = options.min_length or options.max_length  # the folder's limit gives way
        return merged.model_copy(update={"min_length": chosen, "max_length": chosen})
    return merged
