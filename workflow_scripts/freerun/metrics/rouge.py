"""ROUGE's F1 for each segment, by rouge-score, with a tokeniser that reads every script.

rouge-score spends its time on stemming and on tables of common subsequences. Here each distinct
word is stemmed once, and the tables leave out the words that cannot match.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from importlib.metadata import version
from itertools import chain, groupby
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
WORDS_CACHED = 2**18
FOREIGN_LETTER = regex.compile(r"[\p{L}--\p{ASCII}]", regex.VERSION1)
FEW_FOREIGN = 0.001  # of all characters; English news has far fewer, and German ten times as many


def is_plain_english(texts: Texts) -> bool:
    """Then rouge-score's tokeniser serves, which drops the odd accented letter as papers do."""
    text = "".join(texts.references[0])
    few = len(FOREIGN_LETTER.findall(text)) <= FEW_FOREIGN * len(text)
    return few and texts.language in ENGLISH


@cache
def word_tokenizer(stem: bool, plain: bool) -> Callable[[str], list[str]]:
    theirs = DefaultTokenizer(use_stemmer=stem).tokenize

    def any_script(word: str) -> list[str]:
        tokens = TOKEN.findall(INVISIBLE.sub("", word).lower())
        return [theirs(token)[0] if token.isascii() else token for token in tokens]

    return lru_cache(WORDS_CACHED)(theirs if plain else any_script)


def score_rouge(name: str, texts: Texts, options: MetricOptions) -> list[Score]:
    """Each segment counts with its best reference, as in rouge-score's `score_multi`."""
    stem, plain = options.stem and texts.language in ENGLISH, is_plain_english(texts)
    tokenize = word_tokenizer(stem, plain)
    start = f"nrefs:{texts.reference_count}|tok:{'ascii' if plain else 'unicode'}"
    scorer = RougeScorer([name], tokenizer=SimpleNamespace(tokenize=str.split))

    def summary(text: str, marked: bool) -> Summary:
        sentences = marked_sentences(text) if marked else split_sentences(text)
        return [[*chain.from_iterable(map(tokenize, each.split()))] for each in sentences]

    def is_marked(files: list[list[str]]) -> bool:
        return name != "rougeLsum" or any(map(has_breaks, files))  # the others ignore sentences

    marked = is_marked(texts.references)
    references = [[summary(text, marked) for text in each] for each in texts.by_segment()]
    scores = []
    for lines in texts.outputs:
        output_marked = is_marked([lines])
        outputs = (summary(line, output_marked) for line in lines)
        values = [
            100 * max(f1(scorer, reference, output) for reference in wanted)
            for output, wanted in zip(outputs, references, strict=True)
        ]
        signature = f"{start}|stem:{'porter' if stem else 'no'}"
        if name == "rougeLsum":
            signature += f"|ref-split:{'marks' if marked else 'rule'}"
            signature += f"|split:{'marks' if output_marked else 'rule'}"
        scores.append(mean_score(values, f"{signature}|rouge-score:{version('rouge-score')}"))
    return scores


def f1(scorer: RougeScorer, reference: Summary, output: Summary) -> float:
    (name,) = scorer.rouge_types
    if name in ("rouge1", "rouge2"):
        return scorer.score(as_text(reference), as_text(output))[name].fmeasure
    shared = set(chain(*reference)) & set(chain(*output))
    if not shared:
        return 0.0
    wanted = only(shared, reference)
    given = only(shared, output) if name == "rougeL" else with_gaps(shared, output)
    hits = round(scorer.score(as_text(wanted), as_text(given))[name].recall * length(wanted))
    return 2 * hits / (length(reference) + length(output))


def only(shared: set[str], summary: Summary) -> Summary:
    return [[token for token in sentence if token in shared] for sentence in summary]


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
