"""A chart's files. The same chart always gives the same bytes."""

import io
import re
from collections import defaultdict
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from freerun.files import atomically
from freerun.report.figures.charts import Chart, HeatMap, Name, Pane, Plot
from freerun.report.figures.plots import COLUMN, Cell, draw_heat_map, draw_plot, size_of
from freerun.report.figures.styles import STYLE
from freerun.report.text import write_csv

EMPTY = Plot(Name("No finished run yet"), "", [Pane("", [])], ticks={})
DPI, MOST_PIXELS = 200, 12_000  # of a PNG's height
MOST_ON_PAGE = 24
# What an HTML page has no use for: the prologue, the metadata, and the ids of groups.
UNUSED_IN_SVG = re.compile(r'\A.*?(?=<svg)|<metadata>.*?</metadata>|(?<=<g) id="[^"]*"', re.S)
TAG = re.compile(r"<[^>]*>(?:\n *)?")
SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")  # a hundredth of a point cannot be seen

Drawn = list[tuple[Bbox, list[Axes]]]  # each plot's place in inches, and its axes


def write_chart(chart: Chart, name: str, folder: Path) -> list[str]:
    """Write `<name>.{pdf,png,csv}`, and return each plot as SVG, for a page to arrange."""
    write_csv(folder / f"{name}.csv", chart.columns, chart.rows)
    with matplotlib.style.context(["default", STYLE]):
        figure, drawn = lay_out(chart.plots or [EMPTY])
        with atomically(folder / f"{name}.pdf") as partial:
            figure.savefig(partial, format="pdf", metadata={"CreationDate": None})
        with atomically(folder / f"{name}.png") as partial:
            figure.savefig(
                partial, format="png", dpi=min(DPI, MOST_PIXELS / figure.get_figheight())
            )
        return [as_svg(figure, *each, f"{name}/{n}") for n, each in enumerate(drawn[:MOST_ON_PAGE])]


def lay_out(plots: list[Plot | HeatMap]) -> tuple[Figure, Drawn]:
    """Rows of plots, at most two columns of a paper wide."""
    sizes = list(map(size_of, plots))
    width = sizes[0][0]
    across = min(len(plots), round(2 * COLUMN / width))
    heights = [max(h for _, h in sizes[at : at + across]) for at in range(0, len(plots), across)]
    figure = Figure(figsize=(width * across, sum(heights)))
    drawn: Drawn = []
    scales: dict[object, list[tuple[Axes, Pane]]] = defaultdict(list)
    for index, (plot, (_, height)) in enumerate(zip(plots, sizes, strict=True)):
        cell = Cell(figure, width * (index % across), sum(heights[index // across :]))
        if isinstance(plot, HeatMap):
            stack = draw_heat_map(cell, plot)
        else:
            stack = draw_plot(cell, plot)
            scales[plot.scale or index] += zip(stack, plot.panes, strict=True)
        drawn.append((Bbox.from_bounds(cell.left, cell.top - height, width, height), stack))
    for panes in scales.values():
        share_limits(panes)
    return figure, drawn


def share_limits(panes: list[tuple[Axes, Pane]]) -> None:
    """One x range for all these panes, and one y range for those with the same label."""
    views = [(pane.label, axes.viewLim.frozen()) for axes, pane in panes]
    for axes, pane in panes:
        axes.set_xlim(*Bbox.union([view for _, view in views]).intervalx)
        if pane.lines and not pane.own_scale:
            alike = [view for label, view in views if label == pane.label]
            axes.set_ylim(*Bbox.union(alike).intervaly)


def as_svg(figure: Figure, place: Bbox, stack: list[Axes], salt: str) -> str:
    for axes in figure.axes:
        axes.set_visible(axes in stack)
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": salt}):  # ids that no other plot has
        figure.savefig(text, format="svg", bbox_inches=place, metadata={"Date": None})
    svg = UNUSED_IN_SVG.sub("", text.getvalue())
    return TAG.sub(lambda tag: SPARE_DIGITS.sub("", " ".join(tag[0].split())), svg)
