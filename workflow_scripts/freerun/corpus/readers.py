"""Pairs from a user's files or from a corpus of the catalogue."""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from freerun.corpus.catalogue import AlignedLayout, Corpus, HomeAssistantLayout
from freerun.corpus.homeassistant import read_homeassistant
from freerun.corpus.pairs import BYTE_ORDER_MARK, Pair, Split
from freerun.errors import UserError

__all__ = ["Split", "check_aligned", "read_aligned", "read_corpus"]

BLOCK_BYTES = 1_000_000


@dataclass(frozen=True)
class AlignedFiles:
    source: Path
    target: Path

    def __iter__(self) -> Iterator[Pair]:
        sources = chain.from_iterable(_blocks_of_lines(self.source))
        targets = chain.from_iterable(_blocks_of_lines(self.target))
        return zip(sources, targets, strict=True)


def read_corpus(corpus: Corpus, folder: Path) -> dict[str, Split]:
    """The splits of a corpus whose downloads are in `folder`."""
    match corpus.layout:
        case AlignedLayout(splits=splits):
            return {
                name: read_aligned(folder / source, folder / target)
                for name, (source, target) in splits.items()
            }
        case HomeAssistantLayout():
            return read_homeassistant(corpus.layout, folder)


def read_aligned(source: Path, target: Path) -> Split:
    """Two UTF-8 files, plain or `.gz`, whose lines translate each other."""
    check_aligned(source, target)
    return AlignedFiles(source, target)


def check_aligned(source: Path, target: Path) -> None:
    """Raise a UserError unless both files are UTF-8 text with the same number of lines."""
    sources, targets = _count_lines(source), _count_lines(target)
    if sources != targets:
        raise UserError(
            f"The files are not aligned: {source} ends at line {sources} and {target} at line "
            f"{targets}. Each line needs its translation on the same line of the other file, "
            "and blank lines count."
        )


def _count_lines(path: Path) -> int:
    count, has_text = 0, False
    for lines in _blocks_of_lines(path):
        count += len(lines)
        has_text = has_text or any(map(str.strip, lines))
    if not has_text:
        raise UserError(f"{path} is empty.")
    if count == 1 and "\r" in lines[0].strip():
        raise UserError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line ends.")
    return count


def _blocks_of_lines(path: Path) -> Iterator[list[str]]:
    """Only LF or CRLF ends a line: a stray CR or U+2028 on one side would shift all later pairs."""
    lines_before = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            while block := file.read(BLOCK_BYTES) + file.readline():
                text = block.decode().replace(BYTE_ORDER_MARK, "").replace("\r\n", "\n")
                lines = text.removesuffix("\n").split("\n")
                lines_before += len(lines)
                yield lines
    except UnicodeDecodeError as error:
        line = lines_before + error.object.count(b"\n", 0, error.start) + 1
        raise UserError(
            f"{path}, line {line}: byte 0x{error.object[error.start]:02X} is not UTF-8. "
            "Save the file as plain text in UTF-8."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a complete gzip file: {error}.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
