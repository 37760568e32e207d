"""`freerun job`: the one command that rules call."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def job(
    folder: Annotated[Path, Argument(help="The job's folder in results/.store.")],
    gpus: Annotated[int, Option(min=0, help="GPUs for training, over all nodes.")] = 1,
    nodes: Annotated[int, Option(min=1, help="Nodes for training, with --allocated.")] = 1,
    allocated: Annotated[
        bool, Option("--allocated", help="A scheduler has set the devices aside.")
    ] = False,
    jobs_per_gpu: Annotated[int, Option(min=1, help="Jobs that may share a GPU.")] = 1,
    log: Annotated[Path | None, Option(help="Append messages to this file.")] = None,
) -> None:
    """Run or resume one planned job, as the rules do."""
    from freerun.study.running.launcher import Hardware, run_job
    from freerun.study.store import JobFolder

    hardware = Hardware(gpus, nodes, allocated, jobs_per_gpu)
    if log:
        log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8") if log else nullcontext(sys.stderr) as stream:
        finished = run_job(JobFolder(folder.resolve()), hardware, stream)
    raise typer.Exit(0 if finished else 1)
