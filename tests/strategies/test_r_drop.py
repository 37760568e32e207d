import pytest
import torch
from torch.nn.functional import kl_div
from torch.testing import assert_close

from freerun.corpus.tokens import EOS
from freerun.strategies.r_drop import symmetric_kl
from passes import last_pass, plain_loss
from toys import ARCHITECTURES, gradient_of, toy_batch, toy_model, toy_strategy


def test_the_divergence_of_two_coins():
    p, q = torch.tensor([[0.8, 0.2], [0.5, 0.5]]).log().split(1)
    assert symmetric_kl(p, q + 3).item() == pytest.approx(0.207944, abs=1e-6)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_the_update_equals_the_plain_computation(kind):
    model, batch = toy_model(kind).train(), toy_batch()
    loss, logged, _, hidden = last_pass(toy_strategy("r_drop", model, alpha=3), model, batch)
    labels, passes = batch.target.tokens, hidden.chunk(2)
    p, q = (model.logits(each)[:, EOS:].log_softmax(1) for each in passes)
    divergence = (
        sum(kl_div(a, b, reduction="sum", log_target=True) for a, b in [(p, q), (q, p)]) / 2
    )
    plain = (sum(plain_loss(model, each, labels) for each in passes) + 3 * divergence) / len(labels)
    assert logged["divergence"].total > 0.01
    assert_close(loss, plain)
    assert_close(gradient_of(loss, model), gradient_of(plain, model), atol=2e-5, rtol=1e-3)
