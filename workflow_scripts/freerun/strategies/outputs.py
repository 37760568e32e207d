"""Arranging and rescoring a model's own outputs. The K rows of each of S sources are neighbours."""

import numpy as np
import torch
from torch import Tensor

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Integers, Layout, Sequences

LONGEST_OUTPUT = 1.5  # times its reference


def limits_for(references: Sequences) -> Integers:
    return np.ceil(LONGEST_OUTPUT * references.lengths).astype(np.int64)


def repeated(sequences: Sequences, times: int) -> Sequences:
    return sequences if times == 1 else sequences.take(np.arange(len(sequences)).repeat(times))


def rows_of(outputs: Sequences, sources: int, rows: slice) -> Sequences:
    """The same rows of every source."""
    return outputs.take(np.arange(len(outputs)).reshape(sources, -1)[:, rows].ravel())


def side_by_side(first: Sequences, others: Sequences) -> Sequences:
    """For each source, its one row of `first` and then its rows of `others`."""
    layout = Layout(np.concatenate([first.lengths, others.lengths]), first.layout.device)
    stacked = Sequences(torch.cat([first.tokens, others.tokens]), layout)
    own, later = np.split(np.arange(len(layout)), [len(first)])
    return stacked.take(np.column_stack([own, later.reshape(len(first), -1)]).ravel())


def without_duplicates(outputs: Sequences, sources: int) -> Sequences:
    """A row that repeats an earlier one of its source is left empty, and so costs nothing."""
    rows = len(outputs) // sources
    firsts: dict[tuple[int, ...], int] = {}
    texts = enumerate(outputs.tolist())
    is_first = [firsts.setdefault((at // rows, *text), at) == at for at, text in texts]
    return outputs.cut(outputs.lengths * np.array(is_first))


def token_log_probs(model: Model, encoding: Encoding, outputs: Sequences) -> Tensor:
    """log p of each token given those before it, [N]."""
    return model.label_log_probs(model.teacher_force(encoding, outputs), outputs.tokens)


def sequence_log_probs(model: Model, encoding: Encoding, outputs: Sequences) -> Tensor:
    """log p of each output, [S, K], and 0 for an empty row."""
    sums = outputs.layout.sums(token_log_probs(model, encoding, outputs))
    return sums.view(len(encoding.layout), -1)


def mean_of_others(rewards: Tensor) -> Tensor:
    """A baseline for each sample [S, K] that does not depend on it, and 0 for a lone sample."""
    return (rewards.sum(1, keepdim=True) - rewards) / max(rewards.shape[1] - 1, 1)
