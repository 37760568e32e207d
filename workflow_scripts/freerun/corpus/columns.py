"""Which of a file's columns, keys or languages hold the source and the references."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from freerun.corpus.parts import Column
from freerun.metrics.scores import primary_language

USUAL_NAMES = [("source", "target"), ("src", "tgt"), ("src", "trg"), ("source", "reference")]
SHOWN_NAMES, SHOWN_CHARACTERS = 12, 40


@dataclass(frozen=True)
class Wanted:
    languages: tuple[str, str]
    columns: tuple[Column, ...] | None = None

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.columns or self.languages]

    @property
    def numbers(self) -> list[int]:
        """The places of columns that are all given by number, from 0."""
        numbers = [column - 1 for column in self.columns or () if isinstance(column, int)]
        return numbers if len(numbers) == len(self.names) else []

    def among(self, names: Sequence[str]) -> list[int] | None:
        """The place of each wanted name, if each has exactly one of its own."""
        for wanted in [self.names, *(() if self.columns else USUAL_NAMES)]:
            found = [matches(name, names) for name in wanted]
            places = [each[0] for each in found if len(each) == 1]
            if len(set(places)) == len(wanted):
                return places
        return None

    def resembles_header(self, cells: Sequence[str]) -> bool:
        """Whether a row names a wanted column, or nothing but languages."""
        languages = [_language(cell) for cell in cells if cell.strip()]
        # Many short words are the code of some rare language.
        only_languages = all(languages) and any(hasattr(each, "alpha_2") for each in languages)
        return only_languages or any(_folded(name) in map(_folded, cells) for name in self.names)

    def missing_from(self, names: Sequence[str]) -> str:
        shown = ", ".join(repr(name[:SHOWN_CHARACTERS]) for name in names[:SHOWN_NAMES])
        return (
            f"expected one column each for {' and '.join(self.names)}, but found {shown}. "
            "Correct `source` and `target`, or choose with `columns`."
        )


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """The names that equal it but for case, or else those that mean the same language."""
    if same := [place for place, name in enumerate(names) if _folded(name) == _folded(wanted)]:
        return same
    language = _language(wanted)
    return [
        place
        for place, name in enumerate(names)
        if language and _language(name) is language and not _both_regional(wanted, name)
    ]


def _folded(name: str) -> str:
    return name.strip().casefold().replace("_", "-")


def _both_regional(first: str, second: str) -> bool:
    """`en` accepts `en-GB`, but `zh-CN` must not accept `zh-TW`."""
    return "-" in _folded(first) and "-" in _folded(second)


@lru_cache(maxsize=1024)
def _language(name: str) -> Any:
    """One object for `de`, `deu`, `de-AT` and `German`."""
    import pycountry  # only files with columns need it, and a bare benchmark machine lacks it

    code, languages = primary_language(name.strip()), pycountry.languages
    return languages.get(alpha_2=code) or languages.get(alpha_3=code) or languages.get(name=code)
