import gzip
import hashlib
from collections import defaultdict

import pytest
from pydantic import ValidationError

from corpus.samples import PAGE, REAL_DATA, packed
from freerun.corpus import download
from freerun.corpus.catalogue import Download, catalogue
from freerun.corpus.cleaning import clean
from freerun.corpus.learning import learn_subwords
from freerun.corpus.parts import split_member
from freerun.corpus.readers import read_corpus
from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.files import link_or_copy, read_json


@pytest.mark.parametrize(("name", "corpus"), catalogue().items())
def test_an_entry_reads_what_it_downloads(name, corpus):
    layout = corpus.layout
    if layout.format == "files":
        parts = [part for parts in layout.splits.values() for part in parts]
        files = {split_member(file)[0] for part in parts for file in part.files}
        splits = set(layout.splits)
    elif layout.format == "stories":
        files, splits = {*layout.archives, *layout.urls.values()}, set(layout.urls)
    else:
        files, splits = {layout.wheel}, {"train", *layout.held_out}
        assert [locale[:2] for locale in layout.locales] == [corpus.source, corpus.target]
    assert sorted(files) == sorted(item.file for item in corpus.downloads)
    assert splits == {"train", "valid", "test"}
    if corpus.task == "translation":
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
@pytest.mark.parametrize(("target", "kept"), [("de", 28_994), ("fr", 28_994)])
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


@pytest.mark.skipif(not (REAL_DATA / "mafand").exists(), reason="needs a copy of MAFAND")
@pytest.mark.parametrize(
    ("pair", "sizes"),
    {
        "en-ibo": [6998, 1500, 1500],
        "fr-ewe": [2026, 1414, 1563],
        "fr-bbj": [2232, 1133, 1430],
    }.items(),
)
def test_mafand_has_the_published_sizes(tmp_path, cache, monkeypatch, pair, sizes):
    monkeypatch.setenv("FREERUN_MIRROR", str(REAL_DATA / "mafand"))
    monkeypatch.setattr(download, "_attempt", lambda *_: pytest.fail("went past the mirror"))
    corpus = catalogue()[f"mafand-{pair}"]
    for item in corpus.downloads:
        link_or_copy(download.fetch(item), tmp_path / item.file)
    assert [len(list(split)) for split in read_corpus(corpus, tmp_path).values()] == sizes


@pytest.mark.skipif(not (REAL_DATA / "scitldr").exists(), reason="needs copies of the corpora")
@pytest.mark.parametrize(
    ("name", "sizes", "lead"),
    [
        ("scitldr", [1992, 619, 618], {"sentences": 1}),
        ("gigaword-sample", [10_000, 4000, 1951], {"words": 8}),
    ],
)
def test_summaries_are_prepared_from_a_mirror(tmp_path, cache, monkeypatch, name, sizes, lead):
    monkeypatch.setenv("FREERUN_MIRROR", str(REAL_DATA))
    monkeypatch.setattr(download, "_attempt", lambda *_: pytest.fail("went past the mirror"))
    corpus = catalogue()[name]
    for item in corpus.downloads:
        link_or_copy(download.fetch(item), tmp_path / item.file)
    clean(read_corpus(corpus, tmp_path), tmp_path, task=corpus.task)
    summary = read_json(tmp_path / "summary.json")
    kept, *held_out = summary["pairs"].values()
    assert [kept + sum(summary["dropped"].values()), *held_out] == sizes
    assert summary["lead"] == lead
    assert not any(b"<unk>" in path.read_bytes() for path in tmp_path.glob("*.[sr][re][cf]"))


def test_gigaword_spells_rare_words_in_one_way(tmp_path):
    members = {
        f"org_data/{split}.{side}.txt": f"{split} {side} {rare}\n".encode()
        for split, rare in {"train": "<unk>", "dev": "<unk>", "test": "UNK"}.items()
        for side in ("src", "tgt")
    }
    (tmp_path / "ggw_data.zip").write_bytes(packed("a.zip", members))
    assert [list(split) for split in read_corpus(catalogue()["gigaword"], tmp_path).values()] == [
        [(f"{split} src UNK", f"{split} tgt UNK")] for split in ("train", "dev", "test")
    ]


def test_a_page_in_place_of_gigaword_is_refused_with_advice(server):
    server.files["/drive"] = PAGE
    (item,) = catalogue()["gigaword"].downloads
    with pytest.raises(UserError, match=r"(?s)checksum is wrong.*FREERUN_MIRROR.*Try a browser"):
        download.fetch(item.model_copy(update={"url": f"{server.url}/drive"}))


def wmt_files():
    """The layout of the real downloads. A segment is its language and the stem of its file."""
    archives = defaultdict(dict)

    def add(archive, pattern, languages, text="{}\n"):
        for suffix in languages.split():
            language = {"ch": "zh", "cn": "zh"}.get(suffix[-2:], suffix[-2:])
            content = text.format(f"{language} {pattern}").encode()
            compress = gzip.compress if pattern.endswith(".gz") else bytes
            archives[archive][pattern.replace("%", suffix)] = compress(content)

    sgml = '<doc docid="d">\n<seg id="1">{}</seg>\n</doc>\n'
    for x in ("de", "fr"):
        add("training-parallel-europarl-v7.tgz", f"training/europarl-v7.{x}-en.%", f"{x} en")
        add("training-parallel-commoncrawl.tgz", f"commoncrawl.{x}-en.%", f"{x} en")
        add("training-parallel-nc-v9.tgz", f"training/news-commentary-v9.{x}-en.%", f"{x} en")
        add("dev.tgz", f"dev/newstest2014-{x}en-%.sgm", f"src.{x} ref.en", sgml)
    add("training-parallel-un.tgz", "un/undoc.2000.fr-en.%", "fr en")
    add("training-giga-fren.tar", "giga-fren.release2.fixed.%.gz", "fr en")
    add("dev.tgz", "dev/newstest2013.%", "de fr en")
    add("dev.tgz", "dev/newstest2018-zhen-%.sgm", "src.zh ref.en", sgml)
    add("test.tgz", "sgm/newstest2019-zhen-%.sgm", "src.zh ref.en", sgml)
    add("UNv1.0.en-zh.tar.gz", "en-zh/UNv1.0.en-zh.%", "zh en")
    for name in ("casia2015", "casict2011", "casict2015", "datum2015", "neu2017"):
        add(f"{name}.zip", f"{name}/{name}_%.txt", "ch en")
    for book in (1, 2, 10):
        add("datum2017.zip", f"datum2017/Book{book}_%.txt", "cn en")
    return {name: packed(name, members) for name, members in archives.items()} | {
        "news-commentary-v14.en-zh.tsv.gz": gzip.compress(b'en "news\tzh "news\n\t\n'),
        "wikititles-v1.zh-en.tsv.gz": gzip.compress(b"zh title\ten title\nno tab\n"),
    }


@pytest.mark.parametrize(
    ("name", "parts"), [("wmt14-en-de", 3), ("wmt14-en-fr", 5), ("wmt19-zh-en", 11)]
)
def test_wmt_recipes_pair_the_right_members(tmp_path, server, name, parts):
    corpus, files = catalogue()[name], wmt_files()
    for item in corpus.downloads:
        server.files[f"/{item.file}"] = content = files[item.file]
        checksum = {item.algorithm: hashlib.new(item.algorithm, content).hexdigest()}
        served = item.model_copy(update=checksum | {"url": f"{server.url}/{item.file}"})
        link_or_copy(download.fetch(served), tmp_path / item.file)
    splits = [list(filter(any, split)) for split in read_corpus(corpus, tmp_path).values()]
    assert [len(set(split)) for split in splits] == [parts, 1, 1]
    for source, target in (pair for split in splits for pair in split):
        assert (source[:2], target[:2], source[2:]) == (corpus.source, corpus.target, target[2:])
