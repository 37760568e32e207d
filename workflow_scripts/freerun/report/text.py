"""Free text, kept as text in Markdown and in spreadsheets."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.cells import cell_len

from freerun.files import atomically

LINE_WIDTH = 100
MARKS = {"better": "▲", "worse": "▼", "": " "}
# An underscore between letters or digits is plain text already, and most names have one.
MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
FORMULA_STARTS = ("=", "+", "-", "@")


def one_line(text: str) -> str:
    """Line breaks would split a row, and control characters would reach the terminal."""
    return " ".join("".join(" " if unicodedata.category(c) == "Cc" else c for c in text).split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def escape_markdown(text: str) -> str:
    return MARKDOWN_SPECIALS.sub(r"\\\g<0>", text)


def markdown_table(rows: list[list[str]], text_columns: int = 1) -> str:
    """A header and its rows, aligned for a terminal too. Numbers follow the text columns."""
    widths = [max(3, *map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append(
            [
                cell + gap if column < text_columns else gap + cell
                for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
            ]
        )
    rule = [
        "-" * (width - 1) + ("-" if column < text_columns else ":")
        for column, width in enumerate(widths)
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in [lines[0], rule, *lines[1:]])


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomically(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(map(csv_cell, row) for row in rows)


def csv_cell(value: object) -> object:
    if isinstance(value, float):
        # The last bits of a logarithm differ between processors; adding 0 turns -0.0 into 0.0.
        return round(value, 10) + 0.0
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value
