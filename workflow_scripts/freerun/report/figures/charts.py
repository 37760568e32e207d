"""A figure as plain data. Each kind of figure makes one, and `drawing` draws them all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from freerun.metrics.formulas import Array

Each = TypeVar("Each")
Values = Sequence[float] | Array


@dataclass(frozen=True)
class Name:
    """Free text, and what stands in for it where the font lacks its script."""

    text: str
    plain: str = ""


@dataclass(frozen=True)
class Line:
    name: Name
    style: int
    """Lines with the same style look alike in every plot."""
    x: Values
    y: Values
    interval: tuple[Values, Values] | None = None
    reference: bool = False
    """What the others are compared with, and so black."""
    trend: tuple[Values, Values] | None = None


@dataclass(frozen=True)
class Pane:
    label: str
    lines: list[Line]
    level: float | None = None
    """The value that means no difference, which gets a rule."""
    height: float = 1.0  # inches
    own_scale: bool = False
    """Keep its y range, whatever the plot's `scale`."""


@dataclass(frozen=True)
class Plot:
    """Panes above each other with one x axis and one legend, a column wide."""

    title: Name
    x_label: str
    panes: list[Pane]
    ticks: dict[float, str] | None = None
    log_x: bool = False
    scale: object = None
    """Plots with the same value here share their axes' limits."""
    note: str = ""


@dataclass(frozen=True)
class HeatMap:
    title: Name
    steps: Array  # [I]
    values: Array  # [I, T], from 0 to 1


@dataclass
class Chart:
    caption: str
    columns: list[str]
    rows: list[list[object]] = field(default_factory=list)
    plots: list[Plot | HeatMap] = field(default_factory=list)


def in_groups(items: list[Each], most: int) -> list[list[Each]]:
    """Spread evenly over as few groups as can be read. There is always one."""
    groups = np.array_split(np.arange(len(items)), max(math.ceil(len(items) / most), 1))
    return [[items[index] for index in group] for group in groups]
