"""The `decode` keys that a trained model keeps: its own, and lengths that suit its data."""

import math
from typing import Any

import numpy as np

from freerun.search.options import MOST_LENGTH_RATIO, DecodeOptions
from freerun.training.budget import Budget
from freerun.training.pairs import TrainingPairs

SHORT, LONG = 5, 99  # percentiles of the training targets, which bound an output
SUMMARY_NGRAM = 3
LENGTHS = ("min_length", "max_length")


def decoding_after(budget: Budget, pairs: TrainingPairs, own: dict[str, Any]) -> dict[str, Any]:
    """The lengths that a model came with are those of other data, and hold until it is tuned."""
    learnt: dict[str, Any] = {"max_source_length": pairs.source.limit} if pairs.source.limit else {}
    if pairs.summaries:
        own = {"no_repeat_ngram": SUMMARY_NGRAM} | own
        shortest, longest = np.percentile(pairs.target_lengths, (SHORT, LONG), method="nearest")
        learnt |= {"min_length": int(shortest), "max_length": max(2, int(longest))}
    elif budget.adapting and (ratio := length_ratio(pairs)) > DecodeOptions().max_length_ratio:
        learnt["max_length_ratio"] = ratio  # others' subwords may cut one side much finer
    if budget.steps:
        return without_lengths(own) | learnt
    decoding = learnt | own
    in_order = decoding.get("min_length", 0) <= decoding.get("max_length", math.inf)
    return decoding if in_order else without_lengths(learnt) | own


def length_ratio(pairs: TrainingPairs) -> int:
    """Target tokens for each source token, in all but a few pairs."""
    ratios = pairs.target_lengths / pairs.source.lengths[pairs.ids]
    return min(math.ceil(np.percentile(ratios, LONG)), MOST_LENGTH_RATIO)


def without_lengths(decoding: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in decoding.items() if key not in LENGTHS}
