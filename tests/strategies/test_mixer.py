import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from freerun.corpus.subwords import EOS
from freerun.strategies import mixer
from freerun.strategies.rewards import sentence_bleu
from freerun.strategies.strategy import Batch, Update
from toys import (
    ARCHITECTURES,
    gradient_of,
    sequences,
    toy_batch,
    toy_model,
    toy_strategy,
    whole_update,
)


def ids(*texts):
    return sequences([[*map(ord, text), EOS] for text in texts])


def test_sentence_bleu_of_known_sentences():
    outputs = ids("abcde", "abxde", "abxcde", "abc", "ab", "", "xyz")
    expected = [1, 0.451801, 0.488923, 0.513417, 0.223130, 0, 0]
    scores = sentence_bleu(outputs, ids(*["abcde"] * 7), EOS)
    assert scores.tolist() == pytest.approx(expected, abs=1e-6)


def plain_bleu(output, reference):
    def grams(text, n):
        return Counter(text[at : at + n] for at in range(len(text) - n + 1))

    if not set(output) & set(reference):
        return 0
    counts = [(grams(output, n), grams(reference, n)) for n in range(1, 5)]
    precision = math.prod(((own & gold).total() + 1) / (own.total() + 1) for own, gold in counts)
    return min(1, math.exp(1 - len(reference) / len(output))) * precision**0.25


@pytest.mark.parametrize("longest", [1, 3, 15])
def test_sentence_bleu_equals_counting_by_hand(longest):
    draw = random.Random(0)
    texts = ["".join(draw.choices("abc", k=draw.randint(0, longest))) for _ in range(400)]
    scores = sentence_bleu(ids(*texts[:200]), ids(*texts[200:]), EOS)
    assert scores.tolist() == pytest.approx(list(map(plain_bleu, texts, texts[200:])), abs=1e-6)


def test_the_gold_prefix_shortens_in_stages_to_nothing():
    strategy = toy_strategy("mixer", toy_model(), steps=8, lengths=[24] * 9, stages=4)
    assert [strategy.gold_slots(Update(i, 1, 1)) for i in range(8)] == [18, 18, 12, 12, 6, 6, 0, 0]


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_prefix_that_covers_every_target_gives_half_of_teacher_forcing(kind):
    model, batch = toy_model(kind), toy_batch()
    loss, logged = toy_strategy("mixer", model, lengths=[50])(model, batch, whole_update(batch))
    plain, _ = toy_strategy("teacher_forcing", model)(model, batch, whole_update(batch))
    assert_close(loss, plain / 2)
    assert logged["reward"].weight == logged["sampled"].total == 0


def test_the_loss_and_gradient_of_one_sampled_token(monkeypatch):
    model, batch = toy_model(), toy_batch((2,), (2,))
    logits = torch.tensor([[2.0, 1, 0]], requires_grad=True)
    monkeypatch.setattr(model, "logits", lambda hidden: logits)
    monkeypatch.setattr(mixer, "generate", lambda *_, **__: sequences([[1]]))
    monkeypatch.setattr(mixer, "sentence_bleu", lambda *_: torch.tensor([0.8]))
    strategy = toy_strategy("mixer", model, stages=1, reinforce_weight=1)
    strategy.baseline.bias.data.fill_(0.5)
    loss, _ = strategy(model, batch, Update(0, 1, 1))
    loss.backward()
    assert loss.item() == pytest.approx(0.422282 + 0.01 * 0.3**2, abs=1e-6)
    assert logits.grad[0].tolist() == pytest.approx([0.199572, -0.226581, 0.027009], abs=1e-6)
    assert strategy.baseline.bias.grad.item() == pytest.approx(-0.01 * 2 * 0.3)


def test_the_baseline_loss_never_reaches_the_model():
    model, batch = toy_model(), toy_batch()
    gradients = []
    for weight in (0, 100):
        strategy = toy_strategy("mixer", model, stages=1, baseline_weight=weight)
        strategy.baseline.weight.data.fill_(0.1)
        torch.manual_seed(0)
        gradients.append(gradient_of(strategy(model, batch, whole_update(batch))[0], model))
    assert torch.equal(*gradients)


def test_the_sampled_gradient_is_that_of_the_expected_reward():
    model, source, target = toy_model(vocabulary=6), sequences([[5, EOS]]), sequences([[4, EOS]])
    every = [[]]
    for _ in range(3):  # the cap for a target of two tokens
        every = [y for x in every for y in ([x] if EOS in x else [[*x, w] for w in (EOS, 4, 5)])]
    outputs = sequences(every)
    hidden = model.teacher_force(model.encode(source), outputs)
    p = outputs.layout.sums(model.label_log_probs(hidden, outputs.tokens)).exp()
    expected_reward = p @ sentence_bleu(outputs, target.take([0] * len(every)), EOS)

    copies = np.zeros(6000, dtype=int)
    strategy = toy_strategy("mixer", model, stages=1, reinforce_weight=1)
    strategy.baseline.bias.data.fill_(0.3)
    batch = Batch(copies, source.take(copies), target.take(copies))
    loss, _ = strategy(model, batch, Update(0, len(copies), len(copies)))
    exact = gradient_of(-expected_reward, model)
    assert (gradient_of(loss, model) - exact).norm() < 0.1 * exact.norm()
