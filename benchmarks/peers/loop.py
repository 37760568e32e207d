"""A plain PyTorch training loop, with batches of like length and fused Adam."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peers import BOS, PAD, SMOOTHING, read_ids

torch.set_flush_denormal(True)  # as in freerun
UPDATES_A_YIELD = {"cpu": 1, "cuda": 10}  # each yield waits for the device


def padded(rows: list[list[int]], device: str) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([row + [PAD] * (longest - len(row)) for row in rows], device=device)


def batches(ids: Path, batch_tokens: int, device: str) -> Iterator[tuple[Tensor, Tensor, int]]:
    """Each epoch's are made at once, and wait on the device."""
    sources, targets = read_ids(ids / "train.src"), read_ids(ids / "train.ref")
    source, target = (np.array(list(map(len, side))) for side in (sources, targets))
    for epoch in count():
        random = np.random.default_rng(epoch)
        order = np.lexsort([random.random(len(target)), target, np.maximum(source, target)])
        turns = np.flatnonzero(np.diff(target[order].cumsum() // batch_tokens)) + 1
        made = [
            (
                *(padded([side[row] for row in rows], device) for side in (sources, targets)),
                int(target[rows].sum()),
            )
            for rows in np.split(order, turns)
        ]
        yield from (made[number] for number in random.permutation(len(made)))


def train(
    model: nn.Module,
    ids: str,
    batch_tokens: int,
    device: str,
    precision: str,
    steps: int = 10**6,
    rate: float = 3e-4,
    compiled: bool = False,
) -> Iterator[int]:
    """`model(source, inputs)` gives logits. The rate rises for a tenth, and falls to zero."""
    model.to(device).train()
    optimizer = torch.optim.Adam(model.parameters(), rate, (0.9, 0.98), 1e-9, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda n: min((n + 1) / (0.1 * steps), (steps - n) / (0.9 * steps))
    )

    def loss_of(source: Tensor, labels: Tensor) -> Tensor:
        logits = model(source, functional.pad(labels[:, :-1], (1, 0), value=BOS))
        return functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), ignore_index=PAD, label_smoothing=SMOOTHING
        )

    if compiled:
        torch.backends.cuda.enable_cudnn_sdp(False)  # as in freerun: it plans each shape anew
        loss_of = torch.compile(loss_of, dynamic=True)
    done = 0
    updates = islice(batches(Path(ids), batch_tokens, device), steps)
    for step, (source, labels, tokens) in enumerate(updates, 1):
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            loss = loss_of(source, labels)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        done += tokens
        if step % UPDATES_A_YIELD[device] == 0:
            loss.item()
            yield done
            done = 0
