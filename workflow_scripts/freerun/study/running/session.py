"""What the main process does around Snakemake's scheduling."""

import shutil
import sys
import threading
import time
from contextlib import suppress
from typing import IO

from freerun.errors import UserError
from freerun.study.plan import Job, Plan
from freerun.study.planning import PACKAGE, package_stamp
from freerun.study.running import slurm
from freerun.study.running.progress import Display
from freerun.study.store import RESULTS, Store, remove
from freerun.study.view import View

MARKERS = RESULTS / ".cache" / "done"
PREEMPTION_POLL_SECONDS = 30


def marker(job: Job) -> str:
    """Snakemake deletes a job's outputs before each attempt, so it gets only this empty file."""
    return f"{MARKERS}/{job.stage}/{job.name}@{job.key}"


class Session:
    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan, self.store, self.view = plan, store, View(store, plan.name)
        self.folder = store.results.parent
        self.code = store.results / ".cache" / "code" / package_stamp()
        self.has_started = False
        self._is_ready = False
        self._lock: IO[str] | None = None
        self._display: Display | None = None
        self._stop = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._on_slurm = False
        self._preempted_before: set[str] = set()

    def sync_markers(self) -> None:
        """Tell Snakemake what is finished. The store alone decides that."""
        for key, job in self.plan.jobs.items():
            path = self.folder / marker(job)
            marked, finished = path.exists(), self.store[key].is_finished()
            if marked and not finished:
                path.unlink(missing_ok=True)
            elif finished and not marked:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()

    def start(self, keys: set[str], on_slurm: bool) -> None:
        """Take the folder over, and prepare the jobs that Snakemake is about to run."""
        self.has_started, self._on_slurm = True, on_slurm
        self._lock = self.store.reserve()
        if on_slurm:
            if old := ", ".join(slurm.cancel_jobs_of(self.folder)):
                print(f"Cancelled the Slurm jobs of an earlier run: {old}", file=sys.stderr)
            self._preempted_before = slurm.preempted_jobs_of(self.folder)
        self.view.claim(self.plan)
        self.view.update(self.plan)
        if jobs := [job for key, job in self.plan.jobs.items() if key in keys]:
            self._freeze_code()
            for job in jobs:
                self.store[job.key].write(job)
                remove(self.store[job.key].error_file)
            self._display = Display(jobs, self.view)
            self._display.bars.start()
            self._watcher.start()
        self._is_ready = True

    def finish(self) -> None:
        """Complete the view, and show the main table if it is current."""
        if not self._is_ready:
            return
        if self._display:
            self._stop.set()
            self._watcher.join()
            self._display.refresh()
            self._display.bars.stop()
        self.view.update(self.plan)
        if (table := self.view.path / "tables" / "main.md").exists():
            print(f"\n{table.read_text(encoding='utf-8')}")
        if self._display and self._display.unfinished:
            left = f"{len(self._display.unfinished)} of {self._display.total} jobs"
            print(f"Not finished: {left}. The same command carries on from here.")
            print("`freerun report` shows what has finished so far.")
        page = ". Start with report.html" if (self.view.path / "report.html").exists() else ""
        print(f"Results are in {self.view.path}{page}", flush=True)

    def _freeze_code(self) -> None:
        """Jobs run a copy of the package, so that it can be edited while they wait."""
        if not self.code.exists():
            partial = self.code.with_suffix(".partial")
            remove(partial)
            shutil.copytree(PACKAGE, partial / "freerun", ignore=shutil.ignore_patterns("workflow"))
            partial.rename(self.code)

    def _watch(self) -> None:
        assert self._display
        pause, next_poll = 0.5, 0.0
        while not self._stop.wait(pause):
            began = time.monotonic()
            # A lasting fault, such as a full disk, comes up again in `finish`.
            with suppress(OSError, UserError):
                if self._display.refresh():
                    self.view.update(self.plan)
                # Where preemption cancels a job, Snakemake would wait for it for ever.
                if self._on_slurm and began >= next_poll:
                    next_poll = began + PREEMPTION_POLL_SECONDS
                    for job in slurm.preempted_jobs_of(self.folder) - self._preempted_before:
                        slurm.requeue(job)
            # A large study on a shared file system is looked at less often.
            pause = max(0.5, 20 * (time.monotonic() - began))
