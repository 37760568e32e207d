"""A scored output on disk: `scores.json`, and each metric's statistics as `<metric>.npy`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from freerun.errors import UserError
from freerun.files import atomically, read_json, write_json
from freerun.metrics.formulas import Array

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Score:
    """One metric on one output."""

    value: float
    signature: str
    statistics: Array  # [segments, statistics]; the value is a function of their sum
    tokenized: bool = False  # the output looks tokenised, which this metric is sensitive to
    raw: float | None = None  # the value without NFC, if that changed any text


def save_scores(scores: dict[str, Score], folder: Path) -> None:
    for metric, score in scores.items():
        with atomically(folder / f"{metric}.npy") as partial, partial.open("wb") as file:
            np.save(file, score.statistics, allow_pickle=False)
    summary = {
        metric: {
            "score": score.value,
            "signature": score.signature,
            "tokenized": score.tokenized,
            "raw": score.raw,
        }
        for metric, score in scores.items()
    }
    write_json(folder / "scores.json", {"format_version": FORMAT_VERSION, "metrics": summary})


def load_scores(folder: Path) -> dict[str, Score]:
    stored = read_json(folder / "scores.json")
    if stored["format_version"] != FORMAT_VERSION:
        raise UserError(
            f"The scores in {folder} have format {stored['format_version']}, and this version of "
            f"freerun reads format {FORMAT_VERSION}. Delete that folder to score them again."
        )
    return {
        metric: Score(
            entry["score"],
            entry["signature"],
            np.load(folder / f"{metric}.npy", allow_pickle=False),
            entry["tokenized"],
            entry.get("raw"),
        )
        for metric, entry in stored["metrics"].items()
    }
