"""A gradient that is made once, after all of a tensor's uses, and not by adding one for each."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class Deferred(torch.autograd.Function):
    """The uses return no gradient for the tensor, and leave notes from which `total` makes it."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, total: Callable[[], Tensor]) -> Any:
        ctx.set_materialize_grads(False)
        ctx.total = total
        return tensor.view_as(tensor)

    @staticmethod
    def backward(ctx: Any, _: None) -> Any:
        return ctx.total(), None
