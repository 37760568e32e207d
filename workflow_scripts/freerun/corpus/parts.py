"""How a study or the catalogue says where a split's pairs are, and how to read them."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlparse

from pydantic import BeforeValidator, Field

from freerun.options import Options

Format = Literal["text", "sgml", "tsv", "csv", "xlsx", "json", "parquet", "tmx"]
Column = Annotated[int, Field(ge=1)] | Annotated[str, Field(min_length=1)]

ONE_SIDED = ("text", "sgml")
COMPRESSIONS = (".gz", ".bz2", ".xz")
FORMATS: dict[str, Format] = {
    **{".sgm": "sgml", ".sgml": "sgml", ".tsv": "tsv", ".tab": "tsv", ".csv": "csv"},
    **{".json": "json", ".jsonl": "json", ".ndjson": "json"},
    **{".xlsx": "xlsx", ".parquet": "parquet", ".tmx": "tmx"},
}
ARCHIVE_SUFFIX = r"\.(?:zip|tgz|tar(?:\.gz|\.bz2|\.xz)?)"
WITH_MEMBER = re.compile(rf"(.*{ARCHIVE_SUFFIX}(?:[?#].*)?)::(.+)", re.IGNORECASE)
URL = re.compile(r"[a-z][a-z0-9+]*://.+", re.IGNORECASE | re.DOTALL)


class Reading(Options):
    """What a file's name and content leave open."""

    format: Format | None = None
    """In place of the one that the suffix gives."""
    columns: tuple[Column, ...] | None = Field(None, min_length=2)
    """The source's, the target's and any further references', by name or by number from 1. By
    default they are found by the dataset's languages."""
    header: bool | None = None
    """Whether the first row names the columns."""
    delimiter: str | None = Field(None, pattern=r'^[^"\r\n]$')
    """The character between cells."""
    quoting: bool | None = None
    """Whether double quotes wrap cells, as in CSV, or belong to the text."""
    sheet: str | None = Field(None, coerce_numbers_to_str=True)
    """The name of a workbook's sheet."""
    skip_bad_rows: bool | None = None
    """Read a row with the wrong number of cells as an empty pair, which cleaning counts. By default
    it is an error."""
    summary_lists: Literal["references", "sentences"] | None = None
    """What a list in place of a summary holds. By default references."""
    replace: dict[Annotated[str, Field(min_length=1)], str] | None = None
    """Texts to exchange on every side, as in `{'[X_SEP]': <n>}` for another tool's sentence
    break."""


class Part(Reading):
    files: tuple[Annotated[str, Field(min_length=1)], ...] = Field(min_length=1)
    """One file of pairs, or a source file and a file for each reference."""


def as_parts(given: Any) -> Any:
    """A list of one-sided files is one part, and any other list is several."""
    entries = list(given) if isinstance(given, list | tuple) else [given]
    if entries and all(
        isinstance(entry, str) and format_of(file_name(entry)) in ONE_SIDED for entry in entries
    ):
        entries = [entries]
    parts = [{"files": entry} if isinstance(entry, str | list) else entry for entry in entries]
    return [
        part | {"files": [part["files"]]}
        if isinstance(part, dict) and isinstance(part.get("files"), str)
        else part
        for part in parts
    ]


Parts = Annotated[tuple[Part, ...], BeforeValidator(as_parts), Field(min_length=1)]


def split_member(address: str) -> tuple[str, str | None]:
    """`corpus.zip::de/train.txt` is an archive and a file in it."""
    match = WITH_MEMBER.fullmatch(address)
    return (match[1], match[2]) if match else (address, None)


def join_member(place: object, member: str | None) -> str:
    return f"{place}::{member}" if member else str(place)


def is_url(address: str) -> bool:
    return bool(URL.match(address))


def file_name(address: str) -> str:
    place, member = split_member(address)
    if not member and is_url(place):
        try:
            place = unquote(urlparse(place).path)
        except ValueError:  # whose message would quote the password
            return ""
    return PurePosixPath(member or place).name


def format_of(name: str) -> Format:
    path = PurePosixPath(name.lower())
    return FORMATS.get(
        (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix, "text"
    )


def without_secrets(text: str) -> str:
    """Cut a URL that ends the text down to its file's name. A token may be anywhere else in it."""
    return URL.sub(lambda url: f"{url[0].partition(':')[0]}://…/{file_name(url[0])}", text)
