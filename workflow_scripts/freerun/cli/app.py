"""The list of commands."""

from typing import Annotated

import typer

import freerun
from freerun.cli.compare import compare
from freerun.cli.export import export
from freerun.cli.inspect import inspect
from freerun.cli.job import job
from freerun.cli.report import report
from freerun.cli.strategies import strategies
from freerun.cli.study import clean, plan, status
from freerun.cli.translate import translate
from freerun.cli.workflow import init, run

app = typer.Typer(
    help=freerun.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.command()(init)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
for command in (plan, status, report, clean, strategies, inspect, compare, translate, export, job):
    app.command()(command)


@app.callback(invoke_without_command=True)
def options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        typer.echo(f"freerun {freerun.__version__}")
        raise typer.Exit
