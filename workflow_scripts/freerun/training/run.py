"""The training loop, for pretraining and for every strategy."""

import gc
import time
from threading import Event

import torch

from freerun import __version__
from freerun.corpus.arrays import EncodedPairs
from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.files import read_json, write_json
from freerun.models.hardware import start_device
from freerun.models.storage import load_model, save_model, settings_for
from freerun.strategies.registry import load_method
from freerun.strategies.strategy import Run
from freerun.training.batches import Updates, short_enough
from freerun.training.budget import Budget, budget_for
from freerun.training.checkpoints import Checkpoints, Stateful
from freerun.training.learner import Learner, mixed_seed, reseed
from freerun.training.log import Log
from freerun.training.monitor import Monitor
from freerun.training.ranks import Ranks, joined
from freerun.training.stopping import stop_requests
from freerun.training.task import RECORD, Interrupted, TrainingTask
from freerun.training.validation import Selection, Validation

RECORD_FORMAT = 1
LOG_EVERY = 50


def train(task: TrainingTask) -> None:
    """Run or resume a task. Every rank calls this, and the first one writes."""
    with stop_requests() as stop:
        device = start_device()
        with joined(device) as ranks:
            training = Training(task, device, ranks)
            finished = training.loop(stop)
            if finished and ranks.is_first:
                training.write_output()
            ranks.any(False)  # torchrun would end a rank that is still writing
    if not finished:
        raise Interrupted(f"Stopped by a signal. The run resumes after {training.done} steps.")


class Training:
    def __init__(self, task: TrainingTask, device: torch.device, ranks: Ranks) -> None:
        self.task, self.ranks, options = task, ranks, task.options
        self.subwords, pairs = Subwords(task.subwords), EncodedPairs(task.arrays)
        ids = short_enough(pairs, options.max_length)
        self.too_long, lengths = len(pairs) - len(ids), pairs.target.lengths[ids].astype("int64")

        # Fine-tuning sees the data in a new order, and the same one for every strategy.
        seed = mixed_seed(task.seed, task.start is not None)
        reseed(device, seed)
        self.settings = settings_for(task.architecture, self.subwords)
        if task.start:
            self.model = load_model(task.start / "model", device)
            start = Budget.model_validate(read_json(task.start / RECORD)["budget"])
        else:
            self.model, start = self.settings.build().to(device), None
        self.budget = budget_for(options, int(lengths.sum()), self.model.width, start)

        method = load_method(task.method)
        steps, smoothing = self.budget.steps, options.label_smoothing
        from_scratch = start is None or start.steps == 0
        run = Run(self.model, steps, smoothing, lengths, self.subwords.target, from_scratch)
        strategy = method(method.Options.model_validate(task.method_options), run).to(device)
        self.preparation = strategy.preparation_steps if self.budget.steps else 0
        self.learner = Learner(self.model, strategy, options, seed, ranks, task.device_tokens)
        self.updates = Updates(pairs, ids, self.budget.batch_tokens, seed)
        self.validate = Validation(task, self.subwords, ranks)
        self.selection, self.log = Selection(options), Log()

        parts: dict[str, Stateful] = {
            "model": self.model,
            "strategy": strategy,
            "optimizers": self.learner.optimizers,
            "validation": self.validate,
            "selection": self.selection,
            "log": self.log,
        }
        self.checkpoints = Checkpoints(task.work / "checkpoints", parts)
        self.done = self.checkpoints.resume()  # preparation included

    def loop(self, stop: Event) -> bool:
        """Train until the budget is spent, which returns true, or until a stop is requested."""
        task, ranks, total = self.task, self.ranks, self.preparation + self.budget.steps
        monitor = Monitor(task.work, self.log, self.done, total) if ranks.is_first else None
        if monitor:
            print(self._description(), flush=True)
        gc.freeze()  # torch's own objects would slow every collection
        saved_at = time.monotonic()
        self.log.start_clock()
        indices = range(self.done - self.preparation, self.budget.steps)
        for share in self.updates.shares(indices, ranks.rank, ranks.count):
            rate = self.budget.rate(max(share.update.index, 0))
            self.log.add(share.update, self.learner.update(share, rate))
            self.done += 1
            self._log_and_validate(share.update.index + 1, rate, monitor)

            stopping = ranks.any(stop.is_set()) and self.done < total
            if monitor and (stopping or time.monotonic() - saved_at >= task.save_seconds):
                self._save(monitor)
                saved_at = time.monotonic()
            if stopping:
                break
            if monitor:
                monitor.tick(self.done)
        if monitor:
            monitor.close(self.done)
        return self.done == total

    def _log_and_validate(self, step: int, rate: float, monitor: Monitor | None) -> None:
        due = step > 0 and (step % self.budget.validate_every == 0 or step == self.budget.steps)
        if not due and step % LOG_EVERY:
            return
        with self.log.paused():
            measured = {"learning_rate": rate} if step > 0 else {}
            if due:
                self._check_weights()
                measured |= self.validate(self.model)
                self.selection.offer(step, measured["valid_bleu"], self.model)
            row = self.log.close_row(step, measured)
            if monitor:
                monitor.show(row)

    def _save(self, monitor: Monitor) -> None:
        with self.log.paused():
            self._check_weights()
            self.checkpoints.save(self.done)
            monitor.saved(self.done)

    def _check_weights(self) -> None:
        weights = self.learner.optimizers.parameters
        if not torch.stack([weight.isfinite().all() for weight in weights]).all():
            step = self.done - self.preparation
            raise UserError(f"Training diverged at step {step}: a weight is no longer finite.")

    def _description(self) -> str:
        size = sum(weight.numel() for weight in self.model.parameters())
        return (
            f"{self.task.method}: {size:,} parameters on {self.ranks.count} x "
            f"{self.learner.device.type} in {self.learner.dtype}; {self.budget}; "
            f"{self.too_long} pairs over max_length are left out."
        )

    def write_output(self) -> None:
        output = self.task.output
        chosen_steps = self.selection.apply(self.model)
        save_model(self.model, self.settings, self.subwords, output / "model")
        self.log.write(output / "log.jsonl")
        record = {
            "format": RECORD_FORMAT,
            "freerun": __version__,
            "torch": torch.__version__,
            "device": self.learner.device.type,
            "ranks": self.ranks.count,
            "precision": str(self.learner.dtype).removeprefix("torch."),
            "budget": self.budget.model_dump(),
            "pairs_too_long": self.too_long,
            "chosen_steps": chosen_steps,
            "collapse": self.validate.collapse,
        }
        write_json(output / RECORD, record)
