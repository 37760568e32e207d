"""Scheduled sampling in two passes: the second reads some of what the first predicted."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from freerun.models.model import Encoding, Model
from freerun.models.sequences import Integers, Layout
from freerun.search.choosing import most_likely, sampled
from freerun.strategies.mixed_inputs import MixedInputs
from freerun.strategies.strategy import Batch


class TwoPass(MixedInputs):
    class Options(MixedInputs.Options):
        inputs: Literal["soft", "argmax", "sample"] = "soft"
        """What replaces a gold input: the expected embedding, the best token or a drawn one."""

    def replacements(
        self, model: Model, batch: Batch, encoding: Encoding, gold: Tensor, replaced: Integers
    ) -> Tensor:
        """Only the embeddings get gradient through a prediction."""
        logits = first_pass(model, encoding, gold, batch.target.layout, replaced)
        if self.options.inputs == "soft":
            return model.embed_distribution(logits.softmax(-1))
        return model.embed((sampled if self.options.inputs == "sample" else most_likely)(logits))


@torch.no_grad()
def first_pass(
    model: Model, encoding: Encoding, gold: Tensor, layout: Layout, replaced: Integers
) -> Tensor:
    """The logits of the slots before the `replaced` ones, [R, V]. No row goes on after its last."""
    rows, slots = layout.host_rows[replaced], layout.host_positions[replaced] - 1
    needed = np.zeros(len(layout), dtype=np.int64)
    np.maximum.at(needed, rows, slots + 1)
    part, tokens = layout.take(np.arange(len(layout)), needed)
    hidden = model.decode(encoding, gold[tokens], part)
    return model.logits(hidden[layout.send(part.starts[rows] + slots)])
