"""Which pairs each update holds. That follows from the seed and the update's number alone, so a
resumed run needs no position in the data, and any number of devices trains on the same updates.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from freerun.models.sequences import Integers, Layout, Sequences
from freerun.strategies.strategy import Batch, Update
from freerun.training.pairs import TrainingPairs

BUCKETS_AN_UPDATE = 8  # updates that mix lengths teach more than updates of one length
LEAST_BUCKET_PAIRS = 4  # with fewer, the size of an update would stray from `batch_tokens`


@dataclass(frozen=True)
class Share:
    """One rank's pairs of an update, in order of length, still on the host."""

    update: Update
    ids: Integers
    source: Sequences
    target: Sequences
    weight: int  # 0 for a rank with no pair of its own, which goes through the motions with one
    summaries: bool

    def batches(
        self, limit: int, padding: float, rows_per_source: float, device: torch.device
    ) -> Iterator[Batch]:
        """Parts of about `limit` tokens at most, counting the rows that a strategy adds.

        Padding a part to its longest pair would add at most `padding` times `limit`.
        """
        read, written = self.source.lengths, rows_per_source * self.target.lengths
        if self.summaries:  # a summary's length says nothing of its document's
            costs = read + written
            waiting = np.argsort(costs, kind="stable")[::-1]
        else:
            costs = np.maximum(read, written)
            waiting = np.arange(len(costs))[::-1]  # longest first
        while len(waiting):
            real = costs[waiting].cumsum()
            padded = np.maximum.accumulate(costs[waiting]) * np.arange(1, len(waiting) + 1)
            even = real[-1] / math.ceil(real[-1] / limit)
            fits = (real - costs[waiting] < even) & (padded - real <= padding * limit)
            rows, waiting = np.split(waiting, [max(1, int(fits.sum()))])
            source, target = (sent(side.take(rows), device) for side in (self.source, self.target))
            yield Batch(self.ids[rows], source, target)


def sent(sequences: Sequences, device: torch.device) -> Sequences:
    layout = Layout(sequences.lengths, device)
    return Sequences(layout.send(sequences.tokens.numpy()), layout)


class UpdateOrder(ABC):
    """The training pairs, in a new order in every epoch."""

    def __init__(self, pairs: TrainingPairs, seed: int) -> None:
        self.ids, self.seed = pairs.ids, seed
        self.source, self.target, self.summaries = pairs.source, pairs.target, pairs.summaries
        self.epoch: int | None = None
        self.order = self.ids

    @abstractmethod
    def pairs_of(self, index: int) -> Integers:
        """The whole update's, in order of length."""

    def share(self, index: int, rank: int, ranks: int) -> Share:
        whole = self.pairs_of(index)
        has_pairs = rank < len(whole)
        ids = whole[rank::ranks] if has_pairs else whole[:1]
        update = Update(index, int(self.target.lengths[whole].sum()), len(whole))
        source, target = self.source.read(ids), self.target.read(ids)
        return Share(update, ids, source, target, int(has_pairs), self.summaries)

    def shares(self, indices: range, rank: int, ranks: int) -> Iterator[Share]:
        """Each is read from disk while the one before it is trained on."""
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(self.share, indices.start, rank, ranks)
            for index in indices:
                share, coming = coming.result(), reader.submit(self.share, index + 1, rank, ranks)
                yield share

    def _random(self, epoch: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, epoch % 2**32])  # preparation's is negative

    def _by_length(self, ids: Integers) -> Integers:
        sides = self.source, self.target
        return ids[np.lexsort([side.lengths[ids].astype(np.uint16) for side in sides])]


class Updates(UpdateOrder):
    """An epoch is sorted by length and cut into buckets, and an update is a few random buckets."""

    def __init__(self, pairs: TrainingPairs, batch_tokens: int, seed: int) -> None:
        super().__init__(pairs, seed)
        ids = self.ids
        ends = np.sort(self.target.lengths[ids]).cumsum(dtype=np.int64)
        usual_pairs = batch_tokens * len(ids) // int(ends[-1])
        wanted = min(BUCKETS_AN_UPDATE, max(1, usual_pairs // LEAST_BUCKET_PAIRS))
        count = math.ceil(int(ends[-1]) * wanted / batch_tokens)
        marks = np.linspace(0, ends[-1], min(count, len(ids)) + 1)
        self.cuts = np.unique(np.searchsorted(ends, marks, side="right"))  # alike in every epoch
        self.buckets_an_update = min(wanted, len(self.cuts) - 1)
        self.turns = ids

    def pairs_of(self, index: int) -> Integers:
        first = index * self.buckets_an_update
        buckets = [self._bucket(first + turn) for turn in range(self.buckets_an_update)]
        return self._by_length(np.concatenate(buckets))

    def _bucket(self, number: int) -> Integers:
        epoch, turn = divmod(number, len(self.cuts) - 1)
        if epoch != self.epoch:
            random = self._random(epoch)
            self.epoch, self.order = epoch, self._by_length(random.permutation(self.ids))
            self.turns = random.permutation(len(self.cuts) - 1)
        bucket = self.turns[turn]
        return self.order[self.cuts[bucket] : self.cuts[bucket + 1]]


class SentenceUpdates(UpdateOrder):
    """Shuffled epochs lie end to end, and an update is the next `size` pairs."""

    def __init__(self, pairs: TrainingPairs, size: int, seed: int) -> None:
        super().__init__(pairs, seed)
        self.size = min(size, len(self.ids))

    def pairs_of(self, index: int) -> Integers:
        epoch, place = divmod(index * self.size, len(self.ids))
        chosen = self._shuffled(epoch)[place : place + self.size]
        if missing := self.size - len(chosen):
            chosen = np.concatenate([chosen, self._shuffled(epoch + 1)[:missing]])
        return self._by_length(chosen)

    def _shuffled(self, epoch: int) -> Integers:
        if epoch != self.epoch:
            self.epoch, self.order = epoch, self._random(epoch).permutation(self.ids)
        return self.order
