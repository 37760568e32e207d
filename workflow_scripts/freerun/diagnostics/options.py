"""The `diagnostics` section of a study."""

from typing import Annotated, Literal

from pydantic import Field

from freerun.options import Options


class DiagnosticOptions(Options):
    split: str = "valid"
    """The scored split to measure on. `train` is a dataset's `training_sample`. A dataset that
    lacks the split is measured on `valid`."""
    segments: int = Field(200, ge=1)
    """How many of its segments, drawn alike for every model."""
    beams: list[Annotated[int, Field(ge=1, le=1000)]] = Field([1, 8], min_length=1)
    """The beam sizes to decode with. The study's own is added."""
    seeds: Literal["first", "all"] = "first"
    """The seeds whose models are measured. Figures pool them."""
