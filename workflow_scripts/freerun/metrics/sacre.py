"""BLEU and chrF, equal to the `sacrebleu` command's."""

import re
from collections.abc import Callable
from functools import cache

from sacrebleu import BLEU, CHRF

from freerun.metrics.formulas import Array, bleu, chrf
from freerun.metrics.ngrams import as_characters, as_words, bleu_statistics, chrf_statistics
from freerun.metrics.stored import Score
from freerun.metrics.texts import Texts

# Japanese and Korean are scored by character, since sacreBLEU's choice needs MeCab, an extra.
TOKENIZERS = {
    **dict.fromkeys(["zh", "zho", "cmn"], "zh"),
    **dict.fromkeys(["ja", "jpn", "ko", "kor"], "char"),
}


def score_bleu(texts: Texts) -> list[Score]:
    name = bleu_tokenizer(texts.language)
    signature = signed(BLEU(tokenize=name, references=[[""]]), texts)
    statistics = count_words(texts, sacrebleu_tokenizer(name))
    return [
        Score(float(bleu(rows.sum(axis=0))), signature, rows, is_tokenized(lines))
        for rows, lines in zip(statistics, texts.outputs, strict=True)
    ]


def score_chrf(texts: Texts) -> list[Score]:
    signature = signed(CHRF(references=[[""]]), texts)
    references = [as_characters(lines) for lines in texts.filled_references()]
    statistics = [chrf_statistics(as_characters(lines), references) for lines in texts.outputs]
    return [Score(float(chrf(rows.sum(axis=0))), signature, rows) for rows in statistics]


def signed(scorer: BLEU | CHRF, texts: Texts) -> str:
    return re.sub("^nrefs:1", f"nrefs:{texts.reference_count}", str(scorer.get_signature()))


def count_words(texts: Texts, tokenize: Callable[[str], str]) -> list[Array]:
    """BLEU's statistics for each output."""
    words = as_words([*texts.filled_references(), *texts.outputs], tokenize)
    references, outputs = words[: len(texts.references)], words[len(texts.references) :]
    return [bleu_statistics(output, references) for output in outputs]


def bleu_tokenizer(language: str) -> str:
    """sacreBLEU's name for the tokeniser that suits a target language."""
    return TOKENIZERS.get(language, "13a")


def sacrebleu_tokenizer(name: str) -> Callable[[str], str]:
    tokenize = BLEU(tokenize=name).tokenizer
    if name != "13a":
        return tokenize
    # No rule of 13a looks across a space, so each distinct word needs tokenising only once.
    tokenize_word = cache(tokenize)
    return lambda line: " ".join(map(tokenize_word, line.split(" ")))


def is_tokenized(lines: list[str]) -> bool:
    """Whether over a tenth of the lines end in a split-off full stop or hold a subword marker."""
    return sum(line.endswith(" .") or "▁" in line for line in lines) > len(lines) / 10
