import itertools
import random

import numpy as np
import pytest
import torch

from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import EOS
from freerun.search import batches, stepper
from freerun.search.beam import Hypothesis, beam_search, length_divisor
from freerun.search.choosing import most_likely, sampled, top_k
from freerun.search.generate import generate, roll_out
from freerun.search.options import DecodeOptions
from freerun.search.translate import as_text, translate
from hub_toys import FAMILIES
from toys import ARCHITECTURES, number_pairs, random_sequences, sequences, toy_model

every_model = pytest.mark.parametrize("kind", ARCHITECTURES)


def log_probabilities(model, source, outputs):
    """Of each output for one source, by a whole pass without any cache."""
    rows = sequences(outputs)
    hidden = model.teacher_force(model.encode(source), rows)
    return rows.layout.sums(model.label_log_probs(hidden, rows.tokens)).detach().numpy()


def uncached_greedy(model, source, limit, prefix=()):
    output = list(prefix)
    while len(output) < len(prefix) + limit and EOS not in output:
        hidden = model.teacher_force(model.encode(source), sequences([[*output, EOS]]))
        output.append(model.logits(hidden[-1]).argmax().item())
    return output[len(prefix) :]


def ending_model(kind, vocabulary=24, liking=0.5):
    """A model that ends its outputs at various lengths, and whose choices vary."""
    model = toy_model(kind, vocabulary)
    logits, mixing = model.logits, torch.randn(32, 32)

    def with_ends(hidden):
        mixed = (hidden @ mixing).sin() * 2
        return logits(mixed) + (liking + mixed[..., :1]) * (torch.arange(vocabulary) == EOS)

    model.logits = with_ends
    return model


@pytest.mark.parametrize(("form", "divisor"), [("power", 3.98), ("gnmt", 1.73)])
def test_the_length_penalties(form, divisor):
    options = DecodeOptions(length_penalty=0.6, length_form=form)
    assert length_divisor(10, options) == pytest.approx(divisor, abs=0.005)


@every_model
@pytest.mark.parametrize(("form", "penalty"), [("power", 0), ("power", 1.2), ("gnmt", 0.6)])
def test_a_wide_beam_equals_exhaustive_search(kind, form, penalty):
    model, sources = ending_model(kind, 7, liking=0), random_sequences((2, 6, 4), vocabulary=7)
    options = DecodeOptions(beam=200, length_form=form, length_penalty=penalty)
    limits = np.array([5, 3, 5])
    for row, found in enumerate(beam_search(model, model.encode(sources), options, limits)):
        lengths = range(1, limits[row])
        every = [[*w, EOS] for n in lengths for w in itertools.product((4, 5, 6), repeat=n)]
        divisors = length_divisor(np.array([len(output) for output in every]), options)
        scores = log_probabilities(model, sources.take([row]), every) / divisors
        assert found[0].tokens == every[scores.argmax()]
        assert found[0].score == pytest.approx(scores.max(), abs=1e-4)


@every_model
def test_beam_scores_equal_those_of_an_uncached_pass(kind):
    model, sources = ending_model(kind), random_sequences(range(2, 14))
    options = DecodeOptions(length_penalty=0)
    found = beam_search(model, model.encode(sources), options, np.full(12, 25), least=11)
    for row, hypotheses in enumerate(found):
        scores, outputs = zip(*hypotheses, strict=True)
        assert all(11 <= len(output) <= 25 and output.count(EOS) == 1 for output in outputs)
        assert scores == pytest.approx(log_probabilities(model, sources.take([row]), outputs), 1e-4)


@every_model
def test_cached_greedy_search_and_a_beam_of_one_equal_uncached_search(kind):
    model, sources = ending_model(kind), random_sequences(range(2, 32))
    expected = [uncached_greedy(model, sources.take([row]), 20) for row in range(30)]
    assert len(set(map(len, expected))) > 3
    encoding, limits = model.encode(sources), np.full(30, 20)
    assert generate(model, encoding, most_likely, limits).tolist() == expected
    found = beam_search(model, encoding, DecodeOptions(beam=1), limits, least=1)
    assert [best.tokens[:19] for (best,) in found] == [output[:19] for output in expected]


@every_model
def test_generation_goes_on_from_prefixes_up_to_each_limit(kind):
    model, sources = ending_model(kind, liking=0), random_sequences((3, 8, 5, 4))
    prefixes, limits = [[7, 9, 5], [], [6, EOS], [8]], np.array([4, 6, 5, 0])
    encoding = model.encode(sources)
    outputs = generate(model, encoding, most_likely, limits, 2, sequences(prefixes)).tolist()
    expected = [uncached_greedy(model, sources.take([s]), limits[s], prefixes[s]) for s in range(4)]
    assert outputs[::2] == outputs[1::2] == expected
    assert expected[0] and expected[2:] == [[], []]


@pytest.mark.parametrize("kind", [*ARCHITECTURES, *FAMILIES])
def test_regrouped_rows_equal_rows_that_are_searched_alone(kind):
    model, sources = ending_model(kind, liking=0), random_sequences((3, 9, 5, 7))
    tokens = np.random.default_rng(1).integers(EOS + 1, 24, (4, 13))
    tokens[0, 2:] = tokens[1, ::2] = tokens[2, 3:] = tokens[3, :9] = model.eos
    limits, shapes, step = np.array([6, 9, 3, 9]), set(), model.step

    def alone(source, token):
        state = model.start(model.encode(sources.take([source])))
        return roll_out(model, state, most_likely, limits[[source]], np.array([[token]])).tolist()

    expected = [alone(source, token)[0] for source in range(4) for token in tokens[source]]
    model.step = lambda state, read: shapes.add(read.shape) or step(state, read)
    state = model.start(model.encode(sources), rows=13)
    assert roll_out(model, state, most_likely, limits, tokens).tolist() == expected
    assert min(rows for _, rows in shapes) < 13 and max(map(len, expected)) > 1


def test_samples_follow_the_models_distribution():
    model, source = ending_model("pre-norm", 6, liking=0), random_sequences([4], vocabulary=6)
    every = [[EOS]] + [[first, second] for first in (4, 5) for second in (EOS, 4, 5)]
    drawn = generate(model, model.encode(source.take([0] * 500)), sampled, np.full(500, 2), 20)
    outputs = drawn.tolist()
    shares = [outputs.count(output) / 10_000 for output in every]
    assert shares == pytest.approx(np.exp(log_probabilities(model, source, every)), abs=0.015)


@pytest.mark.parametrize("vocabulary", [5, 131, 1000])
def test_choosing_by_blocks_equals_torch(vocabulary):
    logits = torch.randn(3, 4, vocabulary) * 2
    for ours, plain in zip(top_k(logits, 5), logits.topk(5), strict=True):
        assert torch.equal(ours, plain)
    assert torch.equal(most_likely(logits), logits.argmax(-1))
    counts = sampled(logits[0, 0].expand(10_000, -1)).bincount(minlength=vocabulary)
    assert (counts / 10_000 - logits[0, 0].softmax(0)).abs().max() < 0.015


@pytest.fixture(scope="module")
def subwords(toy_corpus):
    return Subwords(toy_corpus / "subwords")


FP32 = DecodeOptions(precision="fp32")


@every_model
def test_batch_size_and_order_change_no_output(kind, subwords, monkeypatch):
    model, lines = ending_model(kind, subwords.target.size, liking=5), number_pairs(50, 3)[0]
    expected = translate(model, subwords, lines, FP32)
    assert len(set(expected)) > 5
    for size in (1, 7):
        monkeypatch.setitem(batches.BATCH_ROWS, "cpu", size * FP32.beam)
        order = random.Random(size).sample(range(50), 50)
        outputs = translate(model, subwords, [lines[index] for index in order], FP32)
        assert outputs == [expected[index] for index in order]


def test_blank_lines_stay_blank_and_others_get_a_token(subwords):
    model = ending_model("pre-norm", subwords.target.size, liking=100)
    outputs = translate(model, subwords, ["one two", "", " ", "three"], FP32)
    assert [bool(output) for output in outputs] == [True, False, False, True]
    assert translate(model, subwords, [], FP32) == []


def test_long_sources_are_cut_and_counted(subwords, caplog):
    model = ending_model("pre-norm", subwords.target.size)
    lines = [" ".join(["one"] * words) for words in (8, 9, 10, 100)]
    outputs = translate(model, subwords, lines, FP32.model_copy(update={"max_source_length": 10}))
    assert outputs[1] == outputs[2] == outputs[3]
    assert all(outputs) and "10 tokens: 2 of 4 lines read" in caplog.text


def test_candidates_are_distinct_lines_in_nfc(subwords):
    spellings = ["i\u0323 a", "\u1ecb a", "a\n\tb\u2028c"]
    rows = subwords.target.encode(spellings)
    hypotheses = [Hypothesis(-rank, [*row, EOS]) for rank, row in enumerate(rows)]
    assert as_text(hypotheses, subwords.target) == [("\u1ecb a", 0), ("a b c", -2)]


def test_a_batch_that_does_not_fit_is_searched_in_parts(subwords):
    model, lines = ending_model("gru", subwords.target.size), number_pairs(9, 3)[0]
    expected, encode = translate(model, subwords, lines, FP32), model.encode

    def cramped(source):
        if len(source) > 2:
            raise torch.OutOfMemoryError
        return encode(source)

    model.encode = cramped
    assert translate(model, subwords, lines, FP32) == expected


@every_model
def test_threads_and_chunks_of_rows_change_no_output(kind, subwords, monkeypatch):
    model, lines = ending_model(kind, subwords.target.size, liking=5), number_pairs(50, 3)[0]
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        expected = translate(model, subwords, lines, FP32)
        torch.set_num_threads(2)
        monkeypatch.setitem(stepper.SCORED_ROWS, "cpu", 7)
        assert batches.workers_for(model.device, 50 * FP32.beam) == 2
        assert translate(model, subwords, lines, FP32) == expected
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)


@every_model
def test_a_search_reads_the_weights_as_they_are_now(kind):
    model, sources, limits = toy_model(kind), random_sequences((5, 3)), np.array([9, 9])
    generate(model, model.encode(sources), most_likely, limits)
    other = toy_model(kind, seed=1)
    for weight, new in zip(model.parameters(), other.parameters(), strict=True):
        weight.data.copy_(new)
    found = [generate(m, m.encode(sources), most_likely, limits).tolist() for m in (model, other)]
    assert found[0] == found[1]


def test_each_row_may_choose_in_its_own_way():
    model, sources, limits = ending_model("pre-norm"), random_sequences((5, 3, 8)), np.full(3, 12)
    choosers = [most_likely, lambda logits: most_likely(logits.roll(1, -1) - 1e4 * (logits < -1e8))]
    both = generate(model, model.encode(sources), choosers, limits, rows=2).tolist()
    for row, choose in enumerate(choosers):
        assert both[row::2] == generate(model, model.encode(sources), choose, limits).tolist()
    assert both[::2] != both[1::2]


def test_an_interruption_ends_the_other_workers_batches(monkeypatch):
    model, calls = ending_model("pre-norm", liking=-100), itertools.count()
    step = model.step

    def interrupted(state, tokens):
        next(calls)
        if len(tokens) == 2:  # the first batch, for which the caller waits first
            raise KeyboardInterrupt
        return step(state, tokens)

    model.step = interrupted
    monkeypatch.setattr(batches, "workers_for", lambda *_: 2)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    with pytest.raises(KeyboardInterrupt):
        batches.search(model, [[5, EOS]] * 3, DecodeOptions(beam=1, min_length=3000))
    assert next(calls) < 3000
