"""How figures look: a column wide, and told apart by markers and dashes as well as colour."""

import textwrap
from typing import Any

from matplotlib.font_manager import findfont, get_font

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
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.7,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
}
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B07A00", "#56A4E9"]  # after Okabe and Ito
MARKERS = "os^DvPX*<>"
DASHES = ["-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5))]
REFERENCE_MARKERS = "x+12"
DISTINCT = 2 * len(MARKERS)  # filled, then hollow


def look(line: Line) -> dict[str, Any]:
    """The keywords of `Axes.plot`."""
    index = line.style
    dashes = DASHES[index % len(DASHES)]
    if line.reference:
        marker = REFERENCE_MARKERS[index % len(REFERENCE_MARKERS)]
        return {"color": "0.1", "marker": marker, "linestyle": dashes, "zorder": 2.1}
    colour, hollow = COLOURS[index % len(COLOURS)], index % DISTINCT >= len(MARKERS)
    return {
        "color": colour,
        "marker": MARKERS[index % len(MARKERS)],
        "markerfacecolor": "white" if hollow else colour,
        "linestyle": dashes,
    }


def wrapped(name: Name, width: int, lines: int) -> str:
    """The text, or its stand-in where the font would draw empty boxes."""
    font, text = get_font(findfont(FONT)), one_line(name.text)
    if not all(font.get_char_index(ord(character)) for character in text):
        text = name.plain
    return textwrap.fill(text, width, max_lines=lines, placeholder="…")
