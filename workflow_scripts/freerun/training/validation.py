"""Greedy BLEU on the validation set, and the choice of the weights that become the model."""

from typing import Any

import torch
from torch import Tensor

from freerun.corpus.subwords import Subwords
from freerun.files import read_lines
from freerun.metrics.collapse import collapse, length_ratio
from freerun.metrics.scores import corpus_bleu
from freerun.models.model import Model
from freerun.search.options import DecodeOptions
from freerun.search.translate import translate
from freerun.training.log import Row
from freerun.training.options import TrainingOptions
from freerun.training.ranks import Ranks
from freerun.training.task import TrainingTask

Weights = dict[str, Tensor]


class Validation:
    def __init__(self, task: TrainingTask, subwords: Subwords, ranks: Ranks) -> None:
        self.sources = read_lines(task.corpus / "valid.src")
        self.references = read_lines(task.corpus / "valid.ref")
        self.subwords, self.language, self.ranks = subwords, task.target_language, ranks
        self.greedy = DecodeOptions(beam=1, precision=task.options.precision)
        self.collapse: str | None = None  # at the latest validation

    def __call__(self, model: Model) -> Row:
        own = self.sources[self.ranks.rank :: self.ranks.count]
        shares = self.ranks.gather(translate(model, self.subwords, own, self.greedy))
        outputs = [""] * len(self.sources)
        for rank, share in enumerate(shares):
            outputs[rank :: self.ranks.count] = share
        self.collapse = collapse(outputs, self.references)
        return {
            "valid_bleu": corpus_bleu(outputs, [self.references], self.language),
            "length_ratio": length_ratio(outputs, self.references),
        }

    def state_dict(self) -> dict[str, Any]:
        return {"collapse": self.collapse}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.collapse = saved["collapse"]


class Selection:
    """The validated weights that may still be chosen.

    The starting weights are never among them: a strategy that only harms must not pass for one
    that does nothing.
    """

    def __init__(self, options: TrainingOptions) -> None:
        self.rule = options.checkpoint
        self.most = options.average_last if options.checkpoint == "average" else 1
        self.kept: list[tuple[int, float, Weights]] = []  # step, BLEU, weights

    def offer(self, step: int, bleu: float, model: Model) -> None:
        if self.rule != "best" or not self.kept or bleu >= self.kept[0][1]:
            weights = {name: each.to("cpu", copy=True) for name, each in model.state_dict().items()}
            self.kept = [*self.kept, (step, bleu, weights)][-self.most :]

    def apply(self, model: Model) -> list[int]:
        """Load the chosen weights, and return the steps that they come from."""
        if self.kept:
            chosen = [weights for _, _, weights in self.kept]
            model.load_state_dict(
                {name: torch.stack([each[name] for each in chosen]).mean(0) for name in chosen[0]}
            )
        return [step for step, _, _ in self.kept]

    def state_dict(self) -> dict[str, Any]:
        return {"kept": self.kept}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.kept = saved["kept"]
