from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from freerun.metrics.options import ROUGE, MetricOptions
from freerun.metrics.scores import corpus_scores, read_segments, score_texts
from freerun.metrics.sentences import split_sentences
from freerun.metrics.texts import Texts

THEIRS = RougeScorer(ROUGE, use_stemmer=True)
PUBLISHED = {  # See et al. (2017), whose ROUGE-L is the summary-level one
    "baseline": [31.33, 11.81, 28.83],
    "pointer-gen": [36.44, 15.66, 33.42],
    "pointer-gen-cov": [39.53, 17.28, 36.38],
}


def rouge(output, reference, language="en"):
    return list(corpus_scores(ROUGE, [output], [[reference]], language).values())


pieces = st.sampled_from([*"abcdef", "Running", "runs", "it's", "3.5", "x_y", ",", "\n"])
summary = st.lists(pieces, max_size=25).map(lambda words: " ".join(["\n", *words]))


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(summary, st.lists(summary, min_size=1, max_size=3))
def test_ascii_english_equals_rouge_score(output, references):
    ours = corpus_scores(ROUGE, [output], [[text] for text in references], "en")
    theirs = THEIRS.score_multi(references, output)
    assert ours == pytest.approx({name: 100 * score.fmeasure for name, score in theirs.items()})


@pytest.mark.parametrize("language", ["en", "xx"])
@pytest.mark.parametrize(
    ("output", "reference", "rouge1", "rouge2"),
    [
        ("Я иду домой", "я иду гулять", 2 / 3, 1 / 2),
        ("我们去北京。", "我们去上海", 3 / 5, 2 / 4),
        ("GPU買うコーヒー", "gpu を買う", 2 * 3 / (7 + 4), 2 * 1 / (6 + 3)),
        ("กินข้าว", "กินน้ำ", 2 * 2 / (5 + 4), 2 * 1 / (4 + 3)),  # a letter keeps its marks
        ("मैं किताब पढ़ता हूँ।", "मैं कातिब पढ़ता हूँ", 3 / 4, 1 / 3),
        ("كَتَبَ الولد، درسا", "كُتُب الولد درسا", 2 / 3, 1 / 2),
        ("ɖeka kple eve", "eka kple eve", 2 / 3, 1 / 2),
        ("e\u0301te\u0301 schön", "été schon", 1 / 2, 0),
        ("Sil\xadben größer", "Silben größer", 1, 1),
    ],
)
def test_every_script_by_hand(output, reference, rouge1, rouge2, language):
    assert rouge(output, reference, language)[:2] == pytest.approx([100 * rouge1, 100 * rouge2])


def test_english_with_the_odd_accent_is_tokenised_as_papers_do():
    output, reference = (f"{word} {'word ' * 300}" for word in ["café", "caf"])
    assert rouge(output, reference)[0] == 100 * THEIRS.score(reference, output)["rouge1"].fmeasure
    assert rouge(output, reference, "fr")[0] == pytest.approx(100 * 300 / 301)


def test_only_english_is_stemmed():
    assert [rouge("cats", "cat", language)[0] for language in ["en-GB", "de"]] == [100, 0]
    (score,) = score_texts("rouge1", MetricOptions(stem=False), Texts([["cats"]], [["cat"]], "en"))
    assert (score.value, "stem:no" in score.signature) == (0, True)


@pytest.mark.parametrize(
    ("output", "reference", "splits"),
    [
        ("dogs bark<n>cats sleep", "cats sleep <n> dogs bark", "ref-split:marks|split:marks"),
        ("Dogs bark. Cats sleep.", "cats sleep <n> dogs bark", "ref-split:marks|split:rule"),
        ("Dogs bark. Cats sleep.", "Cats sleep. Dogs bark.", "ref-split:rule|split:rule"),
    ],
)
def test_only_lsum_forgives_the_order_of_sentences(output, reference, splits):
    assert rouge(output, reference) == pytest.approx([100, 200 / 3, 50, 100])
    (score,) = score_texts("rougeLsum", MetricOptions(), Texts([[output]], [[reference]], "en"))
    assert splits in score.signature


def test_the_score_is_the_plain_mean_with_each_segments_best_reference():
    texts = Texts([["a b", "a b", ""]], [["a x", "a x", "a"], ["a b", "", ""]], "en")
    (score,) = score_texts("rouge1", MetricOptions(), texts)
    assert (score.value, score.statistics[:, 0].tolist()) == (50, [100, 50, 0])
    assert score.signature.startswith("nrefs:var|")


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["Dr. Lee paid $3.50 in the U.S. on Jan. 5, e.g. for tea.", "Why?", '"Thirst."', "Yes"],
        ["mr. lee won n't go to the u.s. now .", "he said `` no . ''", "it is plan b .", "end ."],
        ["he asked ` where are we going ? ' .", "but nobody knew . .", "the end ."],
        ["dogs bark.", "it's the cat's.", "see fig. 2"],
        ["It costs approx. five, they said... and left.", "Fine."],
        ["下雨了。", "他说：“走吧！”", "好"],
        ["वह घर गया।", "बारिश हुई।"],
    ],
)
def test_sentences_are_found_by_rule(sentences):
    assert split_sentences(" ".join(sentences)) == sentences
    assert split_sentences(" <n> ".join(sentences)) == sentences


@pytest.mark.parametrize("size", [100, pytest.param(None, marks=pytest.mark.slow)])
@pytest.mark.parametrize("system", PUBLISHED)
def test_cnn_dailymail_equals_rouge_score_and_is_near_the_published(public, system, size):
    references, outputs = (
        read_segments(public(f"derived/cnndm-see2017/{name}.jsonl.gz"))[:size]
        for name in ["reference", system]
    )
    ours = corpus_scores(ROUGE, outputs, [references], "en")
    theirs = list(map(THEIRS.score, references, outputs))
    for name in ROUGE:
        assert ours[name] == pytest.approx(100 * fmean(s[name].fmeasure for s in theirs), abs=1e-9)
    if size is None:
        compared = [ours["rouge1"], ours["rouge2"], ours["rougeLsum"]]
        assert compared == pytest.approx(PUBLISHED[system], abs=0.4)
