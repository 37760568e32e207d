import pytest
import torch

from enumeration import ids
from freerun.strategies.outputs import side_by_side
from toys import toy_model, toy_strategy

Q = (0.6, 0.7, 0.9, 0.3, 0.7, 0.9, 0.5)


def score(q, output, reference, **options):
    """Of texts without EOS, beside a longer pair that must not matter."""
    outputs, references = (
        side_by_side(ids(text).cut(len(text)), ids("abcabcabcabc")) for text in (output, reference)
    )
    q = torch.cat([torch.as_tensor(q), torch.full((13,), 0.5)])
    strategy = toy_strategy("probabilistic_ngram", toy_model(), **options)
    return strategy.scores(q, outputs, references)[0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 0.816092),
        ({"order": 1}, 0.934783),
        ({"order": 3}, 0.55),
        ({"order": 4}, 0),
        ({"score": "gleu"}, 0.793181),
        ({"score": "gleu", "recall": True}, 0.273962),
        ({"score": "bleu", "order": 3}, 0.648976),
    ],
)
def test_the_scores_of_a_known_sentence(options, expected):
    assert score(Q, "abcxfgh", "abcdefgh", **options).item() == pytest.approx(expected, abs=1e-5)


def test_the_gradient_of_a_known_sentence():
    q = torch.tensor(Q, requires_grad=True)
    score(q, "abcxfgh", "abcdefgh").backward()
    expected = [0.049324, 0.105694, -0.044480, -0.500286, -0.030387, 0.084555, 0.063417]
    assert q.grad.tolist() == pytest.approx(expected, abs=1e-5)


def test_repeats_are_clipped():
    assert score([0.9, 0.8, 0.7], "aaa", "ab", order=1).item() == pytest.approx(1 / 2.4)


def test_certain_tokens_give_the_ordinary_precision():
    assert score([1.0] * 6, "ababab", "ababc").item() == pytest.approx(3 / 5)


@pytest.mark.parametrize("kind", ["precision", "bleu", "gleu"])
def test_an_output_shorter_than_its_ngrams_has_a_finite_gradient(kind):
    q = torch.tensor([0.5], requires_grad=True)
    score(q, "a", "abc", score=kind).backward()
    assert q.grad.isfinite().all()
