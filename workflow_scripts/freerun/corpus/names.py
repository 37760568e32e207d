"""Training pairs with made-up names, which teach a model to copy the names that it has never seen.

On a few thousand pairs, learning each name by heart is easier than learning to copy.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from random import Random
from string import digits
from typing import IO

import regex

from freerun.corpus.pairs import Pair
from freerun.errors import UserError

WORD = regex.compile(r"\w+")  # unlike `re`, with its combining marks
LEAST_LETTERS = 3  # shorter words are shared by chance
SWAPPED_SHARE, DISTRACTED_SHARE = 0.7, 0.3


def add_made_up_names(corpus: Path, output: Path, rounds: int) -> None:
    """Write the training pairs, and for each of them and each round a variant and a list."""
    maker = Maker({name for pair in _pairs(corpus) for name in names_in(pair)})
    ways = maker.variant, maker.list_of_names
    made = (way(pair) for _ in range(rounds) for pair in _pairs(corpus) for way in ways)
    output.mkdir(exist_ok=True)
    with _text(output / "train.src", "w") as sources, _text(output / "train.ref", "w") as targets:
        for source, target in chain(_pairs(corpus), made):
            sources.write(f"{source}\n")
            targets.write(f"{target}\n")


def names_in(pair: Pair) -> list[str]:
    """The words and numbers that are the same on both sides."""
    source, target = (set(WORD.findall(side)) for side in pair)
    return sorted(word for word in source & target if len(word) >= LEAST_LETTERS or word.isdigit())


class Maker:
    def __init__(self, names: set[str]) -> None:
        if not names:
            raise UserError(
                "made_up_names needs names to imitate, but no training pair has a word on both "
                "of its sides. Leave the key out."
            )
        self.names, self.random = sorted(names), Random(0)

    def name_like(self, name: str, pair: Pair) -> str:
        """Other digits, or the start of a name joined to the end of a name or a word."""
        random = self.random
        if name[0].isdigit():
            return regex.sub(r"\d", lambda _: random.choice(digits), name)
        others = random.choice([self.names, WORD.findall(pair[0]) or self.names])
        start, end = random.choice(self.names), random.choice(others).lower()
        return start[: random.randint(1, len(start))] + end[random.randrange(len(end)) :]

    def some_names(self, least: int, most: int, pair: Pair) -> list[str]:
        like = self.random.choices(self.names, k=self.random.randint(least, most))
        return [self.name_like(name, pair) for name in like]

    def variant(self, pair: Pair) -> Pair:
        """Most of its names swapped on both sides, and more put equally far into both."""
        random = self.random
        chosen = [name for name in names_in(pair) if random.random() < SWAPPED_SHARE]
        swaps = {name: self.name_like(name, pair) for name in chosen}
        source, target = (
            WORD.sub(lambda word: swaps.get(word[0], word[0]), side).split() for side in pair
        )
        for _ in range(random.randint(1, 2)):
            names, place = " ".join(self.some_names(1, 3, pair)), random.random()
            for side in (source, target):
                side.insert(int(place * len(side)), names)
        return " ".join(source), " ".join(target)

    def list_of_names(self, pair: Pair) -> Pair:
        """Its source has other words among them, so that counting positions is no way to copy."""
        names, source = self.some_names(2, 7, pair), []
        for name in names:
            if self.random.random() < DISTRACTED_SHARE:
                source.append(self.random.choice(pair[0].split()).lower())
            source.append(name)
        return " ".join(source), " ".join(names)


def _pairs(corpus: Path) -> Iterator[Pair]:
    with _text(corpus / "train.src") as sources, _text(corpus / "train.ref") as targets:
        for source, target in zip(sources, targets, strict=True):
            yield source.removesuffix("\n"), target.removesuffix("\n")


def _text(path: Path, mode: str = "r") -> IO[str]:
    return path.open(mode, encoding="utf-8", newline="\n")
