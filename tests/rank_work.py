"""What the tests of several ranks run on each."""

import os
import signal

import torch
from torch.testing import assert_close

from freerun.search.choosing import most_likely
from freerun.strategies import mixer
from freerun.training.batches import Updates
from freerun.training.learner import Learner
from freerun.training.options import TrainingOptions
from freerun.training.ranks import Ranks, joined
from freerun.training.run import train
from toys import CPU, toy_model, toy_pairs, toy_strategy

# Settings under which no coin or sample decides anything.
CERTAIN = {"teacher_forcing": {}, "ss_decoding": {"decay": "always"}, "mixer": {"stages": 2}}


def compare_gradients(corpus):
    mixer.sampled = most_likely
    with joined(CPU) as together:
        for method, options in CERTAIN.items():
            for count in (1, 5, 40):  # a rank with nothing, uneven ranks, even ones
                updates, results = Updates(toy_pairs(corpus, range(count)), 4000, seed=1), []
                for ranks in (together, Ranks()):
                    model = toy_model(vocabulary=360)
                    strategy = toy_strategy(method, model, lengths=[4], **options)
                    learner = Learner(model, strategy, TrainingOptions(precision="fp32"), 1, ranks)
                    model.eval()
                    outcome = learner.gradient(updates.share(0, ranks.rank, ranks.count))
                    results.append([outcome, [each.grad for each in learner.optimizers.parameters]])
                assert all(gradient.any() for gradient in results[1][1][-2:])
                assert_close(*results, atol=1e-5, rtol=1e-4)


def train_with_fault(task, index, fault):
    """The last rank alone is signalled, or dies, during this update."""
    update = Learner.update

    def faulty(learner, share, rate):
        if learner.ranks.rank and share.update.index == index:
            os.kill(os.getpid(), getattr(signal, fault))
        outcome = update(learner, share, rate)
        weights = torch.nn.utils.parameters_to_vector(learner.optimizers.parameters).detach()
        assert torch.equal(*learner.ranks.gather(weights))
        return outcome

    Learner.update = faulty
    train(task)
