"""A scored output on disk: `scores.json`, and each metric's statistics as `<metric>.npy`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from freerun.errors import UserError
from freerun.files import atomically, read_json, write_json
from freerun.metrics.formulas import Array, mean, metric

FORMAT_VERSION = 2  # 1 had no label and no direction


@dataclass(frozen=True)
class Score:
    """One metric on one output."""

    value: float
    signature: str
    statistics: Array  # [segments, statistics]; the value is a function of their sum
    tokenized: bool = False  # the output looks tokenised, which this metric is sensitive to
    raw: float | None = None  # the value without NFC, if that changed any text
    label: str = ""
    higher_is_better: bool = True


def mean_score(values: Sequence[float], signature: str) -> Score:
    """A metric that is the mean of one number for each segment."""
    statistics = np.column_stack([values, np.ones(len(values))])
    return Score(float(mean(statistics.sum(axis=0))), signature, statistics)


def save_scores(scores: dict[str, Score], folder: Path) -> None:
    for name, score in scores.items():
        with atomically(folder / f"{name}.npy") as partial, partial.open("wb") as file:
            np.save(file, score.statistics, allow_pickle=False)
    summary = {
        name: {
            "score": score.value,
            "signature": score.signature,
            "tokenized": score.tokenized,
            "raw": score.raw,
            "label": score.label,
            "higher_is_better": score.higher_is_better,
        }
        for name, score in scores.items()
    }
    write_json(folder / "scores.json", {"format_version": FORMAT_VERSION, "metrics": summary})


def load_scores(folder: Path) -> dict[str, Score]:
    stored = read_json(folder / "scores.json")
    if stored["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"The scores in {folder} have format {stored['format_version']}, and this version of "
            f"freerun reads up to {FORMAT_VERSION}. Delete that folder to score them again."
        )
    return {
        name: Score(
            entry["score"],
            entry["signature"],
            np.load(folder / f"{name}.npy", allow_pickle=False),
            entry["tokenized"],
            entry.get("raw"),
            entry.get("label") or metric(name).label,
            entry.get("higher_is_better", True),
        )
        for name, entry in stored["metrics"].items()
    }
