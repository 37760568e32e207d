"""Which of a file's columns, keys or languages hold the source and the references."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from freerun.corpus.parts import Column
from freerun.metrics.scores import primary_language
from freerun.options import Task

USUAL_NAMES = [("source", "target"), ("src", "tgt"), ("src", "trg"), ("source", "reference")]
# A later group counts only if no earlier one is present: beside a summary, a title is no target.
DOCUMENT_NAMES = [
    ["document", "article", "text", "dialogue", "body", "content", "source", "src", "input"],
    ["abstract"],
]
SUMMARY_NAMES = [
    ["summary", "summaries", "highlights", "tldr", "target", "tgt", "output", "reference"],
    ["abstract", "title", "headline"],
]
SHOWN_NAMES, SHOWN_CHARACTERS = 12, 40


@dataclass(frozen=True)
class Wanted:
    languages: tuple[str, str]
    columns: tuple[Column, ...] | None = None
    task: Task = "translation"

    @property
    def by_role(self) -> bool:
        """Whether columns go by names such as `article` and `summary`."""
        return self.task == "summarization" and not self.columns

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
        for wanted in [self.names, *(() if self.columns or self.by_role else USUAL_NAMES)]:
            found = [matches(name, names) for name in wanted]
            places = [each[0] for each in found if len(each) == 1]
            if len(set(places)) == len(wanted):
                return places
        if self.by_role:
            documents, summaries = _roles(names)
            if len(documents) == len(summaries) == 1:
                return documents + summaries
        return None

    def resembles_header(self, cells: Sequence[str]) -> bool:
        """Whether a row names a wanted column, or nothing but languages."""
        if self.by_role and any(_roles(cells)):
            return True
        languages = [_language(cell) for cell in cells if cell.strip()]
        # Many short words are the code of some rare language.
        only_languages = all(languages) and any(hasattr(each, "alpha_2") for each in languages)
        return only_languages or any(_folded(name) in map(_folded, cells) for name in self.names)

    def missing_from(self, names: Sequence[str]) -> str:
        shown = ", ".join(repr(name[:SHOWN_CHARACTERS]) for name in names[:SHOWN_NAMES])
        if self.by_role:
            for role, places in zip(("document", "summary"), _roles(names), strict=True):
                if len(places) > 1:
                    rivals = " or ".join(repr(names[place]) for place in places)
                    return f"the {role} may be {rivals}. Name both sides in `columns`."
            return (
                f"expected one column each for the document and the summary, but found {shown}. "
                "Name both in `columns`."
            )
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


def _roles(names: Sequence[str]) -> tuple[list[int], list[int]]:
    """The places that may hold the document, and those that may hold the summary."""

    def first_present(groups: list[list[str]], taken: Sequence[int] = ()) -> list[int]:
        free = {place: _folded(name) for place, name in enumerate(names) if place not in taken}
        found = ([place for place, name in free.items() if name in group] for group in groups)
        return next(filter(None, found), [])

    documents = first_present(DOCUMENT_NAMES)
    return documents, first_present(SUMMARY_NAMES, documents)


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
