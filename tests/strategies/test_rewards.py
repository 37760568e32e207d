import math
import random
from collections import Counter
from functools import cache, partial
from pathlib import Path

import pytest
from pydantic import ValidationError
from torch.testing import assert_close

from enumeration import ids
from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import EOS
from freerun.errors import UserError
from freerun.strategies.mrt import MinimumRisk
from freerun.strategies.rewards import (
    SCORES,
    OverlapReward,
    Reward,
    RewardOptions,
    TextReward,
    reward_for,
    sentence_bleu,
)
from freerun.strategies.strategy import Run
from toys import sequences, toy_model


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bleu", [1, 0.451801, 0.488923, 0.513417, 0.223130, 0, 0]),
        ("bleu+1", [1, 0.447214, 0.485492, 0.513417, 0.223130, 0, 0]),
        ("gleu", [1, 0.428571, 0.5, 0.428571, 0.214286, 0, 0]),
    ],
)
def test_the_scores_of_known_sentences(name, expected):
    outputs = ids("abcde", "abxde", "abxcde", "abc", "ab", "", "xyz")
    scores = OverlapReward(name, EOS)(outputs, ids("abcde"))
    assert scores.tolist() == pytest.approx(expected, abs=1e-6)


def tally(output, reference, n):
    """Matches, and the n-grams of each side."""
    own, gold = (
        Counter(text[at : at + n] for at in range(len(text) - n + 1))
        for text in (output, reference)
    )
    return (own & gold).total(), own.total(), gold.total()


def plain_bleu(output, reference, first=1):
    if not set(output) & set(reference):
        return 0
    tallies = [(tally(output, reference, n), first if n == 1 else 1) for n in range(1, 5)]
    precision = math.prod((matched + add) / (own + add) for (matched, own, _), add in tallies)
    return min(1, math.exp(1 - len(reference) / len(output))) * precision**0.25


def plain_gleu(output, reference):
    tallies = (tally(output, reference, n) for n in range(1, 5))
    matched, own, gold = map(sum, zip(*tallies, strict=True))
    return matched / max(own, gold, 1)


def plain_rouge(output, reference, n):
    matched, own, gold = tally(output, reference, n)
    return 2 * matched / max(own + gold, 1)


@cache
def common(a, b):
    if not a or not b:
        return 0
    return 1 + common(a[1:], b[1:]) if a[0] == b[0] else max(common(a[1:], b), common(a, b[1:]))


PLAIN = {
    "bleu": plain_bleu,
    "bleu+1": partial(plain_bleu, first=0),
    "gleu": plain_gleu,
    "rouge1": partial(plain_rouge, n=1),
    "rouge2": partial(plain_rouge, n=2),
    "rougeL": lambda a, b: 2 * common(a, b) / max(len(a) + len(b), 1),
    "rouge": lambda a, b: sum(PLAIN[f"rouge{order}"](a, b) for order in "12L") / 3,
}


@pytest.mark.parametrize(
    ("task", "options", "expected"),
    [
        ("translation", RewardOptions(), "bleu"),
        ("translation", MinimumRisk.Options(), "bleu+1"),
        ("summarization", MinimumRisk.Options(), "rouge"),
        ("summarization", RewardOptions(reward="gleu"), "gleu"),
    ],
)
def test_the_default_reward_follows_the_task(task, options, expected):
    run = Run(toy_model(), 1, 0, None, None, task=task)
    assert reward_for(options, run).score is SCORES[expected]


def random_texts(count, longest, seed):
    draw = random.Random(seed)
    return ["".join(draw.choices("abc", k=draw.randint(0, longest))) for _ in range(count)]


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("longest", [1, 3, 15])
def test_a_score_equals_plain_counting(name, longest):
    outputs, references = random_texts(200, longest, 0), random_texts(100, longest, 1)
    expected = [PLAIN[name](output, references[at // 2]) for at, output in enumerate(outputs)]
    scores = OverlapReward(name, EOS)(ids(*outputs), ids(*references))
    assert scores.tolist() == pytest.approx(expected, abs=1e-6)


def test_rows_without_a_token_score_nothing():
    assert sentence_bleu(sequences([[], []]), ids("ab", ""), EOS).tolist() == [0, 0]


def test_the_gains_of_a_known_sentence():
    gains = OverlapReward("bleu", EOS).gains(ids("abxde"), ids("abcde"))
    expected = [0.018316, 0.204815, 0.139911, 0.032693, 0.056067, 0]
    assert gains.tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", SCORES)
def test_gains_equal_scoring_each_prefix_alone(name):
    reward = OverlapReward(name, EOS)
    outputs, references = ids(*random_texts(40, 9, 0)), ids(*random_texts(20, 9, 1))
    assert_close(reward.gains(outputs, references), Reward.gains(reward, outputs, references))


def test_an_unknown_reward_is_refused_with_the_choices():
    with pytest.raises(ValidationError, match=r"neither a \.py file nor one of bleu, "):
        RewardOptions(reward="blue")


@pytest.fixture
def users_reward(toy_corpus, tmp_path):
    def load(code):
        (tmp_path / "mine.py").write_text(code)
        return TextReward(tmp_path / "mine.py", Subwords(toy_corpus / "subwords").target)

    return load


def test_a_users_reward_reads_text_and_no_empty_row(users_reward):
    reward = users_reward(
        "def reward(outputs, references):\n"
        "    assert outputs == ['eins zwei', 'drei', '']\n"
        "    assert references == ['eins', 'eins', 'vier']\n"
        "    return [len(output) for output in outputs]\n"
    )
    rows = reward.tokeniser.encode(["eins zwei", "drei", "eins", "vier"])
    first, second, *references = ([*row, EOS] for row in rows)
    outputs = sequences([first, second, [], [EOS]])
    assert reward(outputs, sequences(references)).tolist() == [9, 4, 0, 0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("score = len", "must define a function reward"),
        ("def reward(a, b):\n    return [1 / 0]", r"mine\.py, line 2: ZeroDivisionError"),
        ("def reward(a, b):\n    return [1, 2]", "one finite number for each output"),
        ("def reward(a, b):\n    return [float('nan')]", "one finite number for each output"),
    ],
)
def test_a_faulty_reward_is_explained(users_reward, code, message):
    with pytest.raises(UserError, match=message):
        users_reward(code)(ids("a"), ids("a"))


def test_the_manuals_example_gives_chrf(users_reward):
    manual = (Path(__file__).parents[2] / "docs" / "rewards.md").read_text()
    reward = users_reward(manual.split("```python")[1].split("```")[0])
    assert reward.ask(["eins zwei", "acht"], ["eins zwei", "neun"]) == [1, 0]
