"""The choice of the weights that become the model."""

from typing import Any

import torch
from torch import Tensor, nn

from freerun.training.options import TrainingOptions

Weights = dict[str, Tensor]


def distinct_weights(model: nn.Module) -> Weights:
    """The model's own tensors, with a tied one under its first name only."""
    state = model.state_dict()
    names = {tensor.data_ptr(): name for name, tensor in reversed(state.items())}
    return {name: state[name] for name in names.values()}


class Selection:
    """The validated weights that may still be chosen.

    The starting weights are never among them: a strategy that only harms must not pass for one
    that does nothing.
    """

    def __init__(self, options: TrainingOptions) -> None:
        self.rule = options.checkpoint
        self.most = options.average_last if options.checkpoint == "average" else 1
        self.kept: list[tuple[int, float, Weights]] = []  # step, score, weights

    def offer(self, step: int, score: float, model: nn.Module) -> None:
        if self.rule == "best" and self.kept and score < self.kept[0][1]:
            return
        del self.kept[: max(0, len(self.kept) + 1 - self.most)]  # before the copy is made
        # The last update is always validated, so its weights will be the model's own.
        weights = {} if self.rule == "last" else distinct_weights(model)
        copies = {name: each.to("cpu", copy=True) for name, each in weights.items()}
        self.kept.append((step, score, copies))

    def apply(self, model: nn.Module) -> list[int]:
        """Load the chosen weights, and return the steps that they come from."""
        if chosen := [weights for _, _, weights in self.kept if weights]:
            for name, tensor in distinct_weights(model).items():
                if tensor.is_floating_point():
                    tensor.copy_(torch.stack([each[name] for each in chosen]).mean(0))
        return [step for step, _, _ in self.kept]

    def state_dict(self) -> dict[str, Any]:
        return {"kept": self.kept}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.kept = saved["kept"]
