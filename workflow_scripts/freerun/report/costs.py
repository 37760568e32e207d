"""What a training run cost, from its log and its record."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from freerun.files import read_lines
from freerun.report.results import Result


@dataclass(frozen=True)
class Cost:
    updates: int
    seconds: float
    """On preparation and updates, without validation."""
    preparation_seconds: float
    peak_memory: int | None
    """In bytes. Earlier versions did not record it."""
    hardware: str

    @property
    def seconds_an_update(self) -> float:
        return (self.seconds - self.preparation_seconds) / self.updates


def run_cost(result: Result) -> Cost | None:
    """None if the row is not trained, or not yet."""
    if not (result.run and result.record and result.record["budget"]["steps"]):
        return None
    log = [json.loads(line) for line in read_lines(result.run / "log.jsonl")]
    preparation = max((row["seconds"] for row in log if row["step"] <= 0), default=0.0)
    record = result.record
    hardware = f"{record['ranks']} × {record['device']}, {record['precision']}"
    if record["device"] == "cpu" and (threads := record.get("threads")):
        hardware += f", {threads} thread{'s' * (threads > 1)}"
    last = log[-1]
    return Cost(last["step"], last["seconds"], preparation, record.get("peak_memory"), hardware)


def costs_by_seed(results: Iterable[Result]) -> dict[int, Cost]:
    return {result.seed: cost for result in results if (cost := run_cost(result))}


def relative(ours: Mapping[int, Cost], theirs: Mapping[int, Cost], what: str) -> float | None:
    """One row's seconds over another's, on the seeds that both have."""
    seeds = ours.keys() & theirs.keys()
    total, base = (sum(getattr(costs[seed], what) for seed in seeds) for costs in (ours, theirs))
    return total / base if base else None
