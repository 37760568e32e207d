"""How much harm one wrong token in a gold prefix does to what follows it."""

from typing import NamedTuple

import numpy as np

from freerun.diagnostics.steps import matches_anywhere, predictions
from freerun.models.model import Encoding, Model
from freerun.models.sequences import Sequences
from freerun.search.choosing import most_likely
from freerun.search.generate import generate
from freerun.strategies.schedules import Floats

DISTANCES = 8


class Corruption(NamedTuple):
    tokens: list[int]  # the reference, with one wrong token
    prefix: int  # its length up to and including that token; 0 if there is none


def corrupt(targets: list[list[int]], generator: np.random.Generator) -> list[Corruption]:
    """Replace a token in each reference's first half by another token of the references.

    The draw does not depend on the model, so all rows of a study meet the same errors.
    """
    pool = np.array([token for target in targets for token in target[:-1]], dtype=np.int64)
    varied = len(np.unique(pool)) > 1
    corruptions = []
    for target in targets:
        tokens, half = list(target), (len(target) - 1) // 2
        prefix = int(generator.integers(half)) + 1 if half and varied else 0
        while prefix and tokens[prefix - 1] == target[prefix - 1]:
            tokens[prefix - 1] = int(generator.choice(pool))
        corruptions.append(Corruption(tokens, prefix))
    return corruptions


def count_recovery(
    model: Model,
    encoding: Encoding,
    target: Sequences,
    forced: Sequences,
    corruptions: list[Corruption],
) -> dict[str, Floats]:
    """The fields of `Recovery`, given the teacher-forced predictions without the wrong token."""
    corrupted = Sequences.from_lists([each.tokens for each in corruptions], model.device)
    prefixes = np.array([each.prefix for each in corruptions])  # [S]
    rows, steps = target.layout.host_rows, target.layout.host_positions
    distances = steps - prefixes[rows]  # [N], and 0 just after the wrong token
    near = (prefixes[rows] > 0) & (distances >= 0) & (distances < DISTANCES)
    # Without their EOS, which any output would match.
    rests = [row[n:-1] if n else [] for row, n in zip(target.tolist(), prefixes, strict=True)]
    rest = Sequences.from_lists(rests, model.device)

    def by_distance(predicted: Sequences) -> Floats:
        right = (predicted.tokens == target.tokens).cpu().numpy()
        return np.bincount(distances[near], right[near], DISTANCES).astype(np.float64)

    def continued(start: Sequences) -> Floats:
        if not prefixes.any():
            return np.zeros(())
        output = generate(model, encoding, most_likely, rest.lengths, prefix=start.cut(prefixes))
        return np.asarray(matches_anywhere(output, rest).sum())

    return {
        "tokens": by_distance(target),
        "clean": by_distance(forced),
        "corrupted": by_distance(predictions(model, encoding, corrupted)),
        "rest": np.asarray(rest.layout.size, dtype=np.float64),
        "continued_clean": continued(target),
        "continued_corrupted": continued(corrupted),
    }
