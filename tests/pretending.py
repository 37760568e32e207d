"""Results that look like a study's, made in a moment and without training."""

import json
import random

from freerun.files import write_json, write_lines
from freerun.report.diagnostics import Beam, Diagnostics, Recovery, Steps, save_diagnostics
from freerun.study.running.stages import STAGES

SEGMENTS = 60
REFERENCE = [f"word{index}" for index in range(10)]


def write_run(folder, steps=10, seconds=1.0, preparation=0.0, **record):
    """A training result without its model."""
    folder.mkdir(parents=True, exist_ok=True)
    log = [{"step": 0, "tokens": 0, "seconds": preparation}] if preparation else []
    log.append({"step": steps, "loss": 1.0, "valid_bleu": 9.0, "tokens": 99, "seconds": seconds})
    write_lines(folder / "log.jsonl", map(json.dumps, log))
    released = {"freerun": "0.1", "torch": "2.11", "device": "cpu", "ranks": 1}
    released |= {"precision": "float32", "budget": {"steps": steps}, "chosen_steps": [steps]}
    record = released | {"pairs_too_long": 0, "collapse": None} | record
    write_json(folder / "training.json", record)
    return record


def write_diagnostics(folder):
    """Precision is 80 % forced and 50 % free, and recovery 75 %."""
    counts = {"forced": [9, 7], "free": [6, 4], "forced_anywhere": [9, 9], "free_anywhere": [8, 8]}
    continued = {"rest": 10, "continued_clean": 8, "continued_corrupted": 6}
    found = Diagnostics(
        split="valid",
        segments=10,
        metric="bleu",
        steps=Steps(tokens=[10, 10], produced=[10, 10], **counts),
        recovery=Recovery(tokens=[10], clean=[8], corrupted=[6], **continued),
        beams=[Beam(size=n, score=30 - n, length_ratio=0.9, repetition=0.02) for n in (1, 4)],
        own_beam=1,
        reference_repetition=0.01,
    )
    save_diagnostics(found, folder)


def pretend(plan, store, keys, right=lambda name: 6):
    """Finish these jobs. An output has about `right(job's name)` of its ten words right."""
    for key in keys:
        job, folder = plan.jobs[key], store[key]
        needs = {role: store[need].result for role, need in job.needs.items()}
        if folder.is_finished() or not all(path.exists() for path in needs.values()):
            continue
        folder.output.mkdir(parents=True)
        if job.stage in ("score", "report", "choose_best"):
            STAGES[job.stage](job, folder, needs)
        else:
            _pretend(job, folder.output, right)
        folder.commit()


def _pretend(job, output, right):
    if job.stage == "clean":
        for split in ("valid", "test"):
            write_lines(output / f"{split}.src", ["a b c"] * SEGMENTS)
            for kind in ("ref", "raw"):
                write_lines(output / f"{split}.{kind}", [" ".join(REFERENCE)] * SEGMENTS)
        pairs = {"train": 600, "valid": SEGMENTS, "test": SEGMENTS}
        write_json(output / "summary.json", {"pairs": pairs, "dropped": {"empty": 2}})
    elif job.stage == "train":
        write_run(output)
    elif job.stage == "diagnose":
        write_diagnostics(output)
    elif job.stage in ("decode", "write_lead"):
        chance = random.Random(job.name)
        counts = (right(job.name) + chance.choice([-1, 0, 0, 1]) for _ in range(SEGMENTS))
        write_lines(
            output / "output.txt", (" ".join(REFERENCE[:n] + ["no"] * (10 - n)) for n in counts)
        )
