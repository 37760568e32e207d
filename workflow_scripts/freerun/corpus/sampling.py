"""A sample of the training pairs, to score a model on text that it has seen."""

from collections import Counter, defaultdict
from math import ceil
from pathlib import Path
from random import Random
from statistics import median_low

from freerun.corpus.cleaning import add_test
from freerun.corpus.lengths import length_in, lines_of, typical_lines, unit_of
from freerun.corpus.pairs import SUMMARY, Pair
from freerun.files import read_json

BINS, WIDTH = 10, 10
SEED = 1


def write_training_sample(corpus: Path, output: Path, pairs_per_bin: int) -> None:
    """Write a split named `train`: up to so many pairs of each source length, in their order."""
    typical = typical_lines(corpus / "train.src", read_json(corpus / SUMMARY)["pairs"]["train"])
    unit = unit_of(typical)
    usual = median_low(length_in(unit, source) for source in typical)
    # Most documents would miss every bin, so theirs reach to twice the usual length.
    width = WIDTH if usual <= BINS * WIDTH else ceil(2 * usual / BINS)

    random, seen = Random(SEED), Counter[int]()
    reservoirs: defaultdict[int, dict[int, tuple[int, Pair]]] = defaultdict(dict)
    pairs = zip(lines_of(corpus / "train.src"), lines_of(corpus / "train.ref"), strict=True)
    for line, pair in enumerate(pairs):
        if (place := (length_in(unit, pair[0]) - 1) // width) < BINS:
            before = seen[place]
            seen[place] += 1
            slot = before if before < pairs_per_bin else int(random.random() * seen[place])
            if slot < pairs_per_bin:
                reservoirs[place][slot] = line, pair
    sample = sorted(entry for reservoir in reservoirs.values() for entry in reservoir.values())
    add_test("train", [pair for _, pair in sample], corpus, output)
