"""Small models, batches and a corpus that tests share."""

import json
import os
import random
import signal

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from freerun.corpus.arrays import EncodedPairs, encode_corpus
from freerun.corpus.learning import learn_subwords
from freerun.corpus.tokens import EOS
from freerun.files import write_lines
from freerun.models.options import GruOptions, RnnSearchOptions, TransformerOptions
from freerun.models.sequences import Sequences
from freerun.models.storage import ModelSettings
from freerun.models.tied import Vocabulary
from freerun.strategies.registry import load_method
from freerun.strategies.strategy import Batch, Run, Update
from freerun.training.learner import Learner
from freerun.training.options import TrainingOptions
from freerun.training.pairs import TrainingPairs
from freerun.training.run import train
from freerun.training.task import Interrupted, TrainingTask
from hub_toys import toy_pretrained

CPU = torch.device("cpu")
SIZES = {"encoder_layers": 2, "decoder_layers": 2, "width": 32, "feed_forward": 48, "heads": 2}
ARCHITECTURES = {
    "pre-norm": TransformerOptions(**SIZES),
    "post-norm": TransformerOptions(
        **SIZES, norm="post", attention_dropout=0.1, activation_dropout=0.1
    ),
    "two-streams": TransformerOptions(**SIZES, two_streams=True),
    "gru": GruOptions(width=32),
    "rnnsearch": RnnSearchOptions(width=32),
}


def toy_model(kind="pre-norm", vocabulary=24, seed=0):
    """Untrained, and with dropout off."""
    torch.manual_seed(seed)
    if kind in ARCHITECTURES:
        settings = ModelSettings(
            architecture=ARCHITECTURES[kind], vocabulary=Vocabulary(target=vocabulary)
        )
        model = settings.build().eval()
    else:
        model = toy_pretrained(kind, vocabulary).eval()
    with torch.no_grad():  # a tied table otherwise makes an untrained model repeat its input
        for weight in model.parameters():
            weight += torch.randn_like(weight) * (0.3 if weight.ndim == 1 else 0.1)
    return model


def sequences(lists, device=CPU):
    return Sequences.from_lists(lists, device)


def random_sequences(lengths, vocabulary=24, seed=0, device=CPU):
    draw = random.Random(seed)
    words = [[draw.randrange(EOS + 1, vocabulary) for _ in range(n - 1)] for n in lengths]
    return sequences([[*row, EOS] for row in words], device)


def toy_batch(sources=(3, 9, 5, 2, 14), targets=(4, 7, 2, 6, 11), vocabulary=24, device=CPU):
    return Batch(
        np.arange(len(sources)),
        random_sequences(sources, vocabulary, seed=1, device=device),
        random_sequences(targets, vocabulary, seed=2, device=device),
    )


def whole_update(batch, index=0):
    return Update(index, batch.target.layout.size, len(batch.target))


def toy_strategy(method, model, steps=100, lengths=(4, 7, 2, 6, 11), smoothing=0.1, **options):
    kind = load_method(method)
    run = Run(model, steps, smoothing, np.array(lengths), tokeniser=None)
    return kind(kind.Options(**options), run).to(model.device)


def gradient_of(loss, module):
    """One vector, with zeros for parameters that the loss does not reach."""
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    parts = torch.autograd.grad(loss, weights, materialize_grads=True, retain_graph=True)
    return torch.cat([part.flatten() for part in parts])


ENGLISH = "one two three four five six seven eight nine ten"
GERMAN = "eins zwei drei vier fünf sechs sieben acht neun zehn"


def number_pairs(count, seed):
    """Number words, translated one by one."""
    draw, words = random.Random(seed), list(zip(ENGLISH.split(), GERMAN.split(), strict=True))
    rows = [draw.choices(words, k=draw.randint(2, 8)) for _ in range(count)]
    return [[" ".join(pair[side] for pair in row) for row in rows] for side in (0, 1)]


def prepare_corpus(folder, pairs=300):
    for name in ("clean", "subwords", "arrays"):
        (folder / name).mkdir()
    for split, count in (("train", pairs), ("valid", 20)):
        for suffix, lines in zip(("src", "ref"), number_pairs(count, seed=split), strict=True):
            write_lines(folder / "clean" / f"{split}.{suffix}", lines)
    learn_subwords(folder / "clean", folder / "subwords", 360, separate=False, threads=1)
    encode_corpus(folder / "clean", folder / "subwords", folder / "arrays")
    return folder


def toy_pairs(corpus, ids=None, **options):
    """The corpus's training pairs, or only those with these `ids`."""
    arrays = EncodedPairs(corpus / "arrays")
    pairs = TrainingPairs(arrays, TrainingOptions(**options), "translation", None)
    if ids is not None:
        pairs.ids = np.array(ids)
    return pairs


def toy_task(corpus, folder, kind="pre-norm", method="teacher_forcing", task=(), **options):
    """`options` are training's, and `task` overrides any other field."""
    fields = {
        "architecture": ARCHITECTURES[kind],
        "method": method,
        "method_options": {},
        "options": {"steps": 12, "batch_tokens": 256, "precision": "fp32"} | options,
        "seed": 1,
        "target_language": "de",
        "corpus": corpus / "clean",
        "subwords": corpus / "subwords",
        "arrays": corpus / "arrays",
        "start": None,
        "work": folder / "work",
        "output": folder / "output",
    }
    return TrainingTask(**fields | dict(task))


def train_until(task, index, number=signal.SIGTERM):
    """Train, and get a signal during this update."""
    update = Learner.update

    def signalled(learner, share, rate):
        if share.update.index == index:
            os.kill(os.getpid(), number)
        return update(learner, share, rate)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(Learner, "update", signalled)
        train(task)


def weights_of(task):
    return load_file(task.output / "model" / "model.safetensors")


def log_of(task):
    """The log's rows without their times."""
    rows = map(json.loads, (task.output / "log.jsonl").read_text().splitlines())
    return [{name: value for name, value in row.items() if name != "seconds"} for row in rows]
