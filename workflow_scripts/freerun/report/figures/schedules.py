"""Figures of h(i, t), the probability of keeping a gold input. They need no training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from freerun.metrics.formulas import Array
from freerun.report.figures.charts import Chart, HeatMap, Line, Name, Pane, Plot, in_groups
from freerun.report.figures.exposure import STEP, precisions
from freerun.report.figures.scenes import scene_title, scenes
from freerun.report.figures.specs import FigureSpec
from freerun.report.results import Findings, RowSetup

COLUMNS = ["dataset", "model", "schedule", "label"]
LINES_A_PLOT = 8

Subject = tuple[str, str]  # a dataset and a model
EVERY: Subject = ("", "")


@dataclass(frozen=True)
class Schedule:
    name: Name
    steps: Array  # [I]
    kept: Array  # [I, T]


def schedules(spec: FigureSpec, findings: Findings) -> dict[Subject, list[Schedule]]:
    """Without a row to draw, the same `curves` serve every dataset and model."""
    curves: dict[Name, dict[str, Any]] = {
        Name(curve.label or name, name): {
            "method": curve.method,
            "options": curve.model_extra,
            "steps": spec.steps,
        }
        for name, curve in spec.curves.items()
    }
    subjects = {}
    for subject, rows in wanted_rows(spec, findings).items():
        own = {Name(row.label, name): row.schedule for name, row in rows.items() if row.schedule}
        if own or (curves and spec.measured):
            subjects[subject] = own | curves
    return {
        subject: [
            Schedule(name, *grid)
            for name, arguments in drawn.items()
            if (grid := findings.grid(arguments | {"longest": spec.longest}))
        ]
        for subject, drawn in (subjects or {EVERY: curves}).items()
    }


def wanted_rows(spec: FigureSpec, findings: Findings) -> dict[Subject, dict[str, RowSetup]]:
    return {
        (setup.dataset, setup.model): {
            name: setup.rows[name]
            for name in spec.strategies or ([] if spec.curves else setup.rows)
            if name in setup.rows
        }
        for setup in spec.covered(findings.setups)
    }


def left_out(spec: FigureSpec, findings: Findings) -> str:
    """A sentence for the caption, if a row's curve cannot be drawn."""
    unsettled = {
        name: f"{name} ({row.unsettled})"
        for rows in wanted_rows(spec, findings).values()
        for name, row in rows.items()
        if row.unsettled
    }
    rows = "; ".join(unsettled.values()).replace("`", "")
    return f" Not drawn, as only training settles the curve: {rows}." if rows else ""


def training_schedule(spec: FigureSpec, findings: Findings) -> Chart:
    caption = "The probability of keeping a gold input as training goes on." + left_out(
        spec, findings
    )
    chart = Chart(caption, [*COLUMNS, "training_step", "keep_gold"])
    for subject, found in schedules(spec, findings).items():
        lines = [Line(s.name, n, s.steps, s.kept.mean(axis=1)) for n, s in enumerate(found)]
        varies = any(np.ptp(each.kept, axis=1).any() for each in found)
        note = f"Mean over the first {spec.longest} decoding steps" if varies else ""
        add(chart, findings, subject, lines, ("Training step i", "Probability of gold, f(i)"), note)
    return chart


def decoding_schedule(spec: FigureSpec, findings: Findings) -> Chart:
    y_label, column, caption = (
        ("Sum of 1 − g(t)", "replaced_so_far", "The expected number of replaced inputs up to")
        if spec.accumulate
        else ("1 − g(t)", "replaced", "The probability of replacing a gold input at")
    )
    chart = Chart(
        f"{caption} each decoding step, at the end of training.{left_out(spec, findings)}",
        [*COLUMNS, "decoding_step", column],
    )
    shape: Callable[[Array], Array] = np.cumsum if spec.accumulate else np.asarray
    diagnosed = {
        (scene.first.runs[0].dataset, scene.first.runs[0].model): scene.first
        for scene in scenes(spec, findings)
    }
    for subject, found in schedules(spec, findings).items():
        steps = np.arange(spec.longest)
        lines = [Line(s.name, n, steps, shape(1 - s.kept[-1])) for n, s in enumerate(found)]
        note = f"Not measured yet: {spec.measured}" if spec.measured else ""
        if row := diagnosed.get(subject):
            note, measured = "", precisions(row, spec.longest)
            errors = shape(1 - measured["free"])
            name = Name("Measured errors", row.strategy)
            lines.append(Line(name, 0, measured["step"], errors, reference=True))
        add(chart, findings, subject, lines, (f"{STEP} t", y_label), note)
    return chart


def add(
    chart: Chart,
    findings: Findings,
    subject: Subject,
    lines: list[Line],
    labels: tuple[str, str],
    note: str,
) -> None:
    chart.rows += [
        [*subject, line.name.plain, line.name.text, x, y]
        for line in lines
        for x, y in zip(np.asarray(line.x).tolist(), np.asarray(line.y).tolist(), strict=True)
    ]
    title = Name("") if subject == EVERY else scene_title(findings, *subject)
    references = [line for line in lines if line.reference]
    for group in in_groups([line for line in lines if not line.reference], LINES_A_PLOT):
        pane = Pane(labels[1], [*group, *references], height=1.8)
        chart.plots.append(Plot(title, labels[0], [pane], scale=subject, note=note))


def schedule_map(spec: FigureSpec, findings: Findings) -> Chart:
    caption = "The probability h(i, t) of keeping a gold input. Lighter is higher."
    caption += left_out(spec, findings)
    chart = Chart(caption, [*COLUMNS, "training_step", "decoding_step", "keep_gold"])
    subjects = schedules(spec, findings)
    for subject, found in subjects.items():
        for each in found:
            chart.rows += [
                [*subject, each.name.plain, each.name.text, step, slot, kept]
                for step, row in zip(each.steps.tolist(), each.kept.tolist(), strict=True)
                for slot, kept in enumerate(row)
            ]
            place = f" ({', '.join(subject)})" if len(subjects) > 1 else ""
            title = Name(each.name.text + place, each.name.plain + place)
            chart.plots.append(HeatMap(title, each.steps, each.kept))
    return chart
