"""The `decode` section of a study."""

from typing import Literal

from pydantic import Field

from freerun.models.options import Precision
from freerun.options import Options


class DecodeOptions(Options):
    beam: int = Field(4, ge=1, le=1000)
    """Hypotheses kept for each source. 1 is greedy search."""
    length_penalty: float = Field(1.0, ge=0, le=10)
    """The exponent a of the divisor of a finished hypothesis's log-probability."""
    length_form: Literal["power", "gnmt"] = "power"
    """The divisor for n tokens, the end token included: n^a, or ((5 + n) / 6)^a."""
    max_length_ratio: float = Field(2.0, ge=0, le=100)
    """An output has at most this many tokens for each source token, plus `max_length_extra`."""
    max_length_extra: int = Field(10, ge=2, le=10_000)
    max_source_length: int = Field(1024, ge=2, le=10_000)
    """Longer sources are cut to this many tokens, and counted."""
    precision: Precision = "fp32"
    """In bf16, which `auto` takes where it is faster, the rest of a batch can tip a near tie."""
