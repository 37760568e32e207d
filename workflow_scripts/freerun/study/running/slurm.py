"""What freerun asks of Slurm, through Snakemake's plugin and directly."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

from freerun.errors import UserError
from freerun.study.running.devices import CORES_PER_GPU, MODEL_STAGES, gpus_for

JOB_PREFIX = "freerun_"  # see slurm/config.yaml
MEGABYTES_PER_RANK = 8000
MOST_WARNING_SECONDS = 180


def threads(stage: str, cluster: dict[str, Any]) -> int:
    """The cores of a training or decoding job, on each of its nodes."""
    return _ranks_per_node(stage, cluster) * (cluster["cpus"] or CORES_PER_GPU)


def resources(stage: str, cluster: dict[str, Any]) -> dict[str, Any]:
    """A rule's resources, in the plugin's words. Only Slurm heeds them."""
    request = {
        "runtime": cluster["time"],
        "mem_mb": cluster["memory"] or MEGABYTES_PER_RANK * _ranks_per_node(stage, cluster),
        "slurm_account": cluster["account"],
        "slurm_partition": cluster["cpu_partition"] or cluster["partition"],
        "qos": cluster["qos"],
    }
    extra = [cluster["extra"]]
    if stage in MODEL_STAGES:
        request |= {"slurm_partition": cluster["partition"], "constraint": cluster["constraint"]}
    if gpus_for(stage, cluster["gpus"]):
        gpus = ":".join(filter(None, [cluster["gpu_type"], str(_ranks_per_node(stage, cluster))]))
        if re.fullmatch(r"[\w.:]+", gpus):
            request["gres"] = f"gpu:{gpus}"
        else:  # the plugin takes no type such as a100-80gb in `gres`
            extra.append(f"--gpus-per-node={gpus}")
    if stage == "train":
        extra.append(f"--signal=USR1@{min(MOST_WARNING_SECONDS, cluster['time'] * 60 // 4)}")
        nodes = request["nodes"] = cluster["nodes"]
        if nodes > 1:  # `mpi` leaves srun to the job, and 0 keeps --ntasks-per-gpu away
            request |= {"mpi": "srun", "tasks": nodes, "tasks_per_gpu": 0}
    request["slurm_extra"] = " ".join(extra).strip() or None
    return {name: value for name, value in request.items() if value is not None}


def on_every_node(nodes: int, cores: int) -> list[str]:
    layout = [f"--nodes={nodes}", f"--ntasks={nodes}", f"--cpus-per-task={cores}"]
    return ["srun", *layout, "--kill-on-bad-exit", "--input=none"]


def requeue_this_job() -> None:
    """Unless Slurm has ended it already: a cancelled job must stay so."""
    job = os.environ.get("SLURM_JOB_ID")
    if job and _call("squeue", "--noheader", "--format=%T", "--jobs", job).strip() == "RUNNING":
        requeue(job)


def cancel_jobs_of(folder: Path) -> list[str]:
    """End what a killed run left in the queue. Training saves as it goes."""
    if jobs := _jobs_of(folder):
        _call("scancel", *jobs)
    return jobs


def preempted_jobs_of(folder: Path) -> set[str]:
    return set(_jobs_of(folder, "--states=PREEMPTED"))


def requeue(job: str) -> None:
    _call("scontrol", "requeue", job)


def _jobs_of(folder: Path, *selection: str) -> list[str]:
    listing = _call("squeue", "--me", "--noheader", "--format=%A|%j|%Z", *selection)
    rows = (line.split("|", 2) for line in listing.splitlines())
    return [job for job, name, path in rows if name.startswith(JOB_PREFIX) and Path(path) == folder]


def _ranks_per_node(stage: str, cluster: dict[str, Any]) -> int:
    return max(1, gpus_for(stage, cluster["gpus"]) // cluster["nodes"])


def _call(*command: str) -> str:
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise UserError(f"{command[0]} failed: {answer.stderr.strip()}")
    return answer.stdout
