"""The GPU's own paths against the CPU's."""

import copy

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from freerun.corpus.subwords import Subwords
from freerun.files import read_lines
from freerun.models.hardware import computing_in, start_device
from freerun.search.beam import beam_search
from freerun.search.choosing import most_likely
from freerun.search.generate import generate
from freerun.search.options import DecodeOptions
from freerun.search.translate import translate_file
from freerun.strategies.registry import load_method, method_names
from freerun.training.arithmetic import multiply_adds
from freerun.training.batches import Updates
from freerun.training.learner import Learner
from freerun.training.options import TrainingOptions
from freerun.training.ranks import Ranks
from freerun.training.run import train
from toys import (
    ARCHITECTURES,
    gradient_of,
    log_of,
    random_sequences,
    toy_batch,
    toy_model,
    toy_pairs,
    toy_strategy,
    toy_task,
    train_until,
    weights_of,
)

pytestmark = pytest.mark.gpu
every_model = pytest.mark.parametrize("kind", ARCHITECTURES)


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    monkeypatch.setenv("FREERUN_DEVICE", "cuda")
    return start_device()


@pytest.fixture
def full_precision(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def loss_and_gradient(model, dtype=torch.float32):
    batch = toy_batch(device=model.device)
    with computing_in(model.device, dtype):
        with torch.no_grad():  # as a first pass does
            model.teacher_force(model.encode(batch.source), batch.target)
        hidden = model.teacher_force(model.encode(batch.source), batch.target)
        loss = model.loss(hidden, batch.target.tokens, 0.1) / len(hidden)
    return loss.cpu(), gradient_of(loss, model).cpu()


@every_model
def test_the_gradient_is_the_cpus(gpu, full_precision, kind):
    model = toy_model(kind)
    expected, model = loss_and_gradient(model), copy.deepcopy(model).to(gpu)
    assert_close(loss_and_gradient(model), expected, atol=1e-4, rtol=1e-3)
    rounded = loss_and_gradient(model, torch.bfloat16)[1]
    assert torch.cosine_similarity(rounded, expected[1], dim=0) > 0.99


@every_model
def test_search_finds_what_it_does_on_the_cpu(gpu, full_precision, kind):
    results = []
    for model in (toy_model(kind), toy_model(kind).to(gpu)):
        encoding = model.encode(random_sequences(range(2, 14), device=model.device))
        prefix = random_sequences([6] * 12, device=model.device).cut(np.arange(12) % 5)
        limits = np.arange(4, 76, 6)  # past the room that is first reserved
        found = beam_search(
            model, encoding, DecodeOptions(no_repeat_ngram=2), limits, least=limits // 2
        )
        greedy = generate(model, encoding, most_likely, limits, rows=2, prefix=prefix)
        results.append(([best.score for best, *_ in found], greedy.tolist()))
    assert results[1][0] == pytest.approx(results[0][0], abs=1e-3)
    assert results[1][1] == results[0][1]


def learner_of(gpu, kind, method, **options):
    model = toy_model(kind, vocabulary=360).to(gpu)
    return Learner(model, toy_strategy(method, model), TrainingOptions(**options), 1, Ranks())


def updates_of(corpus, batch_tokens, copies=1):
    return Updates(toy_pairs(corpus, toy_pairs(corpus).ids.repeat(copies)), batch_tokens, seed=1)


WITHOUT_DECODING = ["ss_composite", "word_oracle", "confidence_aware", "target_denoising"]
WITHOUT_DECODING += ["teaforn", "r_drop", "error_correction"]


@pytest.mark.parametrize("method", method_names())
@pytest.mark.parametrize("kind", ["two-streams", "gru"])
def test_every_method_trains(gpu, toy_corpus, tmp_path, kind, method):
    if load_method(method).objection(ARCHITECTURES[kind]):
        pytest.skip("the method needs another model")
    task = toy_task(toy_corpus, tmp_path, kind, method, steps=3, validate_every=3, precision="auto")
    train(task)
    assert log_of(task)[-1]["gradient_norm"] > 0


@pytest.mark.parametrize(
    ("kind", "method"),
    [(kind, "ss_decoding") for kind in ARCHITECTURES]
    + [("two-streams", method) for method in ["teacher_forcing", *WITHOUT_DECODING]],
)
def test_an_update_never_waits_for_the_gpu(gpu, toy_corpus, kind, method):
    learner = learner_of(gpu, kind, method)
    first, *shares = updates_of(toy_corpus, 256).shares(range(4), 0, 1)
    learner.update(first, 1e-3)
    torch.cuda.set_sync_debug_mode("error")
    try:
        outcomes = [learner.update(share, 1e-3) for share in shares]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(outcome.loss.isfinite() for outcome in outcomes)


def test_an_update_that_does_not_fit_is_split(gpu, toy_corpus):
    learner = learner_of(gpu, "pre-norm", "teacher_forcing", precision="fp32")
    learner.model.eval()
    share = updates_of(toy_corpus, 60_000, copies=40).share(0, 0, 1)
    learner.gradient(updates_of(toy_corpus, 64).share(0, 0, 1))  # the libraries' own workspaces
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 150 * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        split = [learner.gradient(share)[0], *(each.grad for each in learner.model.parameters())]
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert learner.device_tokens < 60_000
    learner.device_tokens = 10**6
    whole = [learner.gradient(share)[0], *(each.grad for each in learner.model.parameters())]
    assert_close(split, whole, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", ["pre-norm", "gru"])
def test_a_run_learns_fine_tunes_resumes_and_translates(toy_corpus, tmp_path, kind):
    start = toy_task(toy_corpus, tmp_path, kind, steps=400, learning_rate=0.015, precision="auto")
    train(start)
    assert log_of(start)[-1]["valid_bleu"] > 60
    for method in ("ss_composite", "mixer"):
        fields = {"start": start.output}
        whole, broken = (
            toy_task(toy_corpus, tmp_path / method / name, kind, method, fields, precision="auto")
            for name in "ab"
        )
        train(whole)
        train_until(broken, 5)
        train(broken)
        assert_close(weights_of(broken), weights_of(whole), atol=0, rtol=0)
    source = toy_corpus / "clean" / "valid.src"
    translate_file(whole.output / "model", source, tmp_path / "valid.hyp", DecodeOptions())
    right = set(read_lines(tmp_path / "valid.hyp")) & set(read_lines(source.with_suffix(".ref")))
    assert len(right) >= 5


@pytest.mark.parametrize("kind", ["pre-norm", "gru"])
def test_a_gpu_counts_about_the_arithmetic_that_a_cpu_does(gpu, toy_corpus, tmp_path, kind):
    task, subwords = toy_task(toy_corpus, tmp_path, kind), Subwords(toy_corpus / "subwords")
    model = toy_model(kind, subwords.target.size)
    on_the_cpu = multiply_adds(task, model, subwords)
    assert multiply_adds(task, model.to(gpu), subwords) == pytest.approx(on_the_cpu, rel=0.15)
