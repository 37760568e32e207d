"""What a dataset's task and `lowercase` do to its pairs, in every split alike."""

from collections.abc import Iterator
from dataclasses import dataclass

from freerun.corpus.pairs import Pair, Split, single_spaced
from freerun.metrics.sentences import marked_sentences, without_breaks
from freerun.options import SENTENCE_BREAK, Task


@dataclass(frozen=True)
class Prepared:
    split: Split
    task: Task
    lowercase: bool

    def __iter__(self) -> Iterator[Pair]:
        pairs = iter(self.split)
        if self.lowercase:
            pairs = (tuple(map(str.lower, pair)) for pair in pairs)
        return map(_summarised, pairs) if self.task == "summarization" else pairs


def _summarised(pair: Pair) -> Pair:
    """Only summaries keep their sentence breaks, and blank ones are no references."""
    document, *summaries = pair
    references = [summary for summary in map(_on_one_line, summaries) if summary]
    return without_breaks(document), *(references or [""])


def _on_one_line(summary: str) -> str:
    sentences = map(single_spaced, marked_sentences(summary))
    return f" {SENTENCE_BREAK} ".join(filter(None, sentences))
