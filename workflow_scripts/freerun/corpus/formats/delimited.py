"""TSV and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from freerun.corpus.columns import Wanted
from freerun.corpus.formats.grid import Row, filled, find_header, pairs_of
from freerun.corpus.opening import MAX_RECORD_BYTES, File
from freerun.corpus.pairs import Pair
from freerun.corpus.parts import Part

DELIMITERS = "\t,;|"
SAMPLE_LINES = 200
WRAPPED = re.compile(r'"(?:[^"]|"")*+"')


def read(file: File, part: Part, wanted: Wanted) -> Iterator[Pair]:
    file.check_has_text()
    csv.field_size_limit(MAX_RECORD_BYTES)
    delimiter = part.delimiter or _delimiter(file, part, wanted)
    quoting = part.quoting
    if quoting is None:
        quoting = delimiter != "\t" or _is_quoted(file)
    return pairs_of(file, (_quoted if quoting else _plain)(file, delimiter), part, wanted)


def _plain(file: File, delimiter: str) -> Iterator[Row]:
    return enumerate((line.split(delimiter) for line in file.lines()), start=1)


def _quoted(file: File, delimiter: str) -> Iterator[Row]:
    start = 1
    try:
        for row in _records(file, delimiter):
            yield start, row[1]
            start = row[0] + 1
    except csv.Error as error:
        raise file.error(
            start,
            f"a quoted cell does not end properly ({error}). Mend it, or set `quoting: false` "
            "if quotes are part of the text.",
        ) from None


def _records(file: File, delimiter: str) -> Iterator[Row]:
    """Rows by the rules of CSV, each with its last line."""
    lines = (line.replace("\r", " ") + "\n" for line in file.lines())
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    return ((reader.line_num, cells) for cells in reader)


def _delimiter(file: File, part: Part, wanted: Wanted) -> str:
    """The one that reveals the header, or else the one that cuts most rows alike."""
    agreeing = {}
    for delimiter in DELIMITERS:
        rows: list[Row] = []
        with suppress(csv.Error):
            rows.extend(islice(filled(_records(file, delimiter)), SAMPLE_LINES))
        if find_header(rows, wanted):
            return delimiter
        if delimiter == "\t":
            rows = list(islice(filled(_plain(file, delimiter)), SAMPLE_LINES))
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        agreeing[delimiter] = max(widths.values(), default=0)
    if part.format != "csv" and agreeing["\t"]:
        return "\t"
    best = [each for each, count in agreeing.items() if count == max(agreeing.values())]
    # Prose is full of commas, so only a name that says so makes a headerless file CSV.
    if part.format != "csv" or not any(agreeing.values()):
        raise file.error(
            1,
            "found no columns. Give a source file and a target file, or one file with a tab "
            "between them, or set `delimiter`.",
        )
    if len(best) > 1:
        raise file.error(1, f"{best[0]!r} and {best[1]!r} both make columns. Set `delimiter`.")
    return best[0]


def _is_quoted(file: File) -> bool:
    """Whether a CSV writer made this TSV. Such a writer wraps every cell that holds a quote."""
    wrapped_line, doubled, needless, unwrapped = 0, False, False, False
    for line, cells in _plain(file, "\t"):
        for cell in cells:
            if '"' not in cell:
                unwrapped = unwrapped or not (cell.isdigit() or not cell.strip())
            elif not WRAPPED.fullmatch(cell):
                return cell.startswith('"') and _fits_only_quoted(file)
            else:
                wrapped_line = wrapped_line or line
                doubled = doubled or '"' in cell[1:-1]
                needless = needless or not re.search("[,;\r]", cell)
    if doubled or not unwrapped:
        return True
    if wrapped_line and not needless:  # Excel wraps cells with commas, and people quote speech
        raise file.error(
            wrapped_line,
            "the quotes may wrap the cell or belong to its text. Set `quoting` to true or false.",
        )
    return False


def _fits_only_quoted(file: File) -> bool:
    """Whether tabs or line breaks in quotes explain rows that otherwise have odd widths."""

    def odd_rows(rows: Iterator[Row]) -> int:
        widths = Counter(len(cells) for _, cells in filled(rows))
        return widths.total() - max(widths.values(), default=0)

    try:
        return odd_rows(_records(file, "\t")) < odd_rows(_plain(file, "\t"))
    except csv.Error:
        return False
