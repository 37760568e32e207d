"""Pairs from a user's files or from a corpus of the catalogue."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from freerun.corpus.catalogue import Corpus, FilesLayout, StoriesLayout
from freerun.corpus.columns import Wanted
from freerun.corpus.formats import aligned
from freerun.corpus.homeassistant import read_homeassistant
from freerun.corpus.opening import MAX_RECORD_BYTES, File, files_at
from freerun.corpus.pairs import Pair, Split
from freerun.corpus.parts import ONE_SIDED, Part, format_of
from freerun.corpus.stories import read_stories
from freerun.errors import UserError
from freerun.options import Task

# Imported on demand, since their libraries are slow to load. Text on its own is taken for TSV.
READERS = {
    **dict.fromkeys(["text", "tsv", "csv"], "delimited"),
    **{"json": "records", "xlsx": "xlsx", "parquet": "parquet", "tmx": "tmx"},
}


@dataclass(frozen=True)
class Files:
    """A split whose parts are on disk. Faults are raised as the pairs are read."""

    parts: Sequence[Part]
    languages: tuple[str, str]
    folder: Path = Path()
    task: Task = "translation"

    def __iter__(self) -> Iterator[Pair]:
        sides = 0
        for part in self.parts:
            for files in self._groups(part):
                count = 0
                for count, pair in enumerate(self._read(files, part), start=1):
                    if len(pair) != (sides := sides or len(pair)) and self.task == "translation":
                        raise UserError(
                            f"{files[0]} has {len(pair) - 1} references, and the part before it "
                            f"{sides - 1}. Give all parts of a split the same number."
                        )
                    if max(map(len, pair)) > MAX_RECORD_BYTES:
                        files[0].check_size(count, max(map(len, pair)))
                    yield _replaced(pair, part.replace) if part.replace else pair
                if not count:
                    raise UserError(f"{files[0]} holds no pairs.")

    def check(self) -> None:
        """Raise now what reading would raise later."""
        for _ in self:
            pass

    def _groups(self, part: Part) -> list[list[File]]:
        """Patterns may match several members, which pair up in order of name."""
        found = [files_at(address, self.folder) for address in part.files]
        if len({len(files) for files in found}) > 1:
            counts = (f"{name} {len(files)}" for name, files in zip(part.files, found, strict=True))
            raise UserError(f"Each side must match as many files, not {' and '.join(counts)}.")
        return [list(files) for files in zip(*found, strict=True)]

    def _read(self, files: list[File], part: Part) -> Iterator[Pair]:
        formats = [part.format or format_of(file.name) for file in files]
        if len(files) > 1 and set(formats) <= set(ONE_SIDED):
            return aligned.read(files, part)
        if len(files) > 1 or formats == ["sgml"]:
            raise UserError(
                f"Cannot pair up {' and '.join(map(str, files))}. Give one file of pairs, or a "
                "file of text or SGML for each side; `format` overrides a file's suffix."
            )
        reader = import_module(f"freerun.corpus.formats.{READERS[formats[0]]}")
        part = part.model_copy(update={"format": formats[0]})
        return reader.read(files[0], part, Wanted(self.languages, part.columns, self.task))


def _replaced(pair: Pair, replacements: dict[str, str]) -> Pair:
    """In one pass and longest first, so that their order in the study does not matter."""
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return tuple(re.sub(pattern, lambda found: replacements[found[0]], text) for text in pair)


def read_corpus(corpus: Corpus, folder: Path) -> dict[str, Split]:
    """The splits of a corpus whose downloads are in `folder`."""
    if isinstance(corpus.layout, FilesLayout):
        languages = corpus.source, corpus.target
        return {
            name: Files(parts, languages, folder, corpus.task)
            for name, parts in corpus.layout.splits.items()
        }
    if isinstance(corpus.layout, StoriesLayout):
        return read_stories(corpus.layout, folder)
    return read_homeassistant(corpus.layout, folder)


def read_aligned(source: Path, target: Path) -> Files:
    """Two text files whose lines translate each other."""
    return Files([Part(files=(str(source), str(target)), format="text")], ("source", "target"))
