"""Settings under which a method is teacher forcing, in its loss and in its gradient."""

import pytest
from torch.testing import assert_close

from passes import last_pass
from toys import ARCHITECTURES, gradient_of, toy_batch, toy_model, toy_strategy


@pytest.mark.parametrize("kind", ARCHITECTURES)
@pytest.mark.parametrize(
    ("method", "options", "passes"),
    [
        ("ss_decoding", {"k": 1}, 1),
        ("word_oracle", {"mu": 1e12}, 1),
        ("sentence_oracle", {"mu": 1e12}, 1),
        ("target_denoising", {"sentence_rate": 0, "token_rate": 1}, 1),
        ("target_denoising", {"sentence_rate": 1, "token_rate": 0}, 1),
        ("teaforn", {"levels": 1}, 1),
        ("teaforn", {"discount": 0}, 1),
        ("confidence_aware", {"predicted_from": 1.1, "random_above": 1.1}, 2),
        ("r_drop", {}, 2),  # the toy models have dropout off
    ],
)
def test_a_method_that_changes_no_input_is_teacher_forcing(kind, method, options, passes):
    model, batch = toy_model(kind), toy_batch()
    loss, logged, *_ = last_pass(toy_strategy(method, model, **options), model, batch)
    plain = passes * last_pass(toy_strategy("teacher_forcing", model), model, batch).loss
    assert_close(loss, plain)
    assert_close(gradient_of(loss, model), gradient_of(plain, model), atol=2e-5, rtol=1e-3)
    assert "replaced" not in logged or logged["replaced"].total == 0
