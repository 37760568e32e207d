"""Validation and test sets for a corpus that comes without them."""

import hashlib
import heapq
from collections.abc import Collection

from freerun.corpus.pairs import Pair, Split, bare, tidy
from freerun.corpus.sieve import Limits
from freerun.errors import UserError

SAMPLE = 20_000
ONE_IN = {"test": 10, "valid": 20}


def draw(
    train: Split, names: Collection[str], limits: Limits, taken: Collection[str]
) -> dict[str, list[Pair]]:
    """Sound pairs with distinct bare sources, none of them `taken`, chosen by a hash.

    So the order of the corpus does not matter, and more text displaces few of them.
    """
    most_drawn = sum(SAMPLE // one_in for one_in in ONE_IN.values())
    counted: set[int] = set()
    heap: list[int] = []
    sample: dict[int, Pair] = {}
    for pair in train:
        source = tidy(pair[0])
        rank = int.from_bytes(hashlib.blake2b(bare(source).encode(), digest_size=8).digest())
        if len(counted) == SAMPLE and rank < heap[0]:
            continue
        if bare(source) in taken or limits.objection(source, tidy(pair[1])):
            continue
        if len(counted) < SAMPLE:
            counted.add(rank)
        if rank not in sample:
            heapq.heappush(heap, rank)
        sample[rank] = min(pair, sample.get(rank, pair))
        if len(heap) > most_drawn:
            del sample[heapq.heappop(heap)]
    if len(counted) < max(ONE_IN.values()):
        raise UserError(
            f"`train` has {len(counted)} usable distinct sources, too few to split off "
            f"{' and '.join(names)}. Give at least {max(ONE_IN.values())}, or files for them."
        )
    pairs = [sample[rank] for rank in sorted(sample, reverse=True)]
    splits = {}
    for name in filter(names.__contains__, ONE_IN):
        size = len(counted) // ONE_IN[name]
        splits[name], pairs = pairs[:size], pairs[size:]
    return splits
