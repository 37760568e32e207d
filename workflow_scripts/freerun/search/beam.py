"""Batched beam search. Each source is searched on its own terms, so batching changes no output.

The model scores on its device, and the host keeps the books, which are small.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from freerun.models.hardware import to_device
from freerun.models.model import IMPOSSIBLE, Encoding, Model
from freerun.models.sequences import Integers
from freerun.search.choosing import top_k
from freerun.search.options import DecodeOptions
from freerun.search.repeats import ban_repeats
from freerun.search.stepper import Stepper

Floats = NDArray[np.float64]


class Hypothesis(NamedTuple):
    score: float  # the log-probability over the length penalty
    tokens: list[int]  # with the final EOS


def length_divisor(lengths: Integers | int, options: DecodeOptions) -> Floats:
    base = (5 + lengths) / 6 if options.length_form == "gnmt" else lengths
    return np.power(base, options.length_penalty, dtype=np.float64)


@torch.no_grad()
def beam_search(
    model: Model,
    encoding: Encoding,
    options: DecodeOptions,
    limits: Integers,
    least: Integers | int = 2,
    adjust: Callable[[Tensor], Tensor] | None = None,
    repeatable: Sequence[int] = (),
) -> list[list[Hypothesis]]:
    """Each source's finished hypotheses, best first, of `least` to `limits` tokens with EOS.

    `adjust` may change each step's log-probabilities [rows, V]. N-grams that hold a `repeatable`
    token are exempt from `no_repeat_ngram`.
    """
    count, beam = len(encoding.layout), options.beam
    least = np.minimum(least, limits)
    stepper = Stepper(model, model.start(encoding))
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    best, found = np.full(count, -np.inf), np.zeros(count, dtype=np.int64)

    sources, running = np.arange(count), np.ones(count, dtype=bool)
    prefixes, scores = np.full((count, 1, 1), model.bos), np.zeros((count, 1))  # one row, at first
    for length in range(1, int(limits.max()) + 1):
        stepper.read(prefixes[:, :, -1].copy())
        alive, choices = running[:, None] & (scores > -np.inf), []
        for rows, logits in stepper.logits(alive):
            log_probs, owners = logits.float(), sources[rows // scores.shape[1]]
            torch.log_softmax(log_probs, -1, out=log_probs)
            if adjust:
                log_probs = adjust(log_probs)
            if n := options.no_repeat_ngram:
                ban_repeats(log_probs, prefixes.reshape(-1, length)[rows, 1:], n, repeatable)
            constrain(log_probs, model.eos, length < least[owners], length >= limits[owners])
            choices.append(top_k(log_probs, beam + 1))
        totals, parents, tokens = best_extensions(choices, alive, scores, beam)  # [S, up to 2K]

        ends = (tokens == model.eos) & (totals > IMPOSSIBLE / 2)
        divisor = length_divisor(length, options)
        for row, rank in zip(*np.nonzero(ends[:, :beam] & running[:, None]), strict=True):
            source, score = sources[row], float(totals[row, rank] / divisor)
            words = prefixes[row, parents[row, rank], 1:].tolist()
            finished[source].append(Hypothesis(score, [*words, model.eos]))
            best[source], found[source] = max(best[source], score), found[source] + 1

        totals[(tokens == model.eos) | (totals <= IMPOSSIBLE / 2)] = -np.inf
        lines = np.arange(len(sources))[:, None]
        going_on = lines, np.argsort(-totals, axis=1, kind="stable")[:, :beam]
        scores, parents, tokens = totals[going_on], parents[going_on], tokens[going_on]
        prefixes = np.concatenate([prefixes[lines, parents], tokens[:, :, None]], axis=2)

        # Until the beam has finished K hypotheses, a prefix may still grow to the limit for free.
        horizon = np.where(found[sources] < beam, limits[sources], length)
        running &= scores[:, 0] / length_divisor(horizon, options) > best[sources]
        if not running.any():
            break
        if beam > 1:
            stepper.reorder(parents)
        kept = stepper.shrink(running, beam)
        sources, running = sources[kept], running[kept]
        scores, prefixes = scores[kept], prefixes[kept]
    return [sorted(hypotheses, reverse=True)[:beam] for hypotheses in finished]


def constrain(
    log_probs: Tensor, eos: int, too_short: NDArray[np.bool_], at_limit: NDArray[np.bool_]
) -> None:
    """Ban EOS in rows that are too short, and all but EOS in those at their limit."""
    if too_short.any():
        log_probs[:, eos].masked_fill_(to_device(too_short, log_probs.device), IMPOSSIBLE)
    if at_limit.any():
        ending = log_probs[:, eos].clone()
        log_probs.index_fill_(0, to_device(np.flatnonzero(at_limit), log_probs.device), IMPOSSIBLE)
        log_probs[:, eos] = ending


def best_extensions(
    choices: list[tuple[Tensor, Tensor]], alive: NDArray[np.bool_], scores: Floats, beam: int
) -> tuple[Floats, Integers, Integers]:
    """Enough of each source's best one-token extensions that K of them do not end, best first.

    `choices` are the best log-probabilities and tokens of the rows that are `alive`. Returns the
    extensions' log-probabilities, the rows that they extend, and their tokens.
    """
    count = len(scores)
    values, words = (torch.cat(parts).cpu().numpy() for parts in zip(*choices, strict=True))
    shape = *scores.shape, values.shape[1]  # up to K + 1 of each row
    totals, tokens = np.full(shape, -np.inf), np.zeros(shape, dtype=np.int64)
    totals[alive], tokens[alive] = scores[alive][:, None] + values, words
    totals, tokens = totals.reshape(count, -1), tokens.reshape(count, -1)
    ranked = np.argsort(-totals, axis=1, kind="stable")[:, : 2 * beam]
    chosen = np.arange(count)[:, None], ranked
    return totals[chosen], ranked // shape[2], tokens[chosen]
