import pytest
import torch

from passes import last_pass
from toys import ARCHITECTURES, toy_batch, toy_model, toy_strategy

every_model = pytest.mark.parametrize("kind", ARCHITECTURES)


@pytest.mark.parametrize(("levels", "expected"), [(1, 2.079442), (2, 2.859232), (3, 3.119162)])
def test_the_loss_of_a_uniform_model(levels, expected):
    model, batch = toy_model(vocabulary=8), toy_batch((3, 5), (4, 4), vocabulary=8)
    torch.nn.init.zeros_(model.target_embedding.weight)
    strategy = toy_strategy("teaforn", model, levels=levels, discount=0.5)
    assert last_pass(strategy, model, batch).loss.item() == pytest.approx(expected, abs=1e-5)


@every_model
@pytest.mark.parametrize("level", [1, 2])
def test_each_level_sees_gold_one_slot_further_back(kind, level):
    model, changed = toy_model(kind), toy_batch((5, 3), (9, 4))
    strategy = toy_strategy("teaforn", model, levels=level + 1)
    before = last_pass(strategy, model, toy_batch((5, 3), (9, 4))).hidden
    changed.target.tokens[2] = 4 + (changed.target.tokens[2] - 3) % 20
    reached = (before != last_pass(strategy, model, changed).hidden).any(1)
    assert reached.nonzero().flatten().tolist() == list(range(3 + level, 9))


@every_model
def test_a_levels_loss_trains_the_level_before(kind):
    model, passes = toy_model(kind), []
    to_input = model.hidden_to_input
    model.hidden_to_input = lambda hidden: to_input(passes.append(hidden) or hidden)
    logged = last_pass(toy_strategy("teaforn", model), model, toy_batch((5,), (6,))).logged
    (gradient,) = torch.autograd.grad(logged["level_1_loss"].total, passes)
    assert gradient.any(1).tolist() == [True] * 5 + [False]


def test_a_level_may_have_no_label():
    model = toy_model()
    strategy = toy_strategy("teaforn", model, levels=3)
    loss, logged, *_ = last_pass(strategy, model, toy_batch((3,), (2,)))
    assert loss.isfinite() and logged["level_2_loss"] == (0, 0)
