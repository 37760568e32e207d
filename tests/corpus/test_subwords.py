import random
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freerun.corpus import learning as module
from freerun.corpus.learning import learn_subwords, list_words
from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import BOS, EOS, PAD, UNK
from freerun.errors import UserError
from freerun.files import write_lines

LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"


def sentences(letters, count=2_000):
    chance = random.Random(letters)
    words = ["".join(chance.choices(letters, k=chance.randint(2, 7))) for _ in range(400)]
    return [" ".join(chance.choices(words, k=6)) for _ in range(count)]


def corpus_of(folder, sources, targets):
    write_lines(folder / "train.src", sources)
    write_lines(folder / "train.ref", targets)
    return folder


def learn(corpus, output, size=500, separate=False, threads=1):
    learn_subwords(corpus, output, size, separate, threads)
    return Subwords(output)


def contents(subwords):
    return [file.read_bytes() for file in subwords.files]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    sources = [*sentences("abcdefgh"), "one ɖ and one ▁"]
    return corpus_of(tmp_path_factory.mktemp("corpus"), sources, [*sentences("абвгдежз"), "а"])


@pytest.fixture(scope="module")
def tokeniser(corpus, tmp_path_factory):
    return learn(corpus, tmp_path_factory.mktemp("subwords")).target


@pytest.mark.parametrize(
    "line",
    [
        "5 m² … ½ ŉ 你好，世界！",
        "ɖ is rare and ŋ is unseen",
        "\u1ecb and i\u0323",
        "▁",
        "▁a▁ ▁▁ b",
        "<s> </s> <unk> <pad> <0x41> @@ ⁇ ▅",
        "  spaces \t stay ",
        "",
    ],
)
def test_awkward_text_comes_back_unchanged(tokeniser, line):
    (row,) = tokeniser.encode([line])
    assert tokeniser.decode([row]) == [line]
    assert not {PAD, UNK, BOS, EOS} & set(row)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(
        st.text(
            st.sampled_from("ab в▁") | st.characters(codec="utf-8", exclude_characters=LINE_BREAKS)
        )
    )
)
def test_any_text_comes_back_unchanged(tokeniser, lines):
    assert tokeniser.decode(tokeniser.encode(lines)) == lines


@pytest.mark.parametrize("line_break", LINE_BREAKS)
def test_an_emitted_line_break_becomes_a_space(tokeniser, line_break):
    row = [4 + byte for byte in f"a{line_break}b".encode()]
    assert tokeniser.decode([row]) == ["a b"]


def test_every_token_decodes_to_at_most_one_line(tokeniser):
    lines = tokeniser.decode([[token, token] for token in range(tokeniser.size)])
    assert len("\n".join(lines).splitlines()) == tokeniser.size == 500


def test_special_tokens_leave_no_text(tokeniser):
    (row,) = tokeniser.encode(["abc"])
    assert tokeniser.decode([[BOS, *row, UNK, EOS, PAD]]) == ["abc"]


def test_separate_vocabularies_each_fit_their_own_side(corpus, tmp_path):
    subwords = learn(corpus, tmp_path, separate=True)
    latin, cyrillic = sentences("abcdefgh")[0], sentences("абвгдежз")[0]
    by_source, by_target = (
        [len(row) for row in side.encode([latin, cyrillic])]
        for side in (subwords.source, subwords.target)
    )
    assert by_source[0] < by_target[0]
    assert by_target[1] < by_source[1]


@pytest.mark.parametrize("separate", [False, True])
def test_a_copy_of_the_files_works_alone(corpus, tmp_path, separate):
    original = learn(corpus, tmp_path / "learned", separate=separate)
    (tmp_path / "model").mkdir()
    for file in original.files:
        shutil.move(file, tmp_path / "model")
    copy = Subwords(tmp_path / "model")
    assert copy.joint is not separate
    assert copy.source.encode(["abc где"]) == original.source.encode(["abc где"])
    assert copy.target.encode(["abc где"]) == original.target.encode(["abc где"])


def test_learning_again_replaces_the_other_kind(corpus, tmp_path):
    learn(corpus, tmp_path)
    assert not learn(corpus, tmp_path, separate=True).joint


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(UserError, match=f"{tmp_path} has no subword model"):
        Subwords(tmp_path)


@pytest.mark.parametrize("separate", [False, True])
def test_bytes_depend_on_no_path_process_or_thread_count(corpus, tmp_path, separate):
    shutil.copytree(corpus, tmp_path / "côpy")
    script = (
        "from pathlib import Path; from freerun.corpus.learning import learn_subwords;"
        f"learn_subwords(Path('côpy'), Path('there'), 500, {separate}, threads=2)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    here = learn(corpus, tmp_path / "here", separate=separate)
    assert contents(here) == contents(Subwords(tmp_path / "there"))


def test_a_large_corpus_is_sampled_the_same_way_each_time(corpus, tmp_path, monkeypatch):
    whole = learn(corpus, tmp_path / "whole")
    monkeypatch.setattr(module, "SAMPLE_BYTES", 20_000)
    first, second = learn(corpus, tmp_path / "first"), learn(corpus, tmp_path / "second")
    assert contents(first) == contents(second) != contents(whole)


def test_too_large_a_size_shrinks_and_says_so(tmp_path, caplog):
    corpus = corpus_of(tmp_path, sentences("abc", 50), sentences("xyz", 50))
    size = learn(corpus, tmp_path, size=32_000).source.size
    assert size < 2_000
    assert "vocab_size is 32000" in caplog.text
    assert f"has {size} pieces" in caplog.text


@pytest.mark.parametrize("separate", [False, True])
@pytest.mark.parametrize("size", [1, 10, 265])
def test_too_small_a_size_names_one_that_works(tmp_path, size, separate):
    corpus = corpus_of(tmp_path, ["ab ba"], ["abc de"])
    # 4 special tokens, 256 bytes, 5 letters and the space
    with pytest.raises(UserError, match=rf"vocab_size is {size},.*at least 266\."):
        learn(corpus, tmp_path, size, separate)
    assert learn(corpus, tmp_path, 266, separate).target.size == 266


@pytest.mark.parametrize(("words", "size"), [(10, 1_000), (400_000, 4_000), (8_000_000, 32_000)])
def test_the_default_size_grows_with_the_text(words, size):
    assert module._suitable_size(["a b c d e f g h i j"] * (words // 10)) == size


def test_the_default_size_has_room_for_a_large_alphabet(tmp_path):
    characters = [chr(0x4E00 + offset) for offset in range(2_000)]
    chinese = ["".join(characters[start : start + 10]) for start in range(0, 2_000, 10)]
    subwords = learn(corpus_of(tmp_path, chinese, ["a"] * 200), tmp_path, size=None)
    assert subwords.source.size == 260 + 2 * 2_001


def test_a_corpus_of_very_long_lines_is_learned(tmp_path):
    corpus = corpus_of(tmp_path, ["alpha " * 10_000], ["omega " * 10_000])
    assert len(learn(corpus, tmp_path).source.encode(["alpha omega"])[0]) == 2


@pytest.mark.parametrize("separate", [False, True])
def test_a_vocabulary_of_words_has_each_whole(tmp_path, separate):
    list_words(corpus_of(tmp_path, ["b a, b"], ["ɖe l'eau"]), tmp_path, separate)
    words = Subwords(tmp_path)
    assert words.joint != separate
    assert words.source.encode(["a,  new b"]) == [[5, UNK, 4]]
    (row,) = words.target.encode(["l'eau ɖe"])
    assert words.target.decode([[BOS, *row, UNK, EOS]]) == ["l'eau ɖe"]
    assert words.target.size == (6 if separate else 8)
