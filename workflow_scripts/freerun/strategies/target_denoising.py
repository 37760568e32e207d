"""Target denoising: some slots read a random word of their own sentence, and labels stay clean.

No prediction is involved, so it costs what teacher forcing costs.
Departure: the noise is drawn anew each time that a pair is seen.
"""

import numpy as np
from pydantic import Field
from torch import Tensor

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Integers, Layout
from freerun.strategies.mixed_inputs import MixedInputs, drawn_from_sentence, losers, uniform
from freerun.strategies.strategy import Batch, Update


class TargetDenoising(MixedInputs):
    citation = "Meng et al. 2020, WeChat NMT Systems for WMT20"

    class Options(MixedInputs.Options):
        sentence_rate: float = Field(0.3, ge=0, le=1)
        """The share of pairs that get noise."""
        token_rate: float = Field(0.15, ge=0, le=1)
        """The share of inputs that are replaced in those pairs."""

    options: Options

    def toss(self, update: Update, layout: Layout) -> Integers:
        noisy = uniform(len(layout)) < self.options.sentence_rate  # [B]
        keep_gold = np.where(noisy[layout.host_rows], 1 - self.options.token_rate, 1)
        return losers(layout, uniform(layout.size), keep_gold)

    def replacements(
        self, model: Model, batch: Batch, encoding: Encoding, gold: Tensor, replaced: Integers
    ) -> Tensor:
        return model.embed(drawn_from_sentence(batch.target, replaced))
