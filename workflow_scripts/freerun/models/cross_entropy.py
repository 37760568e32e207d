"""The output layer and its loss in one pass, which never holds all the logits at once."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from freerun.models.hardware import active_dtype
from freerun.models.shapes import with_filler

CHUNK_LOGITS = {"cpu": 2**23, "cuda": 2**28}


def smoothed_cross_entropy(
    hidden: Tensor, table: Tensor, labels: Tensor, smoothing: float, bias: Tensor | None = None
) -> Tensor:
    """The sum over tokens of (1 - e) * -log p[y] + e * mean(-log p), with p = softmax(z).

    That is logsumexp(z) - (1 - e) * z[y] - e * mean(z), and the last term needs no logits.
    A `bias` [V] on the logits is not trained.
    """
    dtype = active_dtype(hidden)
    with torch.autocast(hidden.device.type, enabled=False):
        mean_logits = hidden.sum(0, dtype=table.dtype) @ table.mean(0)
        if bias is not None:
            mean_logits, bias = mean_logits + len(hidden) * bias.mean(), bias.to(dtype)
        peaked = PeakedTerms.apply(hidden.to(dtype), table, labels, 1 - smoothing, bias)
        return peaked - smoothing * mean_logits


class PeakedTerms(torch.autograd.Function):
    """The sum of logsumexp(z) - confidence * z[y], with its gradient taken chunk by chunk."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        table: Tensor,
        labels: Tensor,
        confidence: float,
        bias: Tensor | None,
    ) -> Any:
        weight = table.to(hidden.dtype)  # [V, D]
        rows = max(64, CHUNK_LOGITS[hidden.device.type] // len(table) // 64 * 64)
        total, table_gradient = table.new_zeros(()), torch.zeros_like(table)
        hidden_gradients = []
        for real, label in zip(hidden.split(rows), labels.split(rows), strict=True):
            chunk, count = with_filler(real, spare=0), len(real)
            at_label = torch.arange(count, device=label.device), label
            logits = functional.linear(chunk, weight, bias)  # [rows, V]
            label_logit = logits[at_label].to(table.dtype)
            gradient = torch.softmax(logits, -1, out=logits)  # p, then p - confidence * one_hot(y)
            label_probability = gradient[at_label].to(table.dtype)
            surprise = -label_probability.clamp_min(torch.finfo(table.dtype).tiny).log()
            total += (surprise + (1 - confidence) * label_logit).sum()
            gradient[at_label] = (label_probability - confidence).to(gradient.dtype)
            hidden_gradients.append((gradient @ weight)[:count])
            table_gradient += gradient.T @ chunk  # filler rows are zero, and add nothing
        ctx.save_for_backward(torch.cat(hidden_gradients), table_gradient)
        return total

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> Any:
        hidden_gradient, table_gradient = ctx.saved_tensors
        return hidden_gradient * scale, table_gradient * scale, None, None, None


class LabelLogProbs(torch.autograd.Function):
    """log softmax(z)[y] for each row of logits [N, V], in one pass each way."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor) -> Any:
        p, full = logits.softmax(1), torch.promote_types(logits.dtype, torch.float32)
        at_label = torch.arange(len(labels), device=labels.device), labels
        label_probability = p[at_label].to(full)
        p[at_label] -= 1
        ctx.save_for_backward(p)
        return label_probability.clamp_min(torch.finfo(full).tiny).log()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> Any:
        (excess,) = ctx.saved_tensors  # p - one_hot(y)
        return excess * -scale[:, None].to(excess.dtype), None
