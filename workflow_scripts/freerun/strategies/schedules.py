"""The probability of keeping a gold input, as a function of a training or a decoding step."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from freerun.models.sequences import Integers

Floats = NDArray[np.float64]
Decay = Literal["exponential", "linear", "sigmoid", "always", "uniform"]

# Liu et al. 2021, Table 2: the constants for translation, and the run and lengths that they suit.
TRAINING_K = {"linear": -1 / 150_000, "exponential": 0.99999, "sigmoid": 20_000.0}
DECODING_K = {"linear": -1 / 64, "exponential": 0.99, "sigmoid": 20.0}
PUBLISHED_STEPS = 300_000
PUBLISHED_SHARE_REPLACED = 1 / 7
LINEAR_FLOOR = 0.2


def decay(kind: Decay, k: float, step: ArrayLike) -> Floats:
    x = np.asarray(step, dtype=np.float64)
    match kind:
        case "exponential":
            return k**x
        case "linear":
            return np.maximum(LINEAR_FLOOR, 1 + k * x)
        case "sigmoid":  # k / (k + exp(x / k)), without overflow
            return np.exp(-np.logaddexp(0, x / k - np.log(k)))
        case "always":
            return np.zeros_like(x)
        case "uniform":
            return np.full_like(x, 0.5)


def check_constant(kind: str, k: float | None, key: str = "k") -> None:
    """Refuse a constant that gives no falling probability."""
    if k is None:
        return
    valid, wanted = {
        "exponential": (0 < k <= 1, "above 0 and at most 1"),
        "linear": (k <= 0, "negative"),
        "sigmoid": (k >= 1, "at least 1"),
    }.get(kind, (False, "left out"))
    if not valid:
        raise ValueError(f"{key} must be {wanted} for the decay {kind!r}, and is {k}")


def by_training_step(kind: Decay, k: float | None, step: ArrayLike, steps: int | None) -> Floats:
    """f(i). Given the run's `steps`, the curve takes the shape that it has over 300,000."""
    stretch = PUBLISHED_STEPS / steps if steps else 1
    return decay(kind, TRAINING_K.get(kind, 0) if k is None else k, np.multiply(step, stretch))


def decoding_stretch(target_lengths: Integers) -> float:
    """The s at which 0.99^(s t) replaces as large a share of these inputs as 0.99^t does on WMT."""
    reaching = np.bincount(target_lengths)[::-1].cumsum()[::-1][1:]  # targets that have slot t
    stretches = np.geomspace(1e-3, 1e3, 601)
    kept = DECODING_K["exponential"] ** np.outer(stretches, np.arange(len(reaching)))
    shares = 1 - (kept * reaching).sum(axis=1) / reaching.sum()
    return float(np.interp(PUBLISHED_SHARE_REPLACED, shares, stretches))
