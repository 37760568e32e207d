"""pymarian, which reads each id as a word. On a CPU it trains in fp32 only."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.peers import BEAM, EOS, SMOOTHING

PROGRESS = r"Cost \S+ \* ([\d,]+)"  # an update's target tokens, in its log
WORKSPACE_MEGABYTES = 512  # it grows when a batch needs more


def flags(**options: Any) -> str:
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())


def train(
    sizes: dict[str, Any],
    vocabulary: int,
    ids: str,
    batch_tokens: int,
    threads: int,
    output: str,
    steps: int = 10**6,
    rate: float = 3e-4,
) -> Iterator[int]:
    """Marian's log tells of its progress, so this never yields."""
    import pymarian

    os.chdir(tempfile.mkdtemp(dir=output))  # its options are split at spaces, so paths stay out
    Path("ids").symlink_to(ids)
    words = ["</s>", "<unk>", "<s>", "<pad>", *range(EOS + 1, vocabulary)]
    Path("words.yml").write_text("".join(f'"{word}": {n}\n' for n, word in enumerate(words)))
    common = {"vocabs": "words.yml words.yml", "cpu_threads": threads}
    common["workspace"] = WORKSPACE_MEGABYTES
    pre_norm = flags(
        transformer_preprocess="n", transformer_postprocess="da", transformer_postprocess_top="n"
    )
    training = flags(
        type="transformer",
        model="model.npz",
        train_sets="ids/train.src ids/train.ref",
        dim_emb=sizes["width"],
        enc_depth=sizes["encoder_layers"],
        dec_depth=sizes["decoder_layers"],
        transformer_dim_ffn=sizes["feed_forward"],
        transformer_heads=sizes["heads"],
        transformer_ffn_activation="relu",
        transformer_dropout=sizes["dropout"],
        transformer_dropout_attention=sizes["attention_dropout"],
        transformer_dropout_ffn=sizes["activation_dropout"],
        tied_embeddings_all="",
        label_smoothing=SMOOTHING,
        max_length=1000,
        mini_batch_words=batch_tokens,
        maxi_batch=1000,
        shuffle_in_ram="",
        sync_sgd="",
        optimizer_params="0.9 0.98 1e-9",
        learn_rate=rate,
        lr_warmup=steps // 10,
        # It has no linear decay. These steps fall from half way to a twentieth of the rate.
        lr_decay=0.74,
        lr_decay_strategy="batches",
        lr_decay_start=steps // 2,
        lr_decay_freq=steps // 20,
        after=f"{steps}u",
        disp_freq="1u",
        seed=1,
        **common,
    )
    pymarian.Trainer(f"{training} {pre_norm if sizes['norm'] == 'pre' else ''}").train()
    search = flags(models="model.npz", beam_size=BEAM, normalize=1, mini_batch=32, **common)
    translator = pymarian.Translator(f"{search} --maxi-batch 100 --maxi-batch-sort src --quiet")
    for split in ("valid", "test"):
        found = translator.translate(Path(f"ids/{split}.src").read_text().splitlines())
        Path(output, f"{split}.ids").write_text("".join(f"{line}\n" for line in found))
    yield from ()
