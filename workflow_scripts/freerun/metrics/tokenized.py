"""BLEU as papers computed it before sacreBLEU: comparable with their tables, and nothing else."""

import re
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from freerun.metrics.formulas import nltk_bleu, unsmoothed_bleu
from freerun.metrics.options import MetricOptions
from freerun.metrics.sacre import TOKENIZERS, bleu_tokenizer, count_words, sacrebleu_tokenizer
from freerun.metrics.stored import Score
from freerun.metrics.texts import ENGLISH, Texts

# In the published references, a line's last full stop is split off even an abbreviation.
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
    library = "sacremoses"
    if name == "compound_split":
        tokenize = compound_splitter(language)
    elif name == "moses":
        tokenize = partial(MosesTokenizer(language).tokenize, return_str=True)
    else:
        name, library = bleu_tokenizer(language), "sacrebleu"
        tokenize = sacrebleu_tokenizer(name)
    signature = (
        f"nrefs:{texts.reference_count}|case:{'lc' if options.lowercase else 'mixed'}|tok:{name}"
        f"|punct:{'moses' if options.normalize_punctuation else 'kept'}|smooth:none"
        f"|{library}:{version(library)}"
    )
    statistics = count_words(texts, tokenize)
    return [Score(float(unsmoothed_bleu(rows.sum(axis=0))), signature, rows) for rows in statistics]


def compound_splitter(language: str) -> Callable[[str], str]:
    """Moses makes `a @-@ b` of `a-b`, and the split makes that `a @ ##AT##-##AT## @ b`."""
    moses = MosesTokenizer(language)

    def tokenize(line: str) -> str:
        if language == "fr":  # or a curly apostrophe would be a token of its own
            line = line.replace("’", "'")
        tokens = moses.tokenize(line, aggressive_dash_splits=True, return_str=True)
        return HYPHEN.sub(r"\1 ##AT##-##AT## \2", LAST_STOP.sub(" .", tokens))

    return tokenize


def score_nltk(texts: Texts) -> list[Score]:
    """NLTK's `corpus_bleu` of lower-cased words between spaces, times 100."""
    statistics = count_words(texts, str.lower)
    for rows in statistics:
        rows[:, 6:] = np.maximum(rows[:, 6:], 1)  # NLTK gives every output an n-gram of each order
    signature = f"nrefs:{texts.reference_count}|case:lc|tok:none|smooth:nltk-method2"
    return [Score(float(nltk_bleu(rows.sum(axis=0))), signature, rows) for rows in statistics]
