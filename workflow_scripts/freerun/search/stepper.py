"""Runs a model's steps for every search: makes room, and drops finished sources."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from freerun.models.hardware import to_device
from freerun.models.model import DecoderState, Model
from freerun.models.sequences import Integers

# Growing or shrinking copies the state, and each new shape costs a CPU some compiling.
RESERVED_STEPS = 8
SHRINK_TO = 0.75
LEAST_DROPPED_ROWS = 8


class Stepper:
    def __init__(self, model: Model, state: DecoderState) -> None:
        self.model, self.state, self.device = model, state, model.device
        self.room = 0

    def logits(self, tokens: Integers) -> Tensor:
        """Read tokens [S, K], and score the next ones [S, K, V]."""
        if self.room == 0:
            self.state.reserve(RESERVED_STEPS)
            self.room = RESERVED_STEPS
        self.room -= 1
        return self.model.logits(self.model.step(self.state, to_device(tokens, self.device)))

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
