"""`tables/data`: what each dataset holds, what cleaning dropped, and what overlaps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from freerun.files import atomically
from freerun.report.text import escape_markdown, markdown_table, write_csv

COLUMNS = ["dataset", "split", "what", "pairs"]


def write_data_table(
    summaries: list[tuple[str, dict[str, Any]]], too_long: list[tuple[str, str, int]], output: Path
) -> None:
    """By dataset: each summary of its cleaning, and the pairs over each run's `max_length`."""
    rows = [(dataset, *count) for dataset, summary in summaries for count in _counts(summary)]
    rows += [(dataset, "train", f"over max_length: {run}", n) for dataset, run, n in too_long]
    rows.sort(key=lambda row: (row[0], row[1] != "train"))
    cells = [[*map(escape_markdown, row[:3]), f"{row[3]:,}"] for row in rows]
    with atomically(output / "data.md") as partial:
        partial.write_text(markdown_table([COLUMNS, *cells], 3) + "\n", encoding="utf-8")
    write_csv(output / "data.csv", COLUMNS, rows)


def _counts(summary: dict[str, Any]) -> Iterator[tuple[str, str, int]]:
    for split, kept in summary["pairs"].items():
        if split == "train":
            yield split, "read", kept + sum(summary["dropped"].values())
            for reason, count in summary["dropped"].items():
                yield split, f"dropped: {reason}", count
        yield split, "kept", kept
        for other, count in summary.get("sources_also_in", {}).items():
            yield split, f"source also in {other}", count
