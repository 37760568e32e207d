"""The customary baseline of summarisation: the beginning of the document."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from re import finditer
from statistics import median_low

from freerun.corpus.lengths import length_in, lines_of, typical_lines, unit_of
from freerun.corpus.pairs import SUMMARY
from freerun.files import atomically, read_json, write_lines
from freerun.metrics.sentences import has_breaks, marked_sentences, split_sentences
from freerun.options import SENTENCE_BREAK

MOST_SENTENCES = 3  # CNN/DailyMail's summaries often have four, yet papers compare with lead-3
PIECES = {"words": r"\S+", "characters": r"\S"}


def choose_lead(corpus: Path, count: int) -> dict[str, int]:
    """From the `count` training pairs: `{"sentences": 3}`, or so many words or characters."""
    documents, summaries = (typical_lines(corpus / f"train.{s}", count) for s in ("src", "ref"))
    if has_breaks(summaries):
        usual = median_low(len(marked_sentences(summary)) for summary in summaries)
    else:
        usual = _usual_sentences(summaries)
    if (sentences := min(usual, MOST_SENTENCES)) < _usual_sentences(documents):
        return {"sentences": sentences}
    # So many sentences would be the whole document.
    unit = unit_of(documents)
    return {unit: median_low(length_in(unit, summary) for summary in summaries)}


def write_lead(corpus: Path, split: str, output: Path) -> None:
    """One line for each of the split's documents."""
    ((unit, size),) = read_json(corpus / SUMMARY)["lead"].items()
    with atomically(output) as partial:
        documents = lines_of(corpus / f"{split}.src")
        write_lines(partial, (_lead(document, unit, size) for document in documents))


def _usual_sentences(texts: Iterable[str]) -> int:
    return median_low(len(split_sentences(text)) for text in texts)


def _lead(document: str, unit: str, size: int) -> str:
    if unit == "sentences":
        return f" {SENTENCE_BREAK} ".join(split_sentences(document)[:size])
    pieces = islice(finditer(PIECES[unit], document), size)
    return document[: max((piece.end() for piece in pieces), default=0)]
