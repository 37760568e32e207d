"""How long and how fast a run trains: the study's values, and defaults for those it leaves out."""

import math
from typing import Literal, Self

from freerun.models.options import PRESETS
from freerun.options import Options
from freerun.training.options import Schedule, TrainingOptions

PASSES, ADAPTATION_PASSES = 20, 3
LEAST_STEPS, LEAST_ADAPTATION_STEPS, MOST_STEPS = 400, 100, 100_000
LEAST_SUMMARIES = 16  # in an update of the default size
RATE_AT_WIDTH_256 = {"muon": 4e-3, "adam": 1e-3}
PUBLISHED_WARMUP = 4000
LEAST_PLATEAU_SHARE = 0.01  # of the first rate


class Budget(Options):
    steps: int
    batch_tokens: int
    """With `batch_sentences`, the mean."""
    batch_sentences: int | None = None
    optimizer: Literal["muon", "adam"]
    learning_rate: float
    schedule: Schedule
    warmup: int
    earlier_steps: int = 0
    """Pretraining's updates, when its schedule is carried on."""
    validate_every: int
    adapting: bool = False
    """The weights had been trained before the study began."""
    plateau_share: float = 1.0
    """What halvings have left of the rate so far."""

    def rate(self, index: int) -> float:
        """The learning rate of an update, counted from 0."""
        n = self.earlier_steps + index + 1
        if n <= self.warmup or self.schedule in ("constant", "plateau"):
            return self.plateau_share * self.learning_rate * min(1, n / max(self.warmup, 1))
        if self.schedule == "inverse_sqrt":
            return self.learning_rate * math.sqrt(max(self.warmup, 1) / n)
        return self.learning_rate * (self.steps + 1 - n) / (self.steps - self.warmup)

    def after(self, scores: dict[int, float], patience: int) -> Self:
        """The budget once these steps have had these validation scores.

        The log holds them, so that a plateau needs no state of its own in a checkpoint.
        """
        if self.schedule != "plateau":
            return self
        best, waited, share = -math.inf, 0, 1.0
        for step, score in scores.items():
            warming = self.earlier_steps + step <= self.warmup
            best, waited = max(best, score), 0 if score > best or warming else waited + 1
            if waited == patience:
                waited, share = 0, max(share / 2, LEAST_PLATEAU_SHARE)
        return self.model_copy(update={"plateau_share": share})


def budget_for(
    options: TrainingOptions,
    tokens: int,
    width: int,
    start: Budget | None,
    family: str | None = None,
    pairs: int = 1,
    document_tokens: int | None = None,
) -> Budget:
    """`start` is pretraining's budget, and `family` that of a fetched model which is adapted.

    The training set has `tokens` target tokens in `pairs` pairs. For summaries, its sources have
    `document_tokens`.
    """
    adapting = start.adapting if start else family is not None
    if start and start.steps == 0 and not adapting:
        start = None  # nothing was learnt, so this run trains from scratch
    batch_tokens = batch_size(options, tokens, pairs, document_tokens)
    steps = options.steps
    if steps is None:
        passes, least = (
            (ADAPTATION_PASSES, LEAST_ADAPTATION_STEPS) if adapting else (PASSES, LEAST_STEPS)
        )
        usual = min(max(round(passes * tokens / batch_tokens), least), MOST_STEPS)
        steps = math.ceil(start.steps / 4) if start and start.steps else usual
    warmup = options.warmup
    if warmup is None:
        published = options.schedule == "inverse_sqrt" and steps >= 10 * PUBLISHED_WARMUP
        warmup = PUBLISHED_WARMUP if published else min(steps // 10, PUBLISHED_WARMUP)
    validations = 20 if options.schedule == "plateau" else 4
    budget = Budget(
        steps=steps,
        batch_tokens=batch_tokens,
        batch_sentences=options.batch_sentences,
        optimizer=options.optimizer,
        learning_rate=options.learning_rate or default_rate(options, width, warmup, start, family),
        schedule=options.schedule,
        warmup=warmup,
        validate_every=options.validate_every or min(max(math.ceil(steps / validations), 1), 2000),
        adapting=adapting,
    )
    if start and start.steps and options.continue_schedule:
        carried = {
            "learning_rate": start.learning_rate * start.plateau_share,
            "earlier_steps": start.steps,
        }
        return budget.model_copy(update=carried | start.model_dump(include={"schedule", "warmup"}))
    return budget


def batch_size(
    options: TrainingOptions, tokens: int, pairs: int, document_tokens: int | None
) -> int:
    """In target tokens."""
    if options.batch_sentences:
        return round(min(options.batch_sentences, pairs) * tokens / pairs)
    if options.batch_tokens or not document_tokens:
        return options.batch_tokens or default_batch_tokens(tokens)
    # The documents are most of the work, so they get the tokens that a translation's side would.
    summaries = default_batch_tokens(document_tokens) * pairs / document_tokens
    return round(max(summaries, LEAST_SUMMARIES) * tokens / pairs)


def default_batch_tokens(tokens: int) -> int:
    """2,048 for Multi30k and 32,768 for WMT."""
    return min(max(2 ** round(math.log2(3 * math.sqrt(tokens))), 1024), 32_768)


def default_rate(
    options: TrainingOptions, width: int, warmup: int, start: Budget | None, family: str | None
) -> float:
    usual = RATE_AT_WIDTH_256[options.optimizer]
    if start:
        change_of_optimizer = 1 if start.adapting else usual / RATE_AT_WIDTH_256[start.optimizer]
        return options.relative_rate * start.learning_rate * change_of_optimizer
    if family in {preset.kind for preset in PRESETS.values()}:
        return options.relative_rate * usual * 256 / max(width, 128)  # as if it were fine-tuned
    if family:
        return hub_rate(family, width)
    if options.schedule == "inverse_sqrt" and options.optimizer == "adam":
        # The paper's width^-0.5 * min(n^-0.5, n * warmup^-1.5), capped for a short warm-up.
        return (width * max(warmup, PUBLISHED_WARMUP)) ** -0.5
    return usual * 256 / max(width, 128)


def hub_rate(family: str, width: int) -> float:
    """T5's weights are several times larger than the others', so its steps must be too."""
    if "t5" in family.lower():
        return 3e-4 * 512 / max(width, 512)
    return 3e-5 * 1024 / max(width, 128)
