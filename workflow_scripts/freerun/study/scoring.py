"""The metrics of a dataset, and the jobs that score an output with them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from freerun.errors import UserError
from freerun.metrics.formulas import DEFAULT_METRICS
from freerun.metrics.options import MetricOptions, check
from freerun.study.datasets import Data
from freerun.study.document import Document, Location
from freerun.study.plan import Plan
from freerun.study.schema import Study, changed
from freerun.study.sources import source_digest


@dataclass(frozen=True)
class Scoring:
    """What one `score` job computes. With nothing set, the task's own metrics."""

    settings: dict[str, Any] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)

    def add_job(self, plan: Plan, name: str, data: Data, split: str, output: str | None) -> str:
        """Without an `output`, the source is scored."""
        settings = {"split": split, "language": data.target_language} | data.unusual_task
        needs = {"corpus": data.scored[split]} | ({"output": output} if output else {})
        added = f"/{self.context['added']}" if "added" in self.context else ""
        return plan.add(
            "score",
            name + added,
            settings | self.settings,
            needs=needs,
            digests=self.digests,
            context=self.context,
        )


def scorings(
    study: Study, data: Data, document: Document, digest: Callable[[Path], str]
) -> tuple[list[str], list[Scoring]]:
    """The metrics' names, and their jobs. Each added one has its own, so it reruns no other."""
    sections: dict[Location, dict[str, MetricOptions]] = {
        ("metrics",): study.metrics,
        ("datasets", data.name, "metrics"): study.datasets[data.name].metrics,
    }
    given: dict[str, MetricOptions] = {}
    for location, metrics in sections.items():
        for name, options in metrics.items():
            try:
                check(name, options, document.path.parent)
            except UserError as error:
                raise document.error((*location, name), str(error)) from None
            given[name] = options.resolved(document.path.parent)

    usual = {name: changed(given.pop(name, MetricOptions())) for name in DEFAULT_METRICS[data.task]}
    first = Scoring({"metrics": usual} if any(usual.values()) else {})
    added = [_added(name, given[name], digest) for name in sorted(given)]
    return [*usual, *sorted(given)], [first, *added]


def _added(name: str, options: MetricOptions, digest: Callable[[Path], str]) -> Scoring:
    """The contents of a user's file or model enter the key, and where they lie does not."""
    keys, paths, digests = changed(options), {}, {}
    if options.file:
        paths["file"] = keys.pop("file")
        digests["file"] = source_digest(options.file)
    if options.model and (folder := Path(options.model)).is_absolute():
        paths["model"] = keys.pop("model")
        digests = {file.name: digest(file) for file in sorted(folder.glob("*")) if file.is_file()}
    return Scoring({"metrics": {name: keys}}, digests, {"added": name, "paths": paths})
