"""Gains by source length: the buckets, and each strategy's numbers in them."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from freerun.metrics.formulas import Array, bleu, length_ratio
from freerun.metrics.scores import primary_language, read_segments
from freerun.metrics.significance import FEW_SEGMENTS, Gain
from freerun.report.panels import Panel

WITHOUT_SPACES = {
    *["zh", "zho", "cmn", "yue", "ja", "jpn", "th", "tha", "lo", "lao"],
    *["km", "khm", "my", "mya", "bo", "bod", "dz", "dzo"],
}
MOST_BUCKETS = 8
WIDTHS = [step * 10**power for power in range(7) for step in (1, 2, 5)]


@dataclass(frozen=True)
class Bucket:
    shortest: int
    longest: int
    segments: Array  # their line numbers, from 0


@dataclass(frozen=True)
class Point:
    """One strategy in one bucket; means over seeds."""

    bleu: float
    length_ratio: float
    gain: Gain | None  # None for a control


@dataclass(frozen=True)
class LengthProfile:
    panel: Panel
    unit: str
    buckets: list[Bucket]
    points: dict[str, list[Point]]  # by strategy, one for each bucket


def length_profile(panel: Panel) -> LengthProfile:
    words = [line.split() for line in read_segments(panel.source)]
    by_character = primary_language(panel.source_language) in WITHOUT_SPACES
    lengths = [sum(map(len, line)) if by_character else len(line) for line in words]
    buckets = length_buckets(np.array(lengths))
    points: dict[str, list[Point]] = {name: [] for name in panel.rows}
    for bucket in buckets:
        gains = panel.gains("bleu", bucket.segments)
        for name, row in panel.rows.items():
            totals = np.stack([s.statistics[bucket.segments].sum(axis=0) for s in row.of("bleu")])
            point = Point(fmean(bleu(totals)), fmean(length_ratio(totals)), gains.get(name))
            points[name].append(point)
    return LengthProfile(panel, "characters" if by_character else "words", buckets, points)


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
