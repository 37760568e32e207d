"""A paper's scores, looked up for one place in a table."""

from dataclasses import dataclass

from freerun.report.panels import Panel
from freerun.report.specs import PUBLISHED_SCORE, TableSpec


@dataclass(frozen=True)
class Printed:
    """A score as the paper has it."""

    value: str
    error: str | None
    stars: str

    @property
    def text(self) -> str:
        return f"{self.value} ± {self.error}" if self.error else self.value


def printed(spec: TableSpec, panel: Panel, metric: str, row: str, quoted: bool) -> Printed | None:
    metrics = spec.published_metrics(panel.metrics)
    # Without `split` a table has the further test sets too, which the paper did not use.
    if not spec.published or metric not in metrics or panel.split != (spec.split or "test"):
        return None
    rows = (spec.published.quoted if quoted else spec.published.scores).get(panel.model, {})
    scores = rows.get(row, {}).get(panel.dataset)
    match = PUBLISHED_SCORE.fullmatch(scores[metrics.index(metric)] or "") if scores else None
    return Printed(*match.groups()) if match else None


def quoted_rows(spec: TableSpec, panel: Panel, metric: str) -> list[str]:
    labels = spec.published.quoted.get(panel.model, {}) if spec.published else {}
    return [label for label in labels if printed(spec, panel, metric, label, quoted=True)]


def has_published(spec: TableSpec, panel: Panel, metric: str) -> bool:
    ours = (printed(spec, panel, metric, name, quoted=False) for name in panel.rows)
    return any(ours) or bool(quoted_rows(spec, panel, metric))
