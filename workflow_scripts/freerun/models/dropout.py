"""Dropout, without the quarter of an update that torch takes to draw its masks on a CPU."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    if rate == 0:
        return values
    if values.device.type != "cpu":
        return functional.dropout(values, rate)
    # Seeded from torch, so that `torch.manual_seed` fixes these masks too.
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = generator.random_raw(values.numel() // 4 + 1).view(np.uint16)[: values.numel()]
    kept = torch.from_numpy((draws >= round(rate * LEVELS)).view(np.uint8))
    return values * kept.to(values.dtype).mul_(1 / (1 - rate)).view(values.shape)
