"""One plot in its cell of a figure. Sizes are inches: automatic layout would triple the time."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from freerun.report.figures.charts import HeatMap, Line, Name, Pane, Plot
from freerun.report.figures.styles import look, wrapped

COLUMN = 3.4  # of a two-column paper
LEFT, RIGHT, GAP, TEXT_LINE = 0.66, 0.14, 0.12, 0.125
MAP_WIDTH, MAP_HEIGHT = 2 * COLUMN / 3, 2.25
MOST_MARKERS, MOST_BARS = 8, 20


@dataclass(frozen=True)
class Cell:
    figure: Figure
    left: float
    top: float  # from the figure's bottom

    def axes(self, left: float, down: float, width: float, height: float) -> Axes:
        across, up = self.figure.get_size_inches()
        bottom = self.top - down - height
        box = ((self.left + left) / across, bottom / up, width / across, height / up)
        return self.figure.add_axes(box)


def size_of(plot: Plot | HeatMap) -> tuple[float, float]:
    if isinstance(plot, HeatMap):
        return MAP_WIDTH, MAP_HEIGHT
    lines = [1.1 * label.count("\n") + 1.3 for label, _ in legend_of(plot)]
    half = math.ceil(len(lines) / 2)
    legend = TEXT_LINE * max(sum(lines[:half]), sum(lines[half:]))
    panes = sum(pane.height + GAP for pane in plot.panes)
    return COLUMN, room_above(plot) + panes + room_below(plot) + legend


def title_of(plot: Plot) -> str:
    return wrapped(plot.title, 2.7, 2, size=8, bold=True)


def room_above(plot: Plot) -> float:
    return 0.3 + TEXT_LINE * title_of(plot).count("\n")


def room_below(plot: Plot) -> float:
    """For the ticks, the axis's label and the note."""
    tick_lines = max((text.count("\n") for text in (plot.ticks or {}).values()), default=0)
    return 0.36 + TEXT_LINE * (tick_lines + len(x_label_of(plot).splitlines()) - 1)


def x_label_of(plot: Plot) -> str:
    texts = filter(None, (plot.x_label, plot.note))
    return "\n".join(wrapped(Name(text), 2.8, 2, size=7.5) for text in texts)


def legend_of(plot: Plot) -> list[tuple[str, Line]]:
    lines: dict[tuple[int, bool], list[Line]] = {}
    for line in (line for pane in plot.panes for line in pane.lines):
        lines.setdefault((line.style, line.reference), []).append(line)
    longest = [max(alike, key=lambda line: len(line.x)) for alike in lines.values()]
    return [(wrapped(line.name, 1.3, 3), line) for line in longest]


def draw_plot(cell: Cell, plot: Plot) -> list[Axes]:
    down, width = room_above(plot), COLUMN - LEFT - RIGHT
    stack: list[Axes] = []
    for pane in plot.panes:
        axes = cell.axes(LEFT, down, width, pane.height)
        draw_pane(axes, pane)
        axes.yaxis.set_label_coords(-0.42 / width, 0.5)
        mark_x(axes, plot)
        axes.tick_params(labelbottom=pane is plot.panes[-1])
        stack.append(axes)
        down += pane.height + GAP
    stack[0].set_title(title_of(plot))
    stack[-1].set_xlabel(x_label_of(plot))
    if legend := legend_of(plot):
        top = cell.top - down - room_below(plot) + 0.1
        stack[-1].legend(
            [Line2D([], [], **look(line)) for _, line in legend],
            [label for label, _ in legend],
            loc="upper center",
            bbox_to_anchor=np.divide((cell.left + COLUMN / 2, top), cell.figure.get_size_inches()),
            bbox_transform=cell.figure.transFigure,
            ncols=2,
            columnspacing=0.8,
            handlelength=2.6,
            handletextpad=0.5,
            labelspacing=0.35,
        )
    return stack


def draw_pane(axes: Axes, pane: Pane) -> None:
    for line in pane.lines:
        style = look(line)
        every = math.ceil(len(line.x) / MOST_MARKERS) if len(line.x) > 12 else 1
        # Staggered, so that the markers of lines that coincide all show.
        axes.plot(line.x, line.y, markevery=(3 * line.style % every, every), **style)
        if line.interval and len(line.x) <= MOST_BARS:
            axes.vlines(line.x, *line.interval, color=style["color"], linewidth=0.6, alpha=0.7)
        elif line.interval:
            axes.fill_between(line.x, *line.interval, color=style["color"], alpha=0.15, lw=0)
        if line.trend:
            axes.plot(*line.trend, color=style["color"], linewidth=2.2, alpha=0.3, zorder=1.8)
    if pane.level is not None:
        axes.axhline(pane.level, color="0.4", linewidth=0.6, zorder=1.9)
    axes.set_ylabel(pane.label)
    axes.margins(y=0.08)
    axes.yaxis.set_major_locator(MaxNLocator(round(2 + 3 * pane.height), steps=[1, 2, 5, 10]))
    if not pane.lines:
        axes.set_yticks([])
        axes.text(0.5, 0.7, "Nothing to show", ha="center", transform=axes.transAxes)


def mark_x(axes: Axes, plot: Plot) -> None:
    if plot.log_x:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if plot.ticks is None:
        mark_steps(axes, 6)
        return
    widest = max((len(text.split("\n")[0]) for text in plot.ticks.values()), default=1)
    size = min(7, 260 / max(1, widest * len(plot.ticks)))  # side by side
    axes.set_xticks(list(plot.ticks), list(plot.ticks.values()), fontsize=size)


def mark_steps(axes: Axes, most: int) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def draw_heat_map(cell: Cell, heat: HeatMap) -> list[Axes]:
    axes = cell.axes(0.5, 0.36, MAP_WIDTH - 0.66, MAP_HEIGHT - 0.78)
    x, y, values = heat.steps, np.arange(heat.values.shape[1]), heat.values.T
    # The outer edges lie just outside 0 and 1, so that both are filled.
    levels = np.linspace(0, 1, 11) + np.linspace(-1e-6, 1e-6, 11)
    axes.contourf(x, y, values, levels, cmap="cividis")
    crossed = [level for level in (0.2, 0.4, 0.6, 0.8, 0.9) if values.min() < level < values.max()]
    if crossed:
        colours = ["white" if level < 0.5 else "black" for level in crossed]
        lines = axes.contour(x, y, values, crossed, colors=colours, linewidths=0.5)
        paths = [np.asarray(path.vertices) for path in lines.get_paths()]
        # Left to itself, matplotlib puts labels at the edges, where they are cut.
        axes.clabel(lines, fontsize=6.5, fmt="%.1f", manual=[p[len(p) // 2] for p in paths])
    else:
        axes.text(0.5, 0.5, f"{values.mean():.2f}", backgroundcolor="w", transform=axes.transAxes)
    title = wrapped(heat.title, 1.8, 2, size=8, bold=True)
    axes.set(title=title, xlabel="Training step i", ylabel="Decoding step t")
    axes.grid(False)
    mark_steps(axes, 4)
    return [axes]
