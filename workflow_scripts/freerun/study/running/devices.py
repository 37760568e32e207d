"""The cores and GPUs of this machine, shared among the jobs that run on it."""

import os
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from functools import cache
from itertools import product, takewhile
from pathlib import Path
from typing import Any

from freerun.study.plan import Job
from freerun.study.store import lock

MODEL_STAGES = ("train", "decode", "diagnose")
CORES_PER_GPU = 4
MOST_CPU_THREADS = 16  # the small models that suit a CPU gain nothing from more


def cores() -> int:
    """This job's share, which Snakemake gives in OMP_NUM_THREADS."""
    return int(os.environ.get("OMP_NUM_THREADS") or min(os.cpu_count() or 1, MOST_CPU_THREADS))


def gpus_for(stage: str, training_gpus: int) -> int:
    return training_gpus if stage == "train" else min(training_gpus, stage in MODEL_STAGES)


@cache
def visible_gpus() -> list[str]:
    """Values for CUDA_VISIBLE_DEVICES. Asking torch would take seconds, and a CUDA build."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = (name.strip() for name in listed.split(","))
        return list(
            takewhile(lambda name: name[:1].isdigit() or name[:4] in ("GPU-", "MIG-"), names)
        )
    if os.environ.get("FREERUN_DEVICE") == "cpu" or not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return [line for line in answer.stdout.split() if line.startswith("GPU-")]


def claim_gpus(wanted: int, results: Path, held: ExitStack, seats: int = 1) -> list[str]:
    """Wait for GPUs with one of their `seats` free, and keep those until `held` is closed."""
    claimed: list[str] = []
    if not wanted or not (count := min(wanted, len(visible_gpus()))):
        return claimed
    # One job collects at a time, or two could each hold half of what they need for ever.
    with lock(results / ".locks" / "gpu-queue", wait=True):
        while True:
            for seat, gpu in product(range(seats), visible_gpus()):
                if gpu in claimed:
                    continue
                with suppress(BlockingIOError):
                    name = f"gpu-{gpu.replace('/', '-')}-{seat}"
                    held.enter_context(lock(results / ".locks" / name, wait=False))
                    claimed.append(gpu)
                if len(claimed) == count:
                    return claimed
            time.sleep(0.2)


def local_threads(job: Job, cluster: dict[str, Any], available: int) -> int:
    """The cores of a training or decoding job on this machine.

    On a CPU the number of threads decides the last bits of a result, so it must not depend on
    which other jobs the study has, or which of them are finished.
    """
    if gpus := min(gpus_for(job.stage, cluster["gpus"]), len(visible_gpus())):
        seats = len(visible_gpus()) * cluster["jobs_per_gpu"]
        share = max(1, min(CORES_PER_GPU, available // seats))
        return gpus * (cluster["cpus"] or share)
    available = min(available, MOST_CPU_THREADS)
    # Everything waits for pretraining. Later jobs come several at once, and do better side by side.
    is_pretraining = job.stage == "train" and "start" not in job.needs
    return cluster["cpus"] or (available if is_pretraining else max(1, available // 4))
