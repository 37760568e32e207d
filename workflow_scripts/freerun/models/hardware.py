"""Which device and precision a job uses, and how data gets there."""

import ctypes
import os
import platform
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from freerun.errors import UserError
from freerun.models.options import Precision

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's malloc.h


def start_device() -> torch.device:
    """Set up this process's device: the one in `FREERUN_DEVICE`, else a GPU if there is one."""
    kind = os.environ.get("FREERUN_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")
    if kind not in ("cpu", "cuda"):
        raise UserError(f"FREERUN_DEVICE is {kind!r}, and must be cpu or cuda.")
    keep_freed_memory()
    if kind == "cuda":
        return start_gpu(int(os.environ.get("LOCAL_RANK", 0)))
    torch.set_deterministic_debug_mode("error")
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.set_flush_denormal(True)  # a sharp softmax makes them, and they are very slow
    return torch.device("cpu")


def start_gpu(index: int) -> torch.device:
    device = torch.device("cuda", index)
    try:
        torch.cuda.init()
        torch.cuda.set_device(device)
        torch.ones(1, device=device).sum().item()  # a build may lack kernels for this card
    except (AssertionError, RuntimeError) as error:
        raise UserError(
            f"This job was given a GPU, but torch {torch.__version__} cannot use it: {error}\n"
            "Install a CUDA build of torch that is no newer than the CUDA version which "
            "`nvidia-smi` shows there (docs/cluster.md), or set `cluster: {gpus: 0}` to use CPUs."
        ) from None
    # cuDNN plans each new shape for longer than its attention saves.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def keep_freed_memory() -> None:
    """Stop glibc from giving large blocks back, only to fault them in at the next update."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def product_dtype(device: torch.device, precision: Precision) -> torch.dtype:
    """The type of matrix products. Weights and optimisers stay in float32."""
    bf16 = has_fast_bf16(device) if precision == "auto" else precision == "bf16"
    return torch.bfloat16 if bf16 else torch.float32


def computing_in(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def active_dtype(like: Tensor) -> torch.dtype:
    """The type that a matrix product of this tensor would have here."""
    kind = like.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else like.dtype


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Send an array without waiting for the device to finish its queue."""
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)
