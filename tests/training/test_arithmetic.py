"""Counting a run's multiply-adds, and a control that matches them."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from freerun.corpus.subwords import Subwords
from freerun.files import read_json
from freerun.strategies.registry import method_names
from freerun.training import arithmetic
from freerun.training.arithmetic import Counter, multiply_adds, spread
from freerun.training.run import train
from freerun.training.task import Rival
from toys import log_of, random_sequences, toy_model, toy_task, train_until, weights_of


@pytest.fixture(autouse=True)
def few_updates_on_the_cpu(monkeypatch):
    monkeypatch.setenv("FREERUN_DEVICE", "cpu")
    monkeypatch.setattr(arithmetic, "COUNTED_UPDATES", 2)


def counted(work):
    with Counter() as counter:
        work()
    return counter.multiply_adds


def test_fused_attention_is_counted_on_a_cpu():
    query, key = (torch.randn(2, 3, slots, 8, requires_grad=True) for slots in (5, 7))
    product = 2 * 3 * 5 * 7 * 8

    def attend():
        return functional.scaled_dot_product_attention(query, key, key)

    assert counted(attend) == 2 * product
    assert counted(attend().sum().backward) == 5 * product  # it computes the scores again


def test_the_chunked_loss_and_a_recurrent_layer_are_counted():
    model, hidden = toy_model(vocabulary=24), torch.randn(64, 32, requires_grad=True)
    labels = torch.full((64,), 5)
    assert counted(lambda: model.loss(hidden, labels, 0.1).backward()) == 3 * 64 * 32 * 24
    layer = torch.nn.GRU(32, 32)
    assert counted(lambda: layer(hidden)) == 64 * 2 * 3 * 32 * 32


def test_a_decoding_step_is_counted_with_its_attention():
    model = toy_model()

    def step(source_length):
        with torch.no_grad():
            state = model.start(model.encode(random_sequences([source_length])))
            return counted(lambda: model.step(state, torch.tensor([[model.bos]])))

    assert step(16) > 2 * (6 * 32 * 32 + 2 * 32 * 48)  # two layers' matrices
    assert step(80) - step(16) == 2 * 2 * 64 * 32  # their scores and sums over 64 more keys


def test_counted_updates_cover_the_schedule_and_the_end_of_preparation():
    assert [spread(range(*ends)) for ends in ((100,), (1,), (-8, 0), (0,))] == [
        [25, 75],
        [0],
        [-6, -1],
        [],
    ]


def test_methods_cost_what_their_passes_say(toy_corpus, tmp_path):
    subwords = Subwords(toy_corpus / "subwords")
    model = toy_model(vocabulary=subwords.target.size)

    def cost(method="teacher_forcing", steps=12, **options):
        fields = {"method_options": options}
        task = toy_task(
            toy_corpus, tmp_path, method=method, task=fields, steps=steps, batch_tokens=1024
        )
        return multiply_adds(task, model, subwords)

    plain = cost()
    assert cost(steps=36) / plain == pytest.approx(3, rel=0.05)
    assert 1.8 < cost("r_drop") / plain < 2.5  # it runs the output layer twice
    two_passes = cost("ss_decoding")
    assert 1.05 < two_passes / plain < 4 / 3  # part of a forward pass more
    assert cost("ss_decoding", decay="error_rate") > 1.2 * two_passes  # it prepares by decoding
    assert all(weight.grad is None for weight in model.parameters())


@pytest.mark.slow
@pytest.mark.parametrize("method", method_names())
def test_every_method_can_be_counted_and_twice_alike(toy_corpus, tmp_path, method):
    subwords = Subwords(toy_corpus / "subwords")
    model = toy_model("two-streams", subwords.target.size)
    plain, first, second = (
        multiply_adds(toy_task(toy_corpus, tmp_path, method=each, batch_tokens=64), model, subwords)
        for each in ("teacher_forcing", method, method)
    )
    assert first == second >= plain


def test_a_matched_control_is_a_plain_run_of_more_updates(toy_corpus, tmp_path):
    def task_of(name, rival=None, steps=4):
        options = toy_task(toy_corpus, tmp_path, steps=4).options
        match = rival and Rival(method=rival, method_options={}, options=options)
        return toy_task(toy_corpus, tmp_path / name, task={"match": match}, steps=steps)

    same, matched = task_of("same", "teacher_forcing"), task_of("matched", "r_drop")
    train(same)
    train_until(matched, 2)
    train(matched.model_copy(update={"match": same.match}))  # a resumed run does not count again
    records = [read_json(task.output / "training.json") for task in (same, matched)]
    assert (records[0]["match_ratio"], records[0]["updates"]) == (1, 4)
    assert records[1]["updates"] == round(4 * records[1]["match_ratio"]) > 6
    plain = task_of("plain", steps=records[1]["updates"])
    train(plain)
    assert_close(weights_of(matched), weights_of(plain), atol=0, rtol=0)
    assert log_of(matched) == log_of(plain)
