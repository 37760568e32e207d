from collections import Counter

import pytest

from freerun.corpus.cleaning import clean, raw_references
from freerun.corpus.sampling import write_training_sample
from freerun.corpus.sieve import Limits
from freerun.files import read_json, read_lines


def sampled(folder, lengths, pairs_per_bin, word="w "):
    """The numbers of the sampled pairs, which are their targets."""
    train = [(word * length, str(number)) for number, length in enumerate(lengths)]
    clean({"train": train, "valid": [("v", "v")]}, folder, Limits(max_ratio=999))
    write_training_sample(folder, folder / "sample", pairs_per_bin)
    (references,) = raw_references(folder / "sample", "train")
    numbers = list(map(int, read_lines(references)))
    assert read_lines(folder / "sample" / "train.src") == [train[n][0].strip() for n in numbers]
    assert read_json(folder / "sample" / "summary.json")["pairs"] == {"train": len(numbers)}
    return numbers


@pytest.mark.parametrize("word", ["word ", "字"])
def test_each_bin_of_ten_gives_its_share(tmp_path, word):
    lengths = [1, 10] * 20 + [11, 20] + [91, 100] * 5 + [101] * 5
    numbers = sampled(tmp_path, lengths, 3, word)
    assert Counter((lengths[n] - 1) // 10 for n in numbers) == {0: 3, 1: 2, 9: 3}
    assert numbers == sorted(set(numbers)) == sampled(tmp_path / "again", lengths, 3, word)


def test_all_parts_of_the_corpus_are_drawn_alike(tmp_path):
    quarters = Counter(number // 500 for number in sampled(tmp_path, [2] * 2000, 400))
    assert all(75 < quarters[quarter] < 125 for quarter in range(4))  # 100, with a deviation of 8


def test_documents_get_wider_bins(tmp_path):
    numbers = sampled(tmp_path, [121, 150, 150, 151, 301], 2)  # bins of 30 up to 300
    assert len(numbers) == 3
    assert numbers[-1] == 3
