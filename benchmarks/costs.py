"""The time of each method's update over teacher forcing's, at the end of its schedule.

Methods that decode need a trained model. A method that cannot train it is left out.
Usage: python -m benchmarks.costs MODEL_DIR [METHOD...], with a model of Multi30k en-de.
"""

import copy
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import data
from benchmarks.machine import wait_for
from freerun.corpus.arrays import EncodedPairs
from freerun.corpus.subwords import Subwords
from freerun.models.hardware import start_device
from freerun.models.model import Model
from freerun.models.storage import load_model
from freerun.strategies.registry import load_method, method_names
from freerun.strategies.strategy import Run
from freerun.training.batches import Updates
from freerun.training.learner import Learner
from freerun.training.options import TrainingOptions
from freerun.training.pairs import short_enough
from freerun.training.ranks import Ranks

BATCH_TOKENS, STEPS, TIMED_UPDATES = 1024, 200, 2
CONTROL = "teacher_forcing"


def update_seconds(model: Model, method: str, pairs: EncodedPairs, subwords: Subwords) -> float:
    """The same updates run twice at a rate of zero, and the second round counts."""
    model, kind, options = copy.deepcopy(model), load_method(method), TrainingOptions()
    run = Run(model, STEPS, options.label_smoothing, pairs.target.lengths, subwords.target)
    learner = Learner(model, kind(kind.Options(), run).to(model.device), options, 1, Ranks())
    updates = Updates(pairs, short_enough(pairs, options.max_length), BATCH_TOKENS, seed=1)
    for _ in range(2):
        began = time.perf_counter()
        for share in updates.shares(range(STEPS - TIMED_UPDATES, STEPS), 0, 1):
            learner.update(share, rate=0)
        wait_for(model.device)
    return (time.perf_counter() - began) / TIMED_UPDATES


def main(folder: str, *methods: str) -> None:
    model, subwords = load_model(Path(folder), start_device()), Subwords(Path(folder))
    with tempfile.TemporaryDirectory() as scratch:
        data.prepare(Path(scratch), None, subwords.target.size)
        pairs = EncodedPairs(Path(scratch) / "arrays")
        for method in methods or method_names():
            if not load_method(method).objection(model.options):
                # The control is timed beside each method, since a machine's speed drifts.
                control, own = (
                    update_seconds(model, m, pairs, subwords) for m in (CONTROL, method)
                )
                print(f"{method:24}{own:8.2f} s{own / control:8.1f} x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
