"""Gain against the time that it took to train."""

import math
from dataclasses import astuple

from freerun.report.costs import costs_by_seed, relative
from freerun.report.figures.charts import Chart, Pane
from freerun.report.figures.scenes import COLUMNS, Row, scenes
from freerun.report.figures.specs import FigureSpec
from freerun.report.results import PRETRAINED, Findings

ROWS_A_PLOT = 20


def gain_by_cost(spec: FigureSpec, findings: Findings) -> Chart:
    reference = spec.reference or "the control"
    chart = Chart(
        f"Gain over {reference} on {spec.split}, with uncorrected 95 % intervals, against the time "
        "of fine-tuning, preparation included. Runs that shared a machine slowed each other.",
        [*COLUMNS, "control", "metric", "time_ratio", "gain", "gain_low", "gain_high", "p_value"],
    )
    for scene in scenes(spec, findings):
        gains, lines = scene.gains(), {}
        for name, gain in gains.items():
            row = scene.rows[name]
            if name != PRETRAINED and (ratio := time_ratio(row, scene.rows[row.against or name])):
                chart.rows.append([*row.cells, row.against, scene.metric, ratio, *astuple(gain)])
                lines[name] = row.line([ratio], [gain.value], ([gain.low], [gain.high]))
        ticks = ticks_around([float(line.x[0]) for line in lines.values()])
        for group in scene.groups(ROWS_A_PLOT, without=PRETRAINED):
            points = [lines[row.strategy] for row in group if row.strategy in lines]
            origin = [row.line([1], [0]) for row in group if points and row.against is None]
            pane = Pane(scene.gain_label, [*points, *origin], level=0, height=2)
            x_label = f"Training time, relative to {reference}"
            chart.plots.append(scene.plot(x_label, [pane], ticks=ticks, log_x=True))
    return chart


def time_ratio(row: Row, reference: Row) -> float | None:
    """None if either has not been trained."""
    return relative(costs_by_seed(row.runs), costs_by_seed(reference.runs), "seconds")


def ticks_around(ratios: list[float]) -> dict[float, str]:
    """Round factors for a logarithmic axis, from just below 1 and these to just above."""
    low, high = min([1, *ratios]), max([1, *ratios])
    steps = (
        [1, 1.2, 1.5, 2, 3, 5, 7] if high / low < 4 else [1, 2, 5] if high / low < 50 else [1, 3]
    )
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    rounds = [step * 10.0**power for power in powers for step in steps]
    first, last = max(x for x in rounds if x <= low), min(x for x in rounds if x >= high)
    return {x: f"{x:g}×" for x in rounds if first <= x <= last}
