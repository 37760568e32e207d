"""What the expansion of a study tells the planning of its tables and figures."""

from freerun.report.results import Place


class Entry(Place):
    """A place with the keys of its jobs."""

    corpus: str
    """The job that holds the split's text."""
    run: str | None
    """The job that holds the model: `train`, `choose_best` or `fetch_model`. None for `copy`."""
    output: str | None
    """The job that holds `output.txt`. None where the source is the output."""
    scores: list[str]
    diagnostics: str | None = None
