"""A file's bytes and lines, whether it is plain, compressed or in an archive."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any

from freerun.corpus.pairs import BYTE_ORDER_MARK
from freerun.corpus.parts import ARCHIVE_SUFFIX, join_member, split_member
from freerun.errors import UserError

MAX_RECORD_BYTES = 1_000_000
MAX_DEPTH = 32
BLOCK_BYTES = 250_000
LISTED_MEMBERS = 12

DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return join_member(self.path, self.member)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member or self.path).name

    def error(self, line: int, message: str) -> UserError:
        return UserError(f"{self}, line {line}: {message}")

    def check_size(self, line: int, size: int) -> None:
        if size > MAX_RECORD_BYTES:
            raise self.error(
                line,
                f"a line or record may have {MAX_RECORD_BYTES:,} bytes, and this has more. "
                "Split the text into segments.",
            )

    def check_has_text(self) -> None:
        if not any(map(str.strip, self.lines())):
            raise UserError(f"{self} is empty.")

    def check_depth(self, line: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(
                line, f"nested more than {MAX_DEPTH} levels deep. Flatten the records."
            )

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Members are streamed, never unpacked, so an archive writes nothing anywhere."""
        with _explained(self), ExitStack() as stack:
            stream = stack.enter_context(
                _open_member(self.path, self.member) if self.member else self.path.open("rb")
            )
            if decompress := DECOMPRESSORS.get(PurePosixPath(self.name).suffix.lower()):
                stream = stack.enter_context(decompress(stream))
            yield stream

    def lines(self) -> Iterator[str]:
        """Only LF or CRLF ends a line: a stray CR or U+2028 would shift all later pairs."""
        return chain.from_iterable(self._blocks_of_lines())

    def _blocks_of_lines(self) -> Iterator[list[str]]:
        before = 0
        with self.open() as stream:
            while block := stream.read(BLOCK_BYTES) + stream.readline(MAX_RECORD_BYTES + 1):
                body = block.removesuffix(b"\n")
                ends = body.count(b"\n")
                if not before and b"\n" not in block and b"\r" in block.strip():
                    raise UserError(
                        f"{self} ends its lines with CR alone. Save it with LF or CRLF line ends."
                    )
                self.check_size(before + ends + 1, len(body) - body.rfind(b"\n") - 1)
                try:
                    text = block.decode()
                except UnicodeDecodeError as error:
                    raise self.error(
                        before + block.count(b"\n", 0, error.start) + 1,
                        f"byte 0x{block[error.start]:02X} is not UTF-8. "
                        "Save the file as plain text in UTF-8.",
                    ) from None
                text = text.replace(BYTE_ORDER_MARK, "").replace("\r\n", "\n")
                yield text.removesuffix("\n").split("\n")
                before += ends + 1


def files_at(address: str, folder: Path) -> list[File]:
    """One file, or in order of name the members of an archive that a pattern matches."""
    place, pattern = split_member(address)
    path = folder / place
    is_archive = re.search(f"{ARCHIVE_SUFFIX}$", place, re.IGNORECASE)
    if not is_archive or (pattern and not re.search(r"[*?[]", pattern)):
        return [File(path, pattern)]
    with _explained(File(path)):
        members = _members(path)
    chosen = [name for name in members if fnmatchcase(name, pattern or "*")]
    if not chosen or (not pattern and len(chosen) > 1):
        raise _no_such_member(path, pattern, members)
    return [File(path, name) for name in chosen]


def tar_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file's name and content in one pass, for archives of very many files."""
    with _explained(File(path)), tarfile.open(path) as tar:
        while entry := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # else it keeps every header
            if entry.isfile() and (content := tar.extractfile(entry)):
                yield entry.name, content


@contextmanager
def _explained(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, *DAMAGE) as error:
        if reason := getattr(error, "strerror", None):
            raise UserError(f"Cannot read {file}: {reason}.") from None
        fault = str(error).partition("\n")[0].rstrip(":.")
        raise UserError(
            f"{file} is damaged, cut short or not what its name says ({fault}). "
            "Fetch or pack it again."
        ) from None


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _members(path: Path) -> list[str]:
    if _is_zip(path):
        with zipfile.ZipFile(path) as archive:
            names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    else:
        with tarfile.open(path) as tar:
            names = [entry.name.removeprefix("./") for entry in tar if entry.isfile()]
    # macOS adds a hidden twin of each file.
    return sorted(name for name in names if not PurePosixPath(name).name.startswith("."))


@contextmanager
def _open_member(path: Path, member: str) -> Iterator[IO[bytes]]:
    if _is_zip(path):
        with zipfile.ZipFile(path) as archive:
            if member not in archive.namelist():
                raise _no_such_member(path, member, _members(path))
            try:
                stream = archive.open(member)
            except RuntimeError:
                raise UserError(
                    f"{path} is encrypted, or packed by a method that Python lacks. Unpack it."
                ) from None
            with stream:
                yield stream
        return
    with tarfile.open(path) as tar:
        wanted = (member, f"./{member}")
        entry = next((each for each in tar if each.isfile() and each.name in wanted), None)
        if entry is None or (content := tar.extractfile(entry)) is None:
            raise _no_such_member(path, member, _members(path))
        yield content
        # A compressed tar has one checksum, at its end.
        while tar.fileobj.read(BLOCK_BYTES):
            pass


def _no_such_member(path: Path, wanted: str | None, members: list[str]) -> UserError:
    listed = ", ".join(members[:LISTED_MEMBERS]) + (", …" if members[LISTED_MEMBERS:] else "")
    fault = f"has no file {wanted}" if wanted else f"holds {len(members)} files"
    return UserError(f"{path} {fault}. Name one as {path.name}::NAME. It holds: {listed}")
