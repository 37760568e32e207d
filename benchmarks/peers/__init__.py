"""The other toolkits' sides of the benchmark. They read token ids, and never import freerun."""

from pathlib import Path

PAD, BOS, EOS = 0, 2, 3
SMOOTHING, BEAM = 0.1, 4


def read_ids(path: str | Path) -> list[list[int]]:
    """With EOS."""
    return [[*map(int, line.split()), EOS] for line in Path(path).read_text().splitlines()]


def write_ids(path: str | Path, rows: list[list[int]]) -> None:
    lines = (" ".join(str(token) for token in row if token > EOS) + "\n" for row in rows)
    partial = Path(f"{path}.partial")  # a contender can be stopped at any moment
    partial.write_text("".join(lines))
    partial.rename(path)
