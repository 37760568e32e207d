"""`freerun init` and `freerun run`: the workflow, from any folder."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from freerun.errors import UserError

PACKAGE = Path(__file__).parents[1]
# A wheel has the workflow inside the package, and a clone has it at the top.
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").exists() else PACKAGE.parents[1]
DEFAULT_STUDY = Path("config.yaml")


def init(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = DEFAULT_STUDY,
) -> None:
    """Write a commented study file to start from."""
    if path.exists():
        raise UserError(f"{path} exists already. Name another file, as in `freerun init new.yaml`.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((WORKFLOW / DEFAULT_STUDY).read_bytes())
    option = "" if path == DEFAULT_STUDY else f" --configfile {shlex.quote(str(path))}"
    typer.echo(f"Wrote {path}. Edit it, or start at once with: freerun run{option}")


def run(context: typer.Context) -> None:
    """Run a study, on all cores unless told otherwise.

    \b
    The arguments are Snakemake's, with targets first:
      freerun run                           run config.yaml
      freerun run --configfile mine.yaml    run another study
      freerun run ss_decoding               build one row
      freerun run table3                    build one table
      freerun run --config seeds=1          narrow it to some datasets, models or seeds
      freerun run --profile slurm           submit the jobs to Slurm
      freerun run --dry-run                 list the jobs
    """
    from freerun.study.document import Document

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", type=Path, default=[])
    parser.add_argument("--profile", "--executor", "--jobs", "-j", dest="decides_cores", nargs="?")
    given, _ = parser.parse_known_args(context.args)
    if given.configfile:  # Snakemake reads it first, and would not name the line of a fault
        Document(choose_study(given.configfile))

    arguments = ["--quiet", "host", *([] if given.decides_cores else ["--cores", "all"])]
    arguments += ["--snakefile", str(WORKFLOW / "Snakefile")]
    for argument in context.args:
        if argument == "--profile=slurm":
            argument = f"--profile={WORKFLOW / 'slurm'}"
        elif argument == "slurm" and arguments[-1] == "--profile":
            argument = str(WORKFLOW / "slurm")
        arguments.append(argument)
    command = [sys.executable, "-P", "-m", "snakemake", *arguments]
    os.execve(sys.executable, command, os.environ | {"FREERUN_QUIET": "1"})


def choose_study(files: Sequence[Path]) -> Path:
    """The study that Snakemake's arguments name. It replaces config.yaml; nothing is merged."""
    if len(files) > 1:
        raise UserError("A study is one whole file. Give one --configfile, after any targets.")
    return Path(os.path.relpath(files[0])) if files else DEFAULT_STUDY
