"""How far jobs are, read from the store, so that it works wherever they run."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn
from rich.table import Column

from freerun.study.plan import Job
from freerun.study.store import JobFolder
from freerun.study.view import View

Phase = Literal["waiting", "running", "stopped", "failed", "done"]


@dataclass(frozen=True)
class State:
    phase: Phase
    step: int = 0
    steps: int | None = None
    validation: str = ""
    """The latest score with its metric, such as `BLEU 31.2`."""
    seconds_left: float | None = None
    error: str | None = None

    @classmethod
    def of(cls, folder: JobFolder) -> Self:
        # In this order, a job that finishes meanwhile cannot look stopped.
        running, finished = folder.is_running(), folder.is_finished()
        status = folder.status()
        steps = status.get("steps")
        score = status.get("valid_score", status.get("valid_bleu"))  # its name in older stores
        valid = "" if score is None else f"{status.get('valid_metric', 'BLEU')} {score:.1f}"
        if finished:
            return cls("done", steps or 0, steps, valid)
        error = folder.error()
        if running:
            return cls("running", status.get("step", 0), steps, valid, status.get("seconds_left"))
        phase: Phase = "failed" if error else "stopped" if status else "waiting"
        return cls(phase, status.get("saved_step", 0), steps, valid, error=error)

    def columns(self) -> tuple[str, str, str]:
        """Step, validation score and time left."""
        return (
            "" if self.steps is None else f"{self.step:,}/{self.steps:,}",
            self.validation,
            "" if self.seconds_left is None else str(timedelta(seconds=round(self.seconds_left))),
        )

    def summary(self) -> str:
        forms = ("step {}", "valid {}", "{} left")
        return ", ".join(
            f.format(text) for f, text in zip(forms, self.columns(), strict=True) if text
        )


def failure(job: Job, error: str, view: View) -> str:
    return f"{job.title} failed: {error}\n  Its log is {view.log(job)}"


class Display:
    """A bar for each running job. Without a terminal, a line for each tenth of a training run."""

    def __init__(self, jobs: list[Job], view: View) -> None:
        self.view = view
        self.unfinished = {job.key: job for job in jobs}
        self.total = len(jobs)
        self.console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self.bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
            BarColumn(bar_width=20),
            TextColumn("{task.fields[note]}", table_column=Column(no_wrap=True)),
            console=self.console,
            auto_refresh=False,
            transient=True,
            disable=not self.console.is_terminal,
        )
        self._overall = self.bars.add_task("jobs", total=self.total, note="")
        self._tasks: dict[str, TaskID] = {}
        self._seen: dict[str, State] = {}

    def refresh(self) -> bool:
        """Say whether any job has something new for the view."""
        news = False
        for key, job in list(self.unfinished.items()):
            if not any(needed in self.unfinished for needed in job.needs.values()):
                before, now = self._seen.get(key, State("waiting")), State.of(self.view.store[key])
                self._seen[key] = now
                self._show(job, before, now)
                news |= now.phase == "done" or now.steps != before.steps
        done = self.total - len(self.unfinished)
        self.bars.update(self._overall, completed=done, note=f"{done}/{self.total}", refresh=True)
        return news

    def _show(self, job: Job, before: State, now: State) -> None:
        if now.phase == "running":
            if job.key not in self._tasks:
                self._tasks[job.key] = self.bars.add_task(job.title, total=None, note="")
            task = self._tasks[job.key]
            self.bars.update(task, total=now.steps, completed=now.step, note=now.summary())
            if self.bars.disable and _tenths(now) > _tenths(before):
                self.console.print(f"{job.title}: {now.summary()}")
            return
        if job.key in self._tasks:
            self.bars.remove_task(self._tasks.pop(job.key))
        if now.phase == "done":
            del self.unfinished[job.key]
            if self.bars.disable or job.stage == "train":
                count = f"[{self.total - len(self.unfinished)}/{self.total}]"
                self.console.print(f"{count} {job.title}: {now.summary()}".removesuffix(": "))
        elif now.error and now.error != before.error:
            self.console.print(failure(job, now.error, self.view), style="red")
        elif now.phase == "stopped" and before.phase == "running":
            self.console.print(f"{job.title} stopped, and will resume at step {now.step:,}")


def _tenths(state: State) -> int:
    return 10 * state.step // state.steps if state.steps else 0
