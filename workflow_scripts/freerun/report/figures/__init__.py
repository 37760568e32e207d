"""Figures by kind, each as PDF, PNG and CSV."""

from pathlib import Path
from typing import TYPE_CHECKING

from freerun.files import write_json
from freerun.report.figures.specs import FigureSpec

if TYPE_CHECKING:
    from freerun.report.results import Findings


def write_figure(name: str, spec: FigureSpec, findings: "Findings", folder: Path) -> None:
    """Write `folder/<name>.{pdf,png,csv}`, and what the page shows of the figure."""
    # Planning reads the specs, and must not wait for matplotlib.
    from freerun.report.figures.drawing import write_chart
    from freerun.report.figures.kinds import CHARTS

    chart = CHARTS[spec.kind](spec, findings)
    plots = write_chart(chart, name, folder)
    shown = {"explanation": chart.caption, "plots": plots, "total": len(chart.plots)}
    write_json(page_file(folder, name), shown)


def page_file(folder: Path, name: str) -> Path:
    return folder / ".page" / f"{name}.json"
