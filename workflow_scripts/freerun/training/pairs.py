"""The training pairs as a run sees them: some left out, and some cut."""

import numpy as np
import torch
from numpy.typing import NDArray

from freerun.corpus.arrays import EncodedPairs, Segments
from freerun.errors import UserError
from freerun.models.sequences import Integers, Sequences
from freerun.options import Task
from freerun.training.options import TrainingOptions

HOST = torch.device("cpu")
USUAL_DOCUMENT, LONGEST_DOCUMENT = 512, 1024  # tokens, without and with a limit of the model's


class Side:
    """Segments of at most `limit` tokens. One that is cut keeps its start and its EOS."""

    def __init__(self, whole: Segments, limit: int | None = None) -> None:
        self.whole, self.limit = whole, limit
        self.lengths: NDArray[np.int32] = (
            whole.lengths if limit is None else np.minimum(whole.lengths, limit)
        )

    def read(self, ids: Integers) -> Sequences:
        tokens, lengths, rows = self.whole.padded(ids), self.lengths[ids], np.arange(len(ids))
        tokens[rows, lengths - 1] = tokens[rows, self.whole.lengths[ids] - 1]
        return Sequences.from_padded(tokens, lengths, HOST)

    def count_cut(self, ids: Integers) -> int:
        return int(np.count_nonzero(self.lengths[ids] < self.whole.lengths[ids]))


class TrainingPairs:
    """Long summaries are cut, since their start is a summary too. Long translations are left out.

    `longest` is the most tokens that the model can read or write.
    """

    def __init__(
        self, pairs: EncodedPairs, options: TrainingOptions, task: Task, longest: int | None
    ) -> None:
        self.summaries = task == "summarization"
        most, limit = (
            min(options.max_length, longest or options.max_length),
            options.max_source_length,
        )
        if self.summaries and not limit:
            limit = LONGEST_DOCUMENT if longest else USUAL_DOCUMENT
        self.source = Side(pairs.source, limit and min(limit, longest or limit))
        self.target = Side(pairs.target, most if self.summaries else None)
        longer_side = np.maximum(self.source.lengths, self.target.lengths)
        self.ids: Integers = np.flatnonzero((longer_side <= most) | self.summaries)
        if len(self.ids) == 0:
            raise UserError(f"Every training pair is longer than max_length = {most} tokens.")
        self.target_lengths: Integers = self.target.lengths[self.ids].astype(np.int64)

    def counts(self) -> dict[str, int]:
        return {
            "pairs_too_long": len(self.source.lengths) - len(self.ids),
            "sources_cut": self.source.count_cut(self.ids),
            "targets_cut": self.target.count_cut(self.ids),
        }
