"""Any systems' output files, each tested against the first."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from freerun.errors import UserError
from freerun.metrics.formulas import METRICS, metric
from freerun.metrics.options import MetricOptions, check
from freerun.metrics.scores import score_outputs
from freerun.metrics.significance import Test, bootstrap, holm, paired_gain, verdict
from freerun.metrics.texts import Texts
from freerun.options import Task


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
    label: str
    higher_is_better: bool
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    p_value: float | None = None
    p_holm: float | None = None
    verdict: str | None = None


def parse_metrics(arguments: list[str]) -> dict[str, MetricOptions]:
    """Each is `NAME`, `NAME:key=value,key=value` or `FILE.py`."""
    metrics: dict[str, MetricOptions] = {}
    for argument in arguments:
        name, _, settings = argument.partition(":")
        values = dict(pair.partition("=")[::2] for pair in settings.split(",") if pair)
        if argument.endswith(".py"):
            path = Path(argument)
            name, values = path.name if path.stem in METRICS else path.stem, {"file": argument}
        try:
            options = MetricOptions.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(f"--metric {argument}: {fault['loc'][0]}: {fault['msg']}.") from None
        check(name, options, Path())
        if metrics.setdefault(name, options.resolved(Path())) != options.resolved(Path()):
            raise UserError(f"Two different metrics are named {name}. Compare by one at a time.")
    return metrics


def compare_systems(
    systems: list[Path],
    texts: Texts,
    metrics: dict[str, MetricOptions],
    task: Task,
    test: Test,
    resamples: int,
) -> list[SystemScore]:
    rows = []
    for name, options in metrics.items():
        scores = score_outputs(name, options, texts, task)
        statistics = np.stack([score.statistics for score in scores])
        resampled = bootstrap(statistics, metric(name).formula, resamples)
        for index, (path, score) in enumerate(zip(systems, scores, strict=True)):
            row = SystemScore(
                system=str(path),
                metric=name,
                score=score.value,
                signature=score.signature,
                segments=len(score.statistics),
                tokenized=score.tokenized,
                raw_score=score.value if score.raw is None else score.raw,
                label=score.label,
                higher_is_better=score.higher_is_better,
            )
            if index > 0:
                gain = paired_gain(resampled[[index]], resampled[[0]], test)
                row.gain, row.gain_low, row.gain_high = gain.value, gain.low, gain.high
                row.p_value = gain.p_value
            rows.append(row)
    tested = [(row, row.p_value) for row in rows if row.p_value is not None]
    for (row, _), p_holm in zip(tested, holm([p for _, p in tested]), strict=True):
        row.p_holm, row.verdict = p_holm, verdict(row.gain or 0, p_holm, row.higher_is_better)
    return rows
