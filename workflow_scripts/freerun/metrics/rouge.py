"""ROUGE's F1 for each segment, by rouge-score, with a tokeniser that reads every script.

rouge-score spends its time on stemming and on tables of common subsequences. Here each distinct
word is stemmed once, each text is tokenised once for all four scores,
and the tables leave out the words that cannot match.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from importlib.metadata import version
from itertools import chain, filterfalse, groupby
from types import SimpleNamespace

import regex
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from freerun.metrics.options import MetricOptions
from freerun.metrics.sentences import has_breaks, marked_sentences, split_sentences
from freerun.metrics.stored import Score, mean_score
from freerun.metrics.texts import ENGLISH, Texts

Summary = list[list[str]]  # the tokens of each sentence

UNSPACED = "".join(
    rf"\p{{scx={script}}}"
    for script in ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"]
)
# One letter of a script without spaces, or a run of other letters and digits; marks stay on.
TOKEN = regex.compile(
    rf"[\p{{L}}\p{{N}}&&[{UNSPACED}]]\p{{M}}*|(?:[\p{{L}}\p{{N}}--[{UNSPACED}]]\p{{M}}*)+",
    regex.VERSION1,
)
INVISIBLE = regex.compile(r"[\p{Cf}--\u200b]", regex.VERSION1)  # joiners and soft hyphens
STRANGER = "_"  # stands for words that the other side lacks; no token looks like it
WORDS_CACHED, TEXTS_CACHED = 2**18, 2**16
FOREIGN_LETTER = regex.compile(r"[\p{L}--\p{ASCII}]", regex.VERSION1)
FEW_FOREIGN = 0.001  # of all characters; English news has far fewer, and German far more


def is_plain(lines: list[str]) -> bool:
    """Then rouge-score's tokeniser serves, which drops the odd accented letter as papers do."""
    foreign = FOREIGN_LETTER.findall("".join(filterfalse(str.isascii, lines)))
    return len(foreign) <= FEW_FOREIGN * sum(map(len, lines))


@cache
def reader(stem: bool, plain: bool) -> Callable[[str, bool], Summary]:
    """Reads a text, and whether its sentences are marked or need finding."""
    theirs = DefaultTokenizer(use_stemmer=stem).tokenize

    def any_script(word: str) -> list[str]:
        tokens = TOKEN.findall(INVISIBLE.sub("", word).lower())
        return [theirs(token)[0] if token.isascii() else token for token in tokens]

    tokenize = lru_cache(WORDS_CACHED)(theirs if plain else any_script)

    @lru_cache(TEXTS_CACHED)
    def summary(text: str, marked: bool) -> Summary:
        sentences = marked_sentences(text) if marked else split_sentences(text)
        return [[*chain.from_iterable(map(tokenize, each.split()))] for each in sentences]

    return summary


def score_rouge(name: str, texts: Texts, options: MetricOptions) -> list[Score]:
    return [score_output(name, lines, texts, options) for lines in texts.outputs]


def score_output(name: str, lines: list[str], texts: Texts, options: MetricOptions) -> Score:
    """Each segment counts with its best reference, as in rouge-score's `score_multi`."""
    english = texts.language in ENGLISH
    stem, plain = english and options.stem, english and is_plain([*lines, *texts.references[0]])
    signature = f"nrefs:{texts.reference_count}|tok:{'ascii' if plain else 'unicode'}"
    signature += f"|stem:{'porter' if stem else 'no'}"
    references_marked = marked = True  # only ROUGE-Lsum needs sentences to be found
    if name == "rougeLsum":
        references_marked, marked = any(map(has_breaks, texts.references)), has_breaks(lines)
        signature += f"|ref-split:{'marks' if references_marked else 'rule'}"
        signature += f"|split:{'marks' if marked else 'rule'}"
    read = reader(stem, plain)
    scorer = RougeScorer([name], tokenizer=SimpleNamespace(tokenize=str.split))
    values = [
        100 * max(f1(scorer, read(text, references_marked), read(line, marked)) for text in wanted)
        for line, wanted in zip(lines, texts.by_segment(), strict=True)
    ]
    return mean_score(values, f"{signature}|rouge-score:{version('rouge-score')}")


def f1(scorer: RougeScorer, reference: Summary, output: Summary) -> float:
    (name,) = scorer.rouge_types
    if name == "rouge2":
        return scorer.score(as_text(reference), as_text(output))[name].fmeasure
    shared = set(chain(*reference)).intersection(chain(*output))
    if not shared:
        return 0.0
    wanted = only(shared, reference)
    given = with_gaps(shared, output) if name == "rougeLsum" else only(shared, output)
    hits = round(scorer.score(as_text(wanted), as_text(given))[name].recall * length(wanted))
    return 2 * hits / (length(reference) + length(output))


def only(shared: set[str], summary: Summary) -> Summary:
    return [[*filter(shared.__contains__, sentence)] for sentence in summary]


def with_gaps(shared: set[str], summary: Summary) -> Summary:
    """One token for each run of strangers, since a gap decides between equal subsequences."""
    return [
        [
            token
            for is_shared, run in groupby(sentence, shared.__contains__)
            for token in (run if is_shared else [STRANGER])
        ]
        for sentence in summary
    ]


def as_text(summary: Summary) -> str:
    return "\n".join(map(" ".join, summary))


def length(summary: Summary) -> int:
    return sum(map(len, summary))
