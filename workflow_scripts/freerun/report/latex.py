"""A table that pdfLaTeX prints with no package but booktabs, whatever text it holds."""

import re
import unicodedata
from itertools import accumulate, groupby

from freerun.report.table import Cell, Part, Table
from freerun.report.text import one_line

GREEK_NAMES = {
    letter: unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
}
GREEK = {
    letter: name.title() if letter.isupper() else name.lower()
    for letter, name in GREEK_NAMES.items()
}
SYMBOLS = {
    "±": "pm",
    "×": "times",
    "·": "cdot",
    "≤": "leq",
    "≥": "geq",
    "≈": "approx",
    "≠": "neq",
    "∞": "infty",
    "→": "rightarrow",
    "←": "leftarrow",
    "▲": "uparrow",
    "▼": "downarrow",
    "△": "triangle",
    "▽": "bigtriangledown",
}
REPLACEMENTS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # or a `\\` before them takes them
    **{character: f"$\\{name}$" for character, name in (GREEK | SYMBOLS).items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
}
# What LaTeX's default font encoding can set of the rest of Unicode.
PRINTABLE = "ßæÆøØœŒłŁı–—‘’“”…°§µ¹²³½€"
ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
SIGNED_NUMBER = re.compile(r"[-+][\d.]+|\[[-+][\d.]+, [-+][\d.]+\]")
# A part that is wider than the line shrinks to fit it, where graphicx is loaded.
FIT = (
    r"\def\fit#1{\sbox0{#1}\par\noindent\ifdim\wd0>\linewidth\ifdefined\resizebox"
    r"\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi\else\usebox0\fi\par\medskip}"
)


def latex(table: Table) -> str:
    """A `tabular` for each part, and the notes: to `\\input` inside a float or outside one."""
    lines = [
        r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table shrinks to fit.",
        r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}\raggedright",
        FIT,
    ]
    if table.caption:
        lines.append(rf"\noindent {in_any_script(table.caption)}\par\smallskip")
    for part in table.parts:
        lines += _tabular(part)
    lines += map(in_any_script, table.notes)
    lines += [rf"\par {in_any_script(f'{name}: {text}')}" for name, text in table.signatures]
    return "\n".join([*lines, r"\par\endgroup"]) + "\n"


def _tabular(part: Part) -> list[str]:
    # What follows the numbers has a column of its own, so that the digits stay in line.
    widths = [
        1 + any(cell.mark or cell.aside for cell in part.cells_of(index))
        for index in range(len(part.columns))
    ]
    kinds = [
        ("l" if column.is_text else "r") + "@{}l" * (width - 1)
        for column, width in zip(part.columns, widths, strict=True)
    ]

    def across(style: str, text: str) -> str:
        return _row([_span(sum(widths), "@{}l", rf"\{style}{{{in_any_script(text)}}}")])

    lines = [rf"\fit{{\begin{{tabular}}{{@{{}}{''.join(kinds)}@{{}}}}", r"\toprule"]
    lines += [across("textbf", part.title)] if part.title else []
    lines += _groups(part, widths)
    titles = (in_any_script(column.title) for column in part.columns)
    lines.append(
        _row([_span(n, "c", t) if n > 1 else t for n, t in zip(widths, titles, strict=True)])
    )
    for section in part.sections:
        marks = [
            max((c.mark for c in column), key=len) for column in zip(*section.rows, strict=True)
        ]
        lines += [r"\midrule", *([across("textit", section.title)] if section.title else [])]
        lines += [_row(list(map(_cell, row, widths, marks))) for row in section.rows]
    return [*lines, r"\bottomrule", r"\end{tabular}}"]


def _groups(part: Part, widths: list[int]) -> list[str]:
    starts = [0, *accumulate(widths)]  # in LaTeX's columns
    titles, rules, at = [], [], 0
    for title, count in part.groups:
        first, last = starts[at] + 1, starts[at + count]
        titles.append(_span(last - first + 1, "c", in_any_script(title)))
        rules += [rf"\cmidrule(lr){{{first}-{last}}}"] if title else []
        at += count
    return [_row(titles), "".join(rules)] if titles else []


def _cell(cell: Cell, width: int, longest_mark: str) -> str:
    def typeset(text: str) -> str:
        return f"${text}$" if SIGNED_NUMBER.fullmatch(text) else in_any_script(text, cell.in_ascii)

    if width == 1:
        return typeset(cell.text)
    if cell.text.isalpha() and not cell.mark:  # such as `control`
        return _span(2, "c", typeset(cell.text))
    after = escape_latex(cell.mark)
    if cell.aside:
        if padding := "▲" * (len(longest_mark) - len(cell.mark)):
            after += rf"\phantom{{{escape_latex(padding)}}}"
        after += rf"~{{\scriptsize {typeset(cell.aside)}}}"
    return f"{typeset(cell.text)} & {after}"


def _span(width: int, kind: str, text: str) -> str:
    return rf"\multicolumn{{{width}}}{{{kind}}}{{{text}}}"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def escape_latex(text: str) -> str:
    escaped = "".join(REPLACEMENTS.get(c, c) for c in unicodedata.normalize("NFC", text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would make a dash


def in_any_script(text: str, in_ascii: str | None = None) -> str:
    """Other scripts stop pdfLaTeX, so it gets a stand-in; XeLaTeX and LuaLaTeX have `\\Uchar`."""
    escaped = escape_latex(one_line(text))
    if all(map(is_printable, escaped)):
        return escaped
    if in_ascii:
        return _either(escaped, escape_latex(in_ascii))
    runs = ((printable, "".join(run)) for printable, run in groupby(escaped, is_printable))
    return "".join(run if printable else _either(run, "?" * len(run)) for printable, run in runs)


def _either(text: str, stand_in: str) -> str:
    return rf"{{\ifdefined\Uchar {text}\else {stand_in}\fi}}"


def is_printable(character: str) -> bool:
    letter, *marks = list(unicodedata.normalize("NFD", character))
    latin = character < "\u0180" and letter.isascii() and all(mark in ACCENTS for mark in marks)
    return latin or character in PRINTABLE
