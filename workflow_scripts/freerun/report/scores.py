"""`scores.csv`: every score of a study, one a line."""

from pathlib import Path

from freerun.report.results import Result
from freerun.report.text import write_csv

COLUMNS = ["dataset", "model", "strategy", "seed", "split", "metric", "value"]


def write_scores(results: list[Result], output: Path) -> None:
    rows = [
        [
            result.dataset,
            result.model,
            result.strategy,
            result.seed,
            result.split,
            name,
            value,
        ]
        for result in results
        for metric, score in result.load_scores().items()
        for name, value in {metric: score.value, f"{metric}_raw": score.raw}.items()
        if value is not None
    ]
    write_csv(output / "scores.csv", COLUMNS, rows)
