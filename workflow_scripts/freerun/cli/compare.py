"""`freerun compare`: test any systems' output files against a baseline's."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def compare(
    baseline: Annotated[Path, Argument(help="The baseline's output, one segment a line.")],
    systems: Annotated[list[Path], Argument(help="The outputs to test against it.")],
    reference: Annotated[list[Path], Option(help="The reference file; repeat for several.")],
    metric: Annotated[
        list[str] | None, Option(help="bleu or chrf; repeat for both.", show_default="bleu")
    ] = None,
    language: Annotated[
        str,
        Option(help="The target language, which picks BLEU's tokeniser; needed for zh, ja, ko."),
    ] = "en",
    resamples: Annotated[int, Option(min=1, help="The number of bootstrap resamples.")] = 10_000,
    as_json: Annotated[
        bool, Option("--json", help="Print one object for each system and metric.")
    ] = False,
) -> None:
    """Score output files, and test each against the baseline with a paired bootstrap."""
    from freerun.metrics.systems import compare_systems
    from freerun.report.systems import systems_table, warnings

    files = [baseline, *systems]
    scores = compare_systems(files, reference, metric or ["bleu"], language, resamples)
    for warning in warnings(scores):
        typer.echo(f"Warning: {warning}", err=True)
    if as_json:
        typer.echo(json.dumps([asdict(score) for score in scores], indent=1))
    else:
        typer.echo(systems_table(scores, resamples))
