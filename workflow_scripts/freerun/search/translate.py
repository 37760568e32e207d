"""From lines of text to lines of text."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from freerun.corpus.pairs import tidy
from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.files import read_lines, write_lines
from freerun.models.hardware import computing_in, product_dtype, start_device
from freerun.models.model import Model
from freerun.models.sequences import Integers, Sequences
from freerun.models.storage import load_model
from freerun.search.beam import beam_search
from freerun.search.options import DecodeOptions
from freerun.search.stepper import rung

BATCH_ROWS = {"cpu": 512, "cuda": 8192}
TOKENS_A_ROW = 32  # batches of longer sources have fewer rows


def translate_file(model: Path, source: Path, output: Path, options: DecodeOptions) -> None:
    network = load_model(model, start_device())
    write_lines(output, translate(network, Subwords(model), read_lines(source), options))


def translate(
    model: Model, subwords: Subwords, lines: list[str], options: DecodeOptions
) -> list[str]:
    """One output for each line, in order. A blank line gives an empty one."""
    sources = subwords.source.encode([tidy(line) for line in lines])
    room = options.max_source_length - 1
    if too_long := sum(len(tokens) > room for tokens in sources):
        print(f"{too_long} sources were cut to max_source_length = {room + 1} tokens.")
    sources = [[*tokens[:room], model.eos] for tokens in sources]
    lengths = np.array([len(tokens) for tokens in sources], dtype=np.int64)
    outputs: list[list[int]] = [[] for _ in lines]
    dtype = product_dtype(model.device, options.precision)
    with torch.no_grad(), model.without_dropout(), computing_in(model.device, dtype):
        for batch in batches(lengths, BATCH_ROWS[model.device.type] // options.beam):
            best = search_fitting(model, [sources[index] for index in batch], options)
            for index, tokens in zip(batch, best, strict=True):
                outputs[index] = tokens
    return subwords.target.decode(outputs)


def batches(lengths: Integers, most: int) -> Iterator[Integers]:
    """The indices of the sources that hold more than EOS, longest first."""
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths > 1)]
    while len(waiting):
        size = rung(max(1, min(most, most * TOKENS_A_ROW // int(lengths[waiting[0]]))))
        yield waiting[:size]
        waiting = waiting[size:]


def search_fitting(
    model: Model, sources: list[list[int]], options: DecodeOptions
) -> list[list[int]]:
    """The best output of each source without its EOS, in halves if the GPU cannot hold them."""
    try:
        batch = Sequences.from_lists(sources, model.device)
        limits = (options.max_length_ratio * batch.lengths).astype(np.int64)
        found = beam_search(model, model.encode(batch), options, limits + options.max_length_extra)
        return [hypotheses[0].tokens[:-1] if hypotheses else [] for hypotheses in found]
    except torch.OutOfMemoryError:
        if len(sources) == 1:
            raise UserError(
                "The GPU cannot hold the search of one source. Lower decode.beam or "
                "decode.max_source_length."
            ) from None
    # Outside the handler, whose traceback would keep the failed search's tensors alive.
    half = len(sources) // 2
    first, second = sources[:half], sources[half:]
    return search_fitting(model, first, options) + search_fitting(model, second, options)
