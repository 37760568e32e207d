"""Dropout and other noise, without the quarter of an update that torch takes to draw it on a CPU.

There, noise is a stretch of one long array of draws, from a random place. Its entries are as
independent as fresh draws, and it costs no time to make, and no memory beyond that array.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

PLACES = 2**20

Shaping = Callable[[Tensor, float], Tensor]  # from uniform draws and a constant


def dropout(values: Tensor, rate: float) -> Tensor:
    if rate == 0:
        return values
    if values.device.type != "cpu":
        return functional.dropout(values, rate)
    return values * noise_like(values, kept_and_scaled, rate)


def kept_and_scaled(uniform: Tensor, rate: float) -> Tensor:
    return (uniform >= rate) / (1 - rate)


def gumbel(uniform: Tensor, scale: float) -> Tensor:
    return -scale * (-uniform.clamp_min(torch.finfo(uniform.dtype).tiny).log()).log()


def noise_like(values: Tensor, shaping: Shaping, constant: float) -> Tensor:
    """Not to be written to."""
    if values.device.type != "cpu":
        return shaping(torch.rand_like(values, dtype=torch.float32), constant).to(values.dtype)
    size, place = values.numel(), int(torch.randint(PLACES, ()))
    draws = long_array(shaping, constant, values.dtype, 1 << (size // PLACES).bit_length())
    return draws[place : place + size].view(values.shape)


@cache
def long_array(shaping: Shaping, constant: float, dtype: torch.dtype, stretches: int) -> Tensor:
    """Always the same, so that a resumed run finds the same noise at the same places."""
    uniform = np.random.default_rng(0).random((stretches + 1) * PLACES, dtype=np.float32)
    with torch.inference_mode(False):  # training may be the next to use it
        return shaping(torch.from_numpy(uniform), constant).to(dtype)
