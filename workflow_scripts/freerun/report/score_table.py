"""A table of scores and gains, in either layout."""

from dataclasses import dataclass

from freerun.report.comparison import Comparison
from freerun.report.notes import COLLAPSED, INCOMPLETE, QUOTED, RIVAL, explanations, signatures
from freerun.report.panels import Panel, Row
from freerun.report.published import has_published, printed, quoted_rows
from freerun.report.score_records import FIELDS, records
from freerun.report.selection import Line
from freerun.report.specs import Block
from freerun.report.table import ABSENT, Cell, Column, Part, Section, Table, name_cell
from freerun.report.text import MARKS, counted

NAMES = Column("strategy", is_text=True)


@dataclass(frozen=True)
class Measure:
    """One metric on one test set, which has a group of columns."""

    metric: str
    panels: dict[str, Panel]  # by model
    has_published: bool


def score_table(name: str, comparison: Comparison) -> Table:
    layout, spec = Layout(comparison), comparison.spec
    parts = layout.stacked() if spec.layout == "stacked" else layout.side_by_side()
    notes = explanations(comparison, layout.has_numbers)
    return Table(
        name, spec.caption, parts, notes, signatures(comparison), FIELDS, records(comparison)
    )


def score_cell(panel: Panel, row: Row, metric: str) -> Cell:
    mean, error, lacks = row.mean(metric), row.standard_error(metric), row.lacks(metric)
    if mean is None:
        return Cell("failed" if "failed" in lacks.values() else "missing")
    digits = panel.digits(metric)
    text = f"{mean:.{digits}f}" + ("" if error is None else f" ± {error:.{digits}f}")
    return Cell(text, INCOMPLETE if lacks else "")


class Layout:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.spec = comparison, comparison.spec
        self.has_rival = any(block.against for block in self.spec.blocks)
        self.has_numbers = False

    def stacked(self) -> list[Part]:
        """A part for each dataset and model, with its test sets and metrics across."""
        grouped: dict[tuple[str, str], list[Panel]] = {}
        for panel in self.comparison.panels:
            grouped.setdefault((panel.dataset, panel.model), []).append(panel)
        parts = []
        for (_, model), panels in grouped.items():
            measures, columns = [], [NAMES]
            for panel in panels:
                for metric in self.comparison.metrics(panel):
                    measures.append(self.measure(metric, [panel]))
                    label = (f"{panel.split} " if len(panels) > 1 else "") + panel.label(metric)
                    _, *titles = self.titles(measures[-1])
                    columns += [Column(label), *(Column(f"{label} {title}") for title in titles)]
            sizes = [f"{p.split}: {_size(p)}" for p in panels] + [counted(panels[0].seeds, "seed")]
            title = f"{panels[0].title} ({', '.join(sizes)})"
            parts.append(Part(title, columns, self.sections(model, "", measures)))
        return parts

    def side_by_side(self) -> list[Part]:
        """A part for each metric, with the datasets that have it across, and the models down."""
        grouped: dict[str, dict[tuple[str, str], list[Panel]]] = {m: {} for m in self.spec.metrics}
        for panel in self.comparison.panels:
            for metric in self.comparison.metrics(panel):
                tests = grouped.setdefault(metric, {})
                tests.setdefault((panel.dataset, panel.split), []).append(panel)
        parts = []
        for metric, tests in filter(lambda item: item[1], grouped.items()):
            splits = list(dict.fromkeys(split for _, split in tests))
            measures, columns = [], [NAMES]
            for (_, split), panels in tests.items():
                measures.append(self.measure(metric, panels))
                group = panels[0].dataset_label + (f" {split}" if len(splits) > 1 else "")
                columns += [Column(title, group) for title in self.titles(measures[-1])]
            models = {panel.model: panel for panels in tests.values() for panel in panels}
            sections = [
                section
                for model, panel in models.items()
                for section in self.sections(model, panel.model_label, measures)
            ]
            first = next(iter(models.values()))
            title = f"{first.label(metric)} ({', '.join(splits)}, {counted(first.seeds, 'seed')})"
            parts.append(Part(title, columns, sections))
        return parts

    def measure(self, metric: str, panels: list[Panel]) -> Measure:
        published = any(has_published(self.spec, panel, metric) for panel in panels)
        return Measure(metric, {panel.model: panel for panel in panels}, published)

    def titles(self, measure: Measure) -> list[str]:
        rises = all(panel.higher_is_better(measure.metric) for panel in measure.panels.values())
        return [
            *["score", "gain" if rises else "change"],
            *[f"vs {RIVAL}"] * self.has_rival,
            *["published", "Δ"] * measure.has_published,
        ]

    def sections(self, model: str, title: str, measures: list[Measure]) -> list[Section]:
        """One for each block. The rows that a paper quotes lead the first."""
        here = [(each, each.panels[model]) for each in measures if model in each.panels]
        labels = (label for each, p in here for label in quoted_rows(self.spec, p, each.metric))
        rows = [
            [
                Cell(f"{label} {QUOTED}"),
                *(c for m in measures for c in self.quoted(m, model, label)),
            ]
            for label in dict.fromkeys(labels)
        ]
        sections = []
        for block in self.spec.blocks:
            panels = [panel for _, panel in here]
            lines = list(dict.fromkeys(e for p in panels for e in self.comparison.lines(p, block)))
            for line in lines:
                cells = (cell for each in measures for cell in self.cells(each, model, block, line))
                rows.append([self.name(panels, block, lines, line), *cells])
            if lines:
                sections.append(Section(": ".join(filter(None, [title, block.title])), rows))
                rows = []
        return sections

    def name(self, panels: list[Panel], block: Block, lines: list[Line], line: Line) -> Cell:
        """With several controls, a number ties each row to its own. A dagger marks a collapse."""
        rows = [panel.rows[line.strategy] for panel in panels if line.strategy in panel.rows]
        used = {each.reference for each in lines}
        references = list(dict.fromkeys(each.strategy for each in lines if each.strategy in used))
        tags = ", at equal arithmetic" if line.at_equal_arithmetic else ""
        if len(references) > 1 and (own := line.reference or line.strategy) in references:
            tags += f" ({references.index(own) + 1})"
            self.has_numbers = True
        tags += f" {RIVAL}" * (line.strategy == block.against)
        tags += f" {COLLAPSED}" * any(row.collapses for row in rows)
        return name_cell(rows[0].label, line.strategy, tags)

    def cells(self, measure: Measure, model: str, block: Block, line: Line) -> list[Cell]:
        panel, metric = measure.panels.get(model), measure.metric
        if panel is None or line not in self.comparison.lines(panel, block):
            return [Cell(ABSENT), *[Cell()] * (len(self.titles(measure)) - 1)]
        row = panel.rows[line.strategy]
        base = Cell("reference" if block.reference else "control")
        cells = [score_cell(panel, row, metric)]
        cells.append(self.gain(panel, metric, row, line.reference) if line.reference else base)
        if self.has_rival:
            cells.append(self.gain(panel, metric, row, line.against) if line.against else Cell())
        if measure.has_published:
            theirs, ours = printed(self.spec, panel, metric, row.strategy, False), row.mean(metric)
            cells.append(Cell(theirs.text, theirs.stars) if theirs else Cell(ABSENT))
            if theirs and ours is not None:
                cells.append(Cell(f"{ours - float(theirs.value):+.{panel.digits(metric)}f}"))
            else:
                cells.append(Cell())
        return cells

    def quoted(self, measure: Measure, model: str, label: str) -> list[Cell]:
        cells = [Cell(ABSENT), *[Cell()] * (len(self.titles(measure)) - 1)]
        if measure.has_published and (panel := measure.panels.get(model)):
            theirs = printed(self.spec, panel, measure.metric, label, quoted=True)
            cells[-2] = Cell(theirs.text, theirs.stars) if theirs else Cell(ABSENT)
        return cells

    def gain(self, panel: Panel, metric: str, row: Row, rival: str) -> Cell:
        if not (difference := self.comparison.difference(panel, metric, row.strategy, rival)):
            return Cell()
        gain, number = difference.gain, f"+.{panel.digits(metric)}f"
        marks = 2 if difference.p_holm < (self.spec.double_mark or 0) else 1
        interval = f"[{gain.low:{number}}, {gain.high:{number}}]"
        return Cell(
            f"{gain.value:{number}}",
            MARKS[difference.verdict].strip() * marks,
            interval if self.spec.layout == "stacked" else "",
        )


def _size(panel: Panel) -> str:
    return counted(panel.segments, "segment") if panel.segments else "not scored yet"
