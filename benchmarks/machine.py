"""Clocks, and what this machine can do at best."""

import platform
import time
from collections.abc import Callable
from pathlib import Path

import torch

# Rows, inputs and outputs: a layer's product on a CPU, and one that fills any GPU.
PRODUCT = {"cpu": (4096, 512, 2048), "cuda": (8192, 8192, 8192)}


def rate(work: Callable[[], float], device: torch.device, seconds: float) -> float:
    """Repeat `work`, which returns how much it did, and return the amount a second."""
    wait_for(device)
    began, done = time.perf_counter(), 0.0
    while time.perf_counter() - began < seconds:
        done += work()
    wait_for(device)
    return done / (time.perf_counter() - began)


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def product_rate(device: torch.device, dtype: torch.dtype) -> float:
    """Floating-point operations a second in matrix products alone."""
    rows, inputs, outputs = PRODUCT[device.type]
    left, right = (
        torch.randn(size, inputs, device=device, dtype=dtype) for size in (rows, outputs)
    )

    def multiply() -> float:
        torch.nn.functional.linear(left, right)
        return 2 * rows * inputs * outputs

    return max(rate(multiply, device, 0.3) for _ in range(3))


def description(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(": ")[1] for line in lines if line.startswith("model name"))
    return f"{next(names, platform.processor())}, {torch.get_num_threads()} threads"
