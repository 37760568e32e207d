"""What one figure shows of each dataset and model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from freerun.metrics.formulas import Array, metric
from freerun.metrics.significance import Gain, bootstrap, gain_on_common_seeds
from freerun.metrics.stored import Score
from freerun.report.figures.charts import Line, Name, Pane, Plot, Values, in_groups
from freerun.report.figures.specs import FigureSpec
from freerun.report.results import COPY, Findings, Result
from freerun.report.selection import rank
from freerun.report.text import one_line

COLUMNS = ["dataset", "model", "strategy", "label"]


@dataclass(frozen=True, eq=False)
class Row:
    """A strategy's finished runs, one for each seed."""

    runs: list[Result]
    against: str | None
    style: int

    @property
    def strategy(self) -> str:
        return self.runs[0].strategy

    @property
    def name(self) -> Name:
        return Name(one_line(self.runs[0].label) or self.strategy, self.strategy)

    @property
    def cells(self) -> list[object]:
        """Those of `COLUMNS`."""
        return [self.runs[0].dataset, self.runs[0].model, self.strategy, self.name.text]

    @cached_property
    def scores(self) -> dict[int, dict[str, Score]]:
        """By seed, then metric."""
        return {run.seed: run.load_scores() for run in self.runs}

    def line(self, x: Values, y: Values, interval: tuple[Values, Values] | None = None) -> Line:
        return Line(self.name, self.style, x, y, interval, reference=self.against is None)


@dataclass(frozen=True, eq=False)
class Scene:
    title: Name
    rows: dict[str, Row]
    unfinished: list[str]
    metric: str

    @property
    def first(self) -> Row:
        return next(iter(self.rows.values()))

    @property
    def gain_label(self) -> str:
        score = next(iter(self.first.scores.values()))[self.metric]
        label = score.label if score.label.isascii() else self.metric
        gap = " " if len(label) <= len("ROUGE-1") else "\n"  # one line must fit a pane's height
        meaning = "gain (95 % interval)" if score.higher_is_better else "(lower is better)"
        return f"{label}{gap}{meaning}"

    def plot(self, x_label: str, panes: list[Pane], **options: Any) -> Plot:
        """Those with the same x axis share their scales, so that all rows can be compared."""
        note = f"Not finished: {', '.join(self.unfinished)}" if self.unfinished else ""
        return Plot(self.title, x_label, panes, scale=(self, x_label), note=note, **options)

    def groups(self, most: int, without: str = COPY) -> Iterator[list[Row]]:
        """The rows in plots that can be read, each after the references of its rows."""
        # The copied source is tens of points behind, and would flatten every other line.
        rows = [row for row in self.rows.values() if row.strategy not in (COPY, without)]
        references = [row for row in rows if row.against is None]
        rivals = [row for row in rows if row.against]
        unused = [row for row in references if row.strategy not in {r.against for r in rivals}]
        for index, group in enumerate(in_groups(rivals, most) if rows else []):
            used = [row for row in references if row.strategy in {r.against for r in group}]
            yield [*group, *used, *(unused if index == 0 else [])]

    def gains(self, segments: Array | slice = slice(None)) -> dict[str, Gain]:
        """Each row against its reference, on the chosen segments, paired by seed."""
        runs = [(name, seed) for name, row in self.rows.items() for seed in row.scores]
        statistics = [
            self.rows[n].scores[seed][self.metric].statistics[segments] for n, seed in runs
        ]
        resampled: dict[str | None, dict[int, Array]] = {}
        scores = bootstrap(np.stack(statistics), metric(self.metric).formula)
        for (name, seed), values in zip(runs, scores, strict=True):
            resampled.setdefault(name, {})[seed] = values
        gains = {
            name: gain_on_common_seeds(resampled[name], resampled.get(row.against, {}))
            for name, row in self.rows.items()
        }
        return {name: gain for name, gain in gains.items() if gain}


def scene_title(findings: Findings, dataset: str, model: str) -> Name:
    labels = findings.dataset_label(dataset), findings.model_label(model)
    return Name(", ".join(labels), f"{dataset}, {model}")


def scenes(spec: FigureSpec, findings: Findings) -> list[Scene]:
    """Those that have a finished run."""
    results = sorted(
        spec.rests_on(findings.results),
        key=lambda each: (rank(each.dataset, spec.datasets), rank(each.model, spec.models)),
    )
    ordered = sorted(results, key=lambda each: rank(each.strategy, spec.strategies))
    styles = _styles(spec, ordered)
    found = []
    for dataset, model in dict.fromkeys((each.dataset, each.model) for each in results):
        setup = findings.setup(dataset, model)
        name = spec.metric or (setup.metrics[0] if setup else "bleu")
        here = [each for each in ordered if (each.dataset, each.model) == (dataset, model)]
        runs: dict[str, list[Result]] = {}
        is_ready = _is_ready(spec, name)
        for run in filter(is_ready, here):
            runs.setdefault(run.strategy, []).append(run)
        rows = {row: Row(seeds, spec.against(seeds[0]), styles[row]) for row, seeds in runs.items()}
        lacking = [each.strategy for each in here if not is_ready(each)]
        if rows:
            title = scene_title(findings, dataset, model)
            found.append(Scene(title, rows, list(dict.fromkeys(lacking)), name))
    return found


def _is_ready(spec: FigureSpec, name: str) -> Callable[[Result], bool]:
    match spec.basis:
        case "scores":
            return lambda result: name in result.load_scores()
        case "run":
            return lambda result: result.run is not None
        case "diagnostics":
            return lambda result: result.diagnostics is not None


def _styles(spec: FigureSpec, results: list[Result]) -> dict[str, int]:
    """References are numbered apart from their rivals, since they have looks of their own."""
    drawn = {each.strategy: bool(spec.against(each)) for each in results if each.strategy != COPY}
    kinds = ([row for row, is_rival in drawn.items() if is_rival == kind] for kind in (True, False))
    return {COPY: 0} | {row: index for rows in kinds for index, row in enumerate(rows)}
