"""One update: accumulate the gradient over batches, add it up over ranks, and apply it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from freerun.errors import UserError
from freerun.models.hardware import computing_in, product_dtype
from freerun.models.model import Model
from freerun.strategies.strategy import Mean, Strategy
from freerun.training.batches import Share
from freerun.training.optimizers import Optimizers
from freerun.training.options import TrainingOptions
from freerun.training.ranks import Ranks

DEVICE_TOKENS = {"cpu": 4096, "cuda": 65_536}


class Outcome(NamedTuple):
    """Still on the device: reading it would wait for the update to finish."""

    loss: Tensor
    gradient_norm: Tensor
    logged: dict[str, Mean]


def mixed_seed(*parts: int) -> int:
    entropy = [part % 2**64 for part in parts]
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0] >> 1)


def reseed(device: torch.device, *parts: int) -> None:
    """Make what follows depend on `parts` alone, so that resuming needs no random state."""
    seed = mixed_seed(*parts)
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


class Learner:
    def __init__(
        self,
        model: Model,
        strategy: Strategy,
        options: TrainingOptions,
        seed: int,
        ranks: Ranks,
        device_tokens: int | None = None,
    ) -> None:
        self.model, self.strategy, self.seed, self.ranks = model, strategy, seed, ranks
        self.device = model.device
        self.dtype = product_dtype(self.device, options.precision)
        self.device_tokens = device_tokens or DEVICE_TOKENS[self.device.type]
        self.optimizers = Optimizers(model, strategy, options, self.dtype)
        model.train()

    def update(self, share: Share, rate: float) -> Outcome:
        loss, logged = self.gradient(share)
        norm = self.optimizers.step(None if share.update.index < 0 else rate)
        with torch.no_grad():
            self.strategy.after_update(share.update, logged)
        return Outcome(loss, norm, logged)

    def gradient(self, share: Share) -> tuple[Tensor, dict[str, Mean]]:
        """Leave the whole update's gradient in the parameters; return its loss and its values."""
        names, values = self._accumulate_what_fits(share)
        parameters = self.optimizers.parameters
        # What one rank did not use, another may have, so every parameter gets a gradient.
        gradients = [
            torch.zeros_like(each) if each.grad is None else each.grad for each in parameters
        ]
        totals = self.ranks.add_up(gradients + values)
        for parameter, gradient in zip(parameters, totals, strict=False):
            parameter.grad = gradient
        loss, *parts = (total.clone() for total in totals[len(parameters) :])
        return loss, {name: Mean(*parts[2 * at : 2 * at + 2]) for at, name in enumerate(names)}

    def _accumulate_what_fits(self, share: Share) -> tuple[list[str], list[Tensor]]:
        while True:
            try:
                return self._accumulate(share)
            except torch.OutOfMemoryError:
                if self.device_tokens <= share.target.lengths.min():
                    raise UserError(
                        "The GPU cannot hold one training pair beside the model. Lower max_length, "
                        "max_source_length or the strategy's number of samples, set "
                        "recompute_activations, or use a smaller model."
                    ) from None
            self.device_tokens //= 2
            print(f"Out of memory: going on with {self.device_tokens} tokens at once.", flush=True)

    def _accumulate(self, share: Share) -> tuple[list[str], list[Tensor]]:
        """This rank's loss, followed by the total and the weight of each named value."""
        self.optimizers.clear()
        update, strategy = share.update, self.strategy
        method = strategy.prepare if update.index < 0 else strategy
        batches = share.batches(
            self.device_tokens, self.model.bearable_padding, strategy.rows_per_source, self.device
        )
        sums: list[Tensor] = []
        for number, batch in enumerate(batches):
            reseed(self.device, self.seed, update.index, self.ranks.rank, number)
            with computing_in(self.device, self.dtype):
                loss, logged = method(self.model, batch, update)
            if loss.requires_grad and share.weight:
                loss.backward()
            names = sorted(logged)
            parts = [loss, *(part for name in names for part in logged[name])]
            values = [self._on_device(part * share.weight) for part in parts]
            sums = [a + b for a, b in zip(sums, values, strict=True)] if sums else values
        return names, sums

    def _on_device(self, value: Tensor | float) -> Tensor:
        if isinstance(value, Tensor):
            return value.detach().float()
        return torch.full((), float(value), device=self.device)
