import numpy as np
import pytest
import torch

from freerun.corpus.subwords import Subwords
from freerun.diagnostics import measure, steps
from freerun.diagnostics.measure import count_tokens, diagnose, repetition, sample
from freerun.diagnostics.options import DiagnosticOptions
from freerun.diagnostics.recovery import Corruption, corrupt
from freerun.errors import UserError
from freerun.files import read_json, write_json, write_lines
from freerun.metrics.scores import corpus_scores
from freerun.models.model import Encoding, Model
from freerun.models.pretrained.fetch import fetch_model
from freerun.models.pretrained.options import PretrainedOptions
from freerun.report.diagnostics import FILE, load_diagnostics
from freerun.search.options import DecodeOptions
from freerun.search.translator import Translator
from hub_toys import hub_folder
from toy_folders import toy_folder
from toys import ARCHITECTURES, number_pairs, random_sequences, sequences, toy_model

BOS, EOS = 2, 3


class Chain(Model):
    """Answers each token with the one that `after` names, and any other with EOS."""

    bos, eos, vocabulary_size, device = BOS, EOS, 12, torch.device("cpu")
    width = 12
    embed_distribution = loss = hidden_to_input = fresh = None

    class State:
        pass

    def __init__(self, after):
        super().__init__()
        self.table = torch.eye(12)[[after.get(token, EOS) for token in range(12)]]

    def encode(self, source):
        return Encoding(source.layout)

    def embed(self, tokens):
        return tokens

    def decode(self, encoding, inputs, layout):
        return inputs

    def start(self, encoding, rows=1, prefix=None):
        return self.State()

    def step(self, state, tokens):
        return tokens

    def logits(self, hidden):
        return self.table[hidden]


def test_precision_by_hand():

    model = Chain({BOS: 4, 4: 6, 5: 6, 6: 7, 7: 8, 8: 9, 9: 9})
    counts, _ = count_tokens(model, [[4, EOS]] * 2, [[4, 5, 6, 7, 8, EOS], [7, EOS]])
    assert counts.tokens == counts.produced == [2, 2, 1, 1, 1, 1]
    # Forced: 4 6 6 7 8 9 and 4 8. The two 6 share the reference's one.
    assert counts.forced == [1, 0, 1, 1, 1, 0]
    assert counts.forced_anywhere == [1, 0.5, 0.5, 1, 1, 0]
    # Alone: 4 6 7 8 9 9 and 4 6.
    assert counts.free == counts.free_anywhere == [1, 1, 1, 1, 0, 0]


def test_moved_words_count_anywhere_but_not_in_the_window():
    model = Chain({BOS: 7, 7: 8, 8: 4, 4: 5})  # 7 8 4 5 EOS
    counts, _ = count_tokens(model, [[4, EOS]], [[4, 5, 7, 8, 9, 9, 9, EOS]])
    assert counts.free == [0] * 8
    assert counts.free_anywhere == counts.produced == [1] * 5 + [0] * 3


def test_recovery_by_hand(monkeypatch):
    model = Chain({BOS: 4, 4: 5, 5: 6, 6: 7, 7: 8, 9: 8})
    target = [4, 5, 6, 7, 8, EOS]
    wrong = [Corruption([4, 9, 6, 7, 8, EOS], 2), Corruption([4, EOS], 0)]
    monkeypatch.setattr(measure, "corrupt", lambda *_: wrong)
    _, recovery = count_tokens(model, [[4, EOS]] * 2, [target, [4, EOS]])
    assert recovery.tokens == recovery.clean == [1, 1, 1, 1, 0, 0, 0, 0]
    assert recovery.corrupted == [0, 1, 1, 1, 0, 0, 0, 0]  # it looks only one token back
    # Of 6 7 8 it finds all after 4 5, and only the 8 after 4 9.
    assert (recovery.rest, recovery.continued_clean, recovery.continued_corrupted) == (3, 3, 1)


def test_one_token_of_the_first_half_is_replaced_by_another():
    targets = random_sequences([9] * 60, vocabulary=7).tolist()
    corruptions = corrupt(targets, np.random.default_rng(0))
    assert {each.prefix for each in corruptions} == {1, 2, 3, 4}
    for target, (tokens, prefix) in zip(targets, corruptions, strict=True):
        assert np.flatnonzero(np.subtract(tokens, target)).tolist() == [prefix - 1]
        assert tokens[prefix - 1] != EOS


@pytest.mark.parametrize("targets", [[[4, EOS], [5, EOS]], [[4, 4, 4, 4, EOS]]])
def test_references_that_cannot_be_corrupted_give_no_recovery(targets):
    _, recovery = count_tokens(Chain({}), targets, targets)
    assert (recovery.rest, sum(recovery.tokens)) == (0, 0)


def test_a_repeated_token_shares_its_credit_whatever_its_place():
    credits = steps.matches_anywhere(sequences([[4, 5, 4, 4, 4], []]), sequences([[4, 4], [5]]))
    assert credits.tolist() == [0.5, 0, 0.5, 0.5, 0.5]


def test_repetition_by_hand():
    assert repetition([list("abcabca"), list("xy"), list("abc")]) == 2 / 6
    assert repetition([[]]) == 0


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_batches_change_no_count(kind, monkeypatch):
    model = toy_model(kind).double()
    sources = random_sequences([3, 9, 5, 2, 14, 6], seed=1).tolist()
    targets = random_sequences([4, 7, 2, 12, 11, 3], seed=2).tolist()
    whole = count_tokens(model, sources, targets)
    monkeypatch.setattr(measure, "batch_rows", lambda _: 2)
    monkeypatch.setattr(steps, "LOGITS_AT_ONCE", 100)
    assert count_tokens(model, sources, targets) == whole
    assert sum(whole[0].tokens) == 39


def write_split(folder, split, sources, *references):
    write_lines(folder / f"{split}.src", sources)
    for suffix, lines in zip(["ref", "ref2"], references, strict=False):
        write_lines(folder / f"{split}.{suffix}", lines)


def test_the_sample_is_fixed_aligned_and_without_blank_segments(tmp_path):
    numbers = list(map(str, range(30)))
    write_split(tmp_path, "valid", ["", *numbers[1:]], [*numbers[:-1], ""], numbers)
    sources, first, second = sample(tmp_path, "valid", 10)
    assert sources == first == second == sample(tmp_path, "valid", 10)[0] != numbers[1:11]
    assert sample(tmp_path, "valid", 99)[0] == numbers[1:-1]
    write_split(tmp_path, "blank", ["a", ""], ["", "b"])
    with pytest.raises(UserError, match="No segment of blank"):
        sample(tmp_path, "blank", 10)


def test_a_folder_is_measured_as_translate_would_decode_it(toy_corpus, tmp_path):
    folder = toy_folder(tmp_path / "model", Subwords(toy_corpus / "subwords"), steps=60)
    sources, references = number_pairs(20, seed="train")
    write_split(tmp_path, "train", sources, references)
    options = DiagnosticOptions(split="train", beams=[1, 5])
    diagnose(
        folder, tmp_path, "train", "de", "translation", options, DecodeOptions(beam=2), tmp_path
    )
    found = load_diagnostics(tmp_path)
    assert [beam.size for beam in found.beams] == [1, 2, 5]
    outputs = Translator(folder, beam=2).translate(sources)
    assert found.beams[1].score == corpus_scores(["bleu"], outputs, [references], "de")["bleu"] > 0
    summary = found.summary()
    words = [len(" ".join(lines).split()) for lines in (outputs, references)]
    assert summary["length_ratio"] == words[0] / words[1]
    assert summary["forced_precision"] == 100 * sum(found.steps.forced) / sum(found.steps.tokens)

    write_json(tmp_path / FILE, read_json(tmp_path / FILE) | {"format": 2})
    with pytest.raises(UserError, match="later freerun"):
        load_diagnostics(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bart", "t5", "prophetnet"])
def test_a_pretrained_summariser_is_measured_on_text_longer_than_its_positions(kind, tmp_path):
    options = PretrainedOptions(pretrained=str(hub_folder(tmp_path / "hub", kind)))
    fetch_model(options, "en", "en", "summarization", tmp_path)
    sources = ["one two three " * 99, "four five", "six"]
    write_split(tmp_path, "valid", sources, ["one two <n> three four", "five " * 300, "six"])
    settings = DiagnosticOptions(beams=[1]), DecodeOptions(beam=2, max_length=9)
    diagnose(tmp_path / "model", tmp_path, "valid", "en", "summarization", *settings, tmp_path)
    found = load_diagnostics(tmp_path)
    assert (found.metric, found.steps.tokens[0]) == ("Mean ROUGE", 3)
    assert found.recovery.rest > 0
    assert len(found.steps.tokens) == 301 if kind == "t5" else len(found.steps.tokens) <= 128
