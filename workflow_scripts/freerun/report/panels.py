"""Results grouped for comparison: a panel for each dataset, model and split, with its rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

import numpy as np

from freerun.metrics import formulas
from freerun.metrics.formulas import Array
from freerun.metrics.significance import bootstrap
from freerun.metrics.stored import Score
from freerun.report.results import Result, Setup
from freerun.report.text import one_line


@dataclass
class Row:
    strategy: str
    label: str
    control: str | None
    results: dict[int, Result] = field(default_factory=dict)  # by seed, finished or not
    scores: dict[int, dict[str, Score]] = field(default_factory=dict)  # by seed, then metric

    @property
    def first(self) -> Result:
        return next(iter(self.results.values()))

    @property
    def collapses(self) -> dict[int, str]:
        return {seed: each.collapse for seed, each in self.results.items() if each.collapse}

    @property
    def chosen(self) -> str:
        """The values that won the row's sweep, in words."""
        choices = (each.choice["values"] for each in self.results.values() if each.choice)
        return in_words(next(choices, {}))

    def seeds(self, metric: str) -> list[int]:
        return sorted(seed for seed, scores in self.scores.items() if metric in scores)

    def of(self, metric: str) -> list[Score]:
        """One score for each seed that has it, in the seeds' order."""
        return [self.scores[seed][metric] for seed in self.seeds(metric)]

    def lacks(self, metric: str) -> dict[int, str]:
        """`failed` or `missing`, for each seed without this score."""
        seeds = sorted(self.results.keys() - self.seeds(metric))
        return {seed: self.results[seed].absence for seed in seeds}

    def mean(self, metric: str) -> float | None:
        return fmean(score.value for score in scores) if (scores := self.of(metric)) else None

    def standard_error(self, metric: str) -> float | None:
        """Over seeds, so None with one, or when they all share one output."""
        if len({self.results[seed].scores for seed in self.seeds(metric)}) < 2:
            return None
        values = [score.value for score in self.of(metric)]
        return stdev(values) / len(values) ** 0.5


@dataclass
class Panel:
    """Outputs for the same segments, which can be tested against each other."""

    dataset: str
    model: str
    split: str
    trained_on: int
    setup: Setup | None
    rows: dict[str, Row] = field(default_factory=dict)  # by strategy, in display order

    @property
    def key(self) -> tuple[str, str, str]:
        return self.dataset, self.model, self.split

    @property
    def dataset_label(self) -> str:
        return one_line(self.setup.dataset_label) if self.setup else self.dataset

    @property
    def model_label(self) -> str:
        return one_line(self.setup.model_label) if self.setup else self.model

    @property
    def title(self) -> str:
        return f"{self.dataset_label}, {self.model_label}"

    @property
    def metrics(self) -> list[str]:
        """Also those that nothing is scored with yet."""
        return self.setup.metrics if self.setup else list(self.first_scores)

    @property
    def first_scores(self) -> dict[str, Score]:
        """One score of each metric, for its signature, label and direction."""
        runs = [scores for row in self.rows.values() for scores in row.scores.values()]
        return {metric: score for scores in reversed(runs) for metric, score in scores.items()}

    @property
    def segments(self) -> int:
        """0 while nothing is scored."""
        return next((len(score.statistics) for score in self.first_scores.values()), 0)

    @property
    def seeds(self) -> int:
        return len({seed for row in self.rows.values() for seed in row.results})

    def label(self, metric: str) -> str:
        score = self.first_scores.get(metric)
        return one_line(score.label if score else formulas.metric(metric).label)

    def higher_is_better(self, metric: str) -> bool:
        return metric not in self.first_scores or self.first_scores[metric].higher_is_better

    def digits(self, metric: str) -> int:
        """The built-in metrics run to 100, and a user's may run to 1."""
        values = [abs(score.value) for row in self.rows.values() for score in row.of(metric)]
        return 4 if metric not in formulas.METRICS and max(values, default=0) < 2 else 2

    def resampled(self, metric: str) -> dict[str, dict[int, Array]]:
        """By row and seed: the score on the test set, then on each resample."""
        runs = [(name, seed) for name, row in self.rows.items() for seed in row.seeds(metric)]
        by_row: dict[str, dict[int, Array]] = {name: {} for name in self.rows}
        if runs:
            statistics = [self.rows[n].scores[seed][metric].statistics for n, seed in runs]
            scores = bootstrap(np.stack(statistics), formulas.metric(metric).formula)
            for (name, seed), each in zip(runs, scores, strict=True):
                by_row[name][seed] = each
        return by_row


def load_panels(results: Iterable[Result], setups: Sequence[Setup] = ()) -> list[Panel]:
    setup_of = {(setup.dataset, setup.model): setup for setup in setups}
    panels: dict[tuple[str, str, str], Panel] = {}
    for result in results:
        setup = setup_of.get((result.dataset, result.model))
        new = Panel(*result.panel, result.trained_on, setup)
        panel = panels.setdefault(result.panel, new)
        row = Row(result.strategy, one_line(result.label) or result.strategy, result.control)
        row = panel.rows.setdefault(result.strategy, row)
        row.results[result.seed] = result
        if scores := result.load_scores():
            row.scores[result.seed] = scores
    return list(panels.values())


def in_words(values: dict[str, object]) -> str:
    return ", ".join(
        f"{key} {'auto' if value is None else value}" for key, value in sorted(values.items())
    )
