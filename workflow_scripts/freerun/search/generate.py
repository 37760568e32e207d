"""Greedy search and sampling, for strategies that train on the model's own outputs."""

from collections.abc import Sequence

import numpy as np
import torch

from freerun.models.model import DecoderState, Encoding, Model
from freerun.models.sequences import Integers, Sequences
from freerun.search.stepper import Chooser, Stepper


@torch.no_grad()
def generate(
    model: Model,
    encoding: Encoding,
    choose: Chooser | Sequence[Chooser],
    limits: Integers,
    rows: int = 1,
    prefix: Sequences | None = None,
) -> Sequences:
    """`rows` outputs for each source, which go on from its `prefix` and do not include it.

    An output ends with its first EOS, or without one after `limits[s]` tokens. A list has a way
    to choose for each of the `rows`.
    """
    last = np.full(len(encoding.layout), model.bos)
    if prefix is not None:
        begun = prefix.lengths > 0
        last[begun] = prefix.tokens.cpu().numpy()[prefix.lengths.cumsum()[begun] - 1]
        prefix = model.shift(prefix)
    state = model.start(encoding, rows, prefix)
    return roll_out(model, state, choose, limits, last[:, None].repeat(rows, axis=1))


@torch.no_grad()
def roll_out(
    model: Model,
    state: DecoderState,
    choose: Chooser | Sequence[Chooser],
    limits: Integers,
    tokens: Integers,
) -> Sequences:
    """What follows `tokens` [S, K] in each row of a state. Nothing follows EOS."""
    (count, rows), longest = tokens.shape, int(limits.max())
    outputs = np.zeros((count * rows, longest), dtype=np.int64)
    lengths = np.zeros(count * rows, dtype=np.int64)
    choosers = np.array([choose] * rows if callable(choose) else choose)
    stepper, places = Stepper(model, state), np.arange(count * rows).reshape(count, rows)
    running = np.ones((count, rows), dtype=bool)
    for step in range(longest):
        running &= (tokens != model.eos) & (step < limits[places // rows])
        if not running.any():
            break
        kept, running = stepper.regroup(running)
        places = places.take(kept)
        stepper.read(tokens.take(kept))
        tokens = np.full(running.shape, model.eos)
        for chooser in dict.fromkeys(choosers):
            if (own := running & (choosers == chooser)[places % rows]).any():
                tokens[own] = stepper.chosen(chooser, own)
        outputs[places[running], step] = tokens[running]
        lengths[places[running]] += 1
    return Sequences.from_padded(outputs, lengths, model.device)
