"""The training loop, for pretraining and for every strategy."""

import gc
import time
from threading import Event

import torch

from freerun import __version__
from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.files import write_json
from freerun.models.hardware import start_device
from freerun.models.storage import save_model
from freerun.training.arithmetic import matching_ratio
from freerun.training.checkpoints import Checkpoints, Stateful
from freerun.training.log import Log
from freerun.training.monitor import Monitor
from freerun.training.ranks import Ranks, joined
from freerun.training.selection import Selection
from freerun.training.setting import Setting, starting_model
from freerun.training.stopping import stop_requests
from freerun.training.task import RECORD, Interrupted, TrainingTask
from freerun.training.validation import Validation, valid_scores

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
        self.task, self.ranks, self.subwords = task, ranks, Subwords(task.subwords)
        self.model, settings = starting_model(task, self.subwords, device)
        setting = Setting(task, self.model, self.subwords)
        self.match_ratio = None
        if task.match:
            self.match_ratio = matching_ratio(task, self.model, self.subwords, ranks)
            steps = round(setting.budget.steps * self.match_ratio)
            longer = task.options.model_copy(update={"steps": steps})
            setting = Setting(
                task.model_copy(update={"options": longer}), self.model, self.subwords
            )
        if device.type == "cuda":
            torch.cuda.reset_peak_memory_stats(device)  # the rival's memory is not this run's

        self.budget, self.settings = setting.budget, setting.tuned(settings)
        self.counts, self.updates = setting.pairs.counts(), setting.updates()
        self.learner = setting.learner(self.model, ranks)
        self.preparation = self.learner.strategy.preparation_steps if self.budget.steps else 0
        self.validate = Validation(task, self.settings.decoding, self.subwords, ranks)
        self.selection, self.log = Selection(task.options), Log()

        parts: dict[str, Stateful] = {
            "model": self.model,
            "strategy": self.learner.strategy,
            "optimizers": self.learner.optimizers,
            "validation": self.validate,
            "log": self.log,
        }
        if ranks.is_first:  # the others never write, and so keep no copies of the weights
            parts["selection"] = self.selection
        self.checkpoints = Checkpoints(task.work / "checkpoints", parts)
        self.done = self.checkpoints.resume(announce=ranks.is_first)  # preparation included
        self.budget = self.budget.after(valid_scores(self.log, task.task), task.options.patience)

    def loop(self, stop: Event) -> bool:
        """Train until the budget is spent, which returns true, or until a stop is requested."""
        task, ranks, total = self.task, self.ranks, self.preparation + self.budget.steps
        monitor = None
        if ranks.is_first:
            monitor = Monitor(task.work, task.task, self.log, self.done, total)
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
            row = self.log.close_row(step, measured)
            if due:
                scores = valid_scores(self.log, self.task.task)
                self.budget = self.budget.after(scores, self.task.options.patience)
                if self.ranks.is_first:
                    self.selection.offer(step, scores[step], self.model)
            if monitor:
                monitor.show(row)

    def _save(self, monitor: Monitor) -> None:
        with self.log.paused():
            self._check_weights()
            self.log.note_memory(self.learner.device)
            self.checkpoints.save(self.done)
            monitor.saved(self.done)

    def _check_weights(self) -> None:
        weights = self.learner.optimizers.parameters
        if not torch.stack([weight.isfinite().all() for weight in weights]).all():
            step = self.done - self.preparation
            raise UserError(f"Training diverged at step {step}: a weight is no longer finite.")

    def _description(self) -> str:
        size = sum(weight.numel() for weight in self.model.parameters())
        counts = ", ".join(f"{name} {count:,}" for name, count in self.counts.items())
        return (
            f"{self.task.method}: {size:,} parameters on {self.ranks.count} x "
            f"{self.learner.device.type} in {self.learner.dtype}; {self.budget}; {counts}."
        )

    def write_output(self) -> None:
        output = self.task.output
        self.log.note_memory(self.learner.device)
        chosen_steps = self.selection.apply(self.model)
        save_model(self.model, self.settings, self.subwords, output / "model")
        self.log.write(output / "log.jsonl")
        record = {
            "format": RECORD_FORMAT,
            "freerun": __version__,
            "torch": torch.__version__,
            "device": self.learner.device.type,
            "ranks": self.ranks.count,
            "threads": torch.get_num_threads(),
            "precision": str(self.learner.dtype).removeprefix("torch."),
            "budget": self.budget.model_dump(),
            "match_ratio": self.match_ratio,
            **self.counts,
            "updates": self.budget.steps,
            "seconds": self.log.seconds,
            "peak_memory": self.log.peak_memory,
            "chosen_steps": chosen_steps,
            "collapse": self.validate.collapse,
        }
        write_json(output / RECORD, record)
