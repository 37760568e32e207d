"""Figures by kind, each as PDF, PNG and CSV."""

from pathlib import Path
from typing import TYPE_CHECKING

from freerun.report.figures.specs import FigureSpec

if TYPE_CHECKING:
    from freerun.report.results import Findings


def write_figure(name: str, spec: FigureSpec, findings: "Findings", folder: Path) -> None:
    """Write `folder/<name>.{pdf,png,csv}`, and the `.svg` that the page shows."""
    from freerun.report.figures.drawing import draw  # planning must not wait for matplotlib

    draw(name, spec, findings, folder)
