"""The CSV file of a table of scores: a line for each row, metric and test."""

from collections.abc import Iterator
from dataclasses import astuple

from freerun.report.comparison import Comparison
from freerun.report.panels import Panel
from freerun.report.published import Printed, printed, quoted_rows
from freerun.report.selection import Line

GAIN = ["gain", "gain_low", "gain_high", "p_value"]
FIELDS = [
    *["dataset", "model", "split", "strategy", "label", "control", "metric", "seeds", "segments"],
    *["score", "standard_error", *GAIN, "p_holm", "verdict", "signature", "collapsed_seeds"],
    *["block", "comparison", "test", "compared_seeds", "missing_seeds", "failed_seeds"],
    *["higher_is_better", "chosen", "published", "published_error", "published_difference"],
    *["published_source", "quoted"],
]

Record = dict[str, object]


def records(comparison: Comparison) -> list[list[object]]:
    return [
        [(common | record).get(field) for field in FIELDS]
        for panel in comparison.panels
        for common in [{"dataset": panel.dataset, "model": panel.model, "split": panel.split}]
        for record in _of_panel(comparison, panel)
    ]


def _of_panel(comparison: Comparison, panel: Panel) -> Iterator[Record]:
    spec, metrics = comparison.spec, comparison.metrics(panel)
    for block in spec.blocks:
        for line in comparison.lines(panel, block):
            for metric in metrics:
                for record in _of_line(comparison, panel, line, metric):
                    yield record | {"block": block.title}
    for metric in metrics:
        for label in quoted_rows(spec, panel, metric):
            theirs = _published(comparison, printed(spec, panel, metric, label, quoted=True), None)
            yield {"label": label, "metric": metric, "quoted": True, **theirs}


def _of_line(comparison: Comparison, panel: Panel, line: Line, metric: str) -> Iterator[Record]:
    row = panel.rows[line.strategy]
    scores, lacks = row.of(metric), list(row.lacks(metric).values())
    theirs = printed(comparison.spec, panel, metric, row.strategy, quoted=False)
    record: Record = {
        "strategy": row.strategy,
        "label": row.label,
        "metric": metric,
        "seeds": len(scores),
        "segments": panel.segments or None,
        "score": row.mean(metric),
        "standard_error": row.standard_error(metric),
        "signature": scores[0].signature if scores else None,
        "collapsed_seeds": len(row.collapses),
        "missing_seeds": lacks.count("missing"),
        "failed_seeds": lacks.count("failed"),
        "higher_is_better": panel.higher_is_better(metric),
        "chosen": row.chosen,
        **_published(comparison, theirs, row.mean(metric)),
    }
    if not line.rivals:
        yield record
    kinds = ["equal_arithmetic" if line.at_equal_arithmetic else "reference", "against"]
    for rival, kind in zip(line.rivals, kinds, strict=False):
        test: Record = {"control": rival, "comparison": kind, "test": comparison.spec.test}
        if found := comparison.difference(panel, metric, row.strategy, rival):
            test |= dict(zip(GAIN, astuple(found.gain), strict=True))
            test |= {
                "p_holm": found.p_holm,
                "verdict": found.verdict,
                "compared_seeds": found.seeds,
            }
        yield record | test


def _published(comparison: Comparison, theirs: Printed | None, ours: float | None) -> Record:
    if not (theirs and comparison.spec.published):
        return {}
    return {
        "published": float(theirs.value),
        "published_error": theirs.error and float(theirs.error),
        "published_difference": None if ours is None else ours - float(theirs.value),
        "published_source": comparison.spec.published.source,
    }
