"""Scheduled sampling by training steps: gold inputs grow rarer as training goes on, h = f(i).

Departures: two parallel passes stand for the paper's sequential one, as in Liu et al. 2021, and
the curve is stretched to the length of the run.
"""

from typing import Literal, Self

from pydantic import model_validator

from freerun.models.sequences import Integers
from freerun.strategies.schedules import Decay, Floats, by_training_step, check_constant
from freerun.strategies.strategy import Update
from freerun.strategies.two_pass import TwoPass


class SamplingByTrainingSteps(TwoPass):
    citation = "Bengio, Vinyals, Jaitly and Shazeer 2015, arXiv:1506.03099"

    class Options(TwoPass.Options):
        inputs: Literal["soft", "argmax", "sample"] = "argmax"
        """What replaces a gold input: the expected embedding, the best token or a drawn one. A
        model that ends on soft inputs alone cannot read its own tokens."""
        decay: Decay = "sigmoid"
        """The curve f over training steps."""
        k: float | None = None
        """The decay's constant. By default the published one for translation."""
        increase: bool = False
        """Keep gold with probability 1 - f(i)."""
        rescale: bool = True
        """Read f as if the run had 300,000 updates."""

        @model_validator(mode="after")
        def constant_suits_decay(self) -> Self:
            check_constant(self.decay, self.k)
            return self

    options: Options

    def keep_gold(self, update: Update, slots: Integers) -> Floats:
        steps = self.run.steps if self.options.rescale else None
        f = by_training_step(self.options.decay, self.options.k, update.index, steps)
        return 1 - f if self.options.increase else f
