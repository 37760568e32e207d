"""Figures of the diagnostics. The counts of several seeds are pooled."""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

import numpy as np

from freerun.metrics.formulas import Array
from freerun.report.diagnostics import Diagnostics, load_diagnostics
from freerun.report.figures.charts import Chart, Line, Name, Pane
from freerun.report.figures.scenes import COLUMNS, Row, scenes
from freerun.report.figures.specs import FigureSpec
from freerun.report.results import Findings

ROWS_A_PLOT = 4
FEW_TOKENS = 20  # a curve ends at the first step with fewer, unless all have
STEP = "Decoding step"

Columns = dict[str, Array]


def measured(row: Row) -> list[Diagnostics]:
    return [load_diagnostics(run.diagnostics) for run in row.runs if run.diagnostics]


def pooled(row: Row, part: Callable[[Diagnostics], dict[str, object]]) -> Columns:
    seeds = list(map(part, measured(row)))
    return {name: np.sum([np.asarray(seed[name]) for seed in seeds], axis=0) for name in seeds[0]}


def well_counted(tokens: Array) -> int:
    """How many of the first steps have enough tokens. Counts never rise."""
    return int(np.count_nonzero(tokens >= max(1, min(FEW_TOKENS, tokens[0]))))


def precisions(row: Row, longest: int) -> Columns:
    counts = pooled(row, lambda found: found.steps.model_dump())
    steps = min(longest, well_counted(counts["tokens"]))
    cut = {name: values[:steps] for name, values in counts.items()}
    produced = np.where(np.arange(steps) < well_counted(cut["produced"]), cut["produced"], np.nan)
    return {
        "step": np.arange(steps),
        "tokens": cut["tokens"],
        **{name: cut[name] / cut["tokens"] for name in ("forced", "free", "forced_anywhere")},
        "free_anywhere": cut["free_anywhere"] / produced,
    }


def table(row: Row, columns: Columns) -> list[list[object]]:
    records = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [[*row.cells, *(None if np.isnan(v) else v for v in record)] for record in records]


def sample_of(row: Row) -> str:
    found = measured(row)[0]
    return f"{found.segments:,} segments of {found.split}"


def precision_by_step(spec: FigureSpec, findings: Findings) -> Chart:
    chart = Chart(
        "The share of tokens that are right after a gold prefix (teacher-forced), and in greedy "
        "search (free-running), where a neighbouring step's label counts too. Much of that fall is "
        "words that only moved, so the last pane counts a token that is anywhere in the reference.",
        [*COLUMNS, "step", "tokens", "forced", "free", "forced_anywhere", "free_anywhere"],
    )
    for scene in scenes(spec, findings):
        curves = {row: precisions(row, spec.longest) for row in scene.rows.values()}
        chart.rows += [record for row, columns in curves.items() for record in table(row, columns)]
        x_label = f"{STEP} ({sample_of(scene.first)})"
        if len(curves) == 1:
            name = scene.first.name
            title = Name(f"{scene.title.text}: {name.text}", f"{scene.title.plain}: {name.plain}")
            chart.plots.append(replace(scene.plot(x_label, gaps(curves[scene.first])), title=title))
            continue
        labels = {
            "forced": "Teacher-forced",
            "free": "Free-running",
            "free_anywhere": "Free, anywhere",
        }
        for group in scene.groups(ROWS_A_PLOT):
            panes = [
                Pane(label, [row.line(curves[row]["step"], curves[row][key]) for row in group])
                for key, label in labels.items()
            ]
            chart.plots.append(scene.plot(x_label, panes))
    return chart


def gaps(columns: Columns) -> list[Pane]:
    """One model's two precisions and their difference, by each measure."""
    panes, x = [], columns["step"]
    for label, suffix in {"Precision": "", "Precision, anywhere": "_anywhere"}.items():
        forced, free = columns[f"forced{suffix}"], columns[f"free{suffix}"]
        lines = [
            Line(Name("Teacher-forced"), 0, x, forced),
            Line(Name("Free-running"), 1, x, free),
            Line(Name("Gap"), 0, x, forced - free, reference=True),
        ]
        panes.append(Pane(label, lines, level=0, height=1.3))
    return panes


def recovery(spec: FigureSpec, findings: Findings) -> Chart:
    chart = Chart(
        "One token of a gold prefix is replaced by a random one, the same for every row. Curves "
        "show how much teacher-forced precision that costs at the steps after it.",
        [*COLUMNS, "distance", "tokens", "clean", "corrupted"],
    )
    for scene in scenes(spec, findings):
        lines = {}
        for row in scene.rows.values():
            counts = pooled(row, lambda found: found.recovery.model_dump())
            tokens = counts["tokens"][: well_counted(counts["tokens"])]
            columns = {"distance": np.arange(len(tokens)) + 1, "tokens": tokens}
            columns |= {key: counts[key][: len(tokens)] / tokens for key in ("clean", "corrupted")}
            chart.rows += table(row, columns)
            lines[row] = row.line(columns["distance"], columns["clean"] - columns["corrupted"])
        x_label = f"Steps after the error ({sample_of(scene.first)})"
        for group in scene.groups(ROWS_A_PLOT):
            pane = Pane("Precision lost", [lines[row] for row in group], level=0, height=1.5)
            chart.plots.append(scene.plot(x_label, [pane]))
    return chart


def quality_by_beam(spec: FigureSpec, findings: Findings) -> Chart:
    fields = ("score", "length_ratio", "repetition")
    chart = Chart(
        "Quality as the beam grows. A model that prefers short or degenerate outputs gets worse "
        "when search finds them.",
        [*COLUMNS, "beam", *fields],
    )
    for scene in scenes(spec, findings):
        curves = {}
        for row in scene.rows.values():
            sizes = list(zip(*(found.beams for found in measured(row)), strict=True))
            curves[row] = {"beam": np.array([seeds[0].size for seeds in sizes])} | {
                key: np.array([fmean(getattr(beam, key) for beam in seeds) for seeds in sizes])
                for key in fields
            }
            chart.rows += table(row, curves[row])
        ticks = {float(size): str(size) for columns in curves.values() for size in columns["beam"]}
        labels = {"score": measured(scene.first)[0].metric, "length_ratio": "Length ratio"}
        x_label = f"Beam size ({sample_of(scene.first)})"
        for group in scene.groups(ROWS_A_PLOT):
            panes = [
                Pane(label, [row.line(curves[row]["beam"], curves[row][key]) for row in group])
                for key, label in labels.items()
            ]
            chart.plots.append(scene.plot(x_label, panes, ticks=ticks, log_x=True))
    return chart
