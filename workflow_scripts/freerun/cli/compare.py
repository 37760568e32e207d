"""`freerun compare`: test any systems' output files against a baseline's."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option


def compare(
    baseline: Annotated[Path, Argument(help="The baseline's output, one segment a line.")],
    systems: Annotated[list[Path], Argument(help="The outputs to test against it.")],
    reference: Annotated[list[Path], Option(help="The reference file; repeat for several.")],
    metric: Annotated[
        list[str] | None,
        Option(
            help="bleu, chrf, rouge1, rouge2, rougeL, rougeLsum, bleu_tokenized, bleu_nltk, "
            "bertscore or your own FILE.py; repeat for several. Options follow as NAME:key=value.",
            show_default="bleu, or all of ROUGE for summaries",
        ),
    ] = None,
    language: Annotated[
        str, Option(help="The target language, which picks tokenisers and stemming.")
    ] = "en",
    task: Annotated[
        Literal["translation", "summarization"],
        Option(help="In summaries, <n> is a sentence break for every metric."),
    ] = "translation",
    source: Annotated[Path | None, Option(help="The sources, for a metric of your own.")] = None,
    field: Annotated[str, Option(help="The key of the text in .jsonl files.")] = "text",
    test: Annotated[
        Literal["two_sided", "koehn"], Option(help="koehn is the one-sided test of Koehn (2004).")
    ] = "two_sided",
    resamples: Annotated[int, Option(min=1, help="The number of bootstrap resamples.")] = 10_000,
    as_json: Annotated[
        bool, Option("--json", help="Print one object for each system and metric.")
    ] = False,
) -> None:
    """Score output files, and test each against the baseline with a paired bootstrap."""
    from freerun.metrics.formulas import DEFAULT_METRICS
    from freerun.metrics.scores import read_texts
    from freerun.metrics.systems import compare_systems, parse_metrics
    from freerun.report.systems import systems_table, warnings

    usual = ["bleu"] if task == "translation" else list(DEFAULT_METRICS[task])
    metrics = parse_metrics(metric or usual)
    files = [baseline, *systems]
    texts = read_texts(files, reference, language, source, field)
    scores = compare_systems(files, texts, metrics, task, test, resamples)
    for warning in warnings(scores):
        typer.echo(f"Warning: {warning}", err=True)
    if as_json:
        typer.echo(json.dumps([asdict(score) for score in scores], indent=1))
    else:
        typer.echo(systems_table(scores, test, resamples))
