"""What every model promises to search and to strategies."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from freerun.corpus.tokens import BOS, PAD, UNK
from freerun.models.hardware import computing_in
from freerun.models.noise import PLACES
from hub_toys import FAMILIES
from toys import ARCHITECTURES, CPU, gradient_of, random_sequences, toy_batch, toy_model

pytestmark = pytest.mark.parametrize("kind", [*ARCHITECTURES, *FAMILIES])
CLOSE = {"atol": 3e-5, "rtol": 1e-4}


def hidden_of(model, source, target):
    return model.teacher_force(model.encode(source), target)


def stepped(model, state, tokens):
    """Hidden vectors [S, K, T, D] for tokens [S, K, T]."""
    hidden = []
    for column in tokens.unbind(2):
        hidden.append(model.step(state, column))
    return torch.stack(hidden, dim=2)


def assert_same_predictions(model, stepped, passed):
    """A step may leave out what only the loss reads, as ProphetNet's does."""
    assert_close(model.logits(stepped), model.logits(passed), **CLOSE)


def test_a_pair_is_unaffected_by_its_batch_in_value_and_gradient(kind):
    model, batch = toy_model(kind), toy_batch((3, 9, 5, 2, 14, 3, 40), (4, 7, 2, 6, 11, 30, 3))
    together = hidden_of(model, batch.source, batch.target)
    alone = torch.cat(
        [hidden_of(model, batch.source.take([row]), batch.target.take([row])) for row in range(7)]
    )
    assert_close(together, alone, **CLOSE)
    losses = [model.loss(hidden, batch.target.tokens, 0.1) for hidden in (together, alone)]
    assert_close(*(gradient_of(loss, model) for loss in losses), atol=2e-4, rtol=1e-3)


def test_the_gradient_matches_finite_differences(kind):
    model, batch = toy_model(kind).double(), toy_batch()

    def loss():
        return model.loss(hidden_of(model, batch.source, batch.target), batch.target.tokens, 0.1)

    gradient = gradient_of(loss(), model)
    weights = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    direction, ends = torch.randn_like(weights) * 1e-8, []
    for sign in (1, -1):
        torch.nn.utils.vector_to_parameters(weights + sign * direction, model.parameters())
        ends.append(loss().item())
    assert (ends[0] - ends[1]) / 2 == pytest.approx((gradient @ direction).item(), rel=1e-4)


def test_a_label_reaches_only_later_slots(kind):
    model, batch = toy_model(kind), toy_batch((5,), (8,))
    before = hidden_of(model, batch.source, batch.target)
    changed = toy_batch((5,), (8,)).target
    changed.tokens[3] = 4 + (changed.tokens[3] - 3) % 20
    after = hidden_of(model, batch.source, changed)
    assert torch.equal(before[:4], after[:4])
    assert not torch.isclose(before[4:], after[4:]).all(1).any()


def test_rows_that_share_a_source_equal_copies_of_it(kind):
    model, source = toy_model(kind), random_sequences((3, 9, 5))
    targets = random_sequences((4, 7, 2, 6, 11, 3)).cut([4, 0, 2, 6, 11, 3])
    copies = source.take([0, 0, 1, 1, 2, 2])
    assert_close(hidden_of(model, source, targets), hidden_of(model, copies, targets), **CLOSE)


def test_steps_equal_a_whole_pass(kind):
    model, source = toy_model(kind), random_sequences((3, 9, 5))
    targets, encoding = random_sequences([12] * 6), model.encode(source)
    hidden = stepped(model, model.start(encoding, 2), model.shift(targets).tokens.view(3, 2, 12))
    assert_same_predictions(model, hidden.flatten(0, 2), model.teacher_force(encoding, targets))


def test_steps_go_on_from_prefixes_of_any_length(kind):
    model, source = toy_model(kind), random_sequences((3, 9, 5))
    targets, encoding = random_sequences([12] * 3), model.encode(source)
    inputs, whole = model.shift(targets), model.teacher_force(encoding, targets).view(3, 12, -1)
    for read in ([5, 0, 9], [0, 0, 0]):
        state = model.start(encoding, prefix=inputs.cut(read))
        slots = torch.tensor(read)[:, None] + torch.arange(3)
        hidden = stepped(model, state, inputs.tokens.view(3, 12).gather(1, slots)[:, None])
        assert_same_predictions(model, hidden[:, 0], whole.take_along_dim(slots[..., None], 1))


def test_a_prefix_forks_at_any_position(kind):
    model, source = toy_model(kind), random_sequences((3, 9))
    targets, encoding = random_sequences([10, 10]), model.encode(source)
    inputs, whole = model.shift(targets), model.teacher_force(encoding, targets).view(2, 10, -1)
    sources, positions = torch.tensor([1, 0, 1]), torch.tensor([7, 0, 2])
    state = model.start(encoding, rows=2, prefix=inputs)
    state.select(sources)
    state.rewind(positions)
    slots = sources[:, None], positions[:, None] + torch.arange(3)
    hidden = stepped(model, state, inputs.tokens.view(2, 10)[slots][:, None].expand(3, 2, 3))
    assert_same_predictions(model, hidden[:, 1], whole[slots])


def test_reordered_rows_go_on_from_their_parents(kind):
    model, targets = toy_model(kind), random_sequences([6] * 3)
    encoding, inputs = model.encode(random_sequences([4])), model.shift(targets).tokens.view(3, 6)
    state, parents = model.start(encoding, 3), [2, 2, 0]
    stepped(model, state, inputs[None, :, :4])
    state.reorder(torch.tensor([parents]))
    expected = model.teacher_force(encoding, targets.take(parents)).view(3, 6, -1)[:, 4:]
    assert_same_predictions(model, stepped(model, state, inputs[None, parents, 4:])[0], expected)


def test_a_certain_distribution_embeds_like_its_token(kind):
    model, tokens = toy_model(kind), torch.tensor([5, 9, 4])
    assert_close(model.embed_distribution(torch.eye(24)[tokens]), model.embed(tokens))


def test_special_tokens_have_no_probability(kind):
    probabilities = toy_model(kind).log_probs(torch.randn(5, 32)).exp()
    assert probabilities[:, [PAD, UNK, BOS]].sum() == 0
    assert_close(probabilities.sum(1), torch.ones(5))


def test_a_fresh_network_reads_hidden_vectors_and_shares_no_weights(kind):
    model, batch = toy_model(kind), toy_batch()
    critic = model.fresh()
    inputs = critic.hidden_to_input(hidden_of(model, batch.source, batch.target).detach())
    hidden = critic.decode(critic.encode(batch.target), inputs, batch.target.layout)
    assert gradient_of(hidden[:, 0].sum(), critic).any()
    assert not set(model.parameters()) & set(critic.parameters())


def test_bf16_stays_close_and_keeps_gradients_after_a_pass_without_them(kind):
    model, batch = toy_model(kind), toy_batch()
    labels = batch.target.tokens
    exact = gradient_of(model.loss(hidden_of(model, batch.source, batch.target), labels, 0), model)
    with computing_in(CPU, torch.bfloat16):
        with torch.no_grad():
            hidden_of(model, batch.source, batch.target)
        loss = model.loss(hidden_of(model, batch.source, batch.target), labels, 0)
    assert torch.cosine_similarity(gradient_of(loss, model), exact, dim=0) > 0.99
    loss.backward()
    assert all(weight.grad is not None for weight in model.parameters())


def test_dropout_is_seeded_and_can_be_turned_off(kind):
    model, batch = toy_model(kind).train(), toy_batch()
    passes = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        passes.append(hidden_of(model, batch.source, batch.target))
    assert torch.equal(passes[0], passes[1]) and not np.allclose(*(p.detach() for p in passes[1:]))
    with model.without_dropout():
        assert torch.equal(*(hidden_of(model, batch.source, batch.target) for _ in range(2)))
    assert model.training


def kept_and_gradient(model, batch):
    """The bytes that a pass keeps for its backward pass, apart from weights, and the gradient."""
    kept, weights = {}, {weight.data_ptr() for weight in model.parameters()}

    def note(tensor):
        storage = tensor.untyped_storage()
        shared = storage.data_ptr() in weights or storage.nbytes() > 4 * PLACES  # dropout's mask
        kept[storage.data_ptr()] = storage.nbytes() * (not shared)
        return tensor

    torch.manual_seed(1)
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        loss = model.loss(hidden_of(model, batch.source, batch.target), batch.target.tokens, 0.1)
    return sum(kept.values()), torch.cat([loss[None], gradient_of(loss, model)])


def test_recomputed_layers_keep_less_and_change_no_gradient_under_dropout(kind):
    model, batch = toy_model(kind).train(), toy_batch()
    usual_bytes, usual = kept_and_gradient(model, batch)
    model.recompute_activations = True
    fewer_bytes, recomputed = kept_and_gradient(model, batch)
    assert_close(recomputed, usual, atol=0, rtol=0)
    assert fewer_bytes < usual_bytes / 2 or kind in ("gru", "rnnsearch")
