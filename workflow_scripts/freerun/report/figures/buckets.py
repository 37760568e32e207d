"""Segments grouped by the length of their source."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from freerun.metrics.formulas import Array
from freerun.metrics.significance import FEW_SEGMENTS

MOST_BUCKETS = 8
WIDTHS = [step * 10**power for power in range(7) for step in (1, 2, 5)]


@dataclass(frozen=True)
class Bucket:
    shortest: int
    longest: int
    segments: Array  # their line numbers, from 0

    @property
    def tick(self) -> str:
        end = f"–{self.longest}" if self.longest > self.shortest else ""
        return f"{self.shortest}{end}\n({len(self.segments)})"


def fixed_buckets(lengths: Array, bins: list[int]) -> list[Bucket]:
    """Those that have a segment. Longer sources than the last bin's are left out."""
    buckets = [
        Bucket(below + 1, longest, np.flatnonzero((lengths > below) & (lengths <= longest)))
        for below, longest in pairwise([0, *bins])
    ]
    return [bucket for bucket in buckets if len(bucket.segments)]


def length_buckets(lengths: Array) -> list[Bucket]:
    """Buckets of one round width; the thinnest joins its thinner neighbour until none is thin."""
    # The few longest sources end up in one bucket anyway, so they do not set the width.
    usual = np.quantile(lengths, 0.95, method="lower")
    width = next(width for width in WIDTHS if width * MOST_BUCKETS >= usual)
    slots = np.clip((lengths - 1) // width, 0, MOST_BUCKETS - 1)
    groups = [np.flatnonzero(slots == slot) for slot in np.unique(slots)]
    while len(groups) > 1 and min(sizes := [*map(len, groups)]) < FEW_SEGMENTS:
        thinnest = sizes.index(min(sizes))
        pairs = [first for first in (thinnest - 1, thinnest) if 0 <= first < len(groups) - 1]
        first = min(pairs, key=lambda first: sizes[first] + sizes[first + 1])
        groups[first : first + 2] = [np.union1d(groups[first], groups[first + 1])]
    return [Bucket(int(lengths[group].min()), int(lengths[group].max()), group) for group in groups]
