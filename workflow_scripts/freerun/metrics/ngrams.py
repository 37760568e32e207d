"""Each segment's sufficient statistics for BLEU and chrF, counted for a whole file at once.

The numbers are sacreBLEU's. It counts each segment in Python dictionaries, which would take most
of the time of a comparison; here one sort for each n-gram order does the whole file.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from freerun.metrics.formulas import Array, chrf

WORD_ORDERS, CHARACTER_ORDERS = 4, 6


@dataclass(frozen=True)
class Text:
    """A file's words or characters as integers, with its segments laid end to end."""

    symbols: Array  # [sum of lengths]
    lengths: Array  # [segments]

    def ngram_counts(self, orders: int) -> Array:
        """[segments, orders]"""
        return np.maximum(self.lengths[:, None] - np.arange(orders), 0)


def as_words(files: list[list[str]], tokenize: Callable[[str], str]) -> list[Text]:
    vocabulary: dict[str, int] = defaultdict(count().__next__)
    texts = []
    for lines in files:
        segments = [tokenize(line.rstrip()).split() for line in lines]
        symbols = map(vocabulary.__getitem__, chain.from_iterable(segments))
        texts.append(Text(np.fromiter(symbols, np.int64), np.array([*map(len, segments)])))
    return texts


def as_characters(lines: list[str]) -> Text:
    segments = ["".join(line.split()) for line in lines]
    code_points = np.frombuffer("".join(segments).encode("utf-32-le"), "<u4")
    return Text(code_points.astype(np.int64), np.array([*map(len, segments)]))


def bleu_statistics(output: Text, references: list[Text]) -> Array:
    """[segments, 10], as `formulas.bleu` reads them."""
    lengths = np.sort([reference.lengths for reference in references], axis=0)
    closest = np.abs(lengths - output.lengths).argmin(axis=0)  # of two as close, the shorter
    reference_length = lengths[closest, np.arange(len(closest))]
    matches = clipped_matches(output, references, WORD_ORDERS)
    ngrams = output.ngram_counts(WORD_ORDERS)
    return np.column_stack([output.lengths, reference_length, matches, ngrams])


def chrf_statistics(output: Text, references: list[Text]) -> Array:
    """[segments, 18], as `formulas.chrf` reads them, against each segment's best reference."""
    candidates = []
    for reference in references:
        wanted = reference.ngram_counts(CHARACTER_ORDERS)
        given = np.where(wanted > 0, output.ngram_counts(CHARACTER_ORDERS), 0)
        matches = clipped_matches(output, [reference], CHARACTER_ORDERS)
        candidates.append(np.stack([given, wanted, matches], axis=-1).reshape(len(given), -1))
    statistics = np.stack(candidates)  # [references, segments, 18]
    best = chrf(statistics).argmax(axis=0)
    return statistics[best, np.arange(len(best))]


def clipped_matches(output: Text, references: list[Text], orders: int) -> Array:
    """[segments, orders]: the output's n-grams, each at most as often as one reference has it."""
    matches = [
        np.bincount(segment, np.minimum(counts[0], counts[1:].max(axis=0)), len(output.lengths))
        for segment, counts in distinct_ngrams([output, *references], orders)
    ]
    return np.column_stack(matches).astype(np.int64)


def distinct_ngrams(texts: list[Text], orders: int) -> Iterator[tuple[Array, Array]]:
    """For each order, every segment's distinct n-grams: their segment, and [texts, n-grams] counts.

    An n-gram is numbered by its prefix's number and its last symbol. The empty prefix has the
    segment's number, so equal n-grams share a number only within a segment.
    """
    symbols = np.concatenate([text.symbols for text in texts])
    lengths = np.concatenate([text.lengths for text in texts])
    base = symbols.max(initial=0) + 1
    segment = np.arange(len(texts[0].lengths))
    owner, number = np.divmod(np.repeat(np.arange(len(lengths)), lengths), len(segment))
    end = np.repeat(lengths.cumsum(), lengths)
    last = np.arange(len(symbols))
    for _ in range(orders):
        distinct, number = np.unique(number * base + symbols[last], return_inverse=True)
        segment = segment[distinct // base]
        counts = np.bincount(owner * len(distinct) + number, minlength=len(texts) * len(distinct))
        yield segment, counts.reshape(len(texts), len(distinct))
        grows = last + 1 < end
        owner, number, end, last = owner[grows], number[grows], end[grows], last[grows] + 1
