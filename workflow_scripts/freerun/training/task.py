"""Everything that one training run is told, and what it tells while it runs."""

from pathlib import Path
from typing import Any

from freerun.models.options import Architecture
from freerun.options import Options
from freerun.training.options import TrainingOptions

RECORD = "training.json"  # how a finished run went, beside its model


class TrainingTask(Options):
    architecture: Architecture
    method: str
    method_options: dict[str, Any]
    options: TrainingOptions
    seed: int
    target_language: str
    corpus: Path
    """Cleaned text, for validation."""
    subwords: Path
    arrays: Path
    start: Path | None
    """The output of the run to fine-tune; `None` to pretrain."""
    work: Path
    """Checkpoints, `status.json` and `tensorboard/`, which outlive an interruption."""
    output: Path
    """Receives `model/`, `log.jsonl` and `training.json`."""
    save_seconds: float = 600
    """Time between checkpoints. Like `device_tokens`, it is no part of the experiment."""
    device_tokens: int | None = None
    """Tokens that a device works on at once; `None` for as many as suit it."""


class Status(Options):
    """`status.json`, which a run rewrites every few seconds."""

    step: int
    steps: int
    saved_step: int
    """Where a restart would resume."""
    valid_bleu: float | None
    seconds_left: float | None


class Interrupted(Exception):
    """A signal stopped the run, after it had saved a checkpoint."""
