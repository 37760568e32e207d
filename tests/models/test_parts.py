"""The fast paths against plain computations, and the model folder."""

import json

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.models import cross_entropy
from freerun.models.hardware import start_device
from freerun.models.noise import dropout
from freerun.models.options import PRESETS
from freerun.models.storage import ModelSettings, load_model, save_model, settings_for
from freerun.models.tied import Vocabulary
from toys import ARCHITECTURES, CPU, gradient_of, sequences, toy_batch, toy_model


@pytest.mark.parametrize(("smoothing", "expected"), [(0, 0.407606), (0.1, 0.507606)])
def test_the_loss_of_logits_2_1_0(smoothing, expected):
    hidden, label = torch.tensor([[2.0, 1, 0]]), torch.tensor([0])
    loss = cross_entropy.smoothed_cross_entropy(hidden, torch.eye(3), label, smoothing)
    assert loss.item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("tokens", [0, 1, 64, 150])
def test_the_chunked_loss_equals_torchs(monkeypatch, tokens):
    monkeypatch.setitem(cross_entropy.CHUNK_LOGITS, "cpu", 1)
    leaves = nn.ParameterList([torch.randn(tokens, 8), torch.randn(30, 8)])
    (hidden, table), labels = leaves, torch.randint(30, (tokens,))
    ours = cross_entropy.smoothed_cross_entropy(hidden, table, labels, 0.2)
    plain = nn.functional.cross_entropy(
        hidden @ table.T, labels, reduction="sum", label_smoothing=0.2
    )
    assert_close(ours, plain)
    assert_close(gradient_of(ours / 3, leaves), gradient_of(plain / 3, leaves))


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = dropout(torch.ones(333, 1001), 0.3)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.003)


@pytest.mark.parametrize("kind", ["pre-norm", "post-norm"])
def test_the_transformer_equals_torchs_own_layers(kind):
    model, batch, pre = toy_model(kind), toy_batch((6,), (9,)), kind == "pre-norm"

    def placed(tokens):
        angles = torch.arange(len(tokens))[:, None] / 10_000 ** (torch.arange(16) / 16)
        return model.embed(tokens) * 32**0.5 + torch.cat([angles.sin(), angles.cos()], 1)

    def copy_attention(theirs, block, *more):
        theirs.in_proj_weight.data = torch.cat([part.weight for part in (block.input, *more)])
        theirs.in_proj_bias.data = torch.cat([part.bias for part in (block.input, *more)])
        theirs.out_proj = block.output

    def converted(layer, plain_kind, *blocks):
        plain = plain_kind(32, 2, 48, dropout=0, norm_first=pre)
        copy_attention(plain.self_attn, layer.self_attention)
        plain.linear1, plain.linear2 = layer.feed_forward.input, layer.feed_forward.output
        for number, block in enumerate((layer.self_attention, *blocks, layer.feed_forward), 1):
            setattr(plain, f"norm{number}", block.norm)
        return plain

    memory, x = placed(batch.source.tokens), placed(model.shift(batch.target).tokens)
    for layer in model.encoder:
        memory = converted(layer, nn.TransformerEncoderLayer)(memory)
    for layer in model.decoder:
        plain = converted(layer, nn.TransformerDecoderLayer, layer.source_attention)
        copy_attention(plain.multihead_attn, layer.source_attention, layer.source_memory)
        x = plain(x, model.encoder_norm(memory), nn.Transformer.generate_square_subsequent_mask(9))
    ours = model.teacher_force(model.encode(batch.source), batch.target)
    assert_close(ours, model.decoder_norm(x), atol=3e-5, rtol=1e-4)


@pytest.mark.parametrize(("preset", "millions"), [("base", 60.5), ("big", 209.1)])
def test_the_published_presets_have_their_size(preset, millions):
    settings = ModelSettings(
        architecture=PRESETS[f"transformer-{preset}"], vocabulary=Vocabulary(target=32_000)
    )
    with torch.device("meta"):
        size = sum(weight.numel() for weight in settings.build().parameters())
    assert size / 1e6 == pytest.approx(millions, abs=0.1)


def test_sequences_are_cut_joined_padded_and_summed():
    rows = sequences([[5, 6, 7], [], [8, 9]])
    assert rows.take([2, 0, 0], [9, 1, 0]).tolist() == [[8, 9], [5], []]
    assert rows.cut(1).followed_by(rows).tolist() == [[5, 5, 6, 7], [], [8, 8, 9]]
    padded = rows.layout.pad(rows.tokens, -1)
    assert padded.tolist() == [[5, 6, 7], [-1, -1, -1], [8, 9, -1]]
    assert rows.layout.unpad(padded).tolist() == [5, 6, 7, 8, 9]
    assert rows.layout.sums(rows.tokens).tolist() == [18, 0, 17]


def test_separate_vocabularies_get_separate_tables():
    vocabulary = Vocabulary(target=10, source=50)
    model = ModelSettings(architecture=ARCHITECTURES["gru"], vocabulary=vocabulary).build()
    hidden = model.teacher_force(model.encode(sequences([[49, 3]])), sequences([[9, 3]]))
    assert model.logits(hidden).shape == (2, 10)


@pytest.fixture
def folder(toy_corpus, tmp_path):
    subwords = Subwords(toy_corpus / "subwords")
    model = toy_model(vocabulary=subwords.target.size)
    save_model(model, settings_for(model.options, subwords), subwords, tmp_path)
    return tmp_path


def test_a_saved_model_loads_back(folder):
    expected = toy_model(vocabulary=Subwords(folder).target.size).state_dict()
    assert_close(load_model(folder, CPU).state_dict(), expected, atol=0, rtol=0)


def test_a_damaged_or_later_model_is_refused(folder):
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(UserError, match="not a whole freerun model"):
        load_model(folder, CPU)
    (folder / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="later freerun"):
        load_model(folder, CPU)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_job_that_was_given_a_gpu_does_not_crawl_on_the_cpu(monkeypatch):
    monkeypatch.setenv("FREERUN_DEVICE", "cuda")
    with pytest.raises(UserError, match=r"(?s)given a GPU.*Install a CUDA build.*gpus: 0"):
        start_device()
