"""What an output earns against its reference: a built-in score, or a user's function of text."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from pydantic import field_validator
from torch import Tensor

from freerun.corpus.subwords import Tokeniser
from freerun.errors import UserError
from freerun.models.sequences import Sequences
from freerun.options import Options
from freerun.strategies import overlap
from freerun.strategies.outputs import repeated
from freerun.strategies.overlap import words
from freerun.strategies.strategy import Run
from freerun.users_file import described, run_file

SCORES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "bleu": overlap.bleu,
    "bleu+1": partial(overlap.bleu, smooth_unigrams=False),
    "gleu": overlap.gleu,
    "rouge1": partial(overlap.rouge_n, n=1),
    "rouge2": partial(overlap.rouge_n, n=2),
    "rougeL": overlap.rouge_l,
    "rouge": overlap.rouge,
}


class RewardOptions(Options):
    translation_reward: ClassVar[str] = "bleu"
    reward: str = "auto"
    """`bleu`, `bleu+1`, `gleu`, `rouge1`, `rouge2`, `rougeL`, their mean `rouge`, or a Python file
    of your own. `auto` is `rouge` for summaries, and the method's usual BLEU for translation."""

    @field_validator("reward")
    @classmethod
    def is_known(cls, name: str) -> str:
        if name not in ("auto", *SCORES) and not name.endswith(".py"):
            raise ValueError(f"{name!r} is neither a .py file nor one of {', '.join(SCORES)}")
        return name


class Reward:
    """Scores K consecutive outputs against each reference."""

    def __call__(self, outputs: Sequences, references: Sequences) -> Tensor:
        """The reward of each output, [B]."""
        raise NotImplementedError

    def gains(self, outputs: Sequences, references: Sequences) -> Tensor:
        """What each token adds to the reward of the tokens before it, [N]."""
        layout = outputs.layout
        prefixes = outputs.take(layout.host_rows, layout.host_positions + 1)
        rewards = self(prefixes, one_for_each(outputs, references).take(layout.host_rows))
        return rewards - rewards.roll(1) * (layout.positions > 0)


class OverlapReward(Reward):
    def __init__(self, name: str, eos: int) -> None:
        self.score, self.eos = SCORES[name], eos

    def __call__(self, outputs: Sequences, references: Sequences) -> Tensor:
        return self.of_prefixes(outputs, references)[:, -1]

    def gains(self, outputs: Sequences, references: Sequences) -> Tensor:
        return outputs.layout.unpad(self.of_prefixes(outputs, references).diff(dim=1))

    def of_prefixes(self, outputs: Sequences, references: Sequences) -> Tensor:
        references = one_for_each(outputs, references)
        return self.score(words(outputs, self.eos), words(references, self.eos))


class TextReward(Reward):
    """A user's `reward(outputs, references)`, which takes lists of text and gives numbers."""

    def __init__(self, path: Path, tokeniser: Tokeniser) -> None:
        self.path, self.function, self.tokeniser = path, users_function(path), tokeniser

    def __call__(self, outputs: Sequences, references: Sequences) -> Tensor:
        rows = np.flatnonzero(outputs.lengths)  # a row that was left empty earns 0
        sides = outputs, one_for_each(outputs, references)
        rewards = np.zeros(len(outputs), dtype=np.float32)
        rewards[rows] = self.ask(*(self.tokeniser.decode(s.take(rows).tolist()) for s in sides))
        return outputs.layout.send(rewards)

    def ask(self, outputs: list[str], references: list[str]) -> list[float]:
        try:
            with torch.no_grad():
                rewards = [float(value) for value in self.function(outputs, references)]
        except Exception as error:
            raise UserError(described(error, self.path)) from error
        if len(rewards) != len(outputs) or not all(map(math.isfinite, rewards)):
            raise UserError(f"{self.path}: reward must return one finite number for each output.")
        return rewards


def users_function(path: Path) -> Callable[[list[str], list[str]], list[float]]:
    function = getattr(run_file(path), "reward", None)
    if not callable(function):
        raise UserError(f"{path} must define a function reward(outputs, references).")
    return function


def one_for_each(outputs: Sequences, references: Sequences) -> Sequences:
    return repeated(references, len(outputs) // len(references))


def reward_for(options: RewardOptions, run: Run) -> Reward:
    usual = options.translation_reward if run.task == "translation" else "rouge"
    name = usual if options.reward == "auto" else options.reward
    if name in SCORES:
        return OverlapReward(name, run.model.eos)
    return TextReward(Path(name), run.tokeniser)


def sentence_bleu(outputs: Sequences, references: Sequences, eos: int) -> Tensor:
    """BLEU from 0 to 1 with one added to every order's counts, and 0 if no word matches, [B]."""
    return OverlapReward("bleu", eos)(outputs, references)
