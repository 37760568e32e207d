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

NAME = regex.compile(r"\b[\p{Lu}\d]\w*")  # unlike in `re`, \w has the combining marks
# Names with their punctuation, and with up to two short words between one and the next.
PHRASE = regex.compile(r"(?<= )(\S*?\b[\p{Lu}\d]\S*)(?: (?:\w{1,3} ){0,2}(?1))*")
SWAPPED_SHARE, DISTRACTED_SHARE = 0.7, 0.3


def add_made_up_names(corpus: Path, output: Path, rounds: int) -> None:
    """Write the training pairs, and for each of them and each round a variant and a list."""
    maker = Maker({phrase for source, _ in _pairs(corpus) for phrase in phrases_in(source)})
    ways = maker.variant, maker.list_of_names
    made = (way(pair) for _ in range(rounds) for pair in _pairs(corpus) for way in ways)
    output.mkdir(exist_ok=True)
    with _text(output / "train.src", "w") as sources, _text(output / "train.ref", "w") as targets:
        for source, target in chain(_pairs(corpus), made):
            sources.write(f"{source}\n")
            targets.write(f"{target}\n")


def phrases_in(source: str) -> list[str]:
    """Not its first word, which has a capital anyway."""
    return [found[0] for found in PHRASE.finditer(source.rstrip("."))]


class Maker:
    def __init__(self, phrases: set[str]) -> None:
        if not phrases:
            raise UserError(
                "made_up_names needs names to imitate, but no training source has a capital or a "
                "number after its first word. Leave the key out."
            )
        self.phrases, self.random = sorted(phrases), Random(0)
        self.names = sorted({name for phrase in phrases for name in NAME.findall(phrase)})

    def name_like(self, name: str) -> str:
        """Other digits, or the start of one name joined to the end of another."""
        random = self.random
        if name[0].isdigit():
            return regex.sub(r"\d", lambda _: random.choice(digits), name)
        start, end = random.choices(self.names, k=2)
        joined = start[: random.randint(1, len(start))] + end[random.randrange(len(end)) :]
        return joined[: len(name)].upper() if name.isupper() else joined.capitalize()

    def phrase(self) -> str:
        return NAME.sub(lambda name: self.name_like(name[0]), self.random.choice(self.phrases))

    def variant(self, pair: Pair) -> Pair:
        """Most names that both sides have are swapped, and phrases go equally far into both."""
        random = self.random
        shared = sorted(set(NAME.findall(pair[0])) & set(NAME.findall(pair[1])))
        swaps = {name: self.name_like(name) for name in shared if random.random() < SWAPPED_SHARE}
        source, target = (
            NAME.sub(lambda name: swaps.get(name[0], name[0]), side).split() for side in pair
        )
        for _ in range(random.randint(1, 2)):
            phrase, place = self.phrase(), random.random()
            for side in (source, target):
                side.insert(int(place * len(side)), phrase)
        return " ".join(source), " ".join(target)

    def list_of_names(self, pair: Pair) -> Pair:
        """Its source has other words among them, so that counting positions is no way to copy."""
        phrases, source = [self.phrase() for _ in range(self.random.randint(1, 3))], []
        for phrase in phrases:
            if self.random.random() < DISTRACTED_SHARE:
                source.append(max(self.random.choices(pair[0].split(), k=3), key=len).lower())
            source.append(phrase)
        return " ".join(source), " ".join(phrases)


def _pairs(corpus: Path) -> Iterator[Pair]:
    with _text(corpus / "train.src") as sources, _text(corpus / "train.ref") as targets:
        for source, target in zip(sources, targets, strict=True):
            yield source.removesuffix("\n"), target.removesuffix("\n")


def _text(path: Path, mode: str = "r") -> IO[str]:
    return path.open(mode, encoding="utf-8", newline="\n")
