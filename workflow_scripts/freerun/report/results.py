"""What the report is told about each finished run."""

from pathlib import Path

from freerun.options import Options


class Result(Options):
    """One run's scores on one split. A list of them is in display order."""

    dataset: str
    model: str
    strategy: str
    label: str
    """The strategy's name in tables and figures; free text."""
    seed: int
    split: str
    control: str | None
    """The strategy that this one's gain is measured against; None for a control."""
    scores: Path
    """The folder that `score_files` wrote."""
    source: Path
    """The split's source lines."""
    source_language: str
    trained_on: int = 0
    """How many of the split's sources are in the training set too."""
    collapse: str | None = None
    """What was wrong with the outputs of the run's last weights, whichever were chosen."""
