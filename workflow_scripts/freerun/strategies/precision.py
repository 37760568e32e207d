"""How often a model is right at each decoding step (Liu et al. 2021, Figure 1)."""

import torch
from torch import Tensor
from torch.nn import functional

from freerun.models.model import Model
from freerun.models.sequences import Sequences
from freerun.search.choosing import most_likely
from freerun.search.generate import generate

NO_OUTPUT, NO_REFERENCE = -1, -2


@torch.no_grad()
def free_running_matches(model: Model, source: Sequences, target: Sequences) -> Tensor:
    with model.without_dropout():
        output = generate(model, model.encode(source), most_likely, limits=target.lengths)
    return nearby_matches(output, target)


def nearby_matches(output: Sequences, target: Sequences) -> Tensor:
    """For each of the target's steps t, whether output t is label t - 1, t or t + 1, [N]."""
    missing = target.layout.longest - output.layout.longest
    produced = output.layout.pad(output.tokens, NO_OUTPUT)
    produced = functional.pad(produced, (0, missing), value=NO_OUTPUT)  # [B, T]
    labels = target.layout.pad(target.tokens, NO_REFERENCE)
    windows = functional.pad(labels, (1, 1), value=NO_REFERENCE).unfold(1, 3, 1)  # [B, T, 3]
    return target.layout.unpad((windows == produced[:, :, None]).any(2))
