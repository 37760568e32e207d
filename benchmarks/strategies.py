"""The time of each method's update at the end of its schedule, from a trained model.

A method is expected to take its multiply-adds at teacher forcing's rate, and those of its decoding
steps at greedy search's.
"""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import torch

from benchmarks import decoding, plain_searnn, quality
from benchmarks.bench import Bench, row, table
from benchmarks.machine import seconds_of
from benchmarks.ours import task_for
from freerun.corpus.subwords import Subwords
from freerun.models.hardware import computing_in
from freerun.models.model import Model
from freerun.models.storage import load_model, load_settings
from freerun.search.choosing import most_likely
from freerun.search.generate import generate
from freerun.search.stepper import Stepper
from freerun.strategies.outputs import limits_for
from freerun.strategies.registry import load_method, method_names
from freerun.training.arithmetic import Counter
from freerun.training.ranks import Ranks
from freerun.training.setting import Setting

CONTROL, STEPS = "teacher_forcing", 10_000
SEARNN_TOKENS = 256  # its updates take long enough to time with few sentences
LEAST_ROUNDS = 3

Work = Callable[[int], int]


class Trial:
    """A method's last updates, at a rate of zero. Each piece of work gives its target tokens."""

    def __init__(self, corpus: Path, model: Model, method: str, tokens: int | None) -> None:
        task = task_for(corpus, model.options, Path(), steps=STEPS, batch_tokens=tokens)
        setting = Setting(
            task.model_copy(update={"method": method}), model, Subwords(task.subwords)
        )
        setting.from_scratch = False
        self.learner, self.updates = (
            setting.learner(copy.deepcopy(model), Ranks()),
            setting.updates(),
        )

    def update(self, number: int) -> int:
        share = self.updates.share(STEPS - 1 - number, 0, 1)
        self.learner.update(share, rate=0)
        return share.update.tokens

    def greedy_search(self, number: int) -> int:
        share, learner = self.updates.share(STEPS - 1 - number, 0, 1), self.learner
        model, precision = learner.model, computing_in(learner.device, learner.dtype)
        with torch.no_grad(), model.without_dropout(), precision:
            for batch in share.batches(
                learner.device_tokens, model.bearable_padding, 1, model.device
            ):
                generate(model, model.encode(batch.source), most_likely, limits_for(batch.target))
        return share.update.tokens


@contextmanager
def counting() -> Iterator[tuple[Counter, Counter]]:
    """All multiply-adds, and those in decoding steps."""
    steps, read, logits = Counter(), Stepper.read, Stepper.logits

    def counted_read(*arguments):
        with steps:
            read(*arguments)

    def counted_logits(*arguments):
        with steps:
            return list(logits(*arguments))

    replaced = patch.multiple(Stepper, read=counted_read, logits=counted_logits)
    with replaced, torch.backends.cudnn.flags(enabled=False), Counter() as everything:
        yield everything, steps


def multiply_adds(work: Work) -> tuple[float, float]:
    """For each target token: outside decoding steps, and in them."""
    with counting() as (everything, steps):
        tokens = work(0)
    return (everything.multiply_adds - steps.multiply_adds) / tokens, steps.multiply_adds / tokens


def seconds_a_token(work: Work, number: int, device: torch.device) -> float:
    tokens = []
    return seconds_of(lambda: tokens.append(work(number)), device) / tokens[0]


def in_turns(works: list[Work], device: torch.device, seconds: float) -> list[float]:
    """The median seconds a token of each piece of work. Each round has other pairs."""
    rounds, began = [], time.perf_counter()
    while len(rounds) < LEAST_ROUNDS or time.perf_counter() - began < seconds:
        rounds.append([seconds_a_token(work, 1 + len(rounds), device) for work in works])
    return [median(times) for times in zip(*rounds, strict=True)]


def with_two_streams(folder: Path, model: Model) -> Model:
    """The same weights, in the decoder that `error_correction` needs. Only its time counts."""
    settings = load_settings(folder)
    architecture = settings.architecture.model_copy(update={"two_streams": True})
    other = settings.model_copy(update={"architecture": architecture}).build()
    other.load_state_dict(model.state_dict(), strict=False)
    return other.to(model.device)


def updates(bench: Bench) -> None:
    corpus, tokens = bench.first_corpus, bench.given.batch_tokens
    for size in sorted(decoding.TRAINED_PASSES.keys() & (bench.given.models or ["small"])):
        folder = quality.pretrained(corpus, size, decoding.TRAINED_PASSES[size]) / "model"
        usual, methods = load_model(folder, bench.device), bench.given.methods or method_names()
        title = f"The time of an update: {size}, {corpus.name} subwords."
        table(title, "method", "over teacher forcing", "over its arithmetic")
        for method in sorted(set(methods) - {CONTROL}):
            refused = load_method(method).objection(usual.options)
            model = with_two_streams(folder, usual) if refused else usual
            own = Trial(corpus, model, method, SEARNN_TOKENS if method == "searnn" else tokens)
            control = Trial(corpus, model, CONTROL, tokens)
            passes, steps = multiply_adds(own.update)
            works = [own.update, control.update, *[control.greedy_search] * (steps > 0)]
            usual_counts = [sum(multiply_adds(work)) for work in works[1:]]
            taken, *usual_times = in_turns(works, bench.device, bench.given.seconds)
            rates = zip((passes, steps), usual_counts, usual_times, strict=False)
            expected = sum(own_count / count * seconds for own_count, count, seconds in rates)
            row(method, f"{taken / usual_times[0]:.2f}", f"{taken / expected:.2f}")
        if "searnn" in methods:
            beside_plain_searnn(Trial(corpus, usual, "searnn", SEARNN_TOKENS))


def beside_plain_searnn(trial: Trial) -> None:
    """Both get the same sentences, cells and tokens."""
    strategy, update = trial.learner.strategy, partial(trial.update, 1)
    trial.update(0)  # a first update also pays for its memory
    fast = seconds_of(update, trial.learner.device)
    with patch.object(strategy, "rewards", partial(plain_searnn.rewards, strategy)):
        plain = seconds_of(update, trial.learner.device)
    print(
        f"\nsearnn, about {SEARNN_TOKENS} tokens: {fast:.1f} s, and {plain:.1f} s with plain "
        f"roll-outs and rewards. Ratio {plain / fast:.1f}."
    )
