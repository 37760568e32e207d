"""Each Hugging Face family against Transformers' own computation, on tiny random weights."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from freerun.models.hardware import computing_in
from freerun.search.choosing import most_likely
from freerun.search.generate import generate
from freerun.strategies.registry import method_names
from hub_toys import FAMILIES
from matrix import BUSIER
from toys import (
    CPU,
    gradient_of,
    random_sequences,
    toy_batch,
    toy_model,
    toy_strategy,
    whole_update,
)

CLOSE = {"atol": 1e-4, "rtol": 1e-4}
each_family = pytest.mark.parametrize("family", FAMILIES)


def comparable(family):
    """A model that bans nothing, and on which Transformers' whole pass can be trusted."""
    model = toy_model(family)
    model.banned = model.banned[:0]
    if family == "prophetnet":  # their pass mixes up the distance scores of slots and heads
        for layer in model.decoder.layers:
            scores = layer.own.bucket_scores
            scores.weight.data.zero_()
            scores.bias.data = scores.bias.data[::2].repeat_interleave(2)
    return model


def their_source(model, tokens):
    return torch.tensor([model.framing.before_source + tokens + model.framing.after_source])


def their_pass(model, source, target, **more):
    inputs = torch.tensor([model.framing.before_target + target[:-1]])
    return model.network(their_source(model, source), decoder_input_ids=inputs, **more)


def their_logits(model, batch):
    pairs = zip(batch.source.tolist(), batch.target.tolist(), strict=True)
    return torch.cat([their_pass(model, *pair).logits[0, -len(pair[1]) :] for pair in pairs])


@each_family
@pytest.mark.parametrize("sources", [(3, 9, 25), (90, 40, 70)], ids=["short", "long"])
def test_logits_and_their_gradient_equal_transformers(family, sources):
    model, batch = comparable(family), toy_batch(sources, (4, 19, 1))
    ours = model.logits(model.teacher_force(model.encode(batch.source), batch.target))
    theirs = their_logits(model, batch)
    assert_close(ours, theirs, **CLOSE)
    gradients = [gradient_of(logits.sin().mean(), model.encoder) for logits in (ours, theirs)]
    assert_close(*gradients, **CLOSE)


@each_family
def test_logits_from_embedded_inputs_equal_transformers(family):
    model, source = comparable(family), random_sequences([7])
    mixtures, layout = torch.randn(6, 24).softmax(1), random_sequences([6]).layout
    hidden = model.decode(model.encode(source), model.embed_distribution(mixtures), layout)
    table = model.network.get_decoder().get_input_embeddings()
    inputs = torch.cat([torch.eye(24)[model.lead], mixtures]) @ table(torch.arange(24))
    theirs = model.network(
        their_source(model, source.tolist()[0]), decoder_inputs_embeds=inputs[None]
    )
    assert_close(model.logits(hidden), theirs.logits[0, -6:], **CLOSE)


@each_family
def test_the_loss_equals_transformers(family):
    model, batch = comparable(family), toy_batch((6,), (9,))
    (source,), (target,) = batch.source.tolist(), batch.target.tolist()
    labels = torch.tensor([[-100] * len(model.lead) + target])  # forced tokens are not learned
    hidden = model.teacher_force(model.encode(batch.source), batch.target)
    theirs = their_pass(model, source, target, labels=labels).loss
    assert_close(model.loss(hidden, batch.target.tokens, 0) / 9, theirs, **CLOSE)

    if family == "prophetnet":
        model.network.config.eps = 0.1
        theirs = their_pass(model, source, target, labels=labels).loss
    else:
        logits = their_logits(model, batch)
        theirs = torch.nn.functional.cross_entropy(logits, batch.target.tokens, label_smoothing=0.1)
    ours = model.loss(hidden, batch.target.tokens, 0.1) / 9
    assert_close(ours, theirs, **CLOSE)
    assert_close(*(gradient_of(loss, model.table) for loss in (ours, theirs)), **CLOSE)


@each_family
def test_greedy_output_and_its_logits_equal_generate(family):
    model, sources = toy_model(family), random_sequences((3, 9, 5))
    encoding = model.encode(sources)
    outputs = generate(model, encoding, most_likely, np.full(3, 14))
    logits = model.logits(model.teacher_force(encoding, outputs)).split(outputs.lengths.tolist())
    start = model.framing.before_target
    for source, output, ours in zip(sources.tolist(), outputs.tolist(), logits, strict=True):
        theirs = model.network.generate(
            their_source(model, source),
            forced_bos_token_id=start[1] if model.lead else None,
            max_length=len(start) + 14,
            suppress_tokens=model.framing.banned,
            output_logits=True,
            return_dict_in_generate=True,
        )
        assert theirs.sequences[0].tolist() == start + output
        assert_close(ours[:, 3:], torch.cat(theirs.logits[len(model.lead) :])[:, 3:], **CLOSE)


def test_only_prophetnets_first_stream_gives_probabilities():
    model, labels = toy_model("prophetnet"), torch.tensor([5, 9])
    hidden = torch.randn(2, 32, requires_grad=True)
    (scored,) = torch.autograd.grad(model.label_log_probs(hidden, labels).sum(), hidden)
    (trained,) = torch.autograd.grad(model.loss(hidden, labels, 0), hidden)
    assert scored[:, :16].all() and not scored[:, 16:].any() and trained.all()


@pytest.mark.parametrize("family", [name for name in FAMILIES if "t5" not in name])
def test_longest_is_what_the_positions_allow_and_longer_samples_do_no_harm(family):
    model = comparable(family)
    assert 124 <= model.longest <= 128
    batch = toy_batch([model.longest], [model.longest])
    encoding = model.encode(batch.source)
    ours = model.logits(model.teacher_force(encoding, batch.target))
    assert_close(ours, their_logits(model, batch), **CLOSE)
    assert model.teacher_force(encoding, random_sequences([200])).isfinite().all()


@each_family
def test_each_weight_is_listed_once_and_fixed_positions_are_not_weights(family):
    model = toy_model(family)
    assert len(model.state_dict()) == len(list(model.parameters()))
    theirs = {
        weight
        for name, weight in model.network.named_parameters()
        if not (family.startswith(("marian", "pegasus")) and "embed_positions" in name)
    }
    assert set(model.parameters()) == theirs


@pytest.mark.parametrize(
    ("family", "dtype"),
    [(family, torch.float32) for family in FAMILIES]
    + [(family, torch.bfloat16) for family in ("t5", "marian", "prophetnet")],
    ids=str,
)
@pytest.mark.parametrize("method", [name for name in method_names() if name != "error_correction"])
def test_every_strategy_gives_a_gradient(family, dtype, method):
    model, batch = toy_model(family).train(), toy_batch((3, 6, 5), (4, 5, 3))
    strategy = toy_strategy(method, model, lengths=(4, 5, 3), **BUSIER.get(method, {}))
    if strategy.preparation_steps:
        early = whole_update(batch, -1)
        _, logged = strategy.prepare(model, batch, early)
        with torch.no_grad():
            strategy.after_update(early, logged)
    with computing_in(CPU, dtype):
        loss, _ = strategy(model, batch, whole_update(batch, 50))
    gradient = gradient_of(loss, model)
    assert loss.isfinite() and gradient.isfinite().all() and gradient.any()
