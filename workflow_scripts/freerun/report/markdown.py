"""A table as Markdown that also reads well in a terminal."""

import textwrap

from freerun.report.table import Cell, Part, Table
from freerun.report.text import LINE_WIDTH, escape_markdown, markdown_table, one_line


def markdown(table: Table) -> str:
    blocks = [_paragraph(table.caption)] if table.caption else []
    for part in table.parts:
        blocks += [f"## {_plain(part.title)}"] if part.title else []
        blocks.append(_part(part))
    blocks.append("\n".join(map(_paragraph, table.notes)))
    blocks.append("\n".join(f"- {_plain(name)}: {_code(text)}" for name, text in table.signatures))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _plain(text: str) -> str:
    return escape_markdown(one_line(text))


def _paragraph(text: str) -> str:
    """A line that began with one of these signs would become a heading or a list."""
    lines = textwrap.wrap(_plain(text), LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join(f"\\{line}" if line[0] in "#+-=" else line for line in lines)


def _code(text: str) -> str:
    return "`" + one_line(text).replace("`", "'") + "`"


def _part(part: Part) -> str:
    columns = [_aligned(part.cells_of(index)) for index in range(len(part.columns))]
    cells = zip(*columns, strict=True)
    rows = [[_plain(f"{column.group} {column.title}") for column in part.columns]]
    for section in part.sections:
        if section.title:
            rows.append([f"**{_plain(section.title)}**", *[""] * (len(columns) - 1)])
        rows += [list(next(cells)) for _ in section.rows]
    return markdown_table(rows, sum(column.is_text for column in part.columns))


def _aligned(cells: list[Cell]) -> list[str]:
    """Marks and intervals are padded to one width, so that the numbers line up."""
    marks = [escape_markdown(cell.mark) for cell in cells]
    aside_width = max((len(cell.aside) for cell in cells), default=0)
    mark_width = max([bool(aside_width), *map(len, marks)])
    texts = []
    for cell, mark in zip(cells, marks, strict=True):
        pieces = [_plain(cell.text)]
        if cell.aside or (mark_width and not aside_width):
            pieces.append(mark.ljust(mark_width))
        texts.append(" ".join([*pieces, cell.aside.rjust(aside_width)] if cell.aside else pieces))
    return texts
