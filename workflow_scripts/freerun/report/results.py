"""What the report is told about a study and its runs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from freerun.metrics.formulas import Array
from freerun.metrics.stored import Score, load_scores
from freerun.options import Options, Task
from freerun.report.figures.specs import FigureSpec
from freerun.report.specs import TableSpec

State = Literal["finished", "missing", "failed"]
Grid = tuple[Array, Array]
"""Training steps [I], and the probability of keeping gold at each, by decoding step [I, T]."""

COPY, UNTUNED, PRETRAINED = "copy", "untuned", "pretrained"
BASELINES = (COPY, UNTUNED, PRETRAINED)  # the rows that are not fine-tuned, least trained first
VALID, TRAIN = "valid", "train"


class Place(Options):
    """One row of one seed on one split."""

    dataset: str
    model: str
    strategy: str
    label: str
    """The strategy's name in tables and figures; free text."""
    seed: int
    split: str
    control: str | None
    """The strategy that this one's gain is measured against; None for a control."""
    also_against: str | None = None
    """A control that trains for as much arithmetic."""
    sweep_of: str | None = None
    """For a point of a sweep, the row that shows the best point."""
    swept: dict[str, Any] = Field({})
    """This point's values."""
    is_diagnosed: bool = False
    """Whether it has diagnostics, or will have."""

    @property
    def panel(self) -> tuple[str, str, str]:
        """Places that share this have outputs for the same segments."""
        return self.dataset, self.model, self.split

    @property
    def is_test(self) -> bool:
        return self.split not in (VALID, TRAIN)


class Result(Place):
    """What the jobs of one place have left. A list of them is in display order."""

    state: State = "finished"
    """Whether it is scored. `failed` counts the jobs that the scores wait for."""
    error: str | None = None
    """Why one of its jobs failed, which may be only that of a further metric."""
    scores: Path | None = None
    """The folder that `score_files` wrote. Like every path, None until its job has finished."""
    added_scores: list[Path] = Field([])
    """Those of the further metrics that are finished."""
    source: Path | None = None
    references: list[Path] = Field([])
    output: Path | None = None
    run: Path | None = None
    """Holds `model/`, and for a trained row `log.jsonl` and `training.json`."""
    diagnostics: Path | None = None
    source_language: str
    trained_on: int = 0
    """How many of the split's sources are in the training set too."""
    record: dict[str, Any] = Field({})
    """The run's `training.json`."""
    collapse: str | None = None
    """What was wrong with the outputs of the run's last weights, whichever were chosen."""
    choice: dict[str, Any] = Field({})
    """For a row that chose among swept values: the winning point's `values`."""

    @property
    def absence(self) -> str:
        """The word for something that it lacks."""
        return "failed" if self.error or self.state == "failed" else "missing"

    def load_scores(self) -> dict[str, Score]:
        """By metric; empty while there are none."""
        folders = [self.scores, *self.added_scores] if self.scores else []
        return {name: score for folder in folders for name, score in load_scores(folder).items()}


class RowSetup(Options):
    label: str
    method: str
    options: dict[str, Any]
    """The method's, with its defaults."""
    finetune: dict[str, Any]
    schedule: dict[str, Any] | None = None
    """The arguments of `keep_gold_grid` but `longest`, if the study fixes the row's curve."""
    unsettled: str | None = None
    """For a row with a curve that only training settles, the reason."""


class Setup(Options):
    """One model on one dataset, as far as planning knows it. None is "chosen from the data"."""

    dataset: str
    model: str
    dataset_label: str
    model_label: str
    task: Task
    source_language: str
    target_language: str
    corpus: str
    """The job that holds the cleaned text and its summary."""
    metrics: list[str]
    vocab_size: int | None
    architecture: dict[str, Any]
    pretrain: dict[str, Any]
    finetune: dict[str, Any]
    decode: dict[str, Any]
    rows: dict[str, RowSetup]
    """The rows that are fine-tuned."""


@dataclass(frozen=True, eq=False)
class Findings:
    """Everything that tables, figures and the page are made from."""

    results: list[Result]
    name: str = ""
    setups: list[Setup] = field(default_factory=list)
    summaries: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """By dataset: the summary of its cleaning, then of each further split. Empty until cleaned."""
    tables: dict[str, TableSpec] = field(default_factory=lambda: {"main": TableSpec()})
    figures: dict[str, FigureSpec] = field(default_factory=dict)
    jobs_left: int = 0
    """Those of the study that are not finished."""
    versions: dict[str, str] = field(default_factory=dict)
    grid: Callable[[dict[str, Any]], Grid | None] = lambda arguments: None
    """`keep_gold_grid`, which the report cannot import."""

    @property
    def finished(self) -> list[Result]:
        return [result for result in self.results if result.state == "finished"]

    @property
    def is_complete(self) -> bool:
        return not self.jobs_left and len(self.finished) == len(self.results)

    def setup(self, dataset: str, model: str) -> Setup | None:
        matches = (each for each in self.setups if (each.dataset, each.model) == (dataset, model))
        return next(matches, None)

    def dataset_label(self, dataset: str) -> str:
        return next((s.dataset_label for s in self.setups if s.dataset == dataset), dataset)

    def model_label(self, model: str) -> str:
        return next((s.model_label for s in self.setups if s.model == model), model)
