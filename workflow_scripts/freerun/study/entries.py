"""What the expansion of a study tells the planning of its tables and figures."""

from typing import Any

from pydantic import Field

from freerun.options import Options


class Entry(Options):
    """One row of one seed on one split. Jobs are named by their keys."""

    dataset: str
    model: str
    strategy: str
    seed: int
    split: str
    label: str
    control: str | None
    """The row that this one's gain is measured against; None for a control."""
    also_against: str | None = None
    """A control that trains for as much arithmetic."""
    sweep_of: str | None = None
    """For a point of a sweep, the row that shows the best point."""
    swept: dict[str, Any] = Field({})
    """This point's values."""
    corpus: str
    """The job that holds the split's text."""
    run: str | None
    """The job that holds the model: `train`, `choose` or `fetch`. None for `copy`."""
    output: str | None
    """The job that holds `output.txt`. None where the source is the output."""
    scores: list[str]
    diagnostics: str | None = None
