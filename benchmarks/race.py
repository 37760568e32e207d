"""Contenders run in processes of their own and take turns, so that drift reaches all alike.

A contender is a generator, which yields how much it has done since it last yielded. Between its
turns its process is stopped.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

ROUNDS = 3
ROOT = Path(__file__).parents[1]
# What `freerun.models.hardware.keep_freed_memory` does, for the peers.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}


@dataclass(frozen=True)
class Contender:
    function: str  # module:name, under `benchmarks`
    arguments: dict[str, Any]
    python: str = sys.executable
    environment: dict[str, str] = field(default_factory=dict)
    progress: str = r"^done (\S+)"  # finds the amount in a line that it prints


class Pace(NamedTuple):
    rate: float  # amount a second
    megabytes: float  # the process's peak


class Process:
    def __init__(self, contender: Contender) -> None:
        self.progress, self.said = re.compile(contender.progress), []
        arguments = contender.function, json.dumps(contender.arguments, default=str)
        self.child = subprocess.Popen(
            [contender.python, "-um", "benchmarks.contender", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=ROOT,
            env=os.environ | contender.environment,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.communicate()

    def amount(self) -> float | None:
        """Wait for the next piece of work, or for the end."""
        for line in self.child.stdout:
            if found := self.progress.search(line):
                return float(found[1].replace(",", ""))
            self.said.append(line)
        if status := self.child.wait():
            raise RuntimeError(
                f"A contender ended with status {status}:\n{''.join(self.said[-30:])}"
            )
        return None

    def turn(self, seconds: float) -> tuple[float, float]:
        """The work of at least this time, and the time that it took."""
        began, done = time.perf_counter(), 0.0
        self.child.send_signal(signal.SIGCONT)
        while not done or time.perf_counter() - began < seconds:
            done += self.amount()
        self.child.send_signal(signal.SIGSTOP)
        return done, time.perf_counter() - began

    def megabytes(self) -> float:
        """The peak so far, or 0 once the process has ended."""
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        peak = re.search(r"VmHWM:\s*(\d+)", status)
        return int(peak[1]) * 1024 / 1e6 if peak else 0


def race(contenders: dict[str, Contender], seconds: float) -> dict[str, Pace]:
    with ExitStack() as stack:
        processes = {}
        for name, contender in contenders.items():
            processes[name] = stack.enter_context(Process(contender))
            processes[name].turn(0)  # it starts, and does its first piece
            processes[name].turn(seconds / 2)  # and warms up
        turns = {name: [] for name in processes}
        for _ in range(ROUNDS):
            for name, process in processes.items():
                turns[name].append(process.turn(seconds / ROUNDS))
        totals = {name: map(sum, zip(*own, strict=True)) for name, own in turns.items()}
        return {
            name: Pace(done / taken, processes[name].megabytes())
            for name, (done, taken) in totals.items()
        }


def run_out(contender: Contender) -> tuple[float, float]:
    """The seconds from a contender's first piece of work to its last, and its peak megabytes."""
    with Process(contender) as process:
        process.amount()
        began = ended = time.perf_counter()
        megabytes = 0.0
        while process.amount() is not None:
            ended, megabytes = time.perf_counter(), max(megabytes, process.megabytes())
        return ended - began, megabytes
