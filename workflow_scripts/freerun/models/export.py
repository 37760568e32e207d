"""A Transformer in CTranslate2's format."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from ctranslate2.specs import TransformerSpec
from sentencepiece import SentencePieceProcessor
from torch import nn

from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import EOS
from freerun.corpus.words import WordTokeniser
from freerun.errors import UserError
from freerun.models.folder import open_folder
from freerun.models.layers import Block
from freerun.models.model import Model
from freerun.models.pretrained.options import PretrainedOptions
from freerun.models.storage import load_settings
from freerun.models.transformer import Transformer

POSITIONS = 2048  # the most tokens in a source or an output
BANNED = -1e4  # a logit that no token recovers from, and that float16 can hold


def export_model(folder: Path, output: Path) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UserError(f"{output} is in use, and nothing is overwritten. Name a new folder.")
    if isinstance(load_settings(folder).architecture, PretrainedOptions):
        paths = shlex.join(["--model", str(folder), "--output_dir", str(output)])
        raise UserError(
            f"{folder} holds a Hugging Face model, for which CTranslate2 has its own converter "
            f"(it lacks ProphetNet). Run: ct2-transformers-converter {paths}"
        )
    model, subwords = open_folder(folder, torch.device("cpu"))
    spec = specification(exportable(model, subwords, folder).requires_grad_(False), subwords)
    spec.validate()
    spec.optimize()  # stores tied tables once
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output) as partial:  # a failed write leaves no half of a model
        spec.save(partial)
        for file in list(Path(partial).iterdir()):
            file.rename(output / file.name)


def exportable(model: Model, subwords: Subwords, folder: Path) -> Transformer:
    if not isinstance(model, Transformer):
        reason = "it is recurrent, and CTranslate2 runs only Transformers"
    elif model.options.two_streams:
        reason = "its decoder has two streams, and CTranslate2's has one"
    elif isinstance(subwords.target, WordTokeniser):
        reason = "its vocabulary is of words, and an export reads text through SentencePiece"
    else:
        return model
    raise UserError(f"{folder} cannot be exported: {reason}. `freerun translate` runs it.")


def specification(model: Transformer, subwords: Subwords) -> Any:
    options = model.options
    layers = options.encoder_layers, options.decoder_layers
    spec = TransformerSpec.from_config(layers, options.heads, pre_norm=options.norm == "pre")
    spec.config.add_source_eos = True
    set_ends(spec, model)
    set_layers(spec.encoder, model.encoder, model.encoder_norm)
    set_layers(spec.decoder, model.decoder, model.decoder_norm)
    spec.register_source_vocabulary(pieces(subwords.files[0]))
    spec.register_target_vocabulary(pieces(subwords.files[-1]))
    for file in subwords.files:
        spec.register_file(str(file))
    return spec


def set_ends(spec: Any, model: Transformer) -> None:
    """The embeddings, the positions and the output layer."""
    target = model.target_embedding
    spec.encoder.embeddings[0].weight = (model.source_embedding or target).weight
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = target.weight
    # As in `TiedModel.logits`: padding, unknown and start are never written.
    spec.decoder.projection.bias = (torch.arange(model.vocabulary_size) < EOS) * BANNED
    for side in (spec.encoder, spec.decoder):  # CTranslate2's own sinusoids are not the paper's
        side.position_encodings.encodings = model._sinusoids(torch.arange(POSITIONS))


def set_layers(spec: Any, layers: Any, final_norm: nn.Module) -> None:
    for into, layer in zip(spec.layer, layers, strict=True):
        set_block(into.self_attention, layer.self_attention, *into.self_attention.linear)
        set_block(into.ffn, layer.feed_forward, into.ffn.linear_0, into.ffn.linear_1)
        if hasattr(into, "attention"):
            query, memory, output = into.attention.linear
            set_block(into.attention, layer.source_attention, query, output)
            set_linear(memory, layer.source_memory)
    if isinstance(final_norm, nn.LayerNorm):
        set_norm(spec.layer_norm, final_norm)


def set_block(spec: Any, block: Block, first: Any, last: Any) -> None:
    set_norm(spec.layer_norm, block.norm)
    set_linear(first, block.input)
    set_linear(last, block.output)


def set_linear(spec: Any, linear: nn.Linear) -> None:
    spec.weight, spec.bias = linear.weight, linear.bias


def set_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = norm.weight, norm.bias


def pieces(file: Path) -> list[str]:
    processor = SentencePieceProcessor(model_proto=file.read_bytes())
    return processor.id_to_piece(list(range(processor.vocab_size())))
