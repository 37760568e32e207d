"""The default corpus: Home Assistant's interface texts, aligned by their keys."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from freerun.corpus.catalogue import HomeAssistantLayout
from freerun.corpus.pairs import Pair, Split, bare, tidy

ENGLISH_FILE = re.compile(r"(homeassistant/components/[^/]+/translations)/en\.json")


def read_homeassistant(layout: HomeAssistantLayout, folder: Path) -> dict[str, Split]:
    english_side = layout.locales.index("en")
    translations = _translations(folder / layout.wheel, layout.locales[1 - english_side])
    pairs = _one_target_a_source(translations)
    if english_side == 1:
        pairs = _one_target_a_source((foreign, english) for english, foreign in pairs)
    return _draw_splits(pairs, layout, english_side)


def _translations(wheel: Path, locale: str) -> Iterator[Pair]:
    """Each English text with its translation, without those that were only copied."""
    with ZipFile(wheel) as archive:
        names = set(archive.namelist())
        for name in sorted(names):
            match = ENGLISH_FILE.fullmatch(name)
            if match and (translated := f"{match[1]}/{locale}.json") in names:
                english_texts = json.loads(archive.read(name))
                foreign_texts = json.loads(archive.read(translated))
                for english, foreign in _align(english_texts, foreign_texts):
                    if english and foreign and english != foreign:
                        yield english, foreign


def _align(english: Any, foreign: Any) -> Iterator[Pair]:
    if isinstance(english, str) and isinstance(foreign, str):
        yield tidy(english), tidy(foreign)
    elif isinstance(english, dict) and isinstance(foreign, dict):
        for key, value in english.items():
            yield from _align(value, foreign.get(key))


def _one_target_a_source(pairs: Iterable[Pair]) -> list[Pair]:
    """The most frequent target, or the first of those that tie."""
    targets: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for source, target in pairs:
        targets[source][target] += 1
    return [(source, counts.most_common(1)[0][0]) for source, counts in targets.items()]


def _draw_splits(
    pairs: list[Pair], layout: HomeAssistantLayout, english_side: int
) -> dict[str, Split]:
    """Fill the held-out splits in the order of a hash of the source.

    Sources that differ only in case or final punctuation share a hash, and so a split. Most
    texts are labels of a few words, which say little about exposure bias and stay in `train`.
    """
    variants: defaultdict[bytes, list[Pair]] = defaultdict(list)
    for pair in pairs:
        variants[hashlib.sha256(bare(pair[0]).encode()).digest()].append(pair)

    fewest, most = layout.held_out_words
    train: list[Pair] = []
    held_out: dict[str, list[Pair]] = {name: [] for name in sorted(layout.held_out)}
    for _, group in sorted(variants.items()):
        suitable = all(fewest <= len(pair[english_side].split()) <= most for pair in group)
        with_room = (
            split
            for name, split in held_out.items()
            if suitable and len(split) + len(group) <= layout.held_out[name]
        )
        next(with_room, train).extend(group)
    return {"train": train, **held_out}
