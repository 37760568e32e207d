"""Training loops to time. Each takes one update when called, and returns its target tokens."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from freerun.corpus.arrays import EncodedPairs
from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import BOS, EOS, PAD
from freerun.models.hardware import computing_in, keep_freed_memory, start_device
from freerun.models.options import TransformerOptions
from freerun.models.storage import settings_for
from freerun.strategies.registry import load_method
from freerun.strategies.strategy import Run
from freerun.training.batches import Updates
from freerun.training.learner import Learner
from freerun.training.options import TrainingOptions
from freerun.training.pairs import short_enough
from freerun.training.ranks import Ranks

Loop = Callable[[], int]
MAX_LENGTH, RATE, SMOOTHING = 128, 3e-4, 0.1


@dataclass(frozen=True)
class Setting:
    """What every loop has in common."""

    data: Path
    architecture: TransformerOptions
    batch_tokens: int
    device: torch.device
    dtype: torch.dtype

    def operations_a_token(self) -> float:
        """In the weights' matrix products, forward and backward. Attention is not counted."""
        sizes, pairs = self.architecture, EncodedPairs(self.data / "arrays")
        ids = short_enough(pairs, MAX_LENGTH)
        square, feed_forward = sizes.width**2, 2 * sizes.width * sizes.feed_forward
        of_source = sizes.encoder_layers * (4 * square + feed_forward)
        of_source += sizes.decoder_layers * 2 * square
        of_target = sizes.decoder_layers * (6 * square + feed_forward)
        of_target += sizes.width * Subwords(self.data / "subwords").target.size
        ratio = pairs.source.lengths[ids].sum() / pairs.target.lengths[ids].sum()
        return float(6 * (of_source * ratio + of_target))


def freerun(setting: Setting, method: str = "teacher_forcing", optimizer: str = "adam") -> Loop:
    subwords, pairs = Subwords(setting.data / "subwords"), EncodedPairs(setting.data / "arrays")
    ids = short_enough(pairs, MAX_LENGTH)
    model = settings_for(setting.architecture, subwords).build().to(start_device())
    steps, kind = 10**6, load_method(method)
    run = Run(model, steps, SMOOTHING, pairs.target.lengths[ids], subwords.target)
    precision = "bf16" if setting.dtype == torch.bfloat16 else "fp32"
    options = TrainingOptions.model_validate({"optimizer": optimizer, "precision": precision})
    learner = Learner(model, kind(kind.Options(), run).to(model.device), options, 1, Ranks())
    # Near the end of the run, where schedules replace the most.
    shares = Updates(pairs, ids, setting.batch_tokens, 1).shares(range(steps - 10**4, steps), 0, 1)

    def update() -> int:
        share = next(shares)
        learner.update(share, RATE)
        return share.update.tokens

    return update


def marian(setting: Setting, tuned: bool = False, compiled: bool = False) -> Loop:
    """A plain loop over Transformers' model. `tuned` adds two settings that help on a CPU."""
    from transformers import MarianConfig, MarianMTModel

    if tuned:
        keep_freed_memory()
    sizes, device = setting.architecture, setting.device
    config = MarianConfig(
        vocab_size=Subwords(setting.data / "subwords").target.size,
        d_model=sizes.width,
        encoder_layers=sizes.encoder_layers,
        decoder_layers=sizes.decoder_layers,
        encoder_ffn_dim=sizes.feed_forward,
        decoder_ffn_dim=sizes.feed_forward,
        encoder_attention_heads=sizes.heads,
        decoder_attention_heads=sizes.heads,
        dropout=sizes.dropout,
        attention_dropout=sizes.attention_dropout,
        activation_dropout=sizes.activation_dropout,
        activation_function="relu",
        scale_embedding=True,
        pad_token_id=PAD,
        eos_token_id=EOS,
        decoder_start_token_id=BOS,
        use_cache=False,
        attn_implementation="eager" if tuned else "sdpa",
    )
    model = MarianMTModel(config).to(device).train()
    optimizer = torch.optim.Adam(model.parameters(), RATE, (0.9, 0.98), fused=True)
    batches = itertools.cycle(padded_batches(setting))

    def loss_of(source: torch.Tensor, inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        logits = model(source, source != PAD, decoder_input_ids=inputs).logits
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), ignore_index=PAD, label_smoothing=SMOOTHING
        )

    if compiled:
        torch.backends.cuda.enable_cudnn_sdp(False)  # as in freerun: it plans each shape anew
        loss_of = torch.compile(loss_of, dynamic=True)

    def update() -> int:
        source, labels, tokens = next(batches)
        inputs = torch.nn.functional.pad(labels[:, :-1], (1, 0), value=BOS)
        with computing_in(device, setting.dtype):
            loss = loss_of(source, inputs, labels)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return tokens

    return update


def padded_batches(setting: Setting) -> list[tuple[torch.Tensor, torch.Tensor, int]]:
    """Batches of pairs of like length, which have the least padding, already on the device."""
    pairs = EncodedPairs(setting.data / "arrays")
    ids = short_enough(pairs, MAX_LENGTH)
    source, target = pairs.source.lengths[ids], pairs.target.lengths[ids]
    ids = ids[np.lexsort([target, np.maximum(source, target)])]
    turn = pairs.target.lengths[ids].cumsum() // setting.batch_tokens
    batches = []
    for number in np.random.default_rng(1).permutation(turn[-1] + 1):
        rows = ids[turn == number]
        sides = [torch.from_numpy(side.padded(rows)) for side in (pairs.source, pairs.target)]
        tokens = int(pairs.target.lengths[rows].sum())
        batches.append((sides[0].to(setting.device), sides[1].to(setting.device), tokens))
    return batches
