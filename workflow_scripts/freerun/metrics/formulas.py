"""BLEU and chrF from summed sufficient statistics, for many sums at once.

sacreBLEU scores one sum at a time in Python, and a bootstrap needs a million of them. These are
its formulas with its defaults and its layout of the statistics, which the tests hold them to.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def bleu(totals: Array) -> Array:
    """[..., 10] -> [...]: output length, reference length, 4 match counts, 4 n-gram counts."""
    matches, ngrams = totals[..., 2:6], totals[..., 6:]
    # The k-th order without a match counts as 1 / 2^k of one.
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    log_precision = np.log(smoothed / np.maximum(ngrams, 1)).mean(axis=-1)
    log_brevity = np.minimum(1 - totals[..., 1] / np.maximum(totals[..., 0], 1), 0)
    defined = (matches[..., 0] > 0) & (ngrams[..., -1] > 0)
    return np.where(defined, 100 * np.exp(log_precision + log_brevity), 0.0)


def length_ratio(totals: Array) -> Array:
    """[..., 10] -> [...]: output length over reference length, from BLEU's statistics."""
    return totals[..., 0] / np.maximum(totals[..., 1], 1)


def chrf(totals: Array) -> Array:
    """[..., 18] -> [...]: output n-grams, reference n-grams and matches, for each of 6 orders."""
    output, reference, matches = totals[..., 0::3], totals[..., 1::3], totals[..., 2::3]
    orders = np.maximum(((output > 0) & (reference > 0)).sum(axis=-1), 1)
    precision = (matches / np.maximum(output, 1)).sum(axis=-1) / orders
    recall = (matches / np.maximum(reference, 1)).sum(axis=-1) / orders
    # In sacreBLEU's order of operations, since rounding picks between equally good references.
    return 100 * (5 * precision * recall / np.where(recall > 0, 4 * precision + recall, 1))


@dataclass(frozen=True)
class Metric:
    label: str
    formula: Callable[[Array], Array]


METRICS = {"bleu": Metric("BLEU", bleu), "chrf": Metric("chrF", chrf)}
