"""A file for each side: plain text with one segment a line, or WMT's SGML."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import unescape

from freerun.corpus.opening import File
from freerun.corpus.pairs import Pair
from freerun.corpus.parts import Part, format_of
from freerun.errors import UserError

# WMT's files have bare & and <, which parsers of XML refuse and parsers of HTML take for markup.
TAG = re.compile(r"<(doc|seg|/seg)\b([^<>]*)>", re.IGNORECASE)
IDENTIFIER = re.compile(r"""\b(?:doc)?id\s*=\s*["']?([^"'\s]*)""", re.IGNORECASE)
QUOTES = {"&quot;": '"', "&apos;": "'"}


def read(files: list[File], part: Part) -> Iterator[Pair]:
    marked_up = [file for file in files if (part.format or format_of(file.name)) == "sgml"]

    def segments(file: File) -> Iterator[str]:
        return (text for _, _, text in _sgml(file)) if file in marked_up else file.lines()

    for file in files:
        file.check_has_text()
    for other in marked_up[1:]:
        _check_order(marked_up[0], other)
    try:
        yield from zip(*map(segments, files), strict=True)
    except ValueError:
        ends = " and ".join(
            f"{file} ends at {'segment' if file in marked_up else 'line'} "
            f"{sum(1 for _ in segments(file))}"
            for file in files
        )
        raise UserError(
            f"The files are not aligned: {ends}. Each line needs its counterpart on the same "
            "line of the other file, and blank lines count."
        ) from None


def _check_order(first: File, other: File) -> None:
    for (_, expected, _), (line, found, _) in zip(_sgml(first), _sgml(other), strict=False):
        if found != expected:
            raise other.error(
                line, f"this is {found}, where {first} has {expected}. Give both the same order."
            )


def _sgml(file: File) -> Iterator[tuple[int, str, str]]:
    """Each segment's line, identity and text."""
    document, identity, opened, text = "", "", 0, ""
    for number, line in enumerate(file.lines(), start=1):
        position = 0
        for tag in TAG.finditer(line):
            kind, identifier = tag[1].lower(), "".join(IDENTIFIER.findall(tag[2]))
            if bool(opened) != (kind == "/seg"):
                raise file.error(opened or number, "<seg> and </seg> do not pair up. Add the tag.")
            if kind == "doc":
                document = identifier
            elif kind == "seg":
                identity, opened, text = f"segment {identifier} of {document!r}", number, ""
            else:
                yield opened, identity, unescape(text + line[position : tag.start()], QUOTES)
                opened = 0
            position = tag.end()
        if opened:
            text += line[position:] + " "
            file.check_size(opened, len(text))
    if opened:
        raise file.error(opened, "the file ends inside this <seg>. Fetch it again.")
