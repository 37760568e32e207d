import json
import math
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu import BLEU, CHRF

from corpus.samples import REAL_DATA
from freerun.errors import UserError
from freerun.files import read_json, write_json, write_lines
from freerun.metrics.scores import (
    SCORERS,
    corpus_bleu,
    in_nfc,
    is_tokenized,
    read_segments,
    score_files,
)
from freerun.metrics.stored import load_scores

# A byte order mark, CRLF, separators that end no line, a blank line, and no final line break.
OUTPUT = "\ufeffDer Hund, 3.5 m groß.\r\nein\u2028Satz\x85mit\rZeichen &amp; mehr\n\n我们今天去北京"
FIRST = "Der Hund, 3.5 m lang.\nein Satz mit\tZeichen & mehr\nnichts\n我们今天去上海\n"
SECOND = "Ein Hund bellt.\n\nx\n我们去北京。\n"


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


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(corpora, st.sampled_from(["de", "zh"]))
def test_statistics_and_formulas_equal_sacrebleus(corpus, language):
    output, *references = corpus
    for name, metric in {"bleu": BLEU(trg_lang=language), "chrf": CHRF()}.items():
        (score,) = SCORERS[name]([output], references, language)
        assert score.statistics.tolist() == metric._extract_corpus_statistics(output, references)
        assert score.value == pytest.approx(metric.corpus_score(output, references).score, abs=1e-9)


def test_chrf_breaks_ties_between_references_as_sacrebleu_does():
    draw = random.Random(0)
    output, *references = [
        ["".join(draw.choices("abc", k=draw.randint(0, 5))) for _ in range(3000)] for _ in range(4)
    ]
    (score,) = SCORERS["chrf"]([output], references, "en")
    assert score.statistics.tolist() == CHRF()._extract_corpus_statistics(output, references)


def test_bleu_by_hand():
    (score,) = SCORERS["bleu"]([["a b c x a"]], [["a b c d e f"]], "en")
    assert score.statistics.tolist() == [[5, 6, 3, 2, 1, 0, 5, 4, 3, 2]]
    precisions = 3 / 5 * 2 / 4 * 1 / 3 * 0.5 / 2  # no 4-gram matches, which counts as half of one
    assert score.value == pytest.approx(100 * math.exp(1 - 6 / 5) * precisions**0.25)


def test_chrf_by_hand():
    (score,) = SCORERS["chrf"]([["a b"]], [["abc"]], "en")
    precision, recall = 1, (2 / 3 + 1 / 2) / 2
    assert score.value == pytest.approx(100 * 5 * precision * recall / (4 * precision + recall))


@pytest.mark.parametrize(("language", "expected"), [("zh", 61.5), ("zh_CN", 61.5), ("de", 0)])
def test_the_tokeniser_follows_the_language(language, expected):
    assert round(corpus_bleu(["我们今天去北京"], [["我们今天去上海"]], language), 1) == expected


@pytest.mark.parametrize(("letters", "published"), [("A", 29.901656), ("ACD", 57.025637)])
def test_bleu_equals_the_organisers_of_wmt21(wmt21, tmp_path, letters, published):
    references = [wmt21 / f"references/newstest2021.en-de.ref.{letter}.de" for letter in letters]
    output = wmt21 / "system-outputs/newstest2021.en-de.hyp.UEdin.de"
    score_files(output, references, "de", tmp_path)
    assert load_scores(tmp_path)["bleu"].value == pytest.approx(published, abs=1e-6)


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


def test_accents_match_however_they_are_encoded():
    assert corpus_bleu(["a b c \u1ecb"], [["a b c i\u0323"]], "ig") == pytest.approx(100)


@pytest.mark.skipif(not (REAL_DATA / "mafand").exists(), reason="needs a copy of MAFAND")
@pytest.mark.parametrize(("language", "raw"), [("bbj", [46.9, 71.8]), ("ewe", [93.6, 97.2])])
def test_a_perfect_output_in_nfc_scores_100_and_keeps_its_raw_score(tmp_path, language, raw):
    reference = REAL_DATA / f"mafand/data/text_files/fr-{language}/test.{language}"
    write_lines(tmp_path / "output", in_nfc(read_segments(reference)))
    score_files(tmp_path / "output", [reference], language, tmp_path)
    scores = load_scores(tmp_path).values()
    assert [score.value for score in scores] == pytest.approx([100, 100])
    assert [round(score.raw, 1) for score in scores] == raw
