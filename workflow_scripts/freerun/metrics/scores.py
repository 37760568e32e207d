"""BLEU and chrF of texts and files, equal to the `sacrebleu` command's on text in NFC."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from sacrebleu import BLEU, CHRF

from freerun.errors import UserError
from freerun.metrics.formulas import bleu, chrf
from freerun.metrics.ngrams import as_characters, as_words, bleu_statistics, chrf_statistics
from freerun.metrics.stored import Score, save_scores

# Japanese and Korean are scored by character, since sacreBLEU's choice needs MeCab, an extra.
TOKENIZERS = {
    **dict.fromkeys(["zh", "zho", "cmn"], "zh"),
    **dict.fromkeys(["ja", "jpn", "ko", "kor"], "char"),
}


def primary_language(language: str) -> str:
    """The code without script or region: `zh` for `zh-Hans` and `zh_CN`."""
    return re.split("[-_]", language)[0].lower()


def bleu_tokenizer(language: str) -> str:
    """sacreBLEU's name for the tokeniser that suits a target language."""
    return TOKENIZERS.get(primary_language(language), "13a")


def corpus_bleu(hypotheses: list[str], references: list[list[str]], language: str) -> float:
    """BLEU from 0 to 100. `references` holds one list of lines for each reference."""
    # `force` spares every validation the warning about tokenised text, which tables give.
    scorer = BLEU(tokenize=bleu_tokenizer(language), force=True)
    return scorer.corpus_score(in_nfc(hypotheses), list(map(in_nfc, references))).score


def score_bleu(outputs: list[list[str]], references: list[list[str]], language: str) -> list[Score]:
    # A signature needs only the number of references.
    scorer = BLEU(tokenize=bleu_tokenizer(language), references=[[""]] * len(references))
    tokenize = scorer.tokenizer
    if bleu_tokenizer(language) == "13a":
        tokenize = word_by_word(tokenize)
    texts = as_words([*references, *outputs], tokenize)
    statistics = [
        bleu_statistics(output, texts[: len(references)]) for output in texts[len(references) :]
    ]
    return [
        Score(float(bleu(rows.sum(axis=0))), str(scorer.get_signature()), rows, is_tokenized(lines))
        for rows, lines in zip(statistics, outputs, strict=True)
    ]


def score_chrf(outputs: list[list[str]], references: list[list[str]], language: str) -> list[Score]:
    signature = str(CHRF(references=[[""]] * len(references)).get_signature())
    texts = [as_characters(lines) for lines in references]
    statistics = [chrf_statistics(as_characters(lines), texts) for lines in outputs]
    return [Score(float(chrf(rows.sum(axis=0))), signature, rows) for rows in statistics]


# Each scores several systems' lines against the same references.
SCORERS = {"bleu": score_bleu, "chrf": score_chrf}


def in_nfc(lines: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", line) for line in lines]


def score_outputs(
    metric: str, outputs: list[list[str]], references: list[list[str]], language: str
) -> list[Score]:
    """Scores in NFC, so that accents match however they are encoded, with the raw ones beside."""
    scorer = SCORERS[metric]
    normal = list(map(in_nfc, outputs)), list(map(in_nfc, references))
    scores = [replace(s, signature=f"{s.signature}|norm:nfc") for s in scorer(*normal, language)]
    if normal == (outputs, references):
        return scores
    raw_scores = scorer(outputs, references, language)
    return [replace(score, raw=raw.value) for score, raw in zip(scores, raw_scores, strict=True)]


def word_by_word(tokenize: Callable[[str], str]) -> Callable[[str], str]:
    """No rule of 13a looks across a space, so each distinct word needs tokenising only once."""
    tokenize_word = cache(tokenize)
    return lambda line: " ".join(map(tokenize_word, line.split(" ")))


def is_tokenized(lines: list[str]) -> bool:
    """Whether over a tenth of the lines end in a split-off full stop or hold a subword marker."""
    return sum(line.endswith(" .") or "▁" in line for line in lines) > len(lines) / 10


def score_files(hypotheses: Path, references: list[Path], language: str, output: Path) -> None:
    """Write BLEU and chrF, their signatures and each segment's statistics into `output`."""
    *reference_lines, lines = read_aligned([*references, hypotheses])
    scores = {
        metric: score_outputs(metric, [lines], reference_lines, language)[0] for metric in SCORERS
    }
    save_scores(scores, output)


def read_aligned(paths: list[Path]) -> list[list[str]]:
    """The lines of each file, which must be as many as the first one's."""
    texts = [read_segments(path) for path in paths]
    for path, lines in zip(paths, texts, strict=True):
        if len(lines) != len(texts[0]):
            raise UserError(
                f"{path} has {len(lines)} lines, but {paths[0]} has {len(texts[0])}. "
                "Every file needs one line for each segment."
            )
    return texts


def read_segments(path: Path) -> list[str]:
    """Anyone's text file, as sacreBLEU reads it: only LF ends a line, and the last needs none."""
    try:
        text = path.read_bytes().decode()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path} is not UTF-8 text (line {line}).") from error
    if not text:
        raise UserError(f"{path} is empty.")
    return [line.rstrip() for line in text.removesuffix("\n").split("\n")]
