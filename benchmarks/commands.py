"""Whole commands: the help, the default study, and that study again with nothing to do."""

import re
import tempfile
from datetime import datetime
from pathlib import Path
from statistics import median

import torch

from benchmarks.bench import Bench, row, table
from benchmarks.scoring import FREERUN, timed
from freerun.files import read_json

REPEATS = 3
SEARCHING_STAGES = "decode", "diagnose"


def usual_seconds(*arguments: object, cwd: Path) -> float:
    return median(timed(*FREERUN, *arguments, cwd=cwd)[0] for _ in range(REPEATS))


def overhead(log: Path, start_up: float, cores: int) -> float:
    """A job's seconds of starting, validating, saving or reporting, by its share of the cores."""
    text = log.read_text(encoding="utf-8")
    first, *_, last = map(datetime.fromisoformat, re.findall(r"^\[([\d :-]+)\]", text, re.M))
    folder = Path(re.search(r" starts on .*, in (.*)", text)[1])
    stage, seconds = read_json(folder / "job.json")["stage"], (last - first).total_seconds()
    share = int(re.search(r"threads a rank: (\d+)", text)[1]) / cores
    if stage == "train":
        return (seconds - read_json(folder / "result/training.json")["seconds"]) * share
    if stage == "report":
        return seconds  # nothing runs beside it
    return (start_up if stage in SEARCHING_STAGES else seconds * (stage == "score")) * share


def whole_commands(bench: Bench) -> None:
    table("Commands, on all cores.", "command", "seconds")
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        folder, cores = Path(name), torch.get_num_threads()
        helping = usual_seconds("--help", cwd=folder)
        row("`freerun --help`", f"{helping:.2f}")
        timed(*FREERUN, "init", cwd=folder)
        whole, said = timed(*FREERUN, "run", cwd=folder)
        row("the default study", f"{whole:.0f}")
        idle = usual_seconds("run", cwd=folder)
        row("the same, with nothing to do", f"{idle:.1f}")

        results = folder / "results/quickstart"
        model = next(results.glob("runs/*/*/pretrained/*/model"))
        start_up = usual_seconds("translate", model, cwd=folder)  # of no text
        logs = list(results.glob("logs/**/*.log"))
        jobs = sum(overhead(log, start_up, cores) + helping / cores for log in logs)
        share = (idle + jobs) / whole
        row("its start-ups, validation, scoring and report", f"{idle + jobs:.0f} ({share:.0%})")
        print(said)
