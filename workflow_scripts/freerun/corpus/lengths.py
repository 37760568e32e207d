"""Lengths of tidied text: in words, or in characters where a script has no spaces."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

from freerun.options import SENTENCE_BREAK

Unit = Literal["words", "characters"]

# Thai, Lao and Tibetan; Burmese; Khmer; kana; Chinese characters.
WITHOUT_SPACES = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
)
TYPICAL_LINES = 1_000


def lines_of(path: Path) -> Iterator[str]:
    """Streamed, from a file that cleaning wrote."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        yield from (line[:-1] for line in lines)


def even_sample(total: int, most: int | None) -> list[int]:
    """The indices of at most so many of `total` things, evenly spread."""
    count = min(most or total, total)
    return [part * total // count for part in range(count)]


def typical_lines(path: Path, count: int) -> list[str]:
    """Some of a file's `count` lines, evenly spread, since a corpus's parts differ."""
    return list(islice(lines_of(path), 0, None, max(1, count // TYPICAL_LINES)))


def unit_of(texts: Iterable[str]) -> Unit:
    unspaced = [bool(WITHOUT_SPACES.search(text)) for text in texts]
    return "characters" if sum(unspaced) > len(unspaced) / 2 else "words"


def length_in(unit: Unit, text: str) -> int:
    """Spaces and sentence breaks do not count."""
    text = text.replace(f" {SENTENCE_BREAK} ", " ")
    spaces = text.count(" ")
    return len(text) - spaces if unit == "characters" else spaces + bool(text)


def mean_lengths(folder: Path, split: str, count: int) -> dict[str, dict[Unit, float]]:
    """Of a cleaned split's sources and first references, each under the name of its unit."""
    means = {}
    for side, suffix in {"source": "src", "target": "ref"}.items():
        path = folder / f"{split}.{suffix}"
        unit = unit_of(typical_lines(path, count))
        total = sum(length_in(unit, line) for line in lines_of(path))
        means[side] = {unit: round(total / max(1, count), 2)}
    return means
