"""The reward that each run of a finished study earns on its validation set.

A training log's reward moves with its batches, so it cannot show whether a method raises it.
Usage: python -m benchmarks.rewards results/STUDY [ROW...]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from freerun.files import read_lines
from freerun.models.folder import open_folder
from freerun.models.hardware import start_device
from freerun.models.sequences import Sequences
from freerun.search.choosing import sampled
from freerun.search.generate import generate
from freerun.strategies.outputs import limits_for, repeated
from freerun.strategies.registry import load_method
from freerun.strategies.rewards import sentence_bleu
from freerun.strategies.strategy import Batch, Run, Update

SAMPLES, SOURCES_AT_ONCE = 4, 64
# These optimise no score of samples, so the reward that they log is measured too.
WITH_OWN_REWARD = ("probabilistic_ngram", "searnn")


class Validation:
    def __init__(self, folder: Path, data: Path) -> None:
        self.model, self.subwords = open_folder(folder, start_device())
        self.sides = [
            Sequences.from_lists(
                [[*row, self.model.eos] for row in side.encode(read_lines(data / file))],
                self.model.device,
            )
            for side, file in [
                (self.subwords.source, "valid.src"),
                (self.subwords.target, "valid.ref"),
            ]
        ]

    def batches(self) -> Iterator[Batch]:
        torch.manual_seed(1)
        for ids in torch.arange(len(self.sides[0])).split(SOURCES_AT_ONCE):
            yield Batch(ids.numpy(), *(side.take(ids.numpy()) for side in self.sides))

    def sampled_bleu(self) -> np.ndarray:
        """Each source's mean sentence BLEU over its samples."""
        model, rewards = self.model, []
        for batch in self.batches():
            limits = limits_for(batch.target)
            outputs = generate(model, model.encode(batch.source), sampled, limits, SAMPLES)
            rewards.append(sentence_bleu(outputs, repeated(batch.target, SAMPLES), model.eos))
        return torch.cat(rewards).view(-1, SAMPLES).mean(1).cpu().numpy()

    def own_reward(self, method: str) -> float:
        kind, run = load_method(method), Run(self.model, 1, 0, self.sides[1].lengths, None)
        strategy = kind(kind.Options(), run)
        logged = [strategy(self.model, b, Update(0, 1, 1))[1]["reward"] for b in self.batches()]
        return float(sum(mean.total for mean in logged) / sum(mean.weight for mean in logged))


@torch.no_grad()
def main(study: str, *rows: str) -> None:
    runs = Path(study) / "runs"
    for folder in sorted(runs.glob("*/*/*/*/model")):
        name = folder.parent.relative_to(runs)
        dataset, model, row, seed = name.parts
        if row in rows or not rows:
            data = Path(study) / "data" / dataset
            rewards = (validation := Validation(folder, data)).sampled_bleu()
            line = f"{name!s:48}{rewards.mean():.3f} ± {rewards.std() / len(rewards) ** 0.5:.3f}"
            if row in WITH_OWN_REWARD:
                start = Validation(runs / dataset / model / "pretrained" / seed / "model", data)
                line += (
                    f"  its own: {start.own_reward(row):.4f} to {validation.own_reward(row):.4f}"
                )
            print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
