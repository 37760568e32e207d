"""Excel workbooks. Formulas are never run: a cell gives the value that was last saved."""

import warnings
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

import openpyxl

from freerun.corpus.columns import Wanted
from freerun.corpus.formats.grid import Row, filled, find_header, pairs_of
from freerun.corpus.opening import File
from freerun.corpus.pairs import Pair
from freerun.corpus.parts import Part
from freerun.errors import UserError

MAX_UNPACKED_BYTES = 400_000_000  # a workbook's texts are all held in memory


def read(file: File, part: Part, wanted: Wanted) -> Iterator[Pair]:
    with file.open() as stream:
        if sum(entry.file_size for entry in ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
            raise UserError(
                f"{file} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV."
            )
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            rows = _rows(_sheet(file, book.worksheets, part, wanted))
            yield from pairs_of(file, rows, part, wanted, pad=True)
        except (KeyError, ValueError, SyntaxError):
            raise UserError(f"{file} is not a sound workbook. Save it again as .xlsx.") from None


def _sheet(file: File, sheets: list[Any], part: Part, wanted: Wanted) -> Any:
    if part.sheet:
        chosen = [sheet for sheet in sheets if sheet.title.casefold() == part.sheet.casefold()]
    else:
        chosen = [sheet for sheet in sheets if any(filled(_rows(sheet)))] or sheets[:1]
    if len(chosen) > 1:
        chosen = [sheet for sheet in chosen if find_header(filled(_rows(sheet)), wanted)]
    if len(chosen) != 1:
        titles = ", ".join(sheet.title for sheet in sheets)
        raise UserError(f"{file} has the sheets {titles}. Choose one with `sheet`.")
    return chosen[0]


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state too few rows
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = ("" if value is None else str(value) for value in values)
        yield number, [cell.replace("_x000D_", " ") for cell in cells]  # Excel's spelling of CR
