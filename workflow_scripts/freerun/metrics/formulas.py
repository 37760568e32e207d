"""Every metric from summed sufficient statistics, for many sums at once.

sacreBLEU scores one sum at a time in Python, and a bootstrap needs a million of them. BLEU and
chrF have its defaults and its layout of the statistics, which the tests hold them to.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freerun.options import Task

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


def unsmoothed_bleu(totals: Array) -> Array:
    """As multi-bleu has it: 0 if some order has no match."""
    return bleu(totals) * (totals[..., 2:6] > 0).all(axis=-1)


def nltk_bleu(totals: Array) -> Array:
    """With NLTK's smoothing method 2: one more match and one more n-gram, but for unigrams."""
    return bleu(totals + np.array([0, 0, 0, 1, 1, 1, 0, 1, 1, 1]))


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


def mean(totals: Array) -> Array:
    """[..., 2] -> [...]: the sum of the segments' scores, and their number."""
    return totals[..., 0] / np.maximum(totals[..., 1], 1)


@dataclass(frozen=True)
class Metric:
    label: str
    formula: Callable[[Array], Array] = mean
    higher_is_better: bool = True


METRICS = {
    "bleu": Metric("BLEU", bleu),
    "chrf": Metric("chrF", chrf),
    "rouge1": Metric("ROUGE-1"),
    "rouge2": Metric("ROUGE-2"),
    "rougeL": Metric("ROUGE-L"),
    "rougeLsum": Metric("ROUGE-Lsum"),
    "bleu_tokenized": Metric("tokenised BLEU", unsmoothed_bleu),
    "bleu_nltk": Metric("NLTK BLEU", nltk_bleu),
    "bertscore": Metric("BERTScore"),
}
DEFAULT_METRICS: dict[Task, tuple[str, ...]] = {
    "translation": ("bleu", "chrf"),
    "summarization": ("rouge1", "rouge2", "rougeL", "rougeLsum"),
}
# Their mean picks checkpoints and swept values.
CHOOSING_METRICS: dict[Task, tuple[str, ...]] = {
    "translation": ("bleu",),
    "summarization": ("rouge1", "rouge2", "rougeL"),
}


def metric(name: str) -> Metric:
    """Any other name is a user's metric, whose label and direction are in its stored `Score`."""
    return METRICS.get(name, Metric(name))
