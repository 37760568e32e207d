import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freerun.corpus.cleaning import add_test, clean, raw_references
from freerun.corpus.sieve import Limits, Seen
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
        ("long " * 301, "lang " * 301),
        ("A sentence of quite an ordinary length.", "@@"),
    ]
    held_out = {
        "valid": [("in valid", "v")],
        "test": [("t", "x")],
        "med": [("in\xa0medical", "m")],
    }
    clean({"train": train, **held_out}, tmp_path)
    assert written(tmp_path, "train") == [("a", "x"), ("a", "another translation"), ("b", "x")]
    assert written(tmp_path, "med") == [("in medical", "m")]
    dropped = {"empty_side": [2, 3], "too_long": [9], "length_ratio": [10], "duplicate": [4]}
    dropped |= {"source_in_another_split": [6, 7], "drawn_for_valid_or_test": []}
    summary = read_json(tmp_path / "summary.json")
    assert summary.pop("mean_lengths").keys() == {"train", *held_out}
    assert summary == {
        "pairs": {"train": 3, "valid": 1, "test": 1, "med": 1},
        "dropped": {reason: len(lines) for reason, lines in dropped.items()},
        "dropped_lines": dropped,
    }


def test_pairs_that_only_join_to_the_same_text_are_distinct(tmp_path):
    train = [("ab", "c"), ("a", "bc"), ("a b", "c"), ("a", "b c")]
    clean({"train": train}, tmp_path)
    assert written(tmp_path, "train") == train


def test_held_out_splits_lose_nothing(tmp_path):
    test = [("a", "x"), ("a", "x"), ("", "y"), ("b", ""), ("m² \u1ecb", "long " * 999 + "end")]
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
    with pytest.raises(UserError, match="empty_side 1, source_in_another_split 2"):
        clean({"train": [("a", "x"), ("a", "y"), ("b", "")], "test": [("a", "x")]}, tmp_path)
    assert not list(tmp_path.iterdir())


def test_text_is_composed_before_it_is_compared_and_references_are_kept_raw_too(tmp_path):
    train = [("\u1ecb", "x"), ("e\u0301", "i\u0323"), ("é", "\u1ecb")]
    clean({"train": train, "test": [("i\u0323", "e\u0301  ½", "second")]}, tmp_path)
    assert written(tmp_path, "train") == [("é", "\u1ecb")]
    assert written(tmp_path, "test") == [("\u1ecb", "é ½")]
    assert [read_lines(f) for f in raw_references(tmp_path, "test")] == [["e\u0301 ½"], ["second"]]


def test_the_ratio_allows_for_dense_scripts_and_short_labels():
    english = (
        "The committee will announce the results of the investigation on Tuesday of next week, "
    )
    english += "a spokesperson for the government told reporters."
    chinese = "政府发言人告诉记者，委员会将于下周二公布调查结果。"
    assert Limits().objection(chinese, english) is None
    assert Limits().objection("x" * len(chinese), english) == "length_ratio"
    assert Limits().objection("OK", "Einverstanden") is None
    assert Limits(max_ratio=9, max_characters=100).objection("x" * 25, english) == "too_long"


def test_distinct_texts_are_never_taken_for_duplicates():
    seen = Seen()
    assert all(seen.add(str(number)) for number in range(50_000))
    assert not any(seen.add(str(number)) for number in range(0, 50_000, 7))


VARIANTS = [(f"{word} {n}{end}", f"t {n}") for n in range(200) for word, end in ("s.", "S!")]


def test_sets_are_split_off_without_leakage_whatever_the_order(tmp_path):
    for name, train in {"a": VARIANTS, "b": VARIANTS[::-1]}.items():
        clean({"train": train}, tmp_path / name, split_off=["valid", "test"])
    numbers = [{t for _, t in written(tmp_path / "a", s)} for s in ("train", "valid", "test")]
    assert list(map(len, numbers)) == [170, 10, 20]
    assert len(set.union(*numbers)) == 200
    assert written(tmp_path / "a", "test") == written(tmp_path / "b", "test")
    assert read_json(tmp_path / "a" / "summary.json")["dropped"]["drawn_for_valid_or_test"] == 60


def test_a_drawn_set_avoids_the_given_one_and_has_a_largest_size(tmp_path, monkeypatch):
    monkeypatch.setattr("freerun.corpus.splitting.SAMPLE", 40)
    clean({"train": VARIANTS, "test": VARIANTS[:300:2]}, tmp_path, split_off=["valid"])
    assert [int(target[2:]) >= 150 for _, target in written(tmp_path, "valid")] == [True, True]


def test_too_little_to_split_is_explained(tmp_path):
    with pytest.raises(UserError, match="has 3 usable distinct sources, too few"):
        clean({"train": VARIANTS[:6]}, tmp_path, split_off=["test"])


def test_an_added_test_set_counts_its_overlap_and_loses_nothing(tmp_path):
    clean({"train": [("a", "x"), ("b", "y")], "valid": [("v", "z")]}, tmp_path)
    pairs = [("a", "1"), ("a", "2"), ("v", "3"), ("new", "4")]
    add_test("med.1", pairs, tmp_path, tmp_path / "more")
    assert written(tmp_path / "more", "med.1") == pairs
    summary = read_json(tmp_path / "more" / "summary.json")
    assert summary["sources_also_in"] == {"train": 2, "valid": 1}


def test_lowercase_covers_every_split_before_text_is_compared(tmp_path):
    train = [("Éa", "X"), ("éA", "x"), ("HELD", "y")]
    clean({"train": train, "valid": [("Held", "Straße", "B")]}, tmp_path, lowercase=True)
    assert written(tmp_path, "train") == [("éa", "x")]
    assert [read_lines(f) for f in raw_references(tmp_path, "valid")] == [["straße"], ["b"]]
    add_test("more", [("ÉA", "Z")], tmp_path, tmp_path / "more", lowercase=True)
    assert written(tmp_path / "more", "more") == [("éa", "z")]


def test_mean_lengths_are_in_the_unit_that_suits_the_script(tmp_path):
    train = [("我们 去北京", "we go <n> there"), ("你好", "hello you")]
    clean({"train": train, "test": [("", "x"), ("a b c", "y")]}, tmp_path)
    assert read_json(tmp_path / "summary.json")["mean_lengths"] == {
        "train": {"source": {"characters": 3.5}, "target": {"words": 2.5}},
        "test": {"source": {"words": 1.5}, "target": {"words": 1}},
    }


@pytest.mark.parametrize("task", ["translation", "summarization"])
def test_a_thinned_validation_set_still_keeps_its_sources_from_training(tmp_path, task):
    held_out = [(letter, "x") for letter in "abcdef"]
    splits = {"train": [("b", "x"), ("z", "x")], "valid": held_out, "test": [("y", "x")] * 3}
    clean(splits, tmp_path, Limits(max_valid=2), task=task)
    assert written(tmp_path, "valid") == [("a", "x"), ("d", "x")]
    assert written(tmp_path, "train") == [("z", "x")]
    assert len(written(tmp_path, "test")) == 3
