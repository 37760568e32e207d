import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freerun.corpus.cleaning import clean
from freerun.errors import UserError
from freerun.files import read_json, read_lines


def written(folder, split):
    sides = (read_lines(folder / f"{split}.{side}") for side in ("src", "ref"))
    return list(zip(*sides, strict=True))


def test_every_drop_from_train_has_its_reason(tmp_path):
    train = [
        ("a", "x"),
        ("", "y"),
        ("c", " \t"),
        (" a ", "x"),
        ("a", "another translation"),
        ("in valid", "z"),
        ("\ufeffin  medical", "z"),
        ("b", "x"),
    ]
    held_out = {
        "valid": [("in valid", "v")],
        "test": [("t", "x")],
        "med": [("in\xa0medical", "m")],
    }
    clean({"train": train, **held_out}, tmp_path)
    assert written(tmp_path, "train") == [("a", "x"), ("a", "another translation"), ("b", "x")]
    assert written(tmp_path, "med") == [("in medical", "m")]
    assert read_json(tmp_path / "summary.json") == {
        "pairs": {"train": 3, "valid": 1, "test": 1, "med": 1},
        "dropped": {"empty_side": 2, "source_in_another_split": 2, "duplicate": 1},
        "dropped_lines": {
            "empty_side": [2, 3],
            "source_in_another_split": [6, 7],
            "duplicate": [4],
        },
    }


def test_pairs_that_only_join_to_the_same_text_are_distinct(tmp_path):
    train = [("ab", "c"), ("a", "bc"), ("a b", "c"), ("a", "b c")]
    clean({"train": train}, tmp_path)
    assert written(tmp_path, "train") == train


def test_held_out_splits_lose_nothing(tmp_path):
    test = [("a", "x"), ("a", "x"), ("", "y"), ("b", ""), ("m² i\u0323", "long " * 999 + "end")]
    clean({"train": [("t", "u")], "valid": [("a", "x")], "test": test}, tmp_path)
    assert written(tmp_path, "test") == test
    assert written(tmp_path, "valid") == [("a", "x")]


def test_line_separators_become_spaces(tmp_path):
    test = [("1", "one"), ("a\u2028b\x85c\fd\re\nf", "g\th"), ("3", "three")]
    clean({"train": [("t", "u")], "test": test}, tmp_path)
    assert (tmp_path / "test.src").read_bytes() == b"1\na b c d e f\n3\n"
    assert (tmp_path / "test.ref").read_bytes() == b"one\ng h\nthree\n"


TEXT = st.text(st.sampled_from("a \r\n\x1d\x85\u2029") | st.characters(codec="utf-8"), max_size=8)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=5))
def test_every_tool_sees_the_same_lines(test):
    with tempfile.TemporaryDirectory() as name:
        clean({"train": [("longer than any test source", "x")], "test": test}, Path(name))
        for side in ("src", "ref"):
            path = Path(name, f"test.{side}")
            stripped = [line.strip() for line in path.read_text("utf-8").splitlines()]
            assert stripped == read_lines(path)
            assert len(stripped) == len(test)


def test_an_empty_training_set_is_explained_and_writes_nothing(tmp_path):
    with pytest.raises(UserError, match="1 have an empty side, and 2 have a source"):
        clean({"train": [("a", "x"), ("a", "y"), ("b", "")], "test": [("a", "x")]}, tmp_path)
    assert not list(tmp_path.iterdir())
