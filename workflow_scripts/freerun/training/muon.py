"""Muon (Jordan et al. 2024), scaled so that it shares Adam's learning rate (Liu et al. 2025).

It gives `torch.optim.Muon`'s steps. That one takes a matrix at a time and always computes in bf16,
which is slow on a GPU and slower still on a CPU without bf16.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

QUINTIC = 3.4445, -4.7750, 2.0315
ITERATIONS = 5
MOMENTUM = 0.95
ADAM_UPDATE_SIZE = 0.2  # the usual root mean square of Adam's update


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of wide matrices [count, m, n] near 1, by Newton-Schulz."""
    a, b, c = QUINTIC
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices, rate = group["params"], group["lr"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            state = self.state[matrices[0]]  # holds the whole group's momentum
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - MOMENTUM)
            nesterov = gradients.lerp_(momentum, MOMENTUM).to(self.dtype)
            tall = nesterov.shape[1] > nesterov.shape[2]
            gradients.copy_(orthogonalise(nesterov.mT).mT if tall else orthogonalise(nesterov))
            if group["weight_decay"]:
                torch._foreach_mul_(matrices, 1 - rate * group["weight_decay"])
            size = ADAM_UPDATE_SIZE * max(gradients.shape[1:]) ** 0.5
            torch._foreach_add_(matrices, gradients.unbind(), alpha=-rate * size)
