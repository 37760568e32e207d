"""Fixtures for sequence-level methods, and a task small enough to enumerate every output."""

import numpy as np
import torch

from freerun.corpus.tokens import EOS
from freerun.strategies.outputs import sequence_log_probs
from freerun.strategies.strategy import Batch, Update
from toys import gradient_of, sequences, toy_model

WORDS = (4, 5)
SOURCE = [5, EOS]


def ids(*texts):
    """A letter is a token, from `a` = 4. An empty text is EOS alone."""
    return sequences([[*(ord(letter) - ord("a") + 4 for letter in text), EOS] for text in texts])


def texts_of(outputs):
    rows = outputs.tolist()
    return ["".join(chr(token - 4 + ord("a")) for token in row if token != EOS) for row in rows]


def batch_of(*texts):
    return Batch(np.arange(len(texts)), sequences([SOURCE] * len(texts)), ids(*texts))


def two_word_model():
    return toy_model(vocabulary=6)


def every_output(limit):
    every = [[]]
    for _ in range(limit):
        every = [y for x in every for y in ([x] if EOS in x else [[*x, w] for w in (EOS, *WORDS)])]
    return sequences(every)


def exact_gradient(model, reward, reference="a"):
    """Of minus the expected `reward(outputs, batch)`, over all outputs within the cap."""
    batch = batch_of(reference)
    outputs = every_output(int(np.ceil(1.5 * batch.target.lengths[0])))
    p = sequence_log_probs(model, model.encode(batch.source), outputs)[0].exp()
    assert abs(p.sum().item() - 1) < 1e-5
    with torch.no_grad():
        rewards = reward(outputs, batch)
    return gradient_of(-p @ rewards, model)


def sampled_gradient(model, strategy, copies, reference="a"):
    loss, _ = strategy(model, batch_of(*[reference] * copies), Update(0, copies, copies))
    return gradient_of(loss, model)


def relative_error(estimate, exact):
    return ((estimate - exact).norm() / exact.norm()).item()
