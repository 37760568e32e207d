"""Limits on an output's length and repeats, and where their values come from."""

import itertools

import numpy as np
import pytest
import torch

from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import EOS
from freerun.errors import UserError
from freerun.models.model import IMPOSSIBLE
from freerun.search.batches import search
from freerun.search.beam import beam_search
from freerun.search.options import DecodeOptions, with_defaults
from freerun.search.repeats import ban_repeats
from freerun.search.translate import translate
from toys import random_sequences, sequences, toy_model


def repeats(tokens, n):
    grams = [tuple(tokens[at : at + n]) for at in range(len(tokens) - n + 1)]
    return len(set(grams)) < len(grams)


def liking(token, strength, vocabulary=24):
    model = toy_model(vocabulary=vocabulary)
    logits = model.logits
    model.logits = lambda hidden: logits(hidden) + strength * (torch.arange(vocabulary) == token)
    return model


@pytest.mark.parametrize("n", [1, 2, 3, 5])
@pytest.mark.parametrize("length", [0, 2, 3, 12])
def test_the_ban_equals_a_plain_loop(n, length):
    prefixes = np.random.default_rng(n).integers(3, size=(24, length))
    log_probs = torch.zeros(24, 4)
    ban_repeats(log_probs, prefixes, n)
    for row, token in itertools.product(range(24), range(4)):
        tokens = [*prefixes[row], token]
        seen = any(tokens[at : at + n] == tokens[-n:] for at in range(len(tokens) - n))
        assert log_probs[row, token] == (IMPOSSIBLE if seen else 0)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_a_wide_beam_finds_the_best_output_within_the_limits(n):
    model, sources = toy_model(vocabulary=7), random_sequences((2, 6), vocabulary=7)
    options = DecodeOptions(beam=250, min_length=4, max_length=6, no_repeat_ngram=n)
    every = [[*w, EOS] for size in (3, 4, 5) for w in itertools.product((4, 5, 6), repeat=size)]
    allowed = [output for output in every if not repeats(output, n)]
    outputs = sequences(allowed)
    for row, found in enumerate(search(model, sources.tolist(), options)):
        hidden = model.teacher_force(model.encode(sources.take([row])), outputs)
        totals = outputs.layout.sums(model.label_log_probs(hidden, outputs.tokens))
        assert found[0].tokens == allowed[np.argmax(totals.detach().numpy() / outputs.lengths)]
        assert all(each.tokens in allowed for each in found)


@pytest.mark.parametrize(
    ("ending", "keys", "longest", "lengths"),
    [
        (100, {"min_length": 20}, None, [20, 20]),  # beyond the short source's ratio
        (100, {"min_length_ratio": 0.5, "min_length": 3}, None, [3, 6]),
        (100, {"min_length_ratio": 3, "max_length": 20}, None, [6, 20]),
        (-100, {"max_length": 20}, None, [14, 20]),
        (-100, {"max_length": 20}, 16, [14, 16]),
        (100, {"min_length": 20}, 16, [16, 16]),
    ],
)
def test_lengths_obey_the_options_and_the_models_positions(ending, keys, longest, lengths):
    model = liking(EOS, ending)
    model.longest = longest
    found = search(model, random_sequences((2, 12)).tolist(), DecodeOptions(**keys))
    assert [len(hypotheses[0].tokens) for hypotheses in found] == lengths


def test_a_source_is_cut_to_the_models_positions_and_a_document_without_a_warning(
    toy_corpus, caplog
):
    subwords = Subwords(toy_corpus / "subwords")
    model = toy_model(vocabulary=subwords.target.size)
    encode, model.longest, read = model.encode, 8, []
    model.encode = lambda source: read.append(source.layout.longest) or encode(source)
    translate(model, subwords, ["one " * 30], DecodeOptions(), "summarization")
    assert not caplog.messages
    translate(model, subwords, ["one " * 30], DecodeOptions())
    assert read == [8, 8] and "8 tokens: 1 of 1" in caplog.text


def test_a_break_of_several_tokens_may_repeat_and_stays_on_its_line(toy_corpus):
    subwords, summary = Subwords(toy_corpus / "subwords"), "one <n> two <n> three <n> four"
    script = iter([*subwords.target.encode([summary])[0], EOS])
    model = toy_model(vocabulary=subwords.target.size)
    vocabulary = torch.arange(subwords.target.size)
    model.logits = lambda hidden: 50.0 * (vocabulary == next(script)).expand(1, -1)
    options = DecodeOptions(beam=1, no_repeat_ngram=3, max_length_extra=99)
    assert translate(model, subwords, ["five"], options, "summarization") == [summary]


def test_only_ngrams_with_a_repeatable_token_are_exempt():
    model, options = liking(5, 100), DecodeOptions(beam=1, no_repeat_ngram=2)
    encoding, limits = model.encode(random_sequences([4])), np.array([8])
    banned, free = (
        beam_search(model, encoding, options, limits, 8, None, [token])[0][0].tokens
        for token in (23, 5)
    )
    assert not repeats(banned, 2) and free == [5] * 7 + [EOS]


def test_a_folders_limit_gives_way_to_one_that_is_set():
    own = {"min_length": 30, "max_length": 200}
    short, long = (
        with_defaults(DecodeOptions(**keys), own)
        for keys in ({"max_length": 9}, {"min_length": 300})
    )
    assert (short.min_length, short.max_length) == (9, 9)
    assert (long.min_length, long.max_length) == (300, 300)
    with pytest.raises(UserError, match=r"folder's decoding\.beam"):
        with_defaults(DecodeOptions(), {"beam": 0})
