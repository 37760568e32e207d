"""Runs a model's steps for every search: makes room, drops finished sources, replays on a GPU."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from freerun.models.hardware import to_device
from freerun.models.model import DecoderState, Model
from freerun.models.sequences import Integers

# Each new shape costs a CPU some compiling and a GPU a new graph, so shapes change seldom.
RESERVED_STEPS = {"cpu": 8, "cuda": 32}
SHRINK_TO = {"cpu": 0.75, "cuda": 0.5}
LEAST_DROPPED_ROWS = {"cpu": 8, "cuda": 1024}


class Stepper:
    def __init__(self, model: Model, state: DecoderState) -> None:
        self.model, self.state, self.device = model, state, model.device
        self.room = 0
        self.replay: Callable[[Tensor], Tensor] | None = None
        self.warm = False  # a first step must run plainly, to cast the weights outside any graph

    def logits(self, tokens: Integers) -> Tensor:
        """Read tokens [S, K], and score the next ones [S, K, V]."""
        if self.room == 0:
            self.room, self.replay = RESERVED_STEPS[self.device.type], None
            self.state.reserve(self.room)
        self.room -= 1
        inputs = to_device(tokens, self.device)
        if self.replay is None and self.warm and self.device.type == "cuda":
            self.replay = recorder(self.device).capture(self._step, inputs)
        self.warm = True
        return (self.replay or self._step)(inputs)

    def reorder(self, parents: Integers) -> None:
        self.state.reorder(to_device(parents, self.device))

    def shrink(self, running: NDArray[np.bool_], rows: int) -> Integers:
        """Drop finished sources if that pays, and return the indices of those that stay."""
        sources, kind = len(running), self.device.type
        size = rung(int(running.sum()))
        if size > SHRINK_TO[kind] * sources or (sources - size) * rows < LEAST_DROPPED_ROWS[kind]:
            return np.arange(sources)
        kept = np.sort(np.argsort(~running, kind="stable")[:size])
        self.state.select(to_device(kept, self.device))
        self.replay = None
        return kept

    def _step(self, tokens: Tensor) -> Tensor:
        return self.model.logits(self.model.step(self.state, tokens))


def rung(number: int) -> int:
    """The first of 1, 2, 3, 4, 6, 8, 12, 16, 24, ... that is at least `number`."""
    power = 1 << (number - 1).bit_length()
    return power * 3 // 4 if number <= power * 3 // 4 else power


class Recorder:
    """Captures CUDA graphs. A step's many small kernels take longer to launch than to run."""

    def __init__(self, device: torch.device) -> None:
        self.stream = torch.cuda.Stream(device)
        self.latest: torch.cuda.CUDAGraph | None = None  # keeps its memory for the next graph

    def capture(
        self, step: Callable[[Tensor], Tensor], example: Tensor
    ) -> Callable[[Tensor], Tensor]:
        graph, inputs = torch.cuda.CUDAGraph(), example.clone()
        # Not `torch.cuda.graph`, which empties the allocator's cache each time.
        with torch.cuda.stream(self.stream):
            pool = self.latest.pool() if self.latest else None
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                outputs = step(inputs)
            finally:
                graph.capture_end()
        self.latest = graph

        def replay(tokens: Tensor) -> Tensor:
            inputs.copy_(tokens)
            graph.replay()
            return outputs

        return replay


recorder = cache(Recorder)
