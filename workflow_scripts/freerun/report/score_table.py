"""A table of scores and gains, in either layout."""

from dataclasses import replace

from freerun.report.comparison import Comparison
from freerun.report.measures import Measure
from freerun.report.notes import COLLAPSED, QUOTED, RIVAL, explanations, signatures
from freerun.report.panels import Panel
from freerun.report.score_records import FIELDS, records
from freerun.report.selection import Line
from freerun.report.specs import Block
from freerun.report.table import Cell, Column, Part, Section, Table, name_cell
from freerun.report.text import counted

NAMES = Column("strategy", is_text=True)
MOST_COLUMNS = 12  # of numbers, that a page has room for


def score_table(name: str, comparison: Comparison) -> Table:
    layout, spec = Layout(comparison), comparison.spec
    parts = layout.stacked() if spec.layout == "stacked" else layout.side_by_side()
    notes = explanations(comparison, layout.has_numbers)
    return Table(
        name, spec.caption, parts, notes, signatures(comparison), FIELDS, records(comparison)
    )


class Layout:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.spec = comparison, comparison.spec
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
                    measures.append(Measure(self.comparison, metric, {model: panel}))
                    label = (f"{panel.split} " if len(panels) > 1 else "") + panel.label(metric)
                    _, *titles = measures[-1].titles
                    columns += [Column(label), *(Column(f"{label} {title}") for title in titles)]
            sizes = [f"{p.split}: {_size(p)}" for p in panels] + [counted(panels[0].seeds, "seed")]
            title = f"{panels[0].title} ({', '.join(sizes)})"
            parts.append(Part(title, columns, self.sections(model, "", measures)))
        return parts

    def side_by_side(self) -> list[Part]:
        """A part for each metric, or two if one has no room for the published scores."""
        grouped: dict[str, dict[tuple[str, str], dict[str, Panel]]]
        grouped = {metric: {} for metric in self.spec.metrics}
        for panel in self.comparison.panels:
            for metric in self.comparison.metrics(panel):
                tests = grouped.setdefault(metric, {})
                tests.setdefault((panel.dataset, panel.split), {})[panel.model] = panel
        parts = []
        for metric, tests in grouped.items():
            measures = [Measure(self.comparison, metric, panels) for panels in tests.values()]
            published = [replace(each, with_gains=False) for each in measures if each.has_published]
            if published and sum(len(each.titles) for each in measures) > MOST_COLUMNS:
                parts.append(
                    self.across([replace(each, with_published=False) for each in measures])
                )
                parts.append(self.across(published))
            elif measures:
                parts.append(self.across(measures))
        return parts

    def across(self, measures: list[Measure]) -> Part:
        """One metric, with the datasets across and the models down."""
        firsts = [next(iter(each.panels.values())) for each in measures]
        splits = list(dict.fromkeys(panel.split for panel in firsts))
        columns = [NAMES]
        for measure, panel in zip(measures, firsts, strict=True):
            group = panel.dataset_label + (f" {panel.split}" if len(splits) > 1 else "")
            columns += [Column(title, group) for title in measure.titles]
        models = {model: p.model_label for each in measures for model, p in each.panels.items()}
        sections = [s for model in models for s in self.sections(model, models[model], measures)]
        label = firsts[0].label(measures[0].metric)
        label += "" if measures[0].with_gains else ", beside the published scores"
        title = f"{label} ({', '.join(splits)}, {counted(firsts[0].seeds, 'seed')})"
        return Part(title, columns, sections)

    def sections(self, model: str, title: str, measures: list[Measure]) -> list[Section]:
        """One for each block. The rows that a paper quotes lead the first."""
        panels = [each.panels[model] for each in measures if model in each.panels]
        rows = []
        for label in dict.fromkeys(label for each in measures for label in each.quoted_rows(model)):
            cells = (cell for each in measures for cell in each.quoted_cells(model, label))
            rows.append([Cell(f"{label} {QUOTED}"), *cells])
        sections = []
        for block in self.spec.blocks:
            lines = list(dict.fromkeys(e for p in panels for e in self.comparison.lines(p, block)))
            for line in lines:
                cells = (cell for each in measures for cell in each.cells(model, block, line))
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


def _size(panel: Panel) -> str:
    return counted(panel.segments, "segment") if panel.segments else "not scored yet"
