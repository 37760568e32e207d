import csv
import json
import math
import random
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu import BLEU, CHRF

from corpus.samples import REAL_DATA
from freerun.errors import UserError
from freerun.files import read_json, read_lines, write_json, write_lines
from freerun.metrics.options import MetricOptions
from freerun.metrics.sacre import is_tokenized, score_bleu, score_chrf
from freerun.metrics.scores import corpus_scores, read_segments, score_files
from freerun.metrics.stored import load_scores
from freerun.metrics.texts import Texts

# A byte order mark, CRLF, separators that end no line, a blank line, and no final line break.
OUTPUT = "\ufeffDer Hund, 3.5 m groß.\r\nein\u2028Satz\x85mit\rZeichen &amp; mehr\n\n我们今天去北京"
FIRST = "Der Hund, 3.5 m lang.\nein Satz mit\tZeichen & mehr\nnichts\n我们今天去上海\n"
SECOND = "Ein Hund bellt.\nein Satz\nx\n我们去北京。\n"


@pytest.mark.parametrize(
    ("language", "flags", "references"),
    [
        ("de", ["-l", "en-de"], [FIRST]),
        ("de", ["-l", "en-de"], [FIRST, SECOND]),
        ("zh-Hans", ["-l", "en-zh"], [FIRST]),
        ("ja", ["--tokenize", "char"], [FIRST]),
    ],
)
def test_scores_equal_the_sacrebleu_command(tmp_path, language, flags, references):
    output, *paths = [tmp_path / f"{index}.txt" for index in range(1 + len(references))]
    for path, text in zip([output, *paths], [OUTPUT, *references], strict=True):
        path.write_bytes(text.encode())
    score_files(output, paths, language, tmp_path)
    command = [sys.executable, "-m", "sacrebleu", *paths, "-i", output, *flags]
    printed = subprocess.check_output([*command, "-m", "bleu", "chrf", "-w", "10", "-f", "json"])
    for ours, theirs in zip(load_scores(tmp_path).values(), json.loads(printed), strict=True):
        assert ours.value == pytest.approx(theirs["score"], abs=1e-9)
        assert ours.signature == theirs["signature"] + "|norm:nfc"


pieces = st.sampled_from([*"ab12.,-&' \t\xa0我😀", " a", " b", " a b", "&quot;", "<skipped>"])
line = st.lists(pieces, max_size=14).map("".join)
# One output and up to three references, of the same number of lines.
corpora = st.integers(1, 4).flatmap(
    lambda size: st.lists(st.lists(line, min_size=size, max_size=size), min_size=2, max_size=4)
)


def with_none_for_absent(references):
    first, *others = references
    return [first, *([line if line.strip() else None for line in lines] for lines in others)]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(corpora, st.sampled_from(["de", "zh"]))
def test_statistics_and_formulas_equal_sacrebleus(corpus, language):
    output, *references = corpus
    theirs = with_none_for_absent(references)
    for scorer, metric in {score_bleu: BLEU(trg_lang=language), score_chrf: CHRF()}.items():
        (score,) = scorer(Texts([output], references, language))
        assert score.statistics.tolist() == metric._extract_corpus_statistics(output, theirs)
        assert score.value == pytest.approx(metric.corpus_score(output, theirs).score, abs=1e-9)
        assert score.signature == str(metric.get_signature())


def test_chrf_breaks_ties_between_references_as_sacrebleu_does():
    draw = random.Random(0)
    output, *references = [
        ["".join(draw.choices("abc", k=draw.randint(0, 5))) for _ in range(3000)] for _ in range(4)
    ]
    (score,) = score_chrf(Texts([output], references, "en"))
    theirs = CHRF()._extract_corpus_statistics(output, with_none_for_absent(references))
    assert score.statistics.tolist() == theirs


def test_bleu_by_hand():
    (score,) = score_bleu(Texts([["a b c x a"]], [["a b c d e f"]], "en"))
    assert score.statistics.tolist() == [[5, 6, 3, 2, 1, 0, 5, 4, 3, 2]]
    precisions = 3 / 5 * 2 / 4 * 1 / 3 * 0.5 / 2  # no 4-gram matches, which counts as half of one
    assert score.value == pytest.approx(100 * math.exp(1 - 6 / 5) * precisions**0.25)


def test_chrf_by_hand():
    (score,) = score_chrf(Texts([["a b"]], [["abc"]], "en"))
    precision, recall = 1, (2 / 3 + 1 / 2) / 2
    assert score.value == pytest.approx(100 * 5 * precision * recall / (4 * precision + recall))


@pytest.mark.parametrize(("language", "expected"), [("zh", 61.5), ("zh_CN", 61.5), ("de", 0)])
def test_the_tokeniser_follows_the_language(language, expected):
    scores = corpus_scores(["bleu"], ["我们今天去北京"], [["我们今天去上海"]], language)
    assert round(scores["bleu"], 1) == expected


def test_an_empty_extra_reference_does_not_excuse_a_short_output():
    scores = corpus_scores(["bleu"], ["a b c d"], [["a b c d e f g h i j k l"], [""]], "en")
    assert scores["bleu"] == pytest.approx(100 * math.exp(1 - 12 / 4))


@pytest.mark.parametrize(("name", "letters"), [("bleu-A", "A"), ("bleu-all", "ACD")])
@pytest.mark.parametrize("system", ["WeChat-AI", "Facebook-AI", "UEdin", "HuaweiTSC", "Online-G"])
def test_bleu_equals_the_organisers_of_wmt21(wmt21, tmp_path, system, name, letters):
    table = csv.DictReader(read_lines(wmt21.parent / "scores/automatic-scores.tsv"), delimiter="\t")
    published = {(row["pair"], row["system"], row["metric"]): row["score"] for row in table}
    references = [wmt21 / f"references/newstest2021.en-de.ref.{letter}.de" for letter in letters]
    output = wmt21 / f"system-outputs/newstest2021.en-de.hyp.{system}.de"
    score_files(output, references, "de", tmp_path, {"bleu": MetricOptions()})
    expected = float(published["en-de", system, name])
    assert load_scores(tmp_path)["bleu"].value == pytest.approx(expected, abs=1e-6)


def test_tokenised_text_is_noticed():
    assert is_tokenized(["Ein Satz .", "Titel"])
    assert is_tokenized(["▁Ein ▁Satz", "Titel"])
    assert not is_tokenized(["Ein Satz ."] + ["Ein Satz."] * 20)


def test_stored_scores_of_another_format_are_refused(tmp_path):
    write_lines(tmp_path / "text", ["a b c d", "e"])
    score_files(tmp_path / "text", [tmp_path / "text"], "en", tmp_path)
    assert np.load(tmp_path / "bleu.npy", allow_pickle=False).shape == (2, 10)
    write_json(
        tmp_path / "scores.json", read_json(tmp_path / "scores.json") | {"format_version": 9}
    )
    with pytest.raises(UserError, match="format 9"):
        load_scores(tmp_path)


def test_scores_of_the_first_format_still_open(tmp_path):
    np.save(tmp_path / "chrf.npy", np.ones((2, 18), dtype=np.int64))
    entry = {"score": 100.0, "signature": "nrefs:1", "tokenized": False, "raw": None}
    write_json(tmp_path / "scores.json", {"format_version": 1, "metrics": {"chrf": entry}})
    score = load_scores(tmp_path)["chrf"]
    assert (score.value, score.label, score.higher_is_better) == (100, "chrF", True)


@pytest.mark.parametrize(("task", "perfect"), [("summarization", True), ("translation", False)])
def test_a_break_is_no_word_in_a_summary_but_is_text_in_a_translation(tmp_path, task, perfect):
    write_lines(tmp_path / "ref", ["a b c <n> d e f"])
    write_lines(tmp_path / "out", ["a b c d e f"])
    metrics = {"bleu": MetricOptions()}
    score_files(tmp_path / "out", [tmp_path / "ref"], "en", tmp_path, metrics, task=task)
    assert (load_scores(tmp_path)["bleu"].value == pytest.approx(100)) == perfect


def test_accents_match_however_they_are_encoded():
    scores = corpus_scores(["bleu"], ["a b c \u1ecb"], [["a b c i\u0323"]], "ig")
    assert scores == pytest.approx({"bleu": 100})


@pytest.mark.skipif(not (REAL_DATA / "mafand").exists(), reason="needs a copy of MAFAND")
@pytest.mark.parametrize(("language", "raw"), [("bbj", [46.9, 71.8]), ("ewe", [93.6, 97.2])])
def test_a_perfect_output_in_nfc_scores_100_and_keeps_its_raw_score(tmp_path, language, raw):
    reference = REAL_DATA / f"mafand/data/text_files/fr-{language}/test.{language}"
    write_lines(
        tmp_path / "output", (unicodedata.normalize("NFC", s) for s in read_segments(reference))
    )
    score_files(tmp_path / "output", [reference], language, tmp_path)
    scores = load_scores(tmp_path).values()
    assert [score.value for score in scores] == pytest.approx([100, 100])
    assert [round(score.raw, 1) for score in scores] == raw
