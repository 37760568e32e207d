"""From rows of cells to pairs, for delimited text and spreadsheets."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from freerun.corpus.columns import Wanted
from freerun.corpus.opening import File
from freerun.corpus.pairs import Pair
from freerun.corpus.parts import Part

Row = tuple[int, list[str]]
"""A line's number and its cells."""

HEADER_ROWS = 20  # a title and notes may come first


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def find_header(rows: Iterable[Row], wanted: Wanted) -> tuple[int, list[int]] | None:
    """How many rows precede the one that names the wanted columns, and their places in it."""
    for index, (_, cells) in enumerate(islice(rows, HEADER_ROWS)):
        if places := wanted.among(cells):
            return index, places
    return None


def width(cells: list[str]) -> int:
    """Spreadsheets add empty cells at the end of a row."""
    return max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def pairs_of(
    file: File, all_rows: Iterable[Row], part: Part, wanted: Wanted, *, pad: bool = False
) -> Iterator[Pair]:
    """With `pad`, a row may leave out its last cells."""
    rows = filled(all_rows)
    if not (head := list(islice(rows, HEADER_ROWS))):
        return
    skipped, places = _layout(file, head, part, wanted)
    first_line, first = head[max(0, skipped - 1)]
    expected = max(width(first), max(places) + 1)
    for line, cells in chain(head[skipped:], rows):
        if pad:
            cells += [""] * (expected - len(cells))
        if len(cells) == expected or (len(cells) > expected and width(cells) <= expected):
            if not (skipped and cells == first):  # files that were joined repeat their header
                yield tuple(cells[place] for place in places)
        elif part.skip_bad_rows:
            yield ("",) * len(places)
        else:
            like = "" if line == first_line else f", as on line {first_line}"
            raise file.error(
                line,
                f"expected {expected} cells{like}, but found {len(cells)}. Mend the row, or check "
                "`columns`, `delimiter` and `quoting`.",
            )


def _layout(file: File, head: list[Row], part: Part, wanted: Wanted) -> tuple[int, list[int]]:
    """The number of rows above the pairs, and the places of the wanted columns."""
    line, first = head[0]
    named = replace(wanted, columns=None) if wanted.numbers else wanted
    if part.header is not False and (found := find_header(head, named)):
        return found[0] + 1, wanted.numbers or found[1]
    if wanted.numbers:
        return int(bool(part.header)), wanted.numbers
    if wanted.columns:
        raise file.error(line, wanted.missing_from(first))
    if part.header is None and wanted.resembles_header(first):
        raise file.error(
            line, f"{wanted.missing_from(first)} If this is text, set `header: false`."
        )
    if min(width(cells) for _, cells in head) > 2:
        raise file.error(line, f"{wanted.missing_from(first)} It takes numbers too, as in [2, 3].")
    return int(bool(part.header)), [0, 1]
