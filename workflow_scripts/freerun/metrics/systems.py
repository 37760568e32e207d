"""Any systems' output files, each tested against the first."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from freerun.errors import UserError
from freerun.metrics.formulas import METRICS
from freerun.metrics.scores import SCORERS, read_aligned, score_outputs
from freerun.metrics.significance import bootstrap, holm, paired_gain


@dataclass
class SystemScore:
    """One file on one metric. The baseline has no gain and no p."""

    system: str
    metric: str
    score: float
    signature: str
    segments: int
    tokenized: bool
    raw_score: float
    """Without NFC."""
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    p_value: float | None = None
    p_holm: float | None = None


def compare_systems(
    systems: list[Path], references: list[Path], metrics: list[str], language: str, resamples: int
) -> list[SystemScore]:
    for metric in metrics:
        if metric not in SCORERS:
            raise UserError(f"Unknown metric {metric!r}. Choose from {', '.join(SCORERS)}.")
    texts = read_aligned([*references, *systems])
    rows = []
    for metric in dict.fromkeys(metrics):
        scores = score_outputs(metric, texts[len(references) :], texts[: len(references)], language)
        statistics = np.stack([score.statistics for score in scores])
        resampled = bootstrap(statistics, METRICS[metric].formula, resamples)
        for index, (path, score) in enumerate(zip(systems, scores, strict=True)):
            raw = score.value if score.raw is None else score.raw
            row = SystemScore(
                str(path), metric, score.value, score.signature, len(texts[0]), score.tokenized, raw
            )
            if index > 0:
                gain = paired_gain(resampled[[index]], resampled[[0]])
                row.gain, row.gain_low, row.gain_high = gain.value, gain.low, gain.high
                row.p_value = gain.p_value
            rows.append(row)
    tested = [(row, row.p_value) for row in rows if row.p_value is not None]
    for (row, _), p_holm in zip(tested, holm([p for _, p in tested]), strict=True):
        row.p_holm = p_holm
    return rows
