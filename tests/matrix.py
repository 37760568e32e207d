"""Short runs of any method on any model, for the test matrix and for its ranks."""

from threading import Event

import torch
from torch.testing import assert_close

from freerun.strategies.registry import load_method, method_names
from freerun.training.ranks import Ranks, joined
from freerun.training.run import Training
from toys import ARCHITECTURES, CPU, toy_task

USUAL_MODELS = ("post-norm", "gru", "rnnsearch")
MODELS = (*USUAL_MODELS, "two-streams")
STEPS, PREPARATION = 3, 2
EXACTLY = {"atol": 0, "rtol": 0}

# The defaults of these would leave so short a run as good as teacher forcing.
BUSIER = {
    "confidence_aware": {"predicted_from": 0.1, "random_above": 0.3},
    "sentence_oracle": {"mu": 2, "rescale": False},
    "ss_composite": {"training_decay": "uniform", "inputs": "sample"},
    "ss_decoding": {"decay": "error_rate"},
    "word_oracle": {"mu": 2, "rescale": False},
}


def models_of(method):
    """The usual models, or any others for a method that objects to them all."""
    suited = [kind for kind in MODELS if not load_method(method).objection(ARCHITECTURES[kind])]
    return [kind for kind in suited if kind in USUAL_MODELS] or suited


CELLS = [(method, kind) for method in method_names() for kind in models_of(method)]


def short_task(corpus, starts, folder, method, kind, task=(), **options):
    fields = {"start": starts[kind], "method_options": BUSIER.get(method, {})}
    options = {"steps": STEPS, "batch_tokens": 48, "validate_every": STEPS} | options
    return toy_task(corpus, folder, kind, method, fields | dict(task), **options)


def short_training(task, ranks=None, batches=2):
    """A run, resumed if it has begun, with little preparation and `batches` batches an update."""
    training = Training(task, CPU, ranks or Ranks())
    training.preparation = min(training.preparation, PREPARATION)
    if batches:
        rows = training.learner.strategy.rows_per_source
        share = task.options.batch_tokens / training.ranks.count
        training.learner.device_tokens = 1.2 * rows * share / batches
    training.validate = lambda model: {"valid_bleu": 0.0}
    return training


def state_of(training):
    return {"model": training.model.state_dict(), "own": training.learner.strategy.state_dict()}


def ranks_stay_equal(corpus, starts, folder):
    with joined(CPU) as ranks:
        for method, kind in CELLS:
            task = short_task(corpus, starts, folder / method / kind, method, kind, steps=2)
            training = short_training(task, ranks, batches=None)
            start = torch.nn.utils.parameters_to_vector(training.model.parameters())
            training.loop(Event())
            first, second = ranks.gather(state_of(training))
            assert_close(first, second, **EXACTLY, msg=f"{method} on {kind}: the ranks differ")
            end = torch.nn.utils.parameters_to_vector(training.model.parameters())
            assert not torch.equal(start, end)
