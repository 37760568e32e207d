"""Transformers. Its Marian model is freerun's post-norm network, and its Pegasus the pre-norm."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor, nn

from benchmarks.peers import BEAM, BOS, EOS, PAD, loop, read_ids, write_ids

BATCH_SENTENCES = {"cpu": 64, "cuda": 512}  # on a CPU, the fastest of 16 to 128
BLOCKS = {"self_attention": "self_attn", "source_attention": "encoder_attn"}


class Network(nn.Module):
    def __init__(self, sizes: dict[str, Any], vocabulary: int, attention: str) -> None:
        super().__init__()
        kind = transformers.MarianConfig if sizes["norm"] == "post" else transformers.PegasusConfig
        config = kind(
            vocab_size=vocabulary,
            d_model=sizes["width"],
            encoder_layers=sizes["encoder_layers"],
            decoder_layers=sizes["decoder_layers"],
            encoder_ffn_dim=sizes["feed_forward"],
            decoder_ffn_dim=sizes["feed_forward"],
            encoder_attention_heads=sizes["heads"],
            decoder_attention_heads=sizes["heads"],
            dropout=sizes["dropout"],
            attention_dropout=sizes["attention_dropout"],
            activation_dropout=sizes["activation_dropout"],
            activation_function="relu",
            scale_embedding=True,
            init_std=sizes["width"] ** -0.5,  # it learns much faster than from the usual 0.02
            pad_token_id=PAD,
            eos_token_id=EOS,
            forced_eos_token_id=EOS,
            decoder_start_token_id=BOS,
        )
        build = transformers.AutoModelForSeq2SeqLM.from_config
        self.inner = build(config, attn_implementation=attention)

    def forward(self, source: Tensor, inputs: Tensor) -> Tensor:
        return self.inner(source, source != PAD, decoder_input_ids=inputs, use_cache=False).logits

    def translate(self, sources: list[list[int]], length: int | None = None) -> list[list[int]]:
        """Sorted by length. Outputs have `length` tokens if that is given."""
        device, outputs = self.inner.device.type, {}
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        for start in range(0, len(order), BATCH_SENTENCES[device]):
            rows = order[start : start + BATCH_SENTENCES[device]]
            source = loop.padded([sources[row] for row in rows], device)
            found = self.inner.eval().generate(
                source,
                attention_mask=source != PAD,
                num_beams=BEAM,
                early_stopping=True,
                min_new_tokens=length and length - 1,
                max_new_tokens=length or 2 * source.shape[1] + 10,
            )
            outputs |= zip(rows, found.tolist(), strict=True)
        return [outputs[row] for row in range(len(sources))]


def train(
    sizes: dict[str, Any], vocabulary: int, attention: str, output: str = "", **setting: Any
) -> Iterator[int]:
    torch.manual_seed(1)
    network = Network(sizes, vocabulary, attention)
    yield from loop.train(network, **setting)
    for split in ("valid", "test") if output else ():
        sources = read_ids(Path(setting["ids"], f"{split}.src"))
        write_ids(Path(output, f"{split}.ids"), network.translate(sources))


def decode(
    folder: str, sizes: dict[str, Any], device: str, sources: str, length: int | None, output: str
) -> Iterator[int]:
    weights, rows = renamed(load_file(Path(folder, "model.safetensors"))), read_ids(sources)
    network = Network(sizes, len(weights["model.shared.weight"]), "sdpa")
    assert not network.inner.load_state_dict(weights, strict=False).unexpected_keys
    network.to(device)
    while True:
        write_ids(output, network.translate(rows, length))
        yield len(rows)


def renamed(ours: dict[str, Tensor]) -> dict[str, Tensor]:
    """freerun's weights, under Transformers' names."""
    theirs = {"model.shared.weight": ours.pop("target_embedding.weight")}
    for name, weight in ours.items():
        *path, kind = name.split(".")
        if len(path) == 1:
            theirs[f"model.{path[0].removesuffix('_norm')}.layer_norm.{kind}"] = weight
            continue
        side, layer, *part = path
        match part:
            case ["source_memory"]:
                names = ["encoder_attn.k_proj", "encoder_attn.v_proj"]
            case ["feed_forward", role]:
                names = [{"norm": "final_layer_norm", "input": "fc1", "output": "fc2"}[role]]
            case [block, "input"]:
                letters = "qkv" if block == "self_attention" else "q"
                names = [f"{BLOCKS[block]}.{letter}_proj" for letter in letters]
            case [block, role]:
                names = [BLOCKS[block] + {"norm": "_layer_norm", "output": ".out_proj"}[role]]
        for new, piece in zip(names, weight.chunk(len(names)), strict=True):
            theirs[f"model.{side}.layers.{layer}.{new}.{kind}"] = piece
    return theirs
