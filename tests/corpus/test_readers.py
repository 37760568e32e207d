import gzip

import pytest

from freerun.corpus import opening
from freerun.corpus.readers import read_aligned
from freerun.errors import UserError


@pytest.fixture(autouse=True, params=[3, 1_000_000], ids=["small blocks", "one block"])
def block_size(request, monkeypatch):
    monkeypatch.setattr(opening, "BLOCK_BYTES", request.param)


@pytest.fixture
def files(tmp_path):
    def write(source, target, suffix=""):
        paths = tmp_path / f"text.en{suffix}", tmp_path / f"text.de{suffix}"
        for path, text in zip(paths, (source, target), strict=True):
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return paths

    return write


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("inside", "\r\v\f\x1c\x85\u2028\u2029")
def test_only_lf_and_crlf_end_a_line(files, line_end, inside):
    split = read_aligned(*files(f"a{inside}b{line_end}c{line_end}", "x\ny\n"))
    assert list(split) == [(f"a{inside}b", "x"), ("c", "y")]


def test_the_last_line_needs_no_line_end(files):
    assert list(read_aligned(*files("a\nüü", "x\ny\n"))) == [("a", "x"), ("üü", "y")]


def test_blank_lines_keep_their_place(files):
    split = read_aligned(*files("a\n\nc\n", "x\ny\n\n"))
    assert list(split) == list(split) == [("a", "x"), ("", "y"), ("c", "")]


def test_byte_order_marks_are_dropped_anywhere(files):
    assert list(read_aligned(*files("\ufeffa\n\ufeffb\n", "x\ny\n"))) == [("a", "x"), ("b", "y")]


def test_gzipped_files_are_read(files):
    paths = files(gzip.compress(b"a\nb\n"), gzip.compress(b"x\ny\n"), ".gz")
    assert list(read_aligned(*paths)) == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a\n" * 100, "x\n" * 99, r"text\.en ends at line 100 and .*text\.de ends at line 99"),
        ("a\n", "x\n\n", r"text\.en ends at line 1 and .*text\.de ends at line 2"),
        ("a\n" * 4, "w\nx\ny\nfür\n".encode("latin-1"), r"text\.de, line 4: byte 0xFC .* UTF-8"),
        ("a\n".encode("utf-16"), "x\n", r"text\.en, line 1: .* UTF-8"),
        ("", "x\n", r"text\.en is empty"),
        ("a\nb\n", "\ufeff\n \n", r"text\.de is empty"),
        ("a\rb\r", "x\ry\r", r"text\.en ends its lines with CR alone"),
    ],
)
def test_faults_name_their_file_and_line(files, source, target, message):
    with pytest.raises(UserError, match=message):
        read_aligned(*files(source, target)).check()


@pytest.mark.parametrize("broken", [b"<html>", gzip.compress(b"a\n")[:-6]])
def test_a_broken_gzip_file_is_named(files, broken):
    with pytest.raises(UserError, match=r"text\.en\.gz is damaged"):
        read_aligned(*files(broken, gzip.compress(b"x\n"), ".gz")).check()


def test_a_missing_file_or_a_folder_is_named(files, tmp_path):
    source, _ = files("a\n", "x\n")
    with pytest.raises(UserError, match=r"typo\.de: No such file"):
        read_aligned(source, tmp_path / "typo.de").check()
    with pytest.raises(UserError, match="Is a directory"):
        read_aligned(source, tmp_path).check()
