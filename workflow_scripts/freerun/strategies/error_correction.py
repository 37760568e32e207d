"""Error correction: one stream predicts the next label, and the other repairs its own input.

Some inputs are replaced by one of the model's best guesses for them, and
L = CE(query) + CE(content, at replaced inputs) + 0.01 CE(content, at the others),
where the content stream's label is the gold token that its slot should have read.

Departures: pretraining stands for the paper's first 30,000 updates, in which nothing is replaced,
and has no content loss. EOS is no slot's input, so it is never repaired.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from freerun.models.model import Encoding, Model
from freerun.models.options import Architecture, TransformerOptions
from freerun.models.sequences import Integers
from freerun.models.two_streams import TwoStreamTransformer
from freerun.search.choosing import top_k
from freerun.strategies.mixed_inputs import MixedInputs
from freerun.strategies.schedules import Floats, decay
from freerun.strategies.strategy import Batch, Loss, Mean, Update
from freerun.strategies.two_pass import first_pass

PUBLISHED_MU, PUBLISHED_START = 5000, 30_000


class ErrorCorrection(MixedInputs):
    citation = "Song, Tan and Lu 2020, arXiv:2007.10681"
    rows_per_source = 2

    class Options(MixedInputs.Options):
        floor: float = Field(0.85, ge=0, le=1)
        """The probability of keeping gold falls from 0.925 to this; 0.85 takes 3,900 updates."""
        guesses: int = Field(5, ge=1)
        """A replacement is drawn uniformly from this many of the model's best tokens."""
        repair_weight: float = Field(1.0, ge=0)
        """The weight of the content stream's loss at replaced inputs."""
        copy_weight: float = Field(0.01, ge=0)
        """Its weight at gold inputs."""

    options: Options

    @classmethod
    def objection(cls, architecture: Architecture) -> str | None:
        if isinstance(architecture, TransformerOptions) and architecture.two_streams:
            return None
        return (
            "error_correction trains a decoder with two streams. "
            "Use a Transformer preset with `two_streams: true`."
        )

    def keep_gold(self, update: Update, slots: Integers) -> Floats:
        falling = decay("sigmoid", PUBLISHED_MU, PUBLISHED_START + 1 + update.index)
        return np.maximum(self.options.floor, falling)

    def replacements(
        self, model: Model, batch: Batch, encoding: Encoding, gold: Tensor, replaced: Integers
    ) -> Tensor:
        logits = first_pass(model, encoding, gold, batch.target.layout, replaced)
        _, guesses = top_k(logits, self.options.guesses)  # [R, guesses]
        drawn = torch.randint(guesses.shape[1], (len(guesses), 1), device=guesses.device)
        return model.embed(guesses.gather(1, drawn).squeeze(1))

    def forward(self, model: Model, batch: Batch, update: Update) -> Loss:
        assert isinstance(model, TwoStreamTransformer)
        labels, layout, smoothing = batch.target.tokens, batch.target.layout, self.run.smoothing
        replaced = self.toss(update, layout)
        kept = np.setdiff1d(np.flatnonzero(layout.host_positions > 0), replaced)
        encoding = model.encode(batch.source)
        inputs = self.mix(model, batch, encoding, replaced)
        content, query = model.decode_streams(encoding, inputs, layout)

        repair, copy = (
            model.loss(content[tokens], labels[tokens - 1], smoothing)
            for tokens in (layout.send(replaced), layout.send(kept))
        )
        loss = (
            model.loss(query, labels, smoothing)
            + self.options.repair_weight * repair
            + self.options.copy_weight * copy
        )
        return loss / update.tokens, {
            "replaced": Mean(len(replaced), layout.size),
            "repair_loss": Mean(repair, len(replaced)),
        }
