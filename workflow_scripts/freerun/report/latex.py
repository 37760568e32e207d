"""Free text that pdfLaTeX prints, with no package but booktabs."""

import re
import unicodedata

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
    "∞": "infty",
    "→": "rightarrow",
    "←": "leftarrow",
    "▲": "uparrow",
    "▼": "downarrow",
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
}
# What LaTeX's default font encoding can set of the rest of Unicode.
PRINTABLE = "ßæÆøØœŒłŁı–—‘’“”…°§µ¹²³½€"
ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"


def escape_latex(text: str) -> str:
    escaped = "".join(REPLACEMENTS.get(c, c) for c in unicodedata.normalize("NFC", text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would make a dash


def latex_label(label: str, name: str) -> str:
    """Other scripts stop pdfLaTeX, so it gets the name; XeLaTeX and LuaLaTeX have `\\Uchar`."""
    escaped = escape_latex(label)
    if all(map(is_printable, escaped)):
        return escaped
    return rf"{{\ifdefined\Uchar {escaped}\else {escape_latex(name)}\fi}}"


def is_printable(character: str) -> bool:
    letter, *marks = list(unicodedata.normalize("NFD", character))
    latin = character < "\u0180" and letter.isascii() and all(mark in ACCENTS for mark in marks)
    return latin or character in PRINTABLE
