"""From lines of text to lines of text."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from freerun.corpus.pairs import tidy
from freerun.corpus.subwords import Subwords, Tokeniser
from freerun.files import read_lines, write_lines
from freerun.models.folder import open_folder
from freerun.models.hardware import start_device
from freerun.models.model import Model
from freerun.models.storage import load_settings
from freerun.options import Task
from freerun.search.batches import search
from freerun.search.beam import Hypothesis
from freerun.search.options import DecodeOptions, with_defaults
from freerun.search.repeats import break_brackets

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    text: str
    score: float  # the log-probability over the length penalty


NBest = list[Candidate]
"""A line's distinct translations, best first. A blank line has none."""


def translate_file(model: Path, source: Path, output: Path, options: DecodeOptions) -> None:
    """Keys that are not set in `options` come from the model folder, where it has them."""
    network, subwords = open_folder(model, start_device())
    settings = load_settings(model)
    options = with_defaults(options, settings.decoding)
    write_lines(output, translate(network, subwords, read_lines(source), options, settings.task))


def translate(
    model: Model,
    subwords: Subwords,
    lines: list[str],
    options: DecodeOptions,
    task: Task = "translation",
) -> list[str]:
    """One output for each line, in order. A blank line gives an empty one."""
    (found,) = translate_blocks(model, subwords, [lines], options, task)
    return [candidates[0].text if candidates else "" for candidates in found]


def translate_blocks(
    model: Model,
    subwords: Subwords,
    blocks: Iterable[list[str]],
    options: DecodeOptions,
    task: Task,
) -> Iterator[list[NBest]]:
    """Answer each block of lines before asking for the next."""
    limit = source_limit(model, options)
    room = limit - 1  # EOS takes the last place
    summaries = task == "summarization"
    repeatable = break_brackets(subwords.target) if summaries else []
    read = cut = 0
    for lines in blocks:
        sources = subwords.source.encode([tidy(line) for line in lines])
        too_long = [number for number, row in enumerate(sources, read + 1) if len(row) > room]
        read, cut = read + len(lines), cut + len(too_long)
        if too_long:
            log.log(
                logging.INFO if summaries else logging.WARNING,  # documents are cut by design
                f"Cut to max_source_length = {limit} tokens: "
                f"{cut} of {read} lines read, most recently line {too_long[-1]}.",
            )
        found = search(model, [[*row[:room], model.eos] for row in sources], options, repeatable)
        yield [as_text(hypotheses, subwords.target) for hypotheses in found]


def source_limit(model: Model, options: DecodeOptions) -> int:
    """The most tokens that are read of a source, with its EOS."""
    return min(options.max_source_length, model.longest or options.max_source_length)


def as_text(hypotheses: list[Hypothesis], tokeniser: Tokeniser) -> NBest:
    """Different subwords can spell the same text, which keeps its best score."""
    texts = tokeniser.decode([tokens[:-1] for _, tokens in hypotheses])
    scores: dict[str, float] = {}
    for text, hypothesis in zip(texts, hypotheses, strict=True):
        scores.setdefault(tidy(text), hypothesis.score)
    return [Candidate(text, score) for text, score in scores.items()]
