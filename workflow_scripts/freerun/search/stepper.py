"""A model's steps for every search, which score only live rows and drop finished sources."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from freerun.models.hardware import to_device
from freerun.models.model import DecoderState, Model
from freerun.models.products import packed_so_far, packing_into
from freerun.models.sequences import Integers
from freerun.models.shapes import round_up

# Shrinking copies the state, and each new shape costs a CPU some compiling.
SHRINK_TO = 0.75
LEAST_DROPPED_ROWS, ROW_MULTIPLE = 8, 16
SCORED_ROWS = {"cpu": 256, "cuda": 2**16}  # at once, so that a CPU's logits stay in its cache

Chooser = Callable[[Tensor], Tensor]  # logits [..., V] to tokens [...]


class Stepper:
    """The model's weights must not change while it is in use."""

    hidden: Tensor  # [S * K, D]

    def __init__(self, model: Model, state: DecoderState) -> None:
        self.model, self.state, self.device = model, state, model.device
        self.packed = packed_so_far()

    def read(self, tokens: Integers) -> None:
        """One more token in each row, [S, K]."""
        with packing_into(self.packed):
            self.hidden = self.model.step(self.state, to_device(tokens, self.device)).flatten(0, 1)

    def logits(self, wanted: NDArray[np.bool_]) -> Iterator[tuple[Integers, Tensor]]:
        """Some of the `wanted` [S, K] at a time: n of the S * K rows, and their logits [n, V]."""
        waiting, most = np.flatnonzero(wanted), SCORED_ROWS[self.device.type]
        for start in range(0, len(waiting), most):
            rows = waiting[start : start + most]
            size = min(rung(len(rows)), round_up(len(rows), ROW_MULTIPLE))
            filled = to_device(np.resize(rows, size), self.device)
            with packing_into(self.packed):
                logits = self.model.logits(self.hidden.index_select(0, filled))
            yield rows, logits[: len(rows)]

    def chosen(self, choose: Chooser, wanted: NDArray[np.bool_]) -> Integers:
        """The next token of each wanted row, in their order."""
        return torch.cat([choose(logits) for _, logits in self.logits(wanted)]).cpu().numpy()

    def reorder(self, parents: Integers) -> None:
        self.state.reorder(to_device(parents, self.device))

    def shrink(self, running: NDArray[np.bool_], rows: int) -> Integers:
        """Drop finished sources if that pays, and return the indices of those that stay."""
        sources, size = len(running), rung(int(running.sum()))
        if size > SHRINK_TO * sources or (sources - size) * rows < LEAST_DROPPED_ROWS:
            return np.arange(sources)
        kept = np.sort(np.argsort(~running, kind="stable")[:size])
        self.state.select(to_device(kept, self.device))
        return kept


def rung(number: int) -> int:
    """The first of 1, 2, 3, 4, 6, 8, 12, 16, 24, ... that is at least `number`."""
    power = 1 << (number - 1).bit_length()
    return power * 3 // 4 if number <= power * 3 // 4 else power
