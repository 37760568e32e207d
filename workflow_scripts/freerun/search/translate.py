"""From lines of text to lines of text."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from freerun.corpus.pairs import tidy
from freerun.corpus.subwords import Subwords, Tokeniser
from freerun.errors import UserError
from freerun.files import read_lines, write_lines
from freerun.models.folder import open_folder
from freerun.models.hardware import computing_in, product_dtype, start_device
from freerun.models.model import Model
from freerun.models.sequences import Integers, Sequences
from freerun.models.storage import load_settings
from freerun.options import Task
from freerun.search.beam import Hypothesis, beam_search
from freerun.search.options import DecodeOptions, with_defaults
from freerun.search.repeats import break_brackets
from freerun.search.stepper import rung

BATCH_ROWS = {"cpu": 512, "cuda": 8192}
TOKENS_A_ROW = 32  # batches of longer sources have fewer rows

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


def search(
    model: Model, sources: list[list[int]], options: DecodeOptions, repeatable: Sequence[int] = ()
) -> list[list[Hypothesis]]:
    lengths = np.array([len(tokens) for tokens in sources], dtype=np.int64)
    found: list[list[Hypothesis]] = [[] for _ in sources]
    dtype = product_dtype(model.device, options.precision)
    with torch.no_grad(), model.without_dropout(), computing_in(model.device, dtype):
        for batch in batches(lengths, BATCH_ROWS[model.device.type] // options.beam):
            beams = search_fitting(model, [sources[index] for index in batch], options, repeatable)
            for index, hypotheses in zip(batch, beams, strict=True):
                found[index] = hypotheses
    return found


def batches(lengths: Integers, most: int) -> Iterator[Integers]:
    """The indices of the sources that hold more than EOS, longest first."""
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths > 1)]
    while len(waiting):
        size = rung(max(1, min(most, most * TOKENS_A_ROW // int(lengths[waiting[0]]))))
        yield waiting[:size]
        waiting = waiting[size:]


def output_limits(sources: Integers, options: DecodeOptions, longest: int | None) -> Integers:
    """The most tokens of each output, from its source's length and the model's `longest`."""
    limits = (options.max_length_ratio * sources).astype(np.int64) + options.max_length_extra
    caps = [cap for cap in (options.max_length, longest) if cap]
    return np.maximum(limits, options.min_length or 0).clip(0, min(caps, default=None))


def search_fitting(
    model: Model, sources: list[list[int]], options: DecodeOptions, repeatable: Sequence[int]
) -> list[list[Hypothesis]]:
    """Search one batch of sources, in halves if the GPU cannot hold them."""
    try:
        batch = Sequences.from_lists(sources, model.device)
        limits = output_limits(batch.lengths, options, model.longest)
        least = max(options.min_length or 0, 2)
        return beam_search(model, model.encode(batch), options, limits, least, None, repeatable)
    except torch.OutOfMemoryError:
        if len(sources) == 1:
            raise UserError(
                "The GPU cannot hold the search of one source. Lower decode.beam or "
                "decode.max_source_length."
            ) from None
    # Outside the handler, whose traceback would keep the failed search's tensors alive.
    half = len(sources) // 2
    parts = sources[:half], sources[half:]
    return [each for part in parts for each in search_fitting(model, part, options, repeatable)]
