"""`freerun job`: give a job its devices, run its ranks, and see it through signals."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO

from freerun.errors import UserError
from freerun.study.running import slurm
from freerun.study.running.devices import claim_gpus, cores, gpus_for
from freerun.study.store import JobFolder, remove

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)
RANK_VARIABLES = ("RANK", "LOCAL_RANK", "WORLD_SIZE")
# Idle threads spin 30 times longer by default, which takes the cores of a busy machine from the
# very threads that they wait for.
SPINS = 10_000
PYTHON = [sys.executable, "-P", "-u", "-m"]
WORKER = "freerun.study.running.worker"


@dataclass(frozen=True)
class Hardware:
    gpus: int
    """Over all nodes."""
    nodes: int
    allocated: bool
    """A scheduler has set these devices aside. Otherwise the job takes what this machine has."""
    jobs_per_gpu: int


def run_job(folder: JobFolder, hardware: Hardware, log: IO[str]) -> bool:
    """Say whether the job is finished. Safe to repeat, and beside another copy of itself."""
    if not folder.is_planned():
        raise UserError(f"{folder.path} is not a job's folder: it has no job.json.")
    if folder.is_finished():
        return True
    job = folder.read()
    gpus = gpus_for(job.stage, hardware.gpus)
    nodes = hardware.nodes if hardware.allocated and job.stage == "train" else 1
    # Some GPU containers set these for every process.
    environment = {name: value for name, value in os.environ.items() if name not in RANK_VARIABLES}

    with ExitStack() as held:
        if not hardware.allocated:
            claimed = claim_gpus(gpus, folder.path.parents[1], held, hardware.jobs_per_gpu)
            if gpus := len(claimed):
                environment["CUDA_VISIBLE_DEVICES"] = ",".join(claimed)
        lock = held.enter_context(folder.lock())
        if folder.is_finished():
            return True

        ranks = max(1, gpus // nodes)  # on each node
        threads = max(1, cores() // ranks)
        environment.setdefault("FREERUN_DEVICE", "cuda" if gpus else "cpu")
        environment |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
        environment.setdefault("GOMP_SPINCOUNT", str(SPINS))
        remove(folder.error_file)
        remove(folder.output)
        folder.output.mkdir()
        saved_before = folder.status().get("saved_step", 0)
        _say(log, f"{job.title} starts on {socket.gethostname()}, in {folder.path}")
        _say(log, f"nodes: {nodes}, ranks: {ranks * nodes}, threads a rank: {threads}")

        status = _supervise(_command(folder, nodes, ranks, threads), environment, log, lock)
        if folder.is_finished():
            folder.drop_checkpoints()
            _say(log, "finished")
            return True
        saved = folder.status().get("saved_step", 0)
        if status and not folder.error():
            folder.fail(_cause(status))
        _say(log, f"failed: {folder.error()}" if status else f"stopped; step {saved} is saved")
        # Requeuing costs none of Snakemake's retries, so only a job that gets nowhere runs out.
        if hardware.allocated and not status and saved > saved_before:
            slurm.requeue_this_job()
        return False


def _command(folder: JobFolder, nodes: int, ranks: int, threads: int) -> list[str]:
    # Over several nodes Slurm itself signals the ranks, and ends them with the job.
    worker = [WORKER, str(folder.path), *(["--follow"] if nodes == 1 else [])]
    if nodes * ranks == 1:
        return [*PYTHON, *worker]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {
        "nnodes": nodes,
        "nproc-per-node": ranks,
        "master-addr": socket.gethostname() if nodes > 1 else "127.0.0.1",
        "master-port": port,
        "signals-to-handle": "SIGQUIT",
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    torchrun = shlex.join([*PYTHON, "torch.distributed.run", *flags])
    node = "$SLURM_NODEID" if nodes > 1 else "0"
    # Signals to stop are for the ranks. torchrun would act on them too, and cut their save short.
    script = f'trap "" INT TERM HUP USR1; exec {torchrun} --node-rank={node} --no-python "$@"'
    command = ["sh", "-c", script, "sh", *PYTHON, *worker]
    return [*slurm.on_every_node(nodes, ranks * threads), *command] if nodes > 1 else command


def _supervise(command: list[str], environment: dict[str, str], log: IO[str], lock: IO[str]) -> int:
    """The exit status, or 0 if a signal stopped the work."""
    stopped = False
    reading, writing = os.pipe()

    def pass_on(number: int, _: object) -> None:
        nonlocal stopped
        stopped = True
        with suppress(OSError):
            os.write(writing, bytes([number if number == signal.SIGUSR1 else signal.SIGTERM]))

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves SIGHUP
            signal.signal(number, pass_on)
    # The work shares the lock, so that no second attempt starts while it outlives this process.
    status = subprocess.call(
        command, stdin=reading, stdout=log, stderr=log, env=environment, pass_fds=[lock.fileno()]
    )
    return 0 if stopped else status


def _cause(status: int) -> str:
    ending = f"got signal {-status}" if status < 0 else f"exited with status {status}"
    return f"A process of this job {ending}. If its log gives no reason, memory may have run out."


def _say(log: IO[str], message: str) -> None:
    print(time.strftime("[%Y-%m-%d %H:%M:%S]"), message, file=log, flush=True)
