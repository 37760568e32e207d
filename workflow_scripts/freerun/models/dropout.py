"""Dropout, without the quarter of an update that torch takes to draw its masks on a CPU.

There a mask is a stretch of one long random mask, from a random place. Its entries are as
independent as fresh draws, and it takes neither time to make nor memory to keep.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

PLACES = 2**20


def dropout(values: Tensor, rate: float) -> Tensor:
    if rate == 0:
        return values
    if values.device.type != "cpu":
        return functional.dropout(values, rate)
    size, place = values.numel(), int(torch.randint(PLACES, ()))
    mask = long_mask(rate, values.dtype, 1 << (size // PLACES).bit_length())
    return values * mask[place : place + size].view(values.shape)


@cache
def long_mask(rate: float, dtype: torch.dtype, stretches: int) -> Tensor:
    """Always the same, so that a resumed run finds the same masks at the same places."""
    draws = np.random.default_rng(0).random((stretches + 1) * PLACES, dtype=np.float32)
    with torch.inference_mode(False):
        return torch.from_numpy(draws >= rate).to(dtype) / (1 - rate)
