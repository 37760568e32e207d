"""What an update holds, and what it does to the weights."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from freerun.errors import UserError
from freerun.training.batches import SentenceUpdates, Updates
from freerun.training.budget import budget_for
from freerun.training.learner import Learner
from freerun.training.muon import Muon
from freerun.training.options import TrainingOptions, layered
from freerun.training.ranks import Ranks
from toys import CPU, toy_model, toy_pairs, toy_strategy


@pytest.fixture
def pairs(toy_corpus):
    return toy_pairs(toy_corpus)


def updates_of(pairs, batch_tokens=256, seed=1):
    return Updates(pairs, batch_tokens, seed)


@pytest.mark.parametrize("batch_tokens", [1, 100, 10**6])
def test_an_epoch_holds_each_pair_once(pairs, batch_tokens):
    updates, seen = updates_of(pairs, batch_tokens), []
    for index in range(len(pairs.ids)):
        seen += updates.pairs_of(index).tolist()
    counts = np.bincount(seen)
    assert len(counts) == len(pairs.ids) and counts.max() - counts.min() <= 1
    assert len(set(updates.pairs_of(0))) == len(updates.pairs_of(0))


def test_an_update_has_about_batch_tokens_from_several_buckets(pairs):
    shares = list(updates_of(pairs).shares(range(-5, 20), 0, 1))
    assert all(220 <= share.update.tokens <= 280 for share in shares)
    assert np.mean([len(set(share.target.lengths)) for share in shares]) > 3


def test_an_update_follows_from_its_seed_and_number_alone(pairs):
    walked = [share.ids.tolist() for share in updates_of(pairs).shares(range(30), 0, 1)]
    assert updates_of(pairs).pairs_of(23).tolist() == walked[23]
    assert updates_of(pairs, seed=2).pairs_of(23).tolist() != walked[23]


@pytest.mark.parametrize("ranks", [2, 3, 1000])
def test_ranks_share_the_same_pairs(pairs, ranks):
    updates = updates_of(pairs)
    shares = [updates.share(4, rank, ranks) for rank in range(ranks)]
    shared = np.concatenate([share.ids for share in shares if share.weight])
    assert sorted(shared) == sorted(updates.pairs_of(4))
    assert len({share.update for share in shares}) == 1


def test_an_update_by_sentences_has_exactly_as_many(toy_corpus):
    ids = np.arange(0, 100, 2)
    pairs = toy_pairs(toy_corpus, ids)
    updates = SentenceUpdates(pairs, 15, seed=1)
    walked = [updates.pairs_of(index).tolist() for index in range(-10, 10)]
    assert {len(each) for each in walked} == {15} and walked[0] != walked[10]
    assert np.bincount(np.ravel(walked))[ids].tolist() == [6] * 50
    assert SentenceUpdates(pairs, 15, seed=1).pairs_of(3).tolist() == walked[13]
    assert sorted(SentenceUpdates(pairs, 999, seed=1).pairs_of(2)) == ids.tolist()


def test_a_later_batch_size_replaces_an_earlier_one_in_either_unit():
    first = {"batch_tokens": 100, "steps": 5}
    assert layered(first, {"batch_sentences": 8}, {"steps": 6}) == {
        "batch_sentences": 8,
        "steps": 6,
    }
    with pytest.raises(ValueError, match="not both"):
        TrainingOptions(**first, batch_sentences=8)


def test_batches_are_bounded_with_the_rows_that_a_strategy_adds(pairs):
    share = updates_of(pairs, 1000).share(0, 0, 1)
    parts = list(share.batches(500, padding=8, rows_per_source=16, device=CPU))
    assert np.concatenate([part.ids for part in parts]).tolist() == share.ids.tolist()[::-1]
    assert all(16 * (part.target.layout.size - part.target.layout.longest) <= 500 for part in parts)


def test_a_model_that_pads_gets_batches_of_even_length(pairs):
    share = updates_of(pairs, 1000).share(0, 0, 1)
    assert len(list(share.batches(2000, 8, 1, CPU))) == 1
    layouts = [part.target.layout for part in share.batches(2000, 0.02, 1, CPU)]
    assert 1 < len(layouts) < 8 and sum(map(len, layouts)) == len(share.ids)
    assert all(len(layout) * layout.longest - layout.size <= 40 for layout in layouts)


def test_long_pairs_are_left_out(toy_corpus, pairs):
    short = toy_pairs(toy_corpus, max_length=5)
    assert 0 < len(short.ids) < len(pairs.ids)
    assert short.target_lengths.max() == 5
    with pytest.raises(UserError, match="max_length = 2"):
        toy_pairs(toy_corpus, max_length=2)


def learner_of(device_tokens=None, **options):
    model = toy_model(vocabulary=360)
    strategy, options = toy_strategy("teacher_forcing", model), TrainingOptions(**options)
    learner = Learner(model, strategy, options, 1, Ranks(), device_tokens)
    model.eval()
    return learner


def gradients(learner, share):
    loss, _ = learner.gradient(share)
    return [loss, *(weight.grad for weight in learner.model.parameters())]


def test_adam_gets_its_betas_and_leaves_frozen_weights_alone(pairs):
    model = toy_model(vocabulary=360)
    table = model.target_embedding.weight.requires_grad_(False)
    options = TrainingOptions(optimizer="adam", adam_betas=(0.5, 0.75), weight_decay=0.1)
    learner = Learner(model, toy_strategy("teacher_forcing", model), options, 1, Ranks())
    before, weight = table.clone(), learner.optimizers.parameters[0]
    learner.update(updates_of(pairs).share(0, 0, 1), rate=0.1)
    state = learner.optimizers.of_model[0].state[weight]
    assert_close(state["exp_avg"], 0.5 * weight.grad)
    assert_close(state["exp_avg_sq"], 0.25 * weight.grad**2, atol=0, rtol=1e-4)
    assert torch.equal(table, before)


def test_accumulation_changes_nothing(pairs):
    share = updates_of(pairs, 1000).share(0, 0, 1)
    whole, parts = (gradients(learner_of(size, precision="fp32"), share) for size in (None, 70))
    assert_close(whole, parts)


def test_a_batch_that_does_not_fit_is_split_without_changing_the_update(pairs):
    share, learner = updates_of(pairs).share(0, 0, 1), learner_of(128, precision="fp32")
    expected, encode, calls, room = gradients(learner, share), learner.model.encode, [], 50

    def cramped(source):
        calls.append(source)
        if len(calls) > 1 and source.layout.size > room:  # fails with a gradient half made
            raise torch.OutOfMemoryError
        return encode(source)

    learner.model.encode = cramped
    assert_close(gradients(learner, share), expected)
    room = 0
    with pytest.raises(UserError, match="Lower max_length"):
        learner.gradient(share)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_muon_takes_the_steps_of_torchs(dtype):
    start = [torch.randn(shape) for shape in [(8, 24), (24, 8), (8, 24), (16, 16)]]
    ours, theirs = ([torch.nn.Parameter(matrix.clone()) for matrix in start] for _ in range(2))
    optimizers = [
        Muon(ours, 0.1, dtype),
        torch.optim.Muon(theirs, 0.05, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for group in optimizers[0].param_groups:
        group["lr"] = 0.05
    for _ in range(3):
        for first, second in zip(ours, theirs, strict=True):
            first.grad = second.grad = torch.randn_like(first)
        for optimizer in optimizers:
            optimizer.step()
    for before, first, second in zip(start, ours, theirs, strict=True):
        assert (first - second).norm() < 0.05 * (second - before).norm()


def budget(tokens=400_000, width=512, start=None, **options):
    return budget_for(TrainingOptions(**options), tokens, width, start)


def test_the_papers_schedule_carries_on_into_fine_tuning():
    pretraining = budget(steps=100_000, optimizer="adam", schedule="inverse_sqrt")
    tuning = budget(start=pretraining, steps=300_000, continue_schedule=True)
    for n in (1, 2000, 4000, 100_000, 100_001, 400_000):
        rate = pretraining.rate(n - 1) if n <= 100_000 else tuning.rate(n - 100_001)
        assert rate == pytest.approx(512**-0.5 * min(n**-0.5, n * 4000**-1.5))


def test_the_other_schedules():
    linear = budget(steps=6, warmup=2, learning_rate=1)
    assert [linear.rate(index) for index in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    constant = budget(steps=3, warmup=2, learning_rate=1, schedule="constant")
    assert [constant.rate(index) for index in range(3)] == [0.5, 1, 1]


def test_a_plateau_counts_validations_without_a_new_best_after_the_warm_up():
    plateau = budget(steps=100, warmup=2, learning_rate=1, schedule="plateau")
    scores = dict(enumerate([3, 1, 2, 4, 4, 1, 3, 5, 5, 5], 1))
    seen = [plateau.after(dict(list(scores.items())[:n]), patience=2) for n in range(1, 11)]
    assert [each.rate(50) for each in seen] == [1] * 5 + [0.5] * 4 + [0.25]
    assert plateau.after(dict.fromkeys(range(99), 0), patience=1).rate(99) == 0.01
    assert budget(start=seen[-1], continue_schedule=True).rate(0) == 0.25


def test_a_trained_network_gets_few_passes_and_small_rates():
    options = TrainingOptions(optimizer="adam")
    t5, bart = (budget_for(options, 400_000, w, None, f) for w, f in ((512, "t5"), (1024, "bart")))
    assert (t5.steps, t5.warmup, t5.learning_rate, bart.learning_rate) == (586, 58, 3e-4, 3e-5)
    skipped = budget_for(TrainingOptions(steps=0), 400_000, 512, None, "t5")
    tuning = budget(start=skipped, optimizer="adam", relative_rate=0.2)
    assert (tuning.steps, tuning.learning_rate) == (586, pytest.approx(6e-5))


def test_an_update_of_summaries_is_sized_by_their_documents():
    news = budget_for(TrainingOptions(), 70 * 300_000, 512, None, None, 300_000, 512 * 300_000)
    few = budget_for(TrainingOptions(), 30 * 2000, 512, None, None, 2000, 250 * 2000)
    assert (news.batch_tokens, few.batch_tokens) == (64 * 70, 16 * 30)


def test_defaults_follow_the_data_and_pretraining():
    small, large = budget(), budget(tokens=130_000_000)
    assert (small.batch_tokens, small.steps) == (2048, 3906)
    assert (large.batch_tokens, large.steps) == (32_768, 79_346)
    tuning = budget(start=budget(steps=1000, learning_rate=0.01), relative_rate=0.1)
    assert (tuning.steps, tuning.learning_rate) == (250, pytest.approx(0.001))
    assert budget(start=budget(steps=0)) == small
