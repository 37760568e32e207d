"""Which optimiser trains which parameters."""

from typing import Any

import torch
from torch import Tensor, nn

from freerun.models.model import Model
from freerun.strategies.strategy import Strategy
from freerun.training.muon import Muon
from freerun.training.options import ADAM_BETAS, TrainingOptions


def adam(
    groups: list[dict[str, Any]], betas: tuple[float, float] = ADAM_BETAS
) -> torch.optim.Optimizer:
    """With the Transformer paper's constants."""
    return torch.optim.AdamW(groups, betas=betas, eps=1e-9, weight_decay=0, fused=True)


def trainable(model: Model) -> list[Tensor]:
    """Some pretrained networks keep fixed positions as parameters."""
    return [weight for weight in model.parameters() if weight.requires_grad]


def by_role(model: Model) -> tuple[list[Tensor], list[Tensor], list[Tensor]]:
    """The model's embedding tables, hidden matrices and vectors."""
    embeddings = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}
    tables: list[Tensor] = []
    matrices: list[Tensor] = []
    vectors: list[Tensor] = []
    for weight in trainable(model):
        is_matrix = weight.ndim == 2 and min(weight.shape) > 1
        (tables if weight in embeddings else matrices if is_matrix else vectors).append(weight)
    return tables, matrices, vectors


class Optimizers:
    """The model follows the run's schedule. A strategy's own networks have their own rates."""

    def __init__(
        self, model: Model, strategy: Strategy, options: TrainingOptions, dtype: torch.dtype
    ) -> None:
        self.clip_norm = options.clip_norm
        self.model_parameters = trainable(model)
        tables, matrices, vectors = by_role(model)
        muon = options.optimizer == "muon"
        decayed: dict[str, Any] = {"params": tables if muon else tables + matrices}
        decayed["weight_decay"] = options.weight_decay
        self.of_model = [adam([decayed, {"params": vectors}], options.adam_betas)]
        if muon:
            self.of_model.append(Muon(matrices, options.weight_decay, dtype))

        groups = [
            {**group, "params": list(group["params"])} for group in strategy.parameter_groups()
        ]
        self.strategy_parameters = [weight for group in groups for weight in group["params"]]
        self.of_strategy = [adam(groups)] if groups else []
        self.parameters: list[Tensor] = self.model_parameters + self.strategy_parameters

    def clear(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def step(self, rate: float | None) -> Tensor:
        """Apply the gradients, and return their norm. Without a `rate` the model is left alone."""
        norm = self._clip(self.model_parameters)
        if rate is not None:
            for optimizer in self.of_model:
                for group in optimizer.param_groups:
                    group["lr"] = rate
                optimizer.step()
        for optimizer in self.of_strategy:
            norm = norm.hypot(self._clip(self.strategy_parameters))
            optimizer.step()
        return norm

    def _clip(self, parameters: list[Tensor]) -> Tensor:
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        norm = nn.utils.get_total_norm(gradients)
        if self.clip_norm is not None:
            nn.utils.clip_grads_with_norm_(parameters, self.clip_norm, norm)
        return norm

    def state_dict(self) -> dict[str, Any]:
        return {"states": [each.state_dict() for each in self.of_model + self.of_strategy]}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for optimizer, state in zip(self.of_model + self.of_strategy, saved["states"], strict=True):
            optimizer.load_state_dict(state)
