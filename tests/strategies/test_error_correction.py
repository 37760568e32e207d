import pytest
import torch
from torch.testing import assert_close

from freerun.models.options import PRESETS
from freerun.strategies.error_correction import ErrorCorrection
from freerun.strategies.strategy import Update
from passes import plain_loss, tokens_of
from toys import ARCHITECTURES, gradient_of, toy_batch, toy_model, toy_strategy, whole_update


@pytest.mark.parametrize(("update", "expected"), [(1, 0.925325), (2000, 0.892563), (4000, 0.85)])
def test_the_schedule_goes_on_from_the_papers_30_000_updates(update, expected):
    strategy = toy_strategy("error_correction", toy_model("two-streams"))
    assert strategy.keep_gold(Update(update - 1, 1, 1), None) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("floor", [0, 0.5, 1])
def test_the_update_equals_the_plain_computation(floor):
    model, batch, seen = toy_model("two-streams"), toy_batch(), {}
    strategy = toy_strategy("error_correction", model, floor=floor, guesses=3, repair_weight=0.7)
    mix = strategy.mix

    def spy(model, batch, encoding, replaced):
        seen.update(replaced=replaced, inputs=mix(model, batch, encoding, replaced))
        return seen["inputs"]

    strategy.mix = spy
    loss, logged = strategy(model, batch, whole_update(batch, 10**6))

    encoding, layout, gold = (
        model.encode(batch.source),
        batch.target.layout,
        model.shift(batch.target),
    )
    read, replaced = tokens_of(model, seen["inputs"]), torch.zeros(layout.size, dtype=torch.bool)
    replaced[seen["replaced"]] = True
    guesses = model.logits(model.teacher_force(encoding, batch.target)).topk(3).indices.roll(1, 0)
    ranks = (guesses == read[:, None])[replaced]
    assert ranks.any(1).all() and (floor > 0 or ranks.any(0).all())
    assert torch.equal(read[~replaced], gold.tokens[~replaced])

    content, query = model.decode_streams(encoding, model.embed(read), layout)
    kept = ~replaced & (layout.positions > 0)
    plain = (
        plain_loss(model, query, batch.target.tokens)
        + 0.7 * plain_loss(model, content[replaced], gold.tokens[replaced])
        + 0.01 * plain_loss(model, content[kept], gold.tokens[kept])
    ) / layout.size
    assert logged["replaced"].total == pytest.approx(25 * (1 - floor), abs=5 * (floor == 0.5))
    assert_close(loss, plain)
    assert_close(gradient_of(loss, model), gradient_of(plain, model), atol=2e-5, rtol=1e-3)


def test_only_a_model_with_two_streams_will_do():
    assert ErrorCorrection.objection(ARCHITECTURES["two-streams"]) is None
    assert all("two_streams: true" in ErrorCorrection.objection(each) for each in PRESETS.values())
