"""The columns that a table of scores gives one metric on one test set."""

from dataclasses import dataclass

from freerun.metrics.significance import verdict
from freerun.report.comparison import Comparison
from freerun.report.notes import INCOMPLETE, RIVAL
from freerun.report.panels import Panel, Row
from freerun.report.published import Printed, has_published, printed, quoted_rows
from freerun.report.selection import Line
from freerun.report.specs import Block
from freerun.report.table import ABSENT, Cell
from freerun.report.text import MARKS

HOLLOW_MARKS = {"better": "△", "worse": "▽", "": ""}


@dataclass(frozen=True)
class Measure:
    comparison: Comparison
    metric: str
    panels: dict[str, Panel]  # by model
    with_gains: bool = True
    with_published: bool = True  # if there are any

    @property
    def has_rival(self) -> bool:
        return self.with_gains and any(block.against for block in self.comparison.spec.blocks)

    @property
    def has_published(self) -> bool:
        found = (has_published(self.comparison.spec, p, self.metric) for p in self.panels.values())
        return self.with_published and any(found)

    @property
    def titles(self) -> list[str]:
        rises = all(panel.higher_is_better(self.metric) for panel in self.panels.values())
        return [
            "score",
            *["gain" if rises else "change"] * self.with_gains,
            *[f"vs {RIVAL}"] * self.has_rival,
            *["published", "Δ"] * self.has_published,
        ]

    def cells(self, model: str, block: Block, line: Line) -> list[Cell]:
        panel = self.panels.get(model)
        if panel is None or line not in self.comparison.lines(panel, block):
            return self._absent()
        row = panel.rows[line.strategy]
        cells = [score_cell(panel, row, self.metric)]
        if self.with_gains:
            base = Cell("reference" if block.reference else "control")
            cells.append(self._gain(panel, row, line.reference) if line.reference else base)
        if self.has_rival:
            cells.append(self._gain(panel, row, line.against))
        if self.has_published:
            theirs = printed(self.comparison.spec, panel, self.metric, row.strategy, quoted=False)
            ours, difference = row.mean(self.metric), ""
            if theirs and ours is not None:
                difference = f"{ours - float(theirs.value):+.{panel.digits(self.metric)}f}"
            cells += [_printed_cell(theirs), Cell(difference)]
        return cells

    def quoted_rows(self, model: str) -> list[str]:
        panel = self.panels.get(model) if self.with_published else None
        return quoted_rows(self.comparison.spec, panel, self.metric) if panel else []

    def quoted_cells(self, model: str, label: str) -> list[Cell]:
        cells = self._absent()
        if self.has_published and (panel := self.panels.get(model)):
            theirs = printed(self.comparison.spec, panel, self.metric, label, quoted=True)
            cells[-2] = _printed_cell(theirs)
        return cells

    def _absent(self) -> list[Cell]:
        return [Cell(ABSENT), *[Cell()] * (len(self.titles) - 1)]

    def _gain(self, panel: Panel, row: Row, rival: str | None) -> Cell:
        if not (difference := self.comparison.difference(panel, self.metric, row.strategy, rival)):
            return Cell()
        spec, gain, number = (
            self.comparison.spec,
            difference.gain,
            f"+.{panel.digits(self.metric)}f",
        )
        mark = MARKS[difference.verdict].strip()
        mark *= 2 if difference.p_holm < (spec.double_mark or 0) else 1
        if spec.uncorrected_marks and not mark:
            mark = HOLLOW_MARKS[
                verdict(gain.value, gain.p_value, panel.higher_is_better(self.metric))
            ]
        return Cell(
            f"{gain.value:{number}}",
            mark,
            f"[{gain.low:{number}}, {gain.high:{number}}]" if spec.layout == "stacked" else "",
        )


def score_cell(panel: Panel, row: Row, metric: str) -> Cell:
    mean, error, lacks = row.mean(metric), row.standard_error(metric), row.lacks(metric)
    if mean is None:
        return Cell("failed" if "failed" in lacks.values() else "missing")
    digits = panel.digits(metric)
    text = f"{mean:.{digits}f}" + ("" if error is None else f" ± {error:.{digits}f}")
    return Cell(text, INCOMPLETE if lacks else "")


def _printed_cell(theirs: Printed | None) -> Cell:
    return Cell(theirs.text, theirs.stars) if theirs else Cell(ABSENT)
