"""A GRU's loop over whole sequences, with as little as possible inside it.

Inputs are projected beforehand, rows leave the loop when they end, and a factor that every slot
shares gets its gradient from one product afterwards.
Shapes: N tokens, S groups of K rows, width D.
"""

from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from freerun.models.deferred import Deferred
from freerun.models.hardware import active_dtype
from freerun.models.products import linear
from freerun.models.sequences import Layout
from freerun.models.shapes import round_up, with_filler

GROUP_MULTIPLE = 16  # few shapes, since a CPU compiles a bf16 product for each


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A linear map of all tokens [N, D], at a round size."""
    return functional.linear(with_filler(x.to(active_dtype(x)), spare=0), weight, bias)[: len(x)]


def next_state(of_input: Tensor, of_state: Tensor, state: Tensor) -> Tensor:
    """A GRU's equations, from the projections [..., 3D] of its input and of its state [..., D].

    The state stays in full precision, since its rounding would add up along a sequence.
    """
    sizes = 2 * state.shape[-1], state.shape[-1]
    (gates, new), (own_gates, own_new) = (
        part.to(state.dtype).split(sizes, dim=-1) for part in (of_input, of_state)
    )
    reset, update = (gates + own_gates).sigmoid().chunk(2, dim=-1)
    return new.addcmul(reset, own_new).tanh().lerp(state, update)


def cell_step(gru: nn.GRU | nn.GRUCell, x: Tensor, state: Tensor) -> Tensor:
    on_input, on_state, input_bias, state_bias = gru.parameters()
    return next_state(linear(x, on_input, input_bias), linear(state, on_state, state_bias), state)


class Gru(nn.GRU):
    """One layer over sequences that lie end to end."""

    def __init__(self, width: int, inputs: int | None = None) -> None:
        super().__init__(inputs or width, width, batch_first=True)

    def train(self, mode: bool = True) -> Self:
        return self  # it has no dropout, and cuDNN gives no gradient in evaluation mode

    def states(self, inputs: Tensor, layout: Layout, first: Tensor | None = None) -> Tensor:
        """Inputs [N, any] and each row's state before them [B, D] to states [N, D]."""
        first = inputs.new_zeros(len(layout), self.hidden_size) if first is None else first
        if inputs.device.type != "cpu":  # there the library's loop is one kernel
            with torch.autocast(inputs.device.type, enabled=False):
                return layout.unpad(self(layout.pad(inputs), first[None])[0])
        on_input, on_state, input_bias, state_bias = self.parameters(recurse=False)
        slots, weight = Slots(layout, len(layout)), Factor(on_state.T)
        state, states = first[:, None], []
        for of_input in slots.split(product(inputs, on_input, input_bias)):
            state = state[: len(of_input)]
            state = next_state(of_input, weight.times(state) + state_bias, state)
            states.append(state)
        return slots.join(states)

    def states_leftward(self, inputs: Tensor, layout: Layout) -> Tensor:
        """Each sequence is mirrored within its own length, so no state has read padding."""
        ends = (layout.starts + layout.lengths - 1)[layout.host_rows]
        mirror = layout.send(ends - layout.host_positions)
        return self.states(inputs.index_select(0, mirror), layout).index_select(0, mirror)


class Slots:
    """The tokens of each slot in turn. Groups leave from the end, so longest first is fastest."""

    def __init__(self, layout: Layout, groups: int) -> None:
        lengths = layout.lengths.reshape(groups, -1)  # [S, K]
        longest_from = np.maximum.accumulate(lengths.max(1)[::-1])
        running = (longest_from > np.arange(layout.longest)[:, None]).sum(1)  # [T]
        self.groups = np.array(
            [min(round_up(n, GROUP_MULTIPLE), groups) for n in running], np.int64
        )
        self.groups[:1] = groups  # even empty ones, so that a gradient has a place for each
        self.rows = lengths.shape[1]
        sizes = self.groups * self.rows
        places = (sizes.cumsum() - sizes)[layout.host_positions] + layout.host_rows
        tokens = np.zeros(sizes.sum(), dtype=np.int64)  # a row that has ended reads any token
        tokens[places] = np.arange(layout.size)
        self.tokens, self.places = layout.send(tokens), layout.send(places)

    def split(self, values: Tensor) -> tuple[Tensor, ...]:
        """[N, ...] to each slot's [groups so far, K, ...]."""
        by_slot = values.index_select(0, self.tokens).unflatten(0, (-1, self.rows))
        return by_slot.split(self.groups.tolist())

    def join(self, slots: list[Tensor]) -> Tensor:
        return torch.cat(slots).flatten(0, 1).index_select(0, self.places)


class Factor:
    """The right side of a product in every slot: a transposed weight, or a matrix a group."""

    def __init__(self, matrix: Tensor) -> None:
        self.uses: list[tuple[Tensor, Tensor]] = []  # a slot's left side, and its gradient
        total = partial(gradient_of, self.uses, matrix.ndim == 2)
        self.matrix = Deferred.apply(matrix.to(active_dtype(matrix)), total)

    def times(self, left: Tensor) -> Tensor:
        """left @ matrix."""
        return OneProduct.apply(left.to(self.matrix.dtype), self.matrix, self.uses)


class OneProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, matrix: Tensor, uses: list[Any]) -> Any:
        ctx.uses = uses
        right = matrix[: len(left)] if matrix.ndim > 2 else matrix
        ctx.save_for_backward(left, right)
        return left @ right

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        left, right = ctx.saved_tensors
        if ctx.needs_input_grad[1]:
            ctx.uses.append((left.detach(), gradient))
        return gradient @ right.mT, None, None


def gradient_of(uses: list[tuple[Tensor, Tensor]], is_weight: bool) -> Tensor:
    """A factor's, from every `OneProduct` of it."""
    sides = [list(side) for side in zip(*uses, strict=True)]
    uses.clear()
    if is_weight:
        lefts, gradients = (with_filler(torch.cat(s).flatten(0, 1), spare=0) for s in sides)
        return (gradients.T @ lefts).T  # laid out like the weight
    lefts, gradients = (pad_sequence(side).flatten(1, 2) for side in sides)  # [S, T * K, ...]
    return lefts.mT @ gradients
