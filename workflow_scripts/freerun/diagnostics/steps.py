"""Precision at each decoding step, after a gold prefix and after the model's own."""

from collections import Counter

import numpy as np
import torch

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Sequences
from freerun.search.choosing import most_likely
from freerun.search.generate import generate
from freerun.strategies.precision import nearby_matches
from freerun.strategies.schedules import Floats

LOGITS_AT_ONCE = 2**23


def predictions(model: Model, encoding: Encoding, inputs: Sequences) -> Sequences:
    """The most likely token after each prefix of `inputs`, the empty one first."""
    hidden = model.teacher_force(encoding, inputs)  # [N, D]
    parts = hidden.split(max(1, LOGITS_AT_ONCE // model.vocabulary_size))
    return Sequences(torch.cat([most_likely(model.logits(part)) for part in parts]), inputs.layout)


def matches_anywhere(output: Sequences, target: Sequences) -> Floats:
    """Each output token's credit for being in its reference, [N].

    A token that the output has too often shares the reference's count among its places. To give
    it to the first ones would make late steps look worse.
    """
    credits = []
    for produced, labels in zip(output.tolist(), target.tolist(), strict=True):
        used, allowed = Counter(produced), Counter(labels)
        credits += [min(1, allowed[token] / used[token]) for token in produced]
    return np.array(credits, dtype=np.float64)


def count_steps(
    model: Model, encoding: Encoding, target: Sequences, forced: Sequences, longest: int
) -> dict[str, Floats]:
    """The fields of `Steps`, each [longest], given the teacher-forced predictions."""
    free = generate(model, encoding, most_likely, limits=target.lengths)
    at_label, at_output = target.layout.host_positions, free.layout.host_positions
    counted = {
        "tokens": (at_label, None),
        "forced": (at_label, (forced.tokens == target.tokens).cpu().numpy()),
        "free": (at_label, nearby_matches(free, target).cpu().numpy()),
        "forced_anywhere": (at_label, matches_anywhere(forced, target)),
        "free_anywhere": (at_output, matches_anywhere(free, target)),
        "produced": (at_output, None),
    }
    return {
        name: np.bincount(steps, weights, longest).astype(np.float64)
        for name, (steps, weights) in counted.items()
    }
