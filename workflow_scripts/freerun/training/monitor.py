"""What a run shows while it goes on: printed lines, TensorBoard curves and `status.json`."""

import shutil
import time
from pathlib import Path

from tensorboard.summary import Writer

from freerun.files import write_json
from freerun.options import Task
from freerun.training.log import Log, Row
from freerun.training.task import Status
from freerun.training.validation import METRIC_LABELS, valid_scores

STATUS_SECONDS = 1.0


class Monitor:
    """Counts preparation among the steps."""

    def __init__(self, work: Path, task: Task, log: Log, done: int, steps: int) -> None:
        self.work, self.task, self.log, self.steps = work, task, log, steps
        self.saved_step = self.first = done
        self.began = self.written = time.monotonic()
        # Curves are drawn again from the log, without the steps that a kill threw away.
        shutil.rmtree(work / "tensorboard", ignore_errors=True)
        self.curves = Writer(str(work / "tensorboard"))
        for row in log.rows:
            self._draw(row)
        self._write_status(done)

    def show(self, row: Row) -> None:
        values = (f"{name} {value:.4g}" for name, value in row.items() if isinstance(value, float))
        print(f"step {row['step']}: {', '.join(values)}", flush=True)
        self._draw(row)
        self.curves.flush()

    def tick(self, done: int) -> None:
        if time.monotonic() - self.written >= STATUS_SECONDS:
            self._write_status(done)

    def saved(self, done: int) -> None:
        self.saved_step = done
        self._write_status(done)

    def close(self, done: int) -> None:
        self._write_status(done)
        self.curves.close()

    def _write_status(self, done: int) -> None:
        self.written = time.monotonic()
        pace = (self.written - self.began) / (done - self.first) if done > self.first else None
        status = Status(
            step=done,
            steps=self.steps,
            saved_step=self.saved_step,
            valid_score=next(reversed(valid_scores(self.log, self.task).values()), None),
            valid_metric=METRIC_LABELS[self.task],
            seconds_left=None if pace is None else pace * (self.steps - done),
        )
        write_json(self.work / "status.json", status.model_dump())

    def _draw(self, row: Row) -> None:
        if row["step"] > 0:  # TensorBoard has no place for preparation's steps
            for name in row.keys() - {"step"}:
                self.curves.add_scalar(name, row[name], int(row["step"]))
