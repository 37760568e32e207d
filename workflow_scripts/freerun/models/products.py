"""Linear maps that lay their weights out once for the many small products of a search.

A CPU's kernel rearranges its weight at every call, which for a few rows takes longer than the
product. oneDNN can keep the rearranged weight.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from freerun.models.hardware import active_dtype, has_fast_bf16

Packed = dict[Tensor, tuple[Tensor, Tensor | None]]  # a weight's own layout, and its bias
USUAL_ROWS = 128

_packed: ContextVar[Packed | None] = ContextVar("packed", default=None)


@contextmanager
def packing_into(packed: Packed) -> Iterator[None]:
    """For products without gradient. `packed` holds only until a weight changes."""
    token = _packed.set(packed)
    try:
        yield
    finally:
        _packed.reset(token)


def packed_so_far() -> Packed:
    """What the surrounding `packing_into` holds, or else a new store."""
    return {} if (packed := _packed.get()) is None else packed


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    packed = None if torch.is_grad_enabled() else _packed.get()
    if packed is None or not can_pack(x.device, dtype := active_dtype(x)):
        return functional.linear(x, weight, bias)
    if weight not in packed:
        laid_out = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(dtype), USUAL_ROWS)
        packed[weight] = laid_out, None if bias is None else bias.detach().to(dtype)
    return torch.ops.mkldnn._linear_pointwise.default(x.to(dtype), *packed[weight], "none", [], "")


@cache
def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    if device.type != "cpu" or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and has_fast_bf16(device))


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def sharing(theirs: nn.Linear) -> Linear:
    """A `Linear` with the very weights of another library's."""
    ours = Linear(theirs.in_features, theirs.out_features, device="meta")
    ours.weight, ours.bias = theirs.weight, theirs.bias
    return ours
