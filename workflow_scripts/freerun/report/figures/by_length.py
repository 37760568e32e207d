"""The figure of gain by source length."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import findfont, get_font
from matplotlib.ticker import MaxNLocator

from freerun.files import atomically
from freerun.report.lengths import LengthProfile, length_profile
from freerun.report.panels import Row, load_panels
from freerun.report.results import Result
from freerun.report.text import write_csv

FONT = "DejaVu Sans"  # ships with matplotlib, so every machine draws the same figure
STYLE: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": 7.5,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "0.92",
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
# Okabe and Ito's colours; the markers tell the lines apart in greyscale.
LINES = [("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "D")]
CONTROL_DASHES = ["--", ":", "-.", "-"]
PLOT_INCHES = (3.4, 3.4)  # one column of a two-column paper
CSV_COLUMNS = [
    *["dataset", "model", "split", "strategy", "label", "control"],
    *["unit", "shortest", "longest", "segments", "bleu", "length_ratio"],
    *["gain", "gain_low", "gain_high", "p_value"],
]


def write_gain_by_length(results: list[Result], name: str, output: Path) -> None:
    """Write `output/<name>.{pdf,png,csv}`, with a panel for each dataset and model."""
    profiles = [length_profile(panel) for panel in load_panels(results)]
    write_csv(output / f"{name}.csv", CSV_COLUMNS, csv_rows(profiles))
    with matplotlib.style.context(["default", STYLE]):
        figure = gain_by_length(profiles)
        with atomically(output / f"{name}.pdf") as partial:
            figure.savefig(partial, format="pdf", metadata={"CreationDate": None})
        figure.set_layout_engine("none")  # laying out takes most of the time, and is done
        with atomically(output / f"{name}.png") as partial:
            figure.savefig(partial, format="png", dpi=200)


def csv_rows(profiles: list[LengthProfile]) -> Iterator[list[object]]:
    for profile in profiles:
        panel = profile.panel
        for name, row in panel.rows.items():
            for bucket, point in zip(profile.buckets, profile.points[name], strict=True):
                yield [
                    *[panel.dataset, panel.model, panel.split, name, row.label, row.control],
                    *[profile.unit, bucket.shortest, bucket.longest, len(bucket.segments)],
                    *[point.bleu, point.length_ratio],
                    *(astuple(point.gain) if point.gain else [None] * 4),
                ]


def gain_by_length(profiles: list[LengthProfile]) -> Figure:
    plots = [(profile, rows) for profile in profiles for rows in row_groups(profile)]
    across = min(len(plots), 2 if len(plots) == 4 else 3)
    down = math.ceil(len(plots) / across)
    figure = Figure(figsize=(PLOT_INCHES[0] * across, PLOT_INCHES[1] * down), layout="constrained")
    grid = figure.add_gridspec(down, across)
    first_axes: dict[str, tuple[Axes, Axes]] = {}
    for index, (profile, rows) in enumerate(plots):
        axes = draw_plot(figure.add_subfigure(grid[index]), profile, rows)
        # One panel's plots share their scales, so that all its strategies can be compared.
        for own, first in zip(axes, first_axes.setdefault(profile.panel.title, axes), strict=True):
            if own is not first:
                own.sharey(first)
                own.autoscale(axis="y")
    return figure


def row_groups(profile: LengthProfile) -> list[list[Row]]:
    """The rows to draw, spread evenly over as few plots as can be read."""
    # The copied source is tens of points behind, and would flatten every other line.
    rows = [row for row in profile.panel.rows.values() if row.control and row.strategy != "copy"]
    plots = max(math.ceil(len(rows) / len(LINES)), 1)
    return [[rows[i] for i in group] for group in np.array_split(np.arange(len(rows)), plots)]


def draw_plot(figure: SubFigure, profile: LengthProfile, rows: list[Row]) -> tuple[Axes, Axes]:
    """Gains with their intervals above, and the length ratios that may explain them below."""
    gains, ratios = figure.subplots(2, sharex=True, height_ratios=[2.5, 1])
    positions = np.arange(len(profile.buckets))
    legend = []
    for index, (row, (color, marker)) in enumerate(zip(rows, LINES, strict=False)):
        points = profile.points[row.strategy]
        x = positions + 0.14 * (index - (len(rows) - 1) / 2)  # side by side, not on top
        value, low, high, _ = np.array([astuple(point.gain) for point in points if point.gain]).T
        gains.vlines(x, low, high, color=color, linewidth=0.7, alpha=0.7)
        (line,) = gains.plot(x, value, color=color, marker=marker)
        ratios.plot(x, [point.length_ratio for point in points], color=color, marker=marker, ms=2.5)
        legend.append((line, legend_label(row)))

    controls = [row for row in profile.panel.rows.values() if row.control is None]
    controls = [row for row in controls if row.strategy in {r.control for r in rows}] or controls
    for row, dashes in zip(controls, CONTROL_DASHES, strict=False):
        ratio = [point.length_ratio for point in profile.points[row.strategy]]
        (line,) = ratios.plot(positions, ratio, color="0.2", linestyle=dashes, marker="x", ms=3)
        legend.append((line, legend_label(row)))

    gains.axhline(0, color="0.2", linewidth=0.7, linestyle="--", zorder=1.9)
    handles, labels = zip(*legend, strict=True)
    figure.legend(handles, labels, loc="outside lower center", ncols=2, columnspacing=1)
    if not rows:
        gains.set_yticks([])
        gains.text(0.5, 0.7, "No strategy to compare", ha="center", transform=gains.transAxes)
    label_axes(gains, ratios, profile)
    return gains, ratios


def label_axes(gains: Axes, ratios: Axes, profile: LengthProfile) -> None:
    gains.set_title(textwrap.fill(profile.panel.title, 45), fontsize=8, fontweight="bold")
    gains.set_ylabel("BLEU gain over the control\n(95 % interval)")
    ratios.set_ylabel("Length\nratio")
    ratios.yaxis.set_major_locator(MaxNLocator(3))
    ratios.margins(y=0.15)
    ticks = [
        f"{bucket.shortest}"
        + (f"–{bucket.longest}" if bucket.longest > bucket.shortest else "")
        + f"\n({len(bucket.segments)})"
        for bucket in profile.buckets
    ]
    characters = len(ticks) * max(len(tick.split("\n")[0]) for tick in ticks)
    ratios.set_xticks(range(len(ticks)), ticks, fontsize=min(7, 260 / characters))  # side by side
    ratios.set_xlim(-0.5, len(ticks) - 0.5)
    ratios.set_xlabel(f"Source length in {profile.unit} (segments)")


def legend_label(row: Row) -> str:
    """The label, or the strategy's name where the font would draw empty boxes."""
    font = get_font(findfont(FONT))
    drawable = all(font.get_char_index(ord(character)) for character in row.label)
    return textwrap.fill(row.label if drawable else row.strategy, 24, max_lines=3, placeholder="…")
