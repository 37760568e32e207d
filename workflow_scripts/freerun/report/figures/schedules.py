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
from freerun.report.selection import rank

COLUMNS = ["dataset", "model", "schedule", "label"]
LINES_A_PLOT = 8
FITTED = " A decay that leaves k to the data is drawn with the published constant."
UNTRAINED: dict[str, Any] = {"method": "", "options": {}, "finetune": {}}

Subject = tuple[str, str]  # a dataset and a model
EVERY: Subject = ("", "")


@dataclass(frozen=True)
class Schedule:
    name: Name
    steps: Array  # [I]
    kept: Array  # [I, T]


def schedules(spec: FigureSpec, findings: Findings) -> dict[Subject, list[Schedule]]:
    """Without a row to draw, the same `curves` serve every dataset and model."""
    curves = {
        name: RowSetup(label=spec.curves[name].label or name, **UNTRAINED, schedule=arguments)
        for name, arguments in spec.curve_arguments().items()
    }
    subjects: dict[Subject, dict[str, RowSetup]] = {}
    for setup in findings.setups:
        names = sorted(setup.rows, key=lambda name: rank(name, spec.strategies))
        wanted = spec.strategies or ([] if curves else names)
        rows = {n: setup.rows[n] for n in names if n in wanted and setup.rows[n].schedule}
        if spec.covers(setup.dataset, setup.model) and (rows or (curves and spec.measured)):
            subjects[setup.dataset, setup.model] = rows | curves
    return {
        subject: [
            Schedule(Name(row.label, name), *grid)
            for name, row in rows.items()
            if (grid := findings.grid(up_to(row, spec.longest)))
        ]
        for subject, rows in (subjects or {EVERY: curves}).items()
    }


def up_to(row: RowSetup, longest: int) -> RowSetup:
    return row.model_copy(update={"schedule": {**(row.schedule or {}), "longest": longest}})


def training_schedule(spec: FigureSpec, findings: Findings) -> Chart:
    caption = "The probability of keeping a gold input as training goes on."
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
        f"{caption} each decoding step, at the end of training.{FITTED}",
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
    chart = Chart(caption + FITTED, [*COLUMNS, "training_step", "decoding_step", "keep_gold"])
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
