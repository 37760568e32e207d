"""What `recompute_activations` saves and costs in one forward and backward pass, in float32.

Usage: python -m benchmarks.recompute MODEL_DIR [PAIRS SOURCE_TOKENS TARGET_TOKENS]
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.machine import description, wait_for
from freerun.models.hardware import start_device
from freerun.models.sequences import Sequences
from freerun.models.storage import load_model


def peak_megabytes(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6  # Linux counts KiB


def main(folder: str, pairs: str = "16", sources: str = "220", targets: str = "30") -> None:
    device, draw = start_device(), np.random.default_rng(0)
    model = load_model(Path(folder), device).train()
    source, target = (
        Sequences.from_lists(draw.integers(4, model.vocabulary_size, shape).tolist(), device)
        for shape in ((int(pairs), int(sources)), (int(pairs), int(targets)))
    )
    print(f"{pairs} pairs of {sources} and {targets} tokens; {description(device)}")
    for recompute in (True, False):  # the smaller first, since a peak never falls
        model.recompute_activations = recompute
        model.zero_grad()
        began = time.perf_counter()
        model.loss(model.teacher_force(model.encode(source), target), target.tokens, 0.1).backward()
        wait_for(device)
        seconds, peak = time.perf_counter() - began, peak_megabytes(device)
        print(f"recompute_activations {recompute!s:5} {peak:7,.0f} MB at the peak {seconds:6.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
