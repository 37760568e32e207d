"""Clocks, and what this machine can do at best."""

import platform
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

# Rows, inputs and outputs: a layer's product on a CPU, and one that fills any GPU.
PRODUCT = {"cpu": (3072, 256, 1024), "cuda": (8192, 8192, 8192)}


def seconds_of(work: Callable[[], object], device: torch.device) -> float:
    wait_for(device)
    began = time.perf_counter()
    work()
    wait_for(device)
    return time.perf_counter() - began


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def product_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Floating-point operations a second in matrix products alone, at best."""
    rows, inputs, outputs = PRODUCT[device.type]
    left, right = (
        torch.randn(size, inputs, device=device, dtype=dtype) for size in (rows, outputs)
    )

    multiply = partial(torch.nn.functional.linear, left, right)
    return 2 * rows * inputs * outputs / min(seconds_of(multiply, device) for _ in range(60))


def of_the_limit(rate: float, device: torch.device, dtype: torch.dtype) -> str:
    """The limit is measured each time, since a shared machine's speed drifts."""
    limit = product_rate(device, dtype)
    return f"{rate / limit:.0%} of {limit / 1e9:,.0f} GFLOP/s"


def description(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(": ")[1] for line in lines if line.startswith("model name"))
    return f"{next(names, platform.processor())}, {torch.get_num_threads()} threads"
