"""Which pairs each update holds. That follows from the seed and the update's number alone, so a
resumed run needs no position in the data, and any number of devices trains on the same updates.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from freerun.corpus.arrays import EncodedPairs
from freerun.errors import UserError
from freerun.models.sequences import Integers, Sequences
from freerun.strategies.strategy import Batch, Update

BUCKETS_AN_UPDATE = 8  # updates that mix lengths teach more than updates of one length
LEAST_BUCKET_PAIRS = 4  # with fewer, the size of an update would stray from `batch_tokens`


def short_enough(pairs: EncodedPairs, max_length: int) -> Integers:
    ids = np.flatnonzero(np.maximum(pairs.source.lengths, pairs.target.lengths) <= max_length)
    if len(ids) == 0:
        raise UserError(f"Every training pair is longer than max_length = {max_length} tokens.")
    return ids


@dataclass(frozen=True)
class Share:
    """One rank's pairs of an update, in order of length, still on the host."""

    update: Update
    ids: Integers
    sources: Integers  # [pairs, longest]
    targets: Integers
    source_lengths: Integers
    target_lengths: Integers
    weight: int  # 0 for a rank with no pair of its own, which goes through the motions with one

    def batches(
        self, limit: int, padding: float, rows_per_source: float, device: torch.device
    ) -> Iterator[Batch]:
        """Parts of about `limit` tokens at most, counting the rows that a strategy adds.

        Padding a part to its longest pair would add at most `padding` times `limit`.
        """
        costs = np.maximum(self.source_lengths, rows_per_source * self.target_lengths)
        waiting = np.arange(len(costs))[::-1]  # longest first
        while len(waiting):
            real = costs[waiting].cumsum()
            padded = np.maximum.accumulate(costs[waiting]) * np.arange(1, len(waiting) + 1)
            even = real[-1] / math.ceil(real[-1] / limit)
            fits = (real - costs[waiting] < even) & (padded - real <= padding * limit)
            rows, waiting = np.split(waiting, [max(1, int(fits.sum()))])
            yield Batch(
                self.ids[rows],
                Sequences.from_padded(self.sources[rows], self.source_lengths[rows], device),
                Sequences.from_padded(self.targets[rows], self.target_lengths[rows], device),
            )


class Updates:
    """An epoch is sorted by length and cut into buckets, and an update is a few random buckets."""

    def __init__(self, pairs: EncodedPairs, ids: Integers, batch_tokens: int, seed: int) -> None:
        self.pairs, self.ids, self.seed = pairs, ids, seed
        ends = np.sort(pairs.target.lengths[ids]).cumsum(dtype=np.int64)
        usual_pairs = batch_tokens * len(ids) // int(ends[-1])
        wanted = min(BUCKETS_AN_UPDATE, max(1, usual_pairs // LEAST_BUCKET_PAIRS))
        count = math.ceil(int(ends[-1]) * wanted / batch_tokens)
        marks = np.linspace(0, ends[-1], min(count, len(ids)) + 1)
        self.cuts = np.unique(np.searchsorted(ends, marks, side="right"))  # alike in every epoch
        self.buckets_an_update = min(wanted, len(self.cuts) - 1)
        self.epoch: int | None = None
        self.order, self.turns = ids, ids

    def pairs_of(self, index: int) -> Integers:
        first = index * self.buckets_an_update
        buckets = [self._bucket(first + turn) for turn in range(self.buckets_an_update)]
        return self._by_length(np.concatenate(buckets))

    def share(self, index: int, rank: int, ranks: int) -> Share:
        whole, source, target = self.pairs_of(index), self.pairs.source, self.pairs.target
        has_pairs = rank < len(whole)
        ids = whole[rank::ranks] if has_pairs else whole[:1]
        return Share(
            update=Update(index, int(target.lengths[whole].sum()), len(whole)),
            ids=ids,
            sources=source.padded(ids),
            targets=target.padded(ids),
            source_lengths=source.lengths[ids].astype(np.int64),
            target_lengths=target.lengths[ids].astype(np.int64),
            weight=int(has_pairs),
        )

    def shares(self, indices: range, rank: int, ranks: int) -> Iterator[Share]:
        """Each is read from disk while the one before it is trained on."""
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self.share, indices.start, rank, ranks)
            for index in indices:
                share, coming = coming.result(), reader.submit(self.share, index + 1, rank, ranks)
                yield share

    def _bucket(self, number: int) -> Integers:
        epoch, turn = divmod(number, len(self.cuts) - 1)
        if epoch != self.epoch:
            random = np.random.default_rng([self.seed, epoch % 2**32])  # preparation's is negative
            self.epoch, self.order = epoch, self._by_length(random.permutation(self.ids))
            self.turns = random.permutation(len(self.cuts) - 1)
        bucket = self.turns[turn]
        return self.order[self.cuts[bucket] : self.cuts[bucket + 1]]

    def _by_length(self, ids: Integers) -> Integers:
        sides = self.pairs.source, self.pairs.target
        return ids[np.lexsort([side.lengths[ids].astype(np.uint16) for side in sides])]
