"""Scheduled sampling by training and decoding steps together, h = g(t * (1 - f(i))).

The paper's text misprints this as a product; its prose and its code have the composition.
The departures are those of `ss_training` and `ss_decoding`.
"""

from typing import Literal, Self

from pydantic import model_validator

from freerun.models.sequences import Integers
from freerun.strategies.schedules import Decay, Floats, by_training_step, check_constant
from freerun.strategies.ss_decoding import SamplingByDecodingSteps
from freerun.strategies.strategy import Update


class CompositeSampling(SamplingByDecodingSteps):
    class Options(SamplingByDecodingSteps.Options):
        combine: Literal["composite", "product", "mean", "reverse_composite"] = "composite"
        """The probability of gold: g(t * (1 - f(i))), f * g, (f + g) / 2, or f(i * (1 - g(t))) from
        the paper's footnote 8."""
        training_decay: Decay = "sigmoid"
        """The curve f over training steps."""
        training_k: float | None = None
        """The constant of f. By default the published one for translation."""
        rescale: bool = True
        """Read f as if the run had 300,000 updates."""

        @model_validator(mode="after")
        def training_constant_suits_decay(self) -> Self:
            check_constant(self.training_decay, self.training_k, "training_k")
            return self

    options: Options

    def keep_gold(self, update: Update, slots: Integers) -> Floats:
        f, g, i, t = self.f, self.g, update.index, slots
        match self.options.combine:
            case "composite":
                return g(t * (1 - f(i)))
            case "product":
                return f(i) * g(t)
            case "mean":
                return (f(i) + g(t)) / 2
            case "reverse_composite":
                return f(i * (1 - g(t)))

    def f(self, i: Floats | int) -> Floats:
        steps = self.run.steps if self.options.rescale else None
        return by_training_step(self.options.training_decay, self.options.training_k, i, steps)
