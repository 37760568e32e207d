"""A table in no particular format. Every kind is built as one, and every format is made of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import groupby

from freerun.report.text import one_line

ABSENT = "–"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    mark: str = ""
    """Such as ▲, which follows the text without moving its digits out of line."""
    aside: str = ""
    """Smaller text after that, such as an interval."""
    in_ascii: str | None = None
    """What to print where the text's script cannot be set."""


@dataclass(frozen=True)
class Column:
    title: str
    group: str = ""
    """A title that neighbouring columns share."""
    is_text: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    rows: list[list[Cell]]


@dataclass(frozen=True)
class Part:
    """Rows under one header."""

    title: str
    columns: list[Column]
    sections: list[Section]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each group's title and width; empty if no column has one."""
        titles = [column.group for column in self.columns]
        return [(title, len(list(run))) for title, run in groupby(titles)] if any(titles) else []

    def cells_of(self, column: int) -> list[Cell]:
        return [row[column] for section in self.sections for row in section.rows]


@dataclass(frozen=True)
class Table:
    name: str
    caption: str | None
    parts: list[Part]
    notes: list[str] = field(default_factory=list)
    signatures: list[tuple[str, str]] = field(default_factory=list)
    """What each is for, and the signature."""
    fields: Sequence[str] = ()
    records: Sequence[Sequence[object]] = ()
    """The CSV file's header and rows, with the numbers unrounded."""

    def as_html(self) -> str:
        """A fragment, escaped. Classes: caption, part, text, section, better, worse, note."""
        blocks = [_tag("p", self.caption, "caption")] if self.caption else []
        blocks += map(_html_part, self.parts)
        blocks += [_tag("p", note, "note") for note in self.notes]
        blocks += [
            f'<p class="note">{escape(name)}: {_tag("code", signature)}</p>'
            for name, signature in self.signatures
        ]
        return "\n".join(blocks)


def text_cells(*texts: str) -> list[Cell]:
    return [Cell(one_line(text)) for text in texts]


def name_cell(label: str, name: str, tags: str = "") -> Cell:
    return Cell(one_line(label) + tags, in_ascii=name + tags)


def _tag(name: str, text: str, kind: str = "", span: int = 1) -> str:
    attributes = (f' class="{kind}"' if kind else "") + (f' colspan="{span}"' if span > 1 else "")
    return f"<{name}{attributes}>{escape(text)}</{name}>"


def _html_part(part: Part) -> str:
    head = [[_tag("th", title, "group", width) for title, width in part.groups]]
    head.append([_tag("th", each.title, "text" if each.is_text else "") for each in part.columns])
    groups = [f"<thead>{_html_rows(head)}</thead>"]
    for section in part.sections:
        rows = [[_tag("th", section.title, "section", len(part.columns))]] if section.title else []
        rows += [list(map(_html_cell, row, part.columns)) for row in section.rows]
        groups.append(f"<tbody>{_html_rows(rows)}</tbody>")
    title = _tag("caption", part.title) if part.title else ""
    return f'<div class="part"><table>{title}{"".join(groups)}</table></div>'


def _html_rows(rows: list[list[str]]) -> str:
    return "".join(f"\n<tr>{''.join(cells)}</tr>" for cells in rows if cells)


def _html_cell(cell: Cell, column: Column) -> str:
    kind = "text" if column.is_text else {"▲": "better", "▼": "worse"}.get(cell.mark[:1])
    text = escape(f"{cell.text} {cell.mark}".rstrip())
    aside = f" {_tag('small', cell.aside)}" if cell.aside else ""
    return (f'<td class="{kind}">' if kind else "<td>") + f"{text}{aside}</td>"
