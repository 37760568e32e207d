"""Gain by source length, above the length ratios that may explain it."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.polynomial import Polynomial

from freerun.metrics.formulas import Array, length_ratio, metric
from freerun.metrics.scores import read_segments
from freerun.metrics.significance import Gain
from freerun.report.figures.buckets import Bucket, fixed_buckets, length_buckets
from freerun.report.figures.charts import Chart, Line, Pane
from freerun.report.figures.scenes import Row, Scene, scenes
from freerun.report.figures.specs import FigureSpec
from freerun.report.results import COPY, UNTUNED, Findings
from freerun.report.words import by_character, words

COLUMNS = [
    *["dataset", "model", "split", "strategy", "label", "control"],
    *["unit", "shortest", "longest", "segments", "bleu", "length_ratio"],
    *["gain", "gain_low", "gain_high", "p_value", "metric", "score"],
]
ROWS_A_PLOT = 4


@dataclass(frozen=True)
class Point:
    """One strategy in one bucket; means over seeds."""

    score: float
    length_ratio: float
    gain: Gain | None  # None for a reference


def gain_by_length(spec: FigureSpec, findings: Findings) -> Chart:
    caption = (
        f"Gain over {spec.reference or 'the control'} on {spec.split} by source length, with "
        "uncorrected 95 % intervals. Many gains are only longer outputs: see the ratios below them."
    )
    chart = Chart(caption + " Broad lines are polynomial trends." * bool(spec.trend), COLUMNS)
    far_behind = COPY if UNTUNED in (*spec.strategies, spec.reference) else UNTUNED
    for scene in scenes(spec, findings):
        run = scene.first.runs[0]
        setup = findings.setup(run.dataset, run.model)
        language = setup.target_language if setup else ""
        lengths = lengths_in(run.source, run.source_language)
        unit = "characters" if by_character(run.source_language) else "words"
        buckets = fixed_buckets(lengths, spec.bins) if spec.bins else length_buckets(lengths)
        gains = [scene.gains(bucket.segments) for bucket in buckets]
        points = {}
        for name, row in scene.rows.items():
            values = zip(
                scores_of(row, scene, buckets), ratios_of(row, language, buckets), strict=True
            )
            points[name] = [
                Point(*own, all_.get(name)) for own, all_ in zip(values, gains, strict=True)
            ]
            chart.rows += [
                [
                    *[run.dataset, run.model, run.split, name, row.name.text, row.against],
                    *[unit, bucket.shortest, bucket.longest, len(bucket.segments)],
                    *[point.score if scene.metric == "bleu" else None, point.length_ratio],
                    *(astuple(point.gain) if point.gain else [None] * 4),
                    *[scene.metric, point.score],
                ]
                for bucket, point in zip(buckets, points[name], strict=True)
            ]
        ticks = {float(place): bucket.tick for place, bucket in enumerate(buckets)}
        for group in scene.groups(ROWS_A_PLOT, far_behind) if buckets else []:
            panes = panes_of(scene, group, points, buckets, spec.trend)
            x_label = f"Source length in {unit} (segments)"
            chart.plots.append(scene.plot(x_label, panes, ticks=ticks))
    return chart


def lengths_in(file: Path | None, language: str) -> Array:
    assert file, "a scored run has its texts"
    return np.array([len(words(line, language)) for line in read_segments(file)])


def totals_of(row: Row, name: str, bucket: Bucket) -> Array:
    """[seeds, statistics]."""
    return np.stack([each[name].statistics[bucket.segments].sum(0) for each in row.scores.values()])


def scores_of(row: Row, scene: Scene, buckets: list[Bucket]) -> list[float]:
    formula = metric(scene.metric).formula
    return [fmean(formula(totals_of(row, scene.metric, bucket))) for bucket in buckets]


def ratios_of(row: Row, language: str, buckets: list[Bucket]) -> list[float]:
    """As BLEU's brevity penalty sees them, and without BLEU in words of the first reference."""
    if all("bleu" in scores for scores in row.scores.values()):
        return [fmean(length_ratio(totals_of(row, "bleu", bucket))) for bucket in buckets]
    produced = np.mean([lengths_in(run.output, language) for run in row.runs], axis=0)
    wanted = lengths_in(row.runs[0].references[0], language)
    return [float(produced[b.segments].sum() / max(1, wanted[b.segments].sum())) for b in buckets]


def panes_of(
    scene: Scene,
    group: list[Row],
    points: dict[str, list[Point]],
    buckets: list[Bucket],
    degree: int | None,
) -> list[Pane]:
    gains, ratios = [], []
    rivals = sum(row.against is not None for row in group)
    spacing = min(0.14, len(buckets) / 50)
    for index, row in enumerate(group):
        offset = (
            spacing * (index - (rivals - 1) / 2) if row.against else 0
        )  # side by side, not on top
        x, own = np.arange(len(buckets)) + offset, points[row.strategy]
        ratios.append(row.line(x, [point.length_ratio for point in own]))
        if found := [astuple(point.gain) for point in own if point.gain]:
            value, low, high, _ = np.transpose(found)
            gains.append(with_trend(row.line(x, value, (low, high)), buckets, degree))
    return [
        Pane(scene.gain_label, gains, level=0, height=1.6),
        Pane("Length ratio", ratios, height=0.7),
    ]


def with_trend(line: Line, buckets: list[Bucket], degree: int | None) -> Line:
    """Fitted to the buckets' middle lengths, which need not be evenly spaced."""
    if degree is None or len(buckets) <= degree:
        return line
    middles = [(bucket.shortest + bucket.longest) / 2 for bucket in buckets]
    x = np.linspace(line.x[0], line.x[-1], 40)
    trend = Polynomial.fit(middles, line.y, degree)(np.interp(x, line.x, middles))
    return replace(line, trend=(x, trend))
