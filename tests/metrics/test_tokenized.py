import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, corpus_bleu

from freerun.metrics.options import MetricOptions
from freerun.metrics.scores import corpus_scores, read_segments, score_texts
from freerun.metrics.texts import Texts
from freerun.metrics.tokenized import compound_splitter

MULTI30K = MetricOptions(tokenizer="moses", lowercase=True, normalize_punctuation=True)


def tokenized(output, reference, language, options=None):
    texts = Texts([[output]], [[reference]], language)
    return score_texts("bleu_tokenized", options or MetricOptions(), texts)[0]


def test_a_hyphenated_pair_becomes_five_tokens():
    tokens = "l&apos; eau au @ ##AT##-##AT## @ dessus , etc ."
    assert compound_splitter("fr")("l’eau au-dessus, etc.") == tokens


def test_multi_bleu_by_hand_and_without_smoothing():
    score = tokenized("ein E-Auto", "das E-Auto!", "de")
    assert score.value == pytest.approx(
        100 * math.exp(1 - 7 / 6) * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25
    )
    assert tokenized("a b c x", "a b c d", "de").value == 0


@pytest.mark.parametrize(("language", "name", "tokens"), [("en", "13a", 3), ("zh", "zh", 4)])
def test_english_and_chinese_keep_sacrebleus_tokens(language, name, tokens):
    score = tokenized("well-known 北京!", "x", language)
    assert (f"|tok:{name}|" in score.signature, score.statistics[0, 0]) == (True, tokens)


def test_the_multi30k_protocol_ignores_case_and_kinds_of_quote():
    score = tokenized("Ein „T-Shirt“ hier", 'ein "t-shirt" hier', "de", MULTI30K)
    assert (score.value, score.statistics[0, 0]) == (pytest.approx(100), 5)


def test_multi30k_has_the_reference_length_that_papers_report(public):
    lines = read_segments(public("multi30k/data/task1/raw/test_2016_flickr.de.gz"))
    (score,) = score_texts("bleu_tokenized", MULTI30K, Texts([lines], [lines], "de"))
    assert score.statistics[:, 1].sum() == 12_103


@pytest.mark.parametrize(
    ("language", "raw", "published", "damaged"),
    [
        ("de", "eng-deu/newstest2014.deu", "ende/test.de.tok.atat", 9),
        ("fr", "eng-fra/newstest2014.fra", "enfr/test.fr.delbpe.atat", 0),
    ],
)
def test_the_published_references_are_rebuilt(public, language, raw, published, damaged):
    ours = map(compound_splitter(language), read_segments(public(f"newstest/testsets/{raw}")))
    theirs = read_segments(public(f"paper-eval-sets/nmt/evaluation/{published}"))
    different = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
    assert len(different) == damaged
    assert all(a.rstrip("s") == b for a, b in different)  # their file lost each line's final s


line = st.lists(st.sampled_from(["a", "A", "b", "c.", "ɖ"]), min_size=1, max_size=9).map(" ".join)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(line | st.just(""), line, line), min_size=1, max_size=4))
def test_bleu_nltk_equals_nltk(segments):
    outputs, *references = map(list, zip(*segments, strict=True))
    words = [[text.lower().split() for text in segment] for segment in segments]
    theirs = corpus_bleu(
        [each[1:] for each in words],
        [each[0] for each in words],
        smoothing_function=SmoothingFunction().method2,
    )
    ours = corpus_scores(["bleu_nltk"], outputs, references, "ee")["bleu_nltk"]
    assert ours == pytest.approx(100 * theirs)
