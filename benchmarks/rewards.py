"""The reward that each run of a finished study earns on its validation set.

A training log's reward moves with its batches, so it cannot show whether a method raises it.
Usage: python -m benchmarks.rewards results/STUDY [ROW...]
"""

import sys
from pathlib import Path

import numpy as np
import torch

from freerun.corpus.subwords import Subwords
from freerun.files import read_lines
from freerun.models.hardware import start_device
from freerun.models.sequences import Sequences
from freerun.models.storage import load_model
from freerun.search.choosing import sampled
from freerun.search.generate import generate
from freerun.strategies.outputs import limits_for, repeated
from freerun.strategies.rewards import sentence_bleu

SAMPLES, SOURCES_AT_ONCE = 4, 128


@torch.no_grad()
def sampled_bleu(folder: Path, data: Path, device: torch.device) -> np.ndarray:
    """Each source's mean sentence BLEU over its samples."""
    model, subwords = load_model(folder, device), Subwords(folder)
    sides = [
        Sequences.from_lists([[*row, model.eos] for row in side.encode(read_lines(file))], device)
        for side, file in (
            (subwords.source, data / "valid.src"),
            (subwords.target, data / "valid.ref"),
        )
    ]
    torch.manual_seed(1)
    rewards = []
    for rows in torch.arange(len(sides[0])).split(SOURCES_AT_ONCE):
        source, target = (side.take(rows.numpy()) for side in sides)
        outputs = generate(model, model.encode(source), sampled, limits_for(target), SAMPLES)
        rewards.append(sentence_bleu(outputs, repeated(target, SAMPLES), model.eos))
    return torch.cat(rewards).view(-1, SAMPLES).mean(1).cpu().numpy()


def main(study: str, *rows: str) -> None:
    device, runs = start_device(), Path(study) / "runs"
    for folder in sorted(runs.glob("*/*/*/*/model")):
        name = folder.parent.relative_to(runs)
        dataset, _, row, _ = name.parts
        if row in rows or not rows:
            rewards = sampled_bleu(folder, Path(study) / "data" / dataset, device)
            error = rewards.std() / len(rewards) ** 0.5
            print(f"{name!s:48}{rewards.mean():.3f} ± {error:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
