"""A method's schedule as numbers, for figures and tables that need no training."""

from typing import Any

import numpy as np

from freerun.strategies.registry import load_method
from freerun.strategies.schedules import DECODING_K, PUBLISHED_STEPS, Floats
from freerun.strategies.ss_decoding import SamplingByDecodingSteps
from freerun.strategies.strategy import Run, Update

POINTS = 101


def unsettled(method: str, options: dict[str, Any], steps: int | None) -> str | None:
    """Why a row's curve is not known before it trains, if it is not."""
    if options["decay"] == "error_rate":
        return "its decay is measured on the model"
    if method != "ss_training" and options["decay"] in DECODING_K and options["k"] is None:
        return "it leaves `k` to the data"
    if method != "ss_decoding" and steps is None:
        return "it leaves `steps` to the data"
    return None


def keep_gold_grid(
    method: str, options: dict[str, Any], steps: int | None, longest: int
) -> tuple[Floats, Floats] | None:
    """101 training steps from 0 to the run's end, and h(i, t) at each for t < `longest`: [I, T].

    Without `steps`, the run has the published length. None if the curve depends on a trained
    model. A curve that is fitted to the data's lengths is given with its published constant.
    """
    steps, slots = steps or PUBLISHED_STEPS, np.arange(longest)
    unused: Any = None  # a schedule asks neither the model nor the tokeniser
    kind: Any = load_method(method)
    strategy = kind(kind.Options(**options), Run(unused, steps, 0, slots + 1, unused))
    if strategy.preparation_steps:
        return None
    if isinstance(strategy, SamplingByDecodingSteps):
        strategy.stretch = 1
    updates = np.linspace(0, steps, POINTS)
    rows = [strategy.keep_gold(Update(index, 1, 1), slots) for index in updates]
    return updates, np.stack([np.broadcast_to(row, slots.shape) for row in rows])
