"""How figures look: a column wide, and told apart by markers and dashes as well as colour."""

import textwrap
from functools import cache
from typing import Any

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path

from freerun.report.figures.charts import Line, Name
from freerun.report.text import one_line

FONT = "DejaVu Sans"  # ships with matplotlib, so every machine draws the same figure
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": [FONT, "Verdana"],  # a browser may lack the first
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "0.92",
    "lines.linewidth": 1,
    "lines.markeredgewidth": 0.7,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
}
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B07A00", "#56A4E9"]  # after Okabe and Ito
MARKERS = "os^DvPX*<>"  # filled, then hollow
DASHES = ["-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5))]
REFERENCE_MARKERS = "x+12"
FINE_MARKERS = "PX*+12"  # which need more room to be recognised


def look(line: Line) -> dict[str, Any]:
    """The keywords of `Axes.plot`."""
    index, is_point = line.style, len(line.x) == 1
    markers = REFERENCE_MARKERS if line.reference else MARKERS
    marker = markers[index % len(markers)]
    colour = "0.1" if line.reference else COLOURS[index % len(COLOURS)]
    return {
        "color": colour,
        "marker": marker,
        "markersize": 3.5 + 1.2 * (marker in FINE_MARKERS) + 1.2 * is_point,
        "markerfacecolor": "white" if index // len(MARKERS) % 2 else colour,
        "linestyle": "" if is_point else DASHES[index % len(DASHES)],
        "zorder": 2.1 if line.reference else 2,
    }


@cache
def wrapped(name: Name, inches: float, lines: int, size: float = 7, bold: bool = False) -> str:
    """The text, or its stand-in where the font would draw empty boxes, broken to fit a width."""
    properties = FontProperties(family=FONT, size=size, weight="bold" if bold else "normal")
    font, text = get_font(findfont(properties)), one_line(name.text)
    if not all(font.get_char_index(ord(character)) for character in text):
        text = name.plain
    characters = max(len(text), 1)
    while True:
        parts = textwrap.wrap(text, characters, max_lines=lines, placeholder="…")
        widths = [
            text_to_path.get_text_width_height_descent(p, properties, False)[0] for p in parts
        ]
        if (excess := max(widths, default=0) / (72 * inches)) <= 1:
            return "\n".join(parts)
        characters = int(max(map(len, parts)) / excess)
