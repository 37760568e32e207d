"""Learning curves, from the runs' logs."""

import json
from collections import defaultdict
from statistics import fmean

import numpy as np

from freerun.files import read_lines
from freerun.metrics.formulas import METRICS
from freerun.report.figures.charts import Chart, Line, Pane
from freerun.report.figures.scenes import COLUMNS, Row, scenes
from freerun.report.figures.specs import FigureSpec, Quantity
from freerun.report.results import PRETRAINED, Findings, Result

ROWS_A_PLOT = 4
MOST_POINTS = 120
LABELS: dict[Quantity, str] = {
    "loss": "Training loss",
    "valid": "Validation",
    "train": "Training-set",
}

Curves = dict[Quantity, dict[int, list[float]]]  # by step, each seed's value


def learning_curves(spec: FigureSpec, findings: Findings) -> Chart:
    chart = Chart(
        "Means over seeds, with their range. Each method logs its own loss, so compare the losses' "
        "trends and not their levels.",
        [*COLUMNS, "seed", "step", "quantity", "value"],
    )
    for scene in scenes(spec, findings):
        curves: dict[str, Curves] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        labels = dict(LABELS)
        for name, row in scene.rows.items():
            for run in row.runs:
                for step, quantity, values in logged(run, spec.show):
                    chart.rows += [[*row.cells, run.seed, step, *item] for item in values.items()]
                    curves[name][quantity][step].append(fmean(values.values()))
                    labels[quantity] = label_of(quantity, list(values))
        stages = [
            ("Update of fine-tuning", group) for group in scene.groups(ROWS_A_PLOT, PRETRAINED)
        ]
        if PRETRAINED in scene.rows:
            stages.insert(0, ("Update of pretraining", [scene.rows[PRETRAINED]]))
        for x_label, group in stages:
            panes = [
                Pane(labels[quantity], lines, height=1.1, own_scale=quantity == "loss")
                for quantity in spec.show
                if (lines := lines_of(group, curves, quantity))
            ]
            if panes:
                chart.plots.append(scene.plot(x_label, panes))
    return chart


def logged(run: Result, show: list[Quantity]) -> list[tuple[int, Quantity, dict[str, float]]]:
    """After any preparation: the step, the quantity, and its values by their names in the log."""
    if not (run.run and run.record and run.record["budget"]["steps"]):  # it was not trained
        return []
    keys = {
        quantity: ["loss"] if quantity == "loss" else [f"{quantity}_{name}" for name in METRICS]
        for quantity in show
    }
    return [
        (row["step"], quantity, values)
        for row in map(json.loads, read_lines(run.run / "log.jsonl"))
        for quantity in show
        if (values := {key: row[key] for key in keys[quantity] if key in row})
        and row["step"] >= (1 if quantity == "loss" else 0)
    ]


def label_of(quantity: Quantity, keys: list[str]) -> str:
    if quantity == "loss":
        return LABELS[quantity]
    score = METRICS[keys[0].partition("_")[2]].label if len(keys) == 1 else "ROUGE"
    return f"{LABELS[quantity]} {score}"


def lines_of(group: list[Row], curves: dict[str, Curves], quantity: Quantity) -> list[Line]:
    lines = []
    for row in group:
        if curve := curves[row.strategy][quantity]:
            # Neighbouring steps are averaged, which bounds the size of a long run's drawing.
            parts = np.array_split(sorted(curve), min(len(curve), MOST_POINTS))
            table = [[[s, fmean(curve[s]), min(curve[s]), max(curve[s])] for s in p] for p in parts]
            x, y, low, high = np.transpose([np.mean(part, axis=0) for part in table])
            lines.append(row.line(x, y, (low, high) if (low < high).any() else None))
    return lines
