"""Results grouped for comparison: a panel for each dataset and model, a row for each strategy."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from freerun.metrics.formulas import METRICS, Array
from freerun.metrics.significance import Gain, bootstrap, paired_gain
from freerun.metrics.stored import Score, load_scores
from freerun.report.results import Result
from freerun.report.text import one_line


@dataclass
class Row:
    strategy: str
    label: str
    control: str | None
    scores: dict[int, dict[str, Score]] = field(default_factory=dict)  # by seed, then metric
    collapses: dict[int, str] = field(default_factory=dict)  # by seed

    def of(self, metric: str) -> list[Score]:
        """One score for each seed, in the seeds' order."""
        return [self.scores[seed][metric] for seed in sorted(self.scores)]


@dataclass
class Panel:
    """Outputs for the same segments, which can be tested against each other."""

    dataset: str
    model: str
    split: str
    source: Path
    source_language: str
    trained_on: int
    rows: dict[str, Row] = field(default_factory=dict)  # by strategy, in display order

    @property
    def title(self) -> str:
        return f"{self.dataset}, {self.model}"

    @property
    def metrics(self) -> list[str]:
        return list(self.first_scores)

    @property
    def segments(self) -> int:
        return len(self.first_scores[self.metrics[0]].statistics)

    @property
    def first_scores(self) -> dict[str, Score]:
        return next(scores for row in self.rows.values() for scores in row.scores.values())

    @property
    def seeds(self) -> int:
        return len({seed for row in self.rows.values() for seed in row.scores})

    def gains(self, metric: str, segments: Array | slice = slice(None)) -> dict[str, Gain]:
        """Each row that has a control against it, on the chosen segments, paired by seed."""
        runs = [(name, seed) for name, row in self.rows.items() for seed in row.scores]
        statistics = np.stack(
            [self.rows[name].scores[seed][metric].statistics[segments] for name, seed in runs]
        )
        resampled = dict(zip(runs, bootstrap(statistics, METRICS[metric].formula), strict=True))
        return {
            name: paired_gain(
                np.stack([resampled[name, seed] for seed in sorted(row.scores)]),
                np.stack([resampled[row.control, seed] for seed in sorted(row.scores)]),
            )
            for name, row in self.rows.items()
            if row.control is not None
        }


def load_panels(results: list[Result]) -> list[Panel]:
    panels: dict[tuple[str, str, str], Panel] = {}
    for result in results:
        key = (result.dataset, result.model, result.split)
        new = Panel(*key, result.source, result.source_language, result.trained_on)
        panel = panels.setdefault(key, new)
        row = Row(result.strategy, one_line(result.label) or result.strategy, result.control)
        row = panel.rows.setdefault(result.strategy, row)
        row.scores[result.seed] = load_scores(result.scores)
        if result.collapse:
            row.collapses[result.seed] = result.collapse
    return list(panels.values())
