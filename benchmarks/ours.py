"""freerun's side of the benchmark."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.data import MAX_LENGTH
from benchmarks.machine import wait_for
from benchmarks.peers import read_ids, write_ids
from benchmarks.peers.loop import UPDATES_A_YIELD
from freerun.corpus.subwords import Subwords
from freerun.models.hardware import start_device
from freerun.models.options import PRESETS
from freerun.models.storage import load_model
from freerun.search.batches import search
from freerun.search.options import DecodeOptions
from freerun.training import run
from freerun.training.ranks import Ranks
from freerun.training.setting import Setting, starting_model
from freerun.training.task import TrainingTask


def task_for(corpus: Path, architecture: Any, output: Path, **options: Any) -> TrainingTask:
    return TrainingTask(
        architecture=architecture,
        method="teacher_forcing",
        method_options={},
        options={"max_length": MAX_LENGTH} | options,
        seed=1,
        target_language="de",
        corpus=corpus / "clean",
        subwords=corpus / "subwords",
        arrays=corpus / "arrays",
        start=None,
        work=output / "work",
        output=output,
    )


def updates(corpus: str, sizes: dict[str, Any], **options: Any) -> Iterator[int]:
    """The updates of a training job, with Adam like the peers."""
    task = task_for(Path(corpus), sizes, Path(), steps=10**6, optimizer="adam", **options)
    subwords, device = Subwords(task.subwords), start_device()
    model, _ = starting_model(task, subwords, device)
    setting, done = Setting(task, model, subwords), 0
    learner = setting.learner(model, Ranks())
    for step, share in enumerate(setting.updates().shares(range(10**6), 0, 1), 1):
        learner.update(share, setting.budget.rate(step))
        done += share.update.tokens
        if step % UPDATES_A_YIELD[device.type] == 0:
            wait_for(device)
            yield done
            done = 0


def pretrain(corpus: str, preset: str, steps: int, output: str) -> Iterator[int]:
    """A whole training job, with its defaults."""
    partial = Path(f"{output}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    for part in ("model", "work"):
        (partial / part).mkdir(parents=True)
    run.train(task_for(Path(corpus), PRESETS[preset], partial, steps=steps))
    partial.rename(output)
    yield steps


def decode(folder: str, sources: str, length: int | None, output: str) -> Iterator[int]:
    model, rows = load_model(Path(folder), start_device()), read_ids(sources)
    options = DecodeOptions(min_length=length, max_length=length)
    while True:
        write_ids(output, [found[0].tokens for found in search(model, rows, options)])
        yield len(rows)
