from pathlib import Path

import pytest
from pydantic import ValidationError

from freerun.corpus import download
from freerun.corpus.catalogue import Download, catalogue
from freerun.corpus.cleaning import clean
from freerun.corpus.readers import read_corpus
from freerun.corpus.subwords import Subwords, learn_subwords
from freerun.files import link_or_copy, read_json

REAL_DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.mark.parametrize(("name", "corpus"), catalogue().items())
def test_an_entry_reads_what_it_downloads(name, corpus):
    layout = corpus.layout
    if layout.format == "aligned":
        files = [file for pair in layout.splits.values() for file in pair]
        splits = set(layout.splits)
        languages = {tuple(file.split(".")[-2] for file in pair) for pair in layout.splits.values()}
    else:
        files, splits = [layout.wheel], {"train", *layout.held_out}
        languages = {tuple(locale[:2] for locale in layout.locales)}
    assert sorted(files) == sorted(item.file for item in corpus.downloads)
    assert splits == {"train", "valid", "test"}
    assert languages == {(corpus.source, corpus.target)}
    assert name.endswith(f"-{corpus.source}-{corpus.target}")


@pytest.mark.parametrize(
    "fields",
    [
        {"file": "a.gz"},
        {"file": "a.gz", "url": "a", "requirement": "a==1"},
        {"file": "../a.gz", "url": "a"},
    ],
)
def test_a_download_needs_a_plain_name_and_one_origin(fields):
    with pytest.raises(ValidationError):
        Download(sha256="0" * 64, **fields)


@pytest.mark.skipif(not (REAL_DATA / "multi30k").exists(), reason="needs a copy of Multi30k")
@pytest.mark.parametrize(("target", "kept"), [("de", 28_996), ("fr", 28_994)])
def test_multi30k_is_prepared_from_a_mirror(tmp_path, monkeypatch, target, kept):
    monkeypatch.setenv("FREERUN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FREERUN_MIRROR", str(REAL_DATA))
    monkeypatch.setattr(download, "_attempt", lambda *_: pytest.fail("went past the mirror"))
    corpus = catalogue()[f"multi30k-en-{target}"]
    for item in corpus.downloads:
        link_or_copy(download.fetch(item), tmp_path / item.file)
    clean(read_corpus(corpus, tmp_path), tmp_path)
    summary = read_json(tmp_path / "summary.json")
    assert summary["pairs"] == {"train": kept, "valid": 1_014, "test": 1_000}
    assert kept + sum(summary["dropped"].values()) == 29_000
    learn_subwords(tmp_path, tmp_path, None, separate=False, threads=1)
    assert Subwords(tmp_path).source.size == 8_000
