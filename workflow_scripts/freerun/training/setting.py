"""What a run starts from, and the parts that follow from that and from a method's options."""

import numpy as np
import torch

from freerun.corpus.arrays import EncodedPairs
from freerun.corpus.subwords import Subwords
from freerun.files import read_json
from freerun.models.model import Model
from freerun.models.pretrained.fetch import ORIGIN
from freerun.models.storage import ModelSettings, load_model, load_settings, settings_for
from freerun.strategies.registry import load_method
from freerun.strategies.strategy import Run
from freerun.training.batches import SentenceUpdates, UpdateOrder, Updates
from freerun.training.budget import Budget, budget_for
from freerun.training.decoding import decoding_after
from freerun.training.learner import Learner, mixed_seed, reseed
from freerun.training.pairs import TrainingPairs
from freerun.training.ranks import Ranks
from freerun.training.task import RECORD, TrainingTask


def starting_model(
    task: TrainingTask, subwords: Subwords, device: torch.device
) -> tuple[Model, ModelSettings]:
    reseed(device, run_seed(task))
    if earlier := task.start or task.origin:
        return load_model(earlier / "model", device), load_settings(earlier / "model")
    settings = settings_for(task.architecture, subwords)
    return settings.build().to(device), settings


def run_seed(task: TrainingTask) -> int:
    """Fine-tuning sees the data in a new order, and the same one for every strategy."""
    return mixed_seed(task.seed, task.start is not None)


class Setting:
    """A task's data and budget, for a model."""

    def __init__(self, task: TrainingTask, model: Model, subwords: Subwords) -> None:
        self.task, self.subwords = task, subwords
        self.pairs = TrainingPairs(
            EncodedPairs(task.arrays), task.options, task.task, model.longest
        )
        start, family = None, None
        if task.start:
            start = Budget.model_validate(read_json(task.start / RECORD)["budget"])
        elif task.origin:
            family = read_json(task.origin / ORIGIN)["family"]
        documents = self.pairs.source.lengths.sum(dtype=np.int64) if self.pairs.summaries else 0
        tokens, count = int(self.pairs.target_lengths.sum()), len(self.pairs.ids)
        self.budget = budget_for(
            task.options, tokens, model.layer_width, start, family, count, int(documents)
        )
        self.from_scratch = not self.budget.adapting and (start is None or start.steps == 0)

    def learner(self, model: Model, ranks: Ranks) -> Learner:
        task, options, method = self.task, self.task.options, load_method(self.task.method)
        model.recompute_activations = options.recompute_activations
        run = Run(
            model,
            self.budget.steps,
            options.label_smoothing,
            self.pairs.target_lengths,
            self.subwords.target,
            self.from_scratch,
            task.task,
        )
        strategy = method(method.Options.model_validate(task.method_options), run).to(model.device)
        return Learner(model, strategy, options, run_seed(task), ranks, task.device_tokens)

    def updates(self) -> UpdateOrder:
        pairs, seed = self.pairs, run_seed(self.task)
        if self.budget.batch_sentences:
            return SentenceUpdates(pairs, self.budget.batch_sentences, seed)
        return Updates(pairs, self.budget.batch_tokens, seed)

    def tuned(self, settings: ModelSettings) -> ModelSettings:
        """The model's settings after this run, with the way to decode it."""
        decoding = decoding_after(self.budget, self.pairs, settings.decoding_for(self.task.task))
        return settings.model_copy(update={"task": self.task.task, "decoding": decoding})
