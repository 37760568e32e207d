"""BLEU as papers computed it before sacreBLEU: comparable with their tables, and nothing else."""

import re
from collections.abc import Callable
from importlib.metadata import version

import numpy as np
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from freerun.metrics.formulas import nltk_bleu, unsmoothed_bleu
from freerun.metrics.options import MetricOptions
from freerun.metrics.sacre import TOKENIZERS, bleu_tokenizer, count_words, sacrebleu_tokenizer
from freerun.metrics.stored import Score
from freerun.metrics.texts import ENGLISH, Texts

# Moses splits a line's last full stop off even an abbreviation, which sacremoses does not.
LAST_STOP = re.compile(r"(?<=[^\s.])\.$")
HYPHEN = re.compile(r"(\S)-(\S)")


def score_tokenized(texts: Texts, options: MetricOptions) -> list[Score]:
    language = texts.language
    usual = "sacrebleu" if language in (*ENGLISH, *TOKENIZERS) else "compound_split"
    name: str = options.tokenizer or usual
    if options.lowercase:
        texts = texts.map(str.lower)
    if options.normalize_punctuation:
        texts = texts.map(MosesPunctNormalizer(language).normalize)
    if name == "sacrebleu":
        name, library = bleu_tokenizer(language), "sacrebleu"
        tokenize = sacrebleu_tokenizer(name)
    else:
        library = "sacremoses"
        tokenize = moses_tokenizer(language, compound_split=name == "compound_split")
    signature = (
        f"nrefs:{texts.reference_count}|case:{'lc' if options.lowercase else 'mixed'}|tok:{name}"
        f"|punct:{'moses' if options.normalize_punctuation else 'kept'}|smooth:none"
        f"|{library}:{version(library)}"
    )
    statistics = count_words(texts, tokenize)
    return [Score(float(unsmoothed_bleu(rows.sum(axis=0))), signature, rows) for rows in statistics]


def moses_tokenizer(language: str, compound_split: bool) -> Callable[[str], str]:
    """With `compound_split`, `a-b` becomes `a @-@ b` and then `a @ ##AT##-##AT## @ b`."""
    moses = MosesTokenizer(language)

    def tokenize(line: str) -> str:
        if language == "fr":  # or `l’eau` would be three tokens where `l'eau` is two
            line = line.replace("’", "'")
        tokens = moses.tokenize(line, aggressive_dash_splits=compound_split, return_str=True)
        tokens = LAST_STOP.sub(" .", tokens)
        return HYPHEN.sub(r"\1 ##AT##-##AT## \2", tokens) if compound_split else tokens

    return tokenize


def score_nltk(texts: Texts) -> list[Score]:
    """NLTK's `corpus_bleu` of lower-cased words between spaces, times 100."""
    statistics = count_words(texts, str.lower)
    for rows in statistics:
        rows[:, 6:] = np.maximum(rows[:, 6:], 1)  # NLTK gives every output an n-gram of each order
    signature = f"nrefs:{texts.reference_count}|case:lc|tok:none|smooth:nltk-method2"
    return [Score(float(nltk_bleu(rows.sum(axis=0))), signature, rows) for rows in statistics]
