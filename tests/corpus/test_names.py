from collections import Counter

import pytest

from freerun.corpus.names import WORD, add_made_up_names, names_in
from freerun.errors import UserError
from freerun.files import read_lines, write_lines

PAIRS = [
    ("la ville de Lomé a 12 ports", "Lomé dua me melidzeƒe 12"),
    ("un discours de Gbagbo", "Gbagbo ƒe nuƒo"),
    ("rien ici", "naneke o"),
]


def with_names(folder, pairs, rounds):
    for suffix, lines in zip(("src", "ref"), zip(*pairs, strict=True), strict=True):
        write_lines(folder / f"train.{suffix}", lines)
    add_made_up_names(folder, folder / "more", rounds)
    sides = (read_lines(folder / "more" / f"train.{suffix}") for suffix in ("src", "ref"))
    return list(zip(*sides, strict=True))


def test_names_are_whole_words_on_both_sides():
    assert names_in(PAIRS[0]) == ["12", "Lomé"]
    assert names_in(("de Pə̂ŋ, le 3", "le Pə̂ŋ 30 de")) == ["Pə̂ŋ"]


def test_the_real_pairs_come_first_and_the_rest_is_repeatable(tmp_path):
    pairs = with_names(tmp_path, PAIRS, 5)
    assert pairs[:3] == PAIRS and len(set(pairs)) == 3 + 5 * 2 * 3
    assert with_names(tmp_path, PAIRS, 5) == pairs


def test_a_variant_changes_both_sides_alike_and_keeps_the_other_words(tmp_path):
    variants, swapped = with_names(tmp_path, PAIRS, 20)[3::2], 0
    for real, variant in zip(PAIRS * 20, variants, strict=True):
        before, after = ([Counter(WORD.findall(side)) for side in pair] for pair in (real, variant))
        for side in (0, 1):
            assert set(before[side] - after[side]) <= set(names_in(real))
        assert after[0] - before[0] == after[1] - before[1] != Counter()
        swapped += bool(before[0] - after[0])
    assert swapped > 20


def test_a_list_is_copied_in_order_from_among_other_words(tmp_path):
    lists = with_names(tmp_path, PAIRS, 20)[4::2]
    for source, target in lists:
        words = iter(source.split())
        assert all(name in words for name in target.split())
    assert sum(source != target for source, target in lists) > 20


def test_a_corpus_without_names_is_refused(tmp_path):
    with pytest.raises(UserError, match="no training pair has a word on both"):
        with_names(tmp_path, PAIRS[2:], 1)
