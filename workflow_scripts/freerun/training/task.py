"""Everything that one training run is told, and what it tells while it runs."""

from pathlib import Path
from typing import Any

from pydantic import Field

from freerun.models.options import Architecture
from freerun.options import Options, Task
from freerun.training.options import TrainingOptions

RECORD = "training.json"  # how a finished run went, beside its model


class Rival(Options):
    """A run whose arithmetic a control is to match."""

    method: str
    method_options: dict[str, Any]
    options: TrainingOptions


class TrainingTask(Options):
    architecture: Architecture
    method: str
    method_options: dict[str, Any]
    options: TrainingOptions
    seed: int
    target_language: str
    task: Task = "translation"
    decode: dict[str, Any] = Field(default_factory=dict)
    """The `decode` keys that the study sets. Validation keeps their limits, but is greedy."""
    corpus: Path
    """Cleaned text, for validation."""
    subwords: Path
    arrays: Path
    start: Path | None
    """The output of the run to fine-tune; `None` to pretrain."""
    origin: Path | None = None
    """A fetched model. Pretraining then adapts `origin/model`."""
    match: Rival | None = None
    """Train for as much arithmetic as this run uses."""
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
    valid_score: float | None
    valid_metric: str
    """BLEU, or ROUGE for the mean of ROUGE-1, -2 and -L."""
    seconds_left: float | None


class Interrupted(Exception):
    """A signal stopped the run, after it had saved a checkpoint."""
