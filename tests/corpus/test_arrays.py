import random
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from freerun.corpus import arrays
from freerun.corpus.arrays import EncodedPairs, encode_corpus
from freerun.corpus.learning import learn_subwords
from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import EOS, PAD
from freerun.errors import UserError
from freerun.files import read_json, write_json, write_lines


def encode(folder, sources, targets, size=300, separate=False):
    write_lines(folder / "train.src", sources)
    write_lines(folder / "train.ref", targets)
    learn_subwords(folder, folder, size, separate, threads=1)
    encode_corpus(folder, folder, folder / "arrays")
    return EncodedPairs(folder / "arrays"), Subwords(folder)


def test_rows_end_in_eos_and_are_padded_to_the_longest_chosen(tmp_path):
    pairs, subwords = encode(tmp_path, ["a a b", "b a", "b"], ["b", "a", "a a"])
    (a,), (b,) = subwords.source.encode(["a", "b"])
    assert len(pairs) == 3
    assert pairs.source.lengths.tolist() == [4, 3, 2]
    assert pairs.target.lengths.tolist() == [2, 2, 3]
    batch = pairs.source.padded(np.array([2, 0, 2]))
    assert batch.dtype == np.int64
    assert batch.tolist() == [[b, EOS, PAD, PAD], [a, a, b, EOS], [b, EOS, PAD, PAD]]
    assert pairs.source.padded(np.array([1, 2])).tolist() == [[b, a, EOS], [b, EOS, PAD]]
    assert pairs.target.padded(np.array([], dtype=int)).shape == (0, 0)


def test_pairs_stay_aligned_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK_CHARACTERS", 100)
    chance = random.Random(0)
    sources = [f"{n} " + "ab▁" * chance.randint(1, 9) for n in range(300)]
    targets = [f"{n} " + "я你" * chance.randint(1, 30) for n in range(300)]
    pairs, subwords = encode(tmp_path, sources, targets, separate=True)
    rows = np.arange(300)
    assert subwords.source.decode(pairs.source.padded(rows).tolist()) == sources
    assert subwords.target.decode(pairs.target.padded(rows).tolist()) == targets


def test_ids_beyond_sixteen_bits_survive(tmp_path):
    words = [chr(0x4E00 + n // 300) + chr(0x5E00 + n % 300) for n in range(70_000)]
    lines = [" ".join(words[start : start + 100]) for start in range(0, 70_000, 100)]
    pairs, subwords = encode(tmp_path, lines, ["a"] * 700, size=66_000)
    tokens = pairs.source.padded(np.arange(700))
    assert tokens.max() >= 2**16
    assert subwords.source.decode(tokens.tolist()) == lines


def test_memory_does_not_grow_with_the_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "CHUNK_CHARACTERS", 5_000)
    lines = ["one two three four"] * 20_000
    encode(tmp_path, lines, lines)
    tracemalloc.start()
    encode_corpus(tmp_path, tmp_path, tmp_path / "again")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / "train.src").stat().st_size


def test_another_format_is_refused(tmp_path):
    encode(tmp_path, ["a"], ["b"])
    index = tmp_path / "arrays" / "arrays.json"
    write_json(index, {**read_json(index), "format": 99})
    with pytest.raises(UserError, match="format 99"):
        EncodedPairs(tmp_path / "arrays")


def test_training_imports_nothing_that_only_downloads_need():
    script = "import sys, freerun.corpus.arrays; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pooch", "filelock", "yaml", "torch"} & set(imported)
