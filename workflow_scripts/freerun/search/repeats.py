"""The ban on n-grams that an output already holds."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from freerun.corpus.subwords import Tokeniser
from freerun.models.hardware import to_device
from freerun.models.model import IMPOSSIBLE
from freerun.models.sequences import Integers
from freerun.options import SENTENCE_BREAK


def ban_repeats(
    log_probs: Tensor, prefixes: Integers, n: int, repeatable: Sequence[int] = ()
) -> None:
    """In [rows, V], ban each token that would complete an n-gram of its prefix [rows, T] again."""
    length = prefixes.shape[1]
    if length < n:
        return
    grams = sliding_window_view(prefixes, n, axis=1)  # [rows, T - n + 1, n]
    begun = np.ones(grams.shape[:2], dtype=bool)
    for at in range(n - 1):
        begun &= grams[..., at] == prefixes[:, length - n + 1 + at, None]
    rows, _ = np.nonzero(begun)
    repeats = grams[begun]  # [found, n]
    banned = np.stack([rows, repeats[:, -1]])[:, ~np.isin(repeats, repeatable).any(1)]
    if banned.size:
        log_probs[to_device(banned, log_probs.device).unbind()] = IMPOSSIBLE


def break_brackets(tokeniser: Tokeniser) -> list[int]:
    """The brackets of a sentence break that takes several tokens.

    Such a break is an n-gram itself, and the ban would leave a summary two sentences at most.
    """
    (tokens,) = tokeniser.encode([SENTENCE_BREAK])
    pieces = tokeniser.decode([[token] for token in tokens])
    brackets = [t for t, piece in zip(tokens, pieces, strict=True) if set(piece) & set("<>")]
    return brackets if len(brackets) > 1 else []
