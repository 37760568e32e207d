"""Scheduled sampling by decoding steps: gold inputs grow rarer along the sentence, h = g(t).

Departure: without `k`, the published curve is stretched to the data's target lengths, so that the
exponential decay replaces one input in seven, as it does on WMT.
"""

from functools import cached_property
from typing import Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import model_validator
from torch import Tensor

from freerun.models.model import Model
from freerun.models.sequences import Integers
from freerun.strategies import schedules
from freerun.strategies.precision import free_running_matches
from freerun.strategies.schedules import Decay, Floats
from freerun.strategies.strategy import Batch, Loss, Mean, Run, Update
from freerun.strategies.two_pass import TwoPass

MEASURING_STEPS = 50
LEAST_MEASURED_TOKENS = 20  # a step with fewer takes the precision of the steps before it


class SamplingByDecodingSteps(TwoPass):
    citation = "Liu, Meng, Chen, Xu and Zhou 2021, arXiv:2108.12963"

    class Options(TwoPass.Options):
        decay: Decay | Literal["error_rate"] = "exponential"
        """The curve g over decoding steps. `error_rate` keeps gold as often as the starting model
        is right when it runs freely."""
        k: float | None = None
        """The decay's constant. By default the published curve, fitted to the targets' lengths."""
        increase: bool = False
        """Keep gold with probability 1 - g(t)."""

        @model_validator(mode="after")
        def constant_suits_decay(self) -> Self:
            schedules.check_constant(self.decay, self.k)
            return self

    options: Options
    measured: Tensor

    def __init__(self, options: Options, run: Run) -> None:
        super().__init__(options, run)
        self.stretch = schedules.decoding_stretch(run.target_lengths)
        if options.decay == "error_rate":
            self.preparation_steps = MEASURING_STEPS
            # Matches and tokens at each decoding step.
            self.register_buffer("measured", torch.zeros(2, int(run.target_lengths.max())))

    def keep_gold(self, update: Update, slots: Integers) -> Floats:
        return self.g(slots)

    def g(self, t: ArrayLike) -> Floats:
        kind, k = self.options.decay, self.options.k
        if kind == "error_rate":
            g = np.interp(np.asarray(t, dtype=np.float64), *self.precision)
        elif k is None:
            published = schedules.DECODING_K.get(kind, 0)
            g = schedules.decay(kind, published, np.multiply(t, self.stretch))
        else:
            g = schedules.decay(kind, k, t)
        return 1 - g if self.options.increase else g

    def prepare(self, model: Model, batch: Batch, update: Update) -> Loss:
        matches = free_running_matches(model, batch.source, batch.target).float()  # [N]
        steps = batch.target.layout.positions
        counts = torch.stack([matches, torch.ones_like(matches)])
        by_step = torch.zeros_like(self.measured).index_add_(1, steps, counts)
        return matches.new_zeros(()), {"precision": Mean(by_step[0], by_step[1])}

    def after_update(self, update: Update, logged: dict[str, Mean]) -> None:
        if update.index < 0:
            self.measured[0] += logged["precision"].total
            self.measured[1] += logged["precision"].weight

    @cached_property
    def precision(self) -> tuple[Integers, Floats]:
        """The steps that preparation measured, and the precision at each."""
        matches, tokens = self.measured.cpu().double().numpy()
        steps = np.flatnonzero(tokens >= min(LEAST_MEASURED_TOKENS, tokens.max()))
        return steps, matches[steps] / tokens[steps]
