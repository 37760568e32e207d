import io

import pytest

from freerun.corpus.opening import MAX_RECORD_BYTES
from freerun.errors import UserError
from freerun.search.streams import BLOCK_BYTES, arriving_lines


class Arrivals(io.RawIOBase):
    """Gives one piece for each read, as a pipe does."""

    def __init__(self, pieces):
        self.pieces, self.given = iter(pieces), 0

    def readable(self):
        return True

    def readinto(self, buffer):
        piece = next(self.pieces, b"")
        buffer[: len(piece)] = piece
        self.given += len(piece)
        return len(piece)


def lines_in(stream):
    return (line for block in arriving_lines(stream) for line in block)


@pytest.mark.parametrize("size", [1, 2, 7, 100])
def test_only_lf_ends_a_line_however_the_bytes_arrive(size):
    lines = ["fünf\r", "", "a\rb\u2028c\x85d\fe", "no end 北"]
    data = "\n".join(lines).encode()
    pieces = (data[start : start + size] for start in range(0, len(data), size))
    assert list(lines_in(io.BufferedReader(Arrivals(pieces)))) == lines


def test_a_whole_line_does_not_wait_for_the_one_begun_after_it():
    arrivals = Arrivals([b"one\ntw", b"o\n"])
    assert next(arriving_lines(io.BufferedReader(arrivals))) == ["one"]
    assert arrivals.given == 6


def test_a_large_file_is_read_a_block_at_a_time():
    stream = io.BytesIO((b"x" * 999 + b"\n") * 5000)
    assert len(next(arriving_lines(stream))) * 1000 == stream.tell() == BLOCK_BYTES


def test_very_short_lines_do_not_swell_a_block():
    assert list(map(len, arriving_lines(io.BytesIO(b"\n" * 25_000)))) == [10_000, 10_000, 5_000]


def test_a_line_may_reach_the_limit_but_not_pass_it():
    lines = lines_in(io.BytesIO(b"x" * MAX_RECORD_BYTES + b"\n" + b"x" * MAX_RECORD_BYTES + b"x\n"))
    assert len(next(lines)) == MAX_RECORD_BYTES
    with pytest.raises(UserError, match=r"Line 2 .* over 1,000,000 bytes"):
        next(lines)


def test_a_huge_line_is_refused_unread():
    arrivals = Arrivals([b"x" * 50_000] * 1000)
    with pytest.raises(UserError, match=r"Line 1 .* over"):
        list(lines_in(io.BufferedReader(arrivals)))
    assert arrivals.given < 2 * MAX_RECORD_BYTES


def test_a_line_that_is_not_utf_8_is_named_after_those_before_it():
    lines = lines_in(io.BufferedReader(Arrivals([b"one\n", b"two\nf\xfcnf\nsix\n"])))
    assert [next(lines), next(lines)] == ["one", "two"]
    with pytest.raises(UserError, match=r"Line 3 .* 0xFC is not UTF-8"):
        next(lines)
