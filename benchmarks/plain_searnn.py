"""SEARNN's costs as its paper describes them: one cell at a time, with rewards in Python.

A cell's tokens still share one batch and a cache of keys and values.
"""

import math
from collections import Counter

import numpy as np
import torch
from torch import Tensor

from freerun.models.model import Model
from freerun.models.sequences import Integers, Sequences
from freerun.strategies.branches import Cells
from freerun.strategies.outputs import limits_for
from freerun.strategies.searnn import Searnn
from freerun.strategies.searnn_policies import learned_slots
from freerun.strategies.strategy import Batch


def bleu(output: list[int], reference: list[int], orders: int = 4) -> float:
    """With one added to each order's matches and counts. Fewer orders leave the others at 1."""
    log_score = min(0, 1 - len(reference) / max(len(output), 1))
    for n in range(1, orders + 1):
        own, gold = (
            Counter(tuple(text[at : at + n]) for at in range(len(text) - n + 1))
            for text in (output, reference)
        )
        log_score += math.log(((own & gold).total() + 1) / (own.total() + 1)) / 4
    return math.exp(log_score)


def with_best_suffix(begun: list[int], reference: list[int]) -> list[int]:
    """The shortest of the endings that suit unigram BLEU best."""
    endings = (begun + reference[start:] for start in range(len(reference), -1, -1))
    return max(endings, key=lambda output: round(bleu(output, reference, orders=1), 9))


@torch.no_grad()
def greedy(
    model: Model, source: Sequences, stem: list[int], tried: list[int], limit: int
) -> list[list[int]]:
    """`stem`, each of the tokens `tried`, and what the model then writes."""
    prefix = Sequences.from_lists([[model.bos, *stem]], model.device)
    state = model.start(model.encode(source), len(tried), prefix)
    tokens, outputs = torch.tensor([tried], device=model.device), [[*stem, t] for t in tried]
    for _ in range(limit - len(stem) - 1):
        if all(model.eos in output for output in outputs):
            break
        tokens = model.logits(model.step(state, tokens)).argmax(-1)
        for output, token in zip(outputs, tokens[0].tolist(), strict=True):
            output.append(token)
    return outputs


def rewards(
    strategy: Searnn, model: Model, batch: Batch, paths: Sequences, cells: Cells, actions: Integers
) -> Tensor:
    """In place of `Searnn.rewards`, for BLEU and whole roll-outs."""
    learned = learned_slots(strategy.options.roll_out, len(paths), paths.layout.longest)
    texts, references, limits = paths.tolist(), batch.target.tolist(), limits_for(batch.target)
    found = np.zeros(actions.shape, dtype=np.float32)
    for cell, (row, slot) in enumerate(zip(*cells, strict=True)):
        stem, tried, reference = texts[row][:slot], actions[cell].tolist(), references[row][:-1]
        if learned[row, slot]:
            outputs = greedy(model, batch.source.take([row]), stem, tried, limits[row])
        else:
            begun = ([*stem, token] for token in tried)
            outputs = [b if model.eos in b else with_best_suffix(b, reference) for b in begun]
        for action, output in enumerate(outputs):
            words = output[: [*output, model.eos].index(model.eos)]
            found[cell, action] = bleu(words, reference) * bool(set(words) & set(reference))
    return torch.from_numpy(found).to(model.device)
