"""Reading and cleaning documents with their summaries."""

import csv
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from corpus.samples import read
from freerun.corpus.cleaning import add_test, clean, raw_references
from freerun.corpus.sieve import Limits
from freerun.errors import UserError
from freerun.files import read_json, read_lines

TASK = "summarization"
GIVEN = [("It rained.\n\nWe left, sadly.", "Rain.\r\n\r\nWe left."), ("Sun all day.", "Sun.")]
READ = [("It rained. We left, sadly.", "Rain. <n> We left."), ("Sun all day.", "Sun.")]
UNIT = "<tu>" + '<tuv xml:lang="en"><seg>{}</seg></tuv>' * 2 + "</tu>"


def summaries(folder, given, **reading):
    return read(folder, given, ("en", "en"), TASK, **reading)


def saved(folder, kind, records):
    path = folder / f"pairs.{kind}"
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    if kind in ("csv", "tsv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="," if kind == "csv" else "\t").writerows(rows)
    elif kind == "jsonl":
        path.write_text("\n".join(map(json.dumps, records)))
    elif kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    return path.name


@pytest.mark.parametrize("kind", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_line_break_in_a_summary_ends_a_sentence(tmp_path, kind):
    records = [{"id": 7, "Highlights": summary, "article": text} for text, summary in GIVEN]
    assert summaries(tmp_path, saved(tmp_path, kind, records)) == READ


def test_tmx_holds_the_document_first(tmp_path):
    (tmp_path / "a.tmx").write_text(f"<tmx>{''.join(UNIT.format(*pair) for pair in GIVEN)}</tmx>")
    assert summaries(tmp_path, "a.tmx") == READ
    (tmp_path / "a.tmx").write_text(UNIT.replace("en", "de", 1))
    with pytest.raises(UserError, match="line 1: expected a document and then its summary"):
        summaries(tmp_path, "a.tmx")


@pytest.mark.parametrize(
    ("mark", "reading"),
    [("<n>", {}), (" <n> <n> ", {}), ("[X_SEP]", {"replace": {"[X": "?", "[X_SEP]": "<n>"}})],
)
def test_text_files_mark_their_breaks(tmp_path, mark, reading):
    (tmp_path / "a").write_text(f"It rained.{mark}We left, sadly.\nSun all day.\n")
    (tmp_path / "b").write_text(f"Rain.{mark}We left.{mark}\nSun.\n")
    assert summaries(tmp_path, ["a", "b"], **reading) == READ


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_lists_are_references_unless_they_are_said_to_be_sentences(tmp_path, kind):
    targets = [["x", "y\nz"], [None, " ", "w"], []]
    name = saved(tmp_path, kind, [{"source": ["A.", "B."], "target": each} for each in targets])
    assert [pair[1:] for pair in summaries(tmp_path, name)] == [("x", "y <n> z"), ("w",), ("",)]
    assert summaries(tmp_path, name, summary_lists="sentences") == [
        ("A. B.", summary) for summary in ("x <n> y <n> z", "w", "")
    ]


def test_a_list_of_lists_is_references_of_several_sentences(tmp_path):
    name = saved(tmp_path, "jsonl", [{"text": [["A.", "B."], ["C."]], "tldr": [["x", "y"], ["z"]]}])
    assert summaries(tmp_path, name) == [("A. B. C.", "x <n> y", "z")]


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("title summary text", "text summary"),
        ("title target source", "source target"),
        ("abstract article", "article abstract"),
        ("title abstract", "abstract title"),
        ("instruction input output", "input output"),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_columns_are_found_by_their_usual_names(tmp_path, kind, names, chosen):
    name = saved(tmp_path, kind, [{name: f"a {name}" for name in names.split()}])
    assert summaries(tmp_path, name) == [tuple(f"a {name}" for name in chosen.split())]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("article abstract title", "the summary may be 'abstract' or 'title'"),
        ("text source summary", "the document may be 'text' or 'source'"),
        ("article gist", "expected one column each for the document and the summary"),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_unclear_columns_must_be_named(tmp_path, kind, names, message):
    name = saved(tmp_path, kind, [{name: f"a {name}" for name in names.split()}])
    with pytest.raises(UserError, match=f"line 1: {message}.*`columns`"):
        summaries(tmp_path, name)
    chosen = names.split()[:2]
    assert summaries(tmp_path, name, columns=chosen) == [tuple(f"a {name}" for name in chosen)]


def test_summaries_in_another_language_are_found_by_it(tmp_path):
    name = saved(tmp_path, "csv", [{"title": "t", "de": "Regen.\nEnde.", "en": "Rain"}])
    assert read(tmp_path, name, ("en", "de"), TASK) == [("Rain", "Regen. <n> Ende.")]


@pytest.mark.parametrize(
    ("summary", "message"),
    [(["word"] * 21, "would be 21 references"), ([{"text": "x"}], "must each hold one text")],
)
def test_other_lists_are_refused(tmp_path, summary, message):
    with pytest.raises(UserError, match=f"line 1: .*summary {message}"):
        summaries(tmp_path, saved(tmp_path, "jsonl", [{"text": "A.", "summary": summary}]))


def test_cleaning_keeps_long_documents_unless_a_limit_is_set(tmp_path):
    train = [("long " * 999, "x\ny"), ("long " * 999, "x <n> y"), ("held", "x"), ("a", "\n")]
    splits = {"train": [*train, ("same", "same")], "test": [("held", "z")]}
    clean(splits, tmp_path, task=TASK)
    assert read_lines(tmp_path / "train.ref") == ["x <n> y", "same"]
    dropped = read_json(tmp_path / "summary.json")["dropped_lines"]
    assert {reason: lines for reason, lines in dropped.items() if lines} == {
        "duplicate": [2],
        "source_in_another_split": [3],
        "empty_side": [4],
    }
    clean(splits, tmp_path, Limits(max_characters=2000), task=TASK)
    assert read_lines(tmp_path / "train.ref") == ["same"]


def test_long_documents_can_be_split_off(tmp_path):
    train = [(f"{n} " + "long " * 400, "x") for n in range(20)]
    clean({"train": train}, tmp_path, split_off=["valid", "test"], task=TASK)
    assert read_json(tmp_path / "summary.json")["pairs"] == {"train": 17, "test": 2, "valid": 1}


def test_missing_references_are_empty_lines(tmp_path):
    test = [("a", "x"), ("b", "", "y\nz", "w")]
    clean({"train": [("t", "u")], "valid": test}, tmp_path, task=TASK)
    add_test("more", test, tmp_path, tmp_path / "more", TASK)
    for folder, split in [(tmp_path, "valid"), (tmp_path / "more", "more")]:
        assert list(map(read_lines, raw_references(folder, split))) == [["x", "y <n> z"], ["", "w"]]


def test_a_title_never_stands_in_for_a_missing_summary(tmp_path):
    records = [{"text": "A.", "title": "T", "summary": "S"}, {"text": "B.", "title": "U"}]
    with pytest.raises(UserError, match="line 2: found text and title, where the first record"):
        summaries(tmp_path, saved(tmp_path, "jsonl", records))


@pytest.mark.parametrize(
    ("pair", "hints"),
    [(("long", "x"), []), (("x", "long"), ["`columns`"]), (("long", "x", "y"), ["summary_lists"])],
)
def test_signs_of_misreading_get_a_warning(tmp_path, caplog, pair, hints):
    clean({"train": [pair]}, tmp_path, task=TASK)
    assert [hint for hint in ("`columns`", "summary_lists") if hint in caplog.text] == hints
