import csv
import json
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.samples import REAL_DATA, read
from freerun.corpus.pairs import tidy
from freerun.errors import UserError

PAIRS = [("Stop", "Halt"), ("Go on", "Geh")]
TU = '<tu><tuv xml:lang="EN-us"><seg>{}</seg></tuv><tuv xml:lang="deu"><seg>{}</seg></tuv></tu>'
MARKED_UP = TU.format("St<ph>{b}</ph>op", "Halt") + TU.format("Go <hi>on</hi>", "Geh")


@pytest.fixture
def read_file(tmp_path):
    def save_and_read(name, content, **reading):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path, name, **reading)

    return save_and_read


def write(folder, kind, pairs):
    path = folder / f"pairs.{kind}"
    records = [{"de": target, "en": source} for source, target in pairs]
    if kind in ("text", "sgm"):
        for side, texts in enumerate(zip(*pairs, strict=True)):
            lines = [text.replace("\n", " ") for text in texts]
            if kind == "sgm":
                lines = [f'<seg id="{n}">{escape(text)}</seg>' for n, text in enumerate(texts)]
            (folder / f"{side}.{kind}").write_bytes("".join(f"{x}\n" for x in lines).encode())
        return [f"0.{kind}", f"1.{kind}"]
    if kind in ("csv", "tsv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="," if kind == "csv" else "\t").writerows(
                [("en", "de"), *pairs]
            )
    elif kind == "json":
        path.write_text(json.dumps(records, indent=1))
    elif kind == "jsonl":
        lines = (json.dumps({"translation": each}, ensure_ascii=False) for each in records)
        path.write_bytes("\n".join(lines).encode())
    elif kind == "parquet":
        table = pyarrow.Table.from_pylist([{"id": 1, "translation": each} for each in records])
        pyarrow.parquet.write_table(table, path)
    elif kind == "tmx":
        units = "".join(TU.format(*map(escape, pair)) for pair in pairs)
        path.write_bytes(f"<tmx><body>{units}</body></tmx>".encode())
    else:
        book = openpyxl.Workbook()
        for row in [["A title"], [], ["English", "German"], *pairs]:
            book.active.append(row)
        book.create_sheet("notes").append(["checked"])
        book.save(path)
    return path.name


@pytest.mark.parametrize(
    "kind", ["text", "sgm", "tsv", "csv", "json", "jsonl", "parquet", "tmx", "xlsx"]
)
@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(data=st.data())
def test_any_text_comes_back(kind, data):
    banned = ["Cc", "Cn"] if kind in ("tmx", "xlsx") else []  # XML cannot hold them all
    characters = st.characters(codec="utf-8", exclude_categories=banned)
    text = st.text(st.sampled_from('",;\t\r\n<&\\\u2028\x85') | characters, max_size=8)
    pairs = data.draw(st.lists(st.tuples(text, text.map("x{}".format)), min_size=1, max_size=4))
    pairs = [(f"y{source}", target) for source, target in pairs]
    with tempfile.TemporaryDirectory() as name:
        found = read(Path(name), write(Path(name), kind, pairs))
    assert found == [tuple(map(tidy, pair)) for pair in pairs]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Stop\tHalt\r\n\r\nGo on\tGeh"),
        ("a.TSV", "\ufeffDE\t En \nHalt\tStop\nDE\t En \nGeh\tGo on"),
        ("a.tsv", '"Stop"\t"Halt"\n"Go on"\t"Geh"\n'),
        ("a.tsv", 'Stop\tHalt\n"Go\ton"\tGeh\n'),
        ("a.csv", "My corpus;;\n;;\nid;German;English\n1;Halt;Stop\n2;Geh;Go on;;\n"),
        ("a.csv", 'source,target\nStop, Halt\n"Go\r\non",Geh\n'),
        ("a.csv", "Stop;Halt\nGo on;Geh\n"),
        ("a.json", '\ufeff{"data":[{"en":"Stop","de":"Halt"},{"EN":"Go on","DE":"Geh"}]}'),
        ("a.tmx", f"<tmx>{MARKED_UP}</tmx>".encode("utf-16")),
    ],
)
def test_files_as_people_save_them(read_file, name, content):
    assert read_file(name, content) == PAIRS


@pytest.mark.parametrize("second", ["Go", 'Go"', '"Go"'])
def test_an_opening_quote_swallows_no_row(read_file, second):
    assert read_file("a.tsv", f'"Stop\tHalt\n{second}\tGeh\n') == [
        ('"Stop', "Halt"),
        (second, "Geh"),
    ]


def test_options_settle_what_a_file_leaves_open(read_file):
    speech = '"Yes, sir"\tJa\n'
    assert read_file("a.tsv", speech, quoting=False) == [('"Yes, sir"', "Ja")]
    assert read_file("a.tsv", speech, quoting=True) == [("Yes, sir", "Ja")]
    assert read_file("a.csv", "a,b;c\n", delimiter=";") == [("a,b", "c")]
    assert read_file("a.csv", "1,a,b\n", columns=[3, 2]) == [("b", "a")]
    assert read_file("a.csv", "x,y,z\na,b,c\n", columns=["y", "x", "z"]) == [("b", "a", "c")]
    assert read_file("a.csv", "x,y\na,b\n", header=True) == [("a", "b")]
    assert read_file("a.dat", '{"en": 7, "de": null}', format="json") == [("7", "")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "a\tx\nb\n", "line 2: expected 2 cells, as on line 1, but found 1"),
        ("a.tsv", "a\tx\n\nb\ty\tz\n", "line 3: expected 2 cells, as on line 1, but found 3"),
        (
            "a.tsv",
            "en\tfr\na\tx\n",
            "line 1: expected one column each for en and de, but found 'en', 'fr'",
        ),
        ("a.tsv", "fr\tewe\na\tx\n", "line 1: expected one column each"),
        ("a.tsv", "1\ta\tx\n", "line 1: .* It takes numbers"),
        ("a.tsv", 'a\tx\n"Yes, sir"\tJa\n', "line 2: .* Set `quoting`"),
        ("a.txt", "Yes, sir\nNo, sir\n", "line 1: found no columns"),
        ("a.csv", "a,b;c\n", "line 1: .* Set `delimiter`"),
        ("a.csv", 'a,x\n"b,y\nc,z\n', "line 2: a quoted cell does not end"),
        ("a.csv", "a,x\nb,für\n".encode("cp1252"), "line 2: byte 0xFC is not UTF-8"),
        ("a.csv", "en,de\n", "holds no pairs"),
        ("a.jsonl", '{"en": "a", "de": "x"}\n{"en": "b"}', "line 2: expected one column each"),
        ("a.jsonl", '{"en": "a", "de": "x"}\n{"en": "b', "line 2: not JSON"),
        ("a.jsonl", '{"en": "a", "de": "für"}'.encode("cp1252"), "line 1: not JSON in UTF-8"),
        ("a.jsonl", '{"en": "a", "de": ["x"]}', "line 1: en and de must each hold one text"),
        pytest.param("a.json", '{"a":' * 9_999, "line 1: nested more than 32", id="deep json"),
        pytest.param("a.tmx", "<a>" * 9_999, "line 1: nested more than 32", id="deep tmx"),
        (
            "a.tmx",
            '<!DOCTYPE tmx [<!ENTITY e SYSTEM "a.tmx">]><tmx>&e;</tmx>',
            "entity e is not read",
        ),
        ("a.tmx", "<tmx>\n<tu></tmx>", "line 2: not sound XML"),
        ("a.tmx", TU.replace("deu", "fr"), "but found 'EN-us', 'fr'"),
        ("a.xlsx", "en,de\n", "is damaged"),
        ("a.parquet", "en,de\n", "is not sound parquet"),
    ],
)
def test_faults_name_the_file_and_the_place(read_file, name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read_file(name, content)


@pytest.mark.parametrize("kind", ["text", "sgm", "tsv", "csv", "json", "parquet", "tmx"])
def test_a_huge_segment_is_refused(tmp_path, kind):
    with pytest.raises(UserError, match="may have 1,000,000 bytes"):
        read(tmp_path, write(tmp_path, kind, [("a", "x"), ("b" * 1_100_000, "y")]))


def test_sgml_in_another_order_is_refused(tmp_path):
    for name, order in {"a.sgm": "xy", "b.sgm": "yx"}.items():
        (tmp_path / name).write_text(
            "".join(f'<doc docid="{d}"><seg id=1>&</seg>\n' for d in order)
        )
    with pytest.raises(UserError, match=r"b\.sgm, line 1: this is segment 1 of 'y'"):
        read(tmp_path, ["a.sgm", "b.sgm"])


@pytest.mark.skipif(not (REAL_DATA / "mafand").exists(), reason="needs a copy of MAFAND")
@pytest.mark.parametrize("split", ["train", "dev", "test"])
@pytest.mark.parametrize("languages", [("en", "ibo"), ("fr", "ewe"), ("fr", "bbj")])
def test_the_copies_of_mafand_agree(languages, split):
    folder, stem = REAL_DATA / "mafand" / "data", f"{'-'.join(languages)}/{split}"
    text = read(folder, [f"text_files/{stem}.{language}" for language in languages])
    assert read(folder, f"json_files/{stem}.json", languages) == text
    assert read(folder, f"tsv_files/{stem}.tsv", languages) == text


@pytest.mark.skipif(not (REAL_DATA / "newstest2014-sgm").exists(), reason="needs newstest2014")
@pytest.mark.parametrize(("short", "long"), [("de", "deu"), ("fr", "fra")])
def test_the_copies_of_newstest2014_agree(short, long):
    stem = f"newstest2014-sgm/test-full/newstest2014-{short}en"
    sgml = read(REAL_DATA, [f"{stem}-src.en.sgm", f"{stem}-ref.{short}.sgm"])
    (folder,) = (REAL_DATA / "newstest").rglob(f"eng-{long}")
    assert sgml == read(folder, ["newstest2014.eng", f"newstest2014.{long}"])
    assert len(sgml) == 3003
