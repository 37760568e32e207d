"""A run's log. It travels in the checkpoint, so a resumed run repeats and loses no row."""

import json
import math
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from freerun.errors import UserError
from freerun.files import write_lines
from freerun.strategies.strategy import Update
from freerun.training.learner import Outcome

Row = dict[str, float]


def peak_memory(device: torch.device) -> int:
    """The most bytes that this process has held: in a GPU's tensors, or else in all."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


class Log:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.tokens, self.seconds = 0, 0.0
        self.peak_memory = 0
        self.sums: dict[str, list[float]] = {}  # each value's total and count since the last row
        self.unread: list[tuple[Update, Outcome]] = []
        self.start_clock()

    def start_clock(self) -> None:
        self.clock = time.perf_counter()

    def add(self, update: Update, outcome: Outcome) -> None:
        self.unread.append((update, outcome))
        self.tokens += update.tokens if update.index >= 0 else 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Wait for the device, make sure that its updates were sound, and stop the clock."""
        for update, outcome in self.unread:
            self._read(update, outcome)
        self.unread.clear()
        self.seconds += time.perf_counter() - self.clock
        yield
        self.start_clock()

    def _read(self, update: Update, outcome: Outcome) -> None:
        loss, norm = float(outcome.loss), float(outcome.gradient_norm)
        if not math.isfinite(loss + norm):
            raise UserError(
                f"Training diverged at step {update.index + 1}: the loss is {loss} and the "
                f"gradient's norm is {norm}. Nothing since the last checkpoint was saved. "
                "Lower learning_rate, or lengthen warmup."
            )
        fractions = {"loss": (loss, 1.0), "gradient_norm": (norm, 1.0)} | {
            name: tuple(float(torch.as_tensor(part).sum()) for part in mean)
            for name, mean in outcome.logged.items()
        }
        for name, (total, count) in fractions.items():
            sums = self.sums.setdefault(name, [0.0, 0.0])
            sums[0], sums[1] = sums[0] + total, sums[1] + count

    def close_row(self, step: int, measured: Row) -> Row:
        """A row of the means since the last one."""
        means = {name: total / count for name, (total, count) in self.sums.items() if count}
        row = {"step": step, **means, **measured, "tokens": self.tokens, "seconds": self.seconds}
        self.rows.append(row)
        self.sums = {}
        return row

    def note_memory(self, device: torch.device) -> None:
        self.peak_memory = max(self.peak_memory, peak_memory(device))

    def write(self, path: Path) -> None:
        write_lines(path, map(json.dumps, self.rows))

    def state_dict(self) -> dict[str, Any]:
        names = "rows", "tokens", "seconds", "peak_memory", "sums"
        return {name: getattr(self, name) for name in names}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
