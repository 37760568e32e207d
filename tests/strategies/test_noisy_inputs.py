"""Target denoising and confidence-aware sampling, which both draw words from the sentence."""

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.testing import assert_close

from freerun.corpus.tokens import BOS, EOS
from freerun.strategies.mixed_inputs import drawn_from_sentence
from freerun.strategies.strategy import Batch
from passes import last_pass, plain_loss, tokens_of
from toys import ARCHITECTURES, gradient_of, sequences, toy_batch, toy_model, toy_strategy


def test_a_draw_is_any_word_of_its_own_sentence():
    target = sequences([[4, 5, 6, EOS], [EOS], [7, 8, EOS]])
    drawn = drawn_from_sentence(target, np.repeat([1, 4, 7], 3000)).view(3, -1)
    assert [row.unique().tolist() for row in drawn] == [[4, 5, 6], [EOS], [7, 8]]
    assert (drawn[0].bincount()[4:] / 3000).tolist() == pytest.approx([1 / 3] * 3, abs=0.03)


def test_denoising_redraws_its_share_of_inputs_in_its_share_of_pairs():
    model, target = toy_model(), sequences([[*range(4, 14), EOS]] * 3000)
    batch, labels = Batch(None, sequences([[EOS]] * 3000), target), target.tokens.clone()
    loss, logged, inputs, hidden = last_pass(toy_strategy("target_denoising", model), model, batch)
    changed = (tokens_of(model, inputs) != model.shift(target).tokens).view(3000, 11).float()
    assert logged["replaced"].total / 30_000 == pytest.approx(0.045, abs=0.004)
    assert changed[:, 1:].mean() == pytest.approx(0.0405, abs=0.004) and not changed[:, 0].any()
    assert changed.amax(1).mean() == pytest.approx(0.3 * (1 - 0.865**10), abs=0.025)
    assert_close(loss, plain_loss(model, hidden, labels) / 33_000)


def test_confidence_selects_gold_a_prediction_or_a_random_word():
    strategy = toy_strategy("confidence_aware", toy_model())
    predicted, random = strategy.branches(torch.tensor([0.99, 0.5, 0.92, 0.99]), torch.arange(4))
    assert (predicted.tolist(), random.tolist()) == ([0, 0, 1, 0], [0, 0, 0, 1])


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_the_confidence_aware_update_equals_the_plain_computation(kind):
    model, batch = toy_model(kind), toy_batch()
    labels, layout, table = batch.target.tokens, batch.target.layout, model.target_embedding.weight
    encoding = model.encode(batch.source)
    first = model.teacher_force(encoding, batch.target)
    p = model.log_probs(first).exp().detach()
    q = p[range(layout.size), labels]
    low, high = q.quantile(torch.tensor([0.35, 0.7])).tolist()
    strategy = toy_strategy("confidence_aware", model, predicted_from=low, random_above=high)
    loss, logged, read, _ = last_pass(strategy, model, batch)

    inputs, counts = [], {"predicted": 0, "random": 0}
    for n, (row, slot) in enumerate(zip(layout.host_rows, layout.host_positions, strict=True)):
        if slot == 0 or q[n] < low:
            inputs.append(table[labels[n - 1] if slot else BOS])
        elif q[n] <= high:
            inputs.append(p[n - 1] @ table)
            counts["predicted"] += 1
        else:
            word = tokens_of(model, read)[n]
            assert word in batch.target.tolist()[row][:-1]
            inputs.append(table[word])
            counts["random"] += 1
    second = model.decode(encoding, torch.stack(inputs), layout)
    plain = (plain_loss(model, first, labels) + plain_loss(model, second, labels)) / layout.size

    assert all(0 < count == logged[name].total for name, count in counts.items())
    assert_close(loss, plain)
    assert_close(gradient_of(loss, model), gradient_of(plain, model), atol=2e-5, rtol=1e-3)


def test_thresholds_in_the_wrong_order_are_refused():
    with pytest.raises(ValidationError, match="at least predicted_from"):
        toy_strategy("confidence_aware", toy_model(), random_above=0.5)
