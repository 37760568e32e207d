"""How long and how fast a run trains: the study's values, and defaults for those it leaves out."""

import math
from typing import Literal

from freerun.options import Options
from freerun.training.options import TrainingOptions

PASSES = 20
LEAST_STEPS, MOST_STEPS = 400, 100_000
RATE_AT_WIDTH_256 = {"muon": 4e-3, "adam": 1e-3}
PUBLISHED_WARMUP = 4000


class Budget(Options):
    steps: int
    batch_tokens: int
    optimizer: Literal["muon", "adam"]
    learning_rate: float
    schedule: Literal["linear", "inverse_sqrt", "constant"]
    warmup: int
    earlier_steps: int = 0
    """Pretraining's updates, when its schedule is carried on."""
    validate_every: int

    def rate(self, index: int) -> float:
        """The learning rate of an update, counted from 0."""
        n = self.earlier_steps + index + 1
        if n <= self.warmup or self.schedule == "constant":
            return self.learning_rate * min(1, n / max(self.warmup, 1))
        if self.schedule == "inverse_sqrt":
            return self.learning_rate * math.sqrt(max(self.warmup, 1) / n)
        return self.learning_rate * (self.steps + 1 - n) / (self.steps - self.warmup)


def budget_for(options: TrainingOptions, tokens: int, width: int, start: Budget | None) -> Budget:
    """`tokens` is the training set's count of target tokens; `start` is pretraining's budget."""
    if start and start.steps == 0:
        start = None  # nothing was learnt, so this run trains from scratch
    batch_tokens = options.batch_tokens or default_batch_tokens(tokens)
    steps = options.steps
    if steps is None:
        usual = min(max(round(PASSES * tokens / batch_tokens), LEAST_STEPS), MOST_STEPS)
        steps = math.ceil(start.steps / 4) if start else usual
    warmup = options.warmup
    if warmup is None:
        published = options.schedule == "inverse_sqrt" and steps >= 10 * PUBLISHED_WARMUP
        warmup = PUBLISHED_WARMUP if published else min(steps // 10, PUBLISHED_WARMUP)
    budget = Budget(
        steps=steps,
        batch_tokens=batch_tokens,
        optimizer=options.optimizer,
        learning_rate=options.learning_rate or default_rate(options, width, warmup, start),
        schedule=options.schedule,
        warmup=warmup,
        validate_every=options.validate_every or min(max(math.ceil(steps / 4), 1), 2000),
    )
    if start and options.continue_schedule:
        carried = start.model_dump(include={"learning_rate", "schedule", "warmup"})
        return budget.model_copy(update={**carried, "earlier_steps": start.steps})
    return budget


def default_batch_tokens(tokens: int) -> int:
    """2,048 for Multi30k and 32,768 for WMT."""
    return min(max(2 ** round(math.log2(3 * math.sqrt(tokens))), 1024), 32_768)


def default_rate(options: TrainingOptions, width: int, warmup: int, start: Budget | None) -> float:
    usual = RATE_AT_WIDTH_256[options.optimizer]
    if start:
        change_of_optimizer = usual / RATE_AT_WIDTH_256[start.optimizer]
        return options.relative_rate * start.learning_rate * change_of_optimizer
    if options.schedule == "inverse_sqrt" and options.optimizer == "adam":
        # The paper's width^-0.5 * min(n^-0.5, n * warmup^-1.5), capped for a short warm-up.
        return (width * max(warmup, PUBLISHED_WARMUP)) ** -0.5
    return usual * 256 / max(width, 128)
