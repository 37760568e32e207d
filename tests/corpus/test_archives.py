import bz2
import gzip
import lzma
import random

import pytest

from corpus.samples import packed, read
from freerun.errors import UserError

MEMBERS = {"d/a.en": b"a\n", "d/a.de.gz": gzip.compress(b"x\n"), "../b.tsv": b"b\ty\n"}


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_unless_cut_short(tmp_path, suffix, module):
    path = tmp_path / f"a.csv.{suffix}"
    path.write_bytes(module.compress(b"a,x\n"))
    assert read(tmp_path, path.name) == [("a", "x")]
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(UserError, match=f"{path.name} is damaged"):
        read(tmp_path, path.name)


@pytest.mark.parametrize("name", ["c.zip", "c.tar", "c.tgz", "c.tar.gz"])
def test_parts_are_read_from_an_archive_without_unpacking_it(tmp_path, name):
    (tmp_path / name).write_bytes(packed(name, MEMBERS))
    parts = [[f"{name}::d/a.en", f"{name}::d/*.gz"], f"{name}::../b.tsv"]
    assert read(tmp_path, parts) == [("a", "x"), ("b", "y")]
    assert [path.name for path in tmp_path.iterdir()] == [name]
    for address in (name, f"{name}::typo.tsv", f"{name}::*.csv"):
        with pytest.raises(UserError, match=r"::NAME\. It holds: \.\./b\.tsv, d/a\.de\.gz"):
            read(tmp_path, address)


def test_an_archive_of_one_file_needs_no_name(tmp_path):
    members = {"a.csv": b"a,x\n", "__MACOSX/._a.csv": b"\0"}
    (tmp_path / "c.zip").write_bytes(packed("c.zip", members))
    assert read(tmp_path, "c.zip") == [("a", "x")]


@pytest.mark.parametrize("name", ["c.zip", "c.tgz"])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.999])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, name, kept):
    whole = packed(name, {"a.tsv": b"a\tx\n", "other": random.Random(0).randbytes(50_000)})
    (tmp_path / name).write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(UserError, match=rf"{name}::a\.tsv is damaged.* again"):
        read(tmp_path, f"{name}::a.tsv")


def test_a_list_is_references_or_parts_by_its_formats(tmp_path):
    for name, text in {"a.en": "a", "a.1": "x", "a.2": "y", "b.tsv": "b\tz"}.items():
        (tmp_path / name).write_text(text)
    assert read(tmp_path, ["a.en", "a.1", "a.2"]) == [("a", "x", "y")]
    assert read(tmp_path, ["b.tsv", "b.tsv"]) == [("b", "z")] * 2
    with pytest.raises(UserError, match="has 1 references, and the part before it 2"):
        read(tmp_path, [["a.en", "a.1", "a.2"], "b.tsv"])
