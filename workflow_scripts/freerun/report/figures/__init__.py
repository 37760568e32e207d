"""Figures by kind, each as PDF, PNG and CSV."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from freerun.report.figures.specs import FigureSpec

if TYPE_CHECKING:
    from freerun.report.results import Findings


@dataclass(frozen=True)
class Drawing:
    """What the page shows of a figure."""

    name: str
    spec: FigureSpec
    explanation: str
    plots: list[str]
    """The first of them, as SVG."""
    total: int


def write_figure(name: str, spec: FigureSpec, findings: "Findings", folder: Path) -> Drawing:
    """Write `folder/<name>.{pdf,png,csv}`."""
    # Planning reads the specs, and must not wait for matplotlib.
    from freerun.report.figures.drawing import write_chart
    from freerun.report.figures.kinds import CHARTS

    chart = CHARTS[spec.kind](spec, findings)
    return Drawing(name, spec, chart.caption, write_chart(chart, name, folder), len(chart.plots))
