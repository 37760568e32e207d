"""A model's steps for every search, which score only live rows and drop finished ones."""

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
LEAST_SAVED_ROWS, ROW_MULTIPLE = 12, 16
SOURCE_COST = 2  # in rows: each source brings its own keys and values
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
        kept = with_spares(running)
        if not pays(cost(len(running), rows), cost(len(kept), rows)):
            return np.arange(len(running))
        self.state.select(to_device(kept, self.device))
        return kept

    def regroup(self, running: NDArray[np.bool_]) -> tuple[Integers, NDArray[np.bool_]]:
        """Drop finished rows [S, K] if that pays, by dealing each source's others into new groups.

        Returns which of the S * K rows each new one is, and whether it is running. Those that are
        keep their order.
        """
        (sources, rows), counts = running.shape, running.sum(1)
        widths = [rows, *(2**power for power in range((rows - 1).bit_length()))]
        width = min(widths, key=lambda width: cost(int(np.ceil(counts / width).sum()), width))
        slots = np.arange(round_up(rows, width))
        live = (slots < counts[:, None]).reshape(-1, width)
        kept = with_spares(live[:, 0])
        if not pays(cost(sources, rows), cost(len(kept), width)):
            return np.arange(running.size).reshape(running.shape), running
        owners = kept * width // len(slots)
        live_first = np.argsort(~running, axis=1, kind="stable").take(slots, axis=1, mode="clip")
        parents = live_first.reshape(-1, width)[kept]
        self.state.select(to_device(owners, self.device))
        self.reorder(parents)
        return owners[:, None] * rows + parents, live[kept]


def with_spares(running: NDArray[np.bool_]) -> Integers:
    """The indices of the running groups, and of enough others to make a usual number."""
    return np.sort(np.argsort(~running, kind="stable")[: rung(int(running.sum()))])


def cost(groups: int, rows: int) -> int:
    return groups * (rows + SOURCE_COST)


def pays(before: int, after: int) -> bool:
    return after <= SHRINK_TO * before and before - after >= LEAST_SAVED_ROWS


def rung(number: int) -> int:
    """The first of 1, 2, 3, 4, 6, 8, 12, 16, 24, ... that is at least `number`."""
    power = 1 << (number - 1).bit_length()
    return power * 3 // 4 if number <= power * 3 // 4 else power
