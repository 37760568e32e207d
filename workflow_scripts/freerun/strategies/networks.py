"""Parts of the networks that methods keep beside the model."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


class Head(nn.Linear):
    """A linear map that starts at zero and ignores autocast: rewards differ by too little."""

    def reset_parameters(self) -> None:
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.to(self.weight.dtype))


def frozen_copy(network: Network) -> Network:
    """It has no dropout and gets no gradient."""
    return copy.deepcopy(network).eval().requires_grad_(False)


def follow(slow: nn.Module, current: nn.Module, rate: float) -> None:
    """Move a frozen copy this share of the way to the network."""
    torch._foreach_lerp_(list(slow.parameters()), list(current.parameters()), rate)
