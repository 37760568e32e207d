"""Lines in as they arrive, and one line out for each."""

from collections.abc import Iterator
from io import BufferedIOBase

from freerun.corpus.opening import MAX_RECORD_BYTES
from freerun.errors import UserError
from freerun.search.translate import NBest

# A block holds a usual test set whole, so that it is batched as in a study.
BLOCK_BYTES, BLOCK_LINES = 1_000_000, 10_000


def arriving_lines(stream: BufferedIOBase) -> Iterator[list[str]]:
    """The whole lines that are waiting, a block at a time. It never waits to fill a block."""
    before = 0
    for block in blocks_of_lines(stream):
        lines: list[str] = []
        try:
            for number, line in enumerate(block, before + 1):
                lines.append(decoded(line, number))
        except UserError:
            yield lines  # so the output ends just before the fault, wherever the block began
            raise
        before += len(lines)
        yield lines


def blocks_of_lines(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    """Only LF ends a line. A line that outgrows the limit comes last, and incomplete."""
    begun = b""
    while len(begun) <= MAX_RECORD_BYTES and (block := stream.read1(BLOCK_BYTES)):
        *lines, begun = (begun + block).split(b"\n")
        for start in range(0, len(lines), BLOCK_LINES):
            yield lines[start : start + BLOCK_LINES]
    if begun:
        yield [begun]


def decoded(line: bytes, number: int) -> str:
    if len(line) > MAX_RECORD_BYTES:
        raise UserError(
            f"Line {number} of the input has over {MAX_RECORD_BYTES:,} bytes. "
            "Give one segment a line, with LF or CRLF line ends."
        )
    try:
        return line.decode()
    except UnicodeDecodeError as error:
        raise UserError(
            f"Line {number} of the input: byte 0x{line[error.start]:02X} is not UTF-8. "
            "Save the input as plain text in UTF-8."
        ) from None


def output_line(candidates: NBest, scores: bool) -> bytes:
    """Tabs can part the fields, since no translation holds one."""
    fields = (f"{text}\t{score:.4f}" if scores else text for text, score in candidates)
    return "\t".join(fields).encode() + b"\n"
