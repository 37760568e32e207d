from collections import Counter

import pytest
import regex

from freerun.corpus.names import NAME, add_made_up_names, phrases_in
from freerun.errors import UserError
from freerun.files import read_lines, write_lines

PAIRS = [
    ("la ville de Lomé a vraiment 12 ports", "Lomé dua me melidzeƒe 12"),
    ("un discours de Laurent Gbagbo", "Gbagbo ƒe nuƒo"),
    ("rien ici", "naneke o"),
]


def with_names(folder, pairs, rounds):
    for suffix, lines in zip(("src", "ref"), zip(*pairs, strict=True), strict=True):
        write_lines(folder / f"train.{suffix}", lines)
    add_made_up_names(folder, folder / "more", rounds)
    sides = (read_lines(folder / "more" / f"train.{suffix}") for suffix in ("src", "ref"))
    return list(zip(*sides, strict=True))


def test_a_phrase_keeps_its_punctuation_and_its_short_words():
    source = "Hier, l'Union des Femmes (UF) accusait Pə̂ŋ, qui le disait en 2020."
    assert phrases_in(source) == ["l'Union des Femmes (UF)", "Pə̂ŋ,", "2020"]
    assert NAME.findall("de Pə̂ŋ, iPad 3e") == ["Pə̂ŋ", "3e"]


def test_the_real_pairs_come_first_and_the_rest_is_repeatable(tmp_path):
    pairs = with_names(tmp_path, PAIRS, 5)
    assert pairs[:3] == PAIRS and len(pairs) == 3 + 5 * 2 * 3 and len(set(pairs)) > 30
    assert with_names(tmp_path, PAIRS, 5) == pairs


def test_a_variant_changes_both_sides_alike_and_keeps_the_other_words(tmp_path):
    variants, swapped = with_names(tmp_path, PAIRS, 20)[3::2], 0
    for real, variant in zip(PAIRS * 20, variants, strict=True):
        before, after = (
            [Counter(regex.findall(r"\w+", side)) for side in pair] for pair in (real, variant)
        )
        lost = set(before[0] - after[0]) | set(before[1] - after[1])
        assert lost <= {"Lomé", "12", "Gbagbo"}
        assert after[0] + before[1] == after[1] + before[0]
        assert after[0].total() > before[0].total()
        swapped += bool(lost)
    assert swapped > 20


def test_a_list_is_copied_in_order_from_among_other_words(tmp_path):
    lists = with_names(tmp_path, PAIRS, 20)[4::2]
    for source, target in lists:
        words = iter(source.split())
        assert target and all(name in words for name in target.split())
    assert sum(source != target for source, target in lists) > 15


def test_a_corpus_without_names_is_refused(tmp_path):
    with pytest.raises(UserError, match="no training source has a capital or a number"):
        with_names(tmp_path, PAIRS[2:], 1)
