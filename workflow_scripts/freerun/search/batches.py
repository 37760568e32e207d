"""Search any number of sources: in batches of like length, and on a CPU several at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event

import numpy as np
import torch
from torch import Tensor

from freerun.errors import UserError
from freerun.models.hardware import computing_in, product_dtype
from freerun.models.model import Model
from freerun.models.products import Packed, packing_into
from freerun.models.sequences import Integers, Sequences
from freerun.search.beam import Hypothesis, beam_search
from freerun.search.options import DecodeOptions
from freerun.search.stepper import rung

BATCH_ROWS = {"cpu": 1024, "cuda": 8192}
TOKENS_A_ROW = 32  # batches of longer sources have fewer rows
CPU_WIDTH = 256  # and so have a CPU's batches for wider models
MOST_WORKERS = 4  # more would wait for each other's Python
LEAST_WORKER_ROWS = 64  # with fewer, reading the weights takes longer than using them

Beams = list[list[Hypothesis]]


def search(
    model: Model, sources: list[list[int]], options: DecodeOptions, repeatable: Sequence[int] = ()
) -> Beams:
    def unless_given_up(log_probs: Tensor) -> Tensor:
        if given_up.is_set():
            raise CancelledError
        return log_probs

    def of_batch(batch: Integers) -> Beams:
        with torch.inference_mode(), computing_in(model.device, dtype), packing_into(packed):
            own = [sources[index] for index in batch]
            return search_fitting(model, own, options, repeatable, unless_given_up)

    dtype, given_up = product_dtype(model.device, options.precision), Event()
    packed: Packed = {}
    lengths = np.array([len(tokens) for tokens in sources], dtype=np.int64)
    workers = workers_for(model.device, len(sources) * options.beam)
    indices = list(batches(lengths, batch_rows(model) // options.beam, workers))
    found: Beams = [[] for _ in sources]
    with model.without_dropout():
        searched = side_by_side(of_batch, indices, workers, given_up)
        for batch, beams in zip(indices, searched, strict=True):
            for index, hypotheses in zip(batch, beams, strict=True):
                found[index] = hypotheses
    return found


def batch_rows(model: Model) -> int:
    wider = max(1, model.layer_width // CPU_WIDTH) if model.device.type == "cpu" else 1
    return BATCH_ROWS[model.device.type] // wider


def workers_for(device: torch.device, rows: int) -> int:
    """A step's operations are too small to share well, so cores do better with a batch each."""
    threads = torch.get_num_threads() if device.type == "cpu" else 1
    most = max(1, min(MOST_WORKERS, rows // LEAST_WORKER_ROWS))
    return max(count for count in range(1, most + 1) if threads % count == 0)


def side_by_side(
    work: Callable[[Integers], Beams], indices: list[Integers], workers: int, given_up: Event
) -> list[Beams]:
    """`given_up` is set at the end, so that Ctrl-C need not wait for the running batches."""
    if workers == 1:
        return list(map(work, indices))
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, "", torch.set_num_threads, (threads // workers,))
    try:
        return list(pool.map(work, indices))
    finally:
        given_up.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # the workers' number had also become that of new threads


def batches(lengths: Integers, most: int, workers: int = 1) -> Iterator[Integers]:
    """The indices of the sources that hold more than EOS, longest first, in equal shares."""
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths > 1)]
    while len(waiting):
        size = rung(max(1, min(most, most * TOKENS_A_ROW // int(lengths[waiting[0]]))))
        taken, waiting = np.split(waiting, [size * workers])
        yield from (taken[first::workers] for first in range(min(workers, len(taken))))


def output_limits(sources: Integers, options: DecodeOptions, longest: int | None) -> Integers:
    """The most tokens of each output, from its source's length and the model's `longest`."""
    limits = (options.max_length_ratio * sources).astype(np.int64) + options.max_length_extra
    caps = [cap for cap in (options.max_length, longest) if cap]
    return np.maximum(limits, options.min_length or 0).clip(0, min(caps, default=None))


def search_fitting(
    model: Model,
    sources: list[list[int]],
    options: DecodeOptions,
    repeatable: Sequence[int],
    adjust: Callable[[Tensor], Tensor],
) -> Beams:
    """Search one batch of sources, in halves if the GPU cannot hold them."""
    try:
        batch = Sequences.from_lists(sources, model.device)
        limits = output_limits(batch.lengths, options, model.longest)
        by_ratio = (options.min_length_ratio * batch.lengths).astype(np.int64)
        least = by_ratio.clip(min=max(options.min_length or 0, 2))
        return beam_search(model, model.encode(batch), options, limits, least, adjust, repeatable)
    except torch.OutOfMemoryError:
        if len(sources) == 1:
            raise UserError(
                "The GPU cannot hold the search of one source. Lower decode.beam or "
                "decode.max_source_length."
            ) from None
    # Outside the handler, whose traceback would keep the failed search's tensors alive.
    half = len(sources) // 2
    parts = sources[:half], sources[half:]
    return [
        each for part in parts for each in search_fitting(model, part, options, repeatable, adjust)
    ]
