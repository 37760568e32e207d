"""A table of scores and gains, as Markdown, LaTeX and CSV."""

import textwrap
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from freerun.files import atomically
from freerun.metrics.formulas import METRICS
from freerun.report.comparison import (
    COLLAPSED,
    Block,
    Cell,
    Comparison,
    blocks_of,
    compare_panels,
    explanations,
    heading,
    signatures,
)
from freerun.report.latex import escape_latex, latex_label
from freerun.report.panels import Row, load_panels
from freerun.report.results import Result
from freerun.report.text import LINE_WIDTH, MARKS, escape_markdown, markdown_table, write_csv

CSV_COLUMNS = [
    *["dataset", "model", "split", "strategy", "label", "control", "metric", "seeds", "segments"],
    *["score", "standard_error", "gain", "gain_low", "gain_high", "p_value", "p_holm", "verdict"],
    *["signature", "collapsed_seeds"],
]


def write_table(results: list[Result], name: str, output: Path) -> None:
    """Write `output/<name>.{md,tex,csv}`, with a block for each dataset and model."""
    comparisons = compare_panels(load_panels(results))
    for suffix, text in {"md": markdown(comparisons), "tex": latex(comparisons)}.items():
        with atomically(output / f"{name}.{suffix}") as partial:
            partial.write_text(text, encoding="utf-8")
    write_csv(output / f"{name}.csv", CSV_COLUMNS, csv_rows(comparisons))


def csv_rows(comparisons: list[Comparison]) -> Iterator[list[object]]:
    for comparison in comparisons:
        panel = comparison.panel
        for (strategy, metric), cell in comparison.cells.items():
            row = panel.rows[strategy]
            yield [
                *[panel.dataset, panel.model, panel.split, strategy, row.label, row.control],
                *[metric, len(row.scores), panel.segments, cell.mean, cell.standard_error],
                *(astuple(cell.gain) if cell.gain else [None] * 4),
                *[cell.p_holm, cell.verdict, row.of(metric)[0].signature, len(row.collapses)],
            ]


def score_text(cell: Cell) -> str:
    error = "" if cell.standard_error is None else f" ± {cell.standard_error:.2f}"
    return f"{cell.mean:.2f}{error}"


def tags(comparison: Comparison, row: Row) -> str:
    """With several controls, a number ties each row to its own. A dagger marks a collapse."""
    names = [control.strategy for control in comparison.controls]
    name = row.control or row.strategy
    number = f" ({names.index(name) + 1})" if len(names) > 1 and name in names else ""
    return number + (f" {COLLAPSED}" if row.collapses else "")


def measures(block: Block) -> list[tuple[Comparison, str]]:
    """Each test set with each metric, which has a column of scores and one of gains."""
    return [(comparison, metric) for comparison in block for metric in comparison.panel.metrics]


def header(block: Block) -> list[str]:
    titles = ["strategy"]
    for comparison, metric in measures(block):
        label = (f"{comparison.panel.split} " if len(block) > 1 else "") + METRICS[metric].label
        titles += [label, f"{label} gain"]
    return titles


def markdown(comparisons: list[Comparison]) -> str:
    blocks = []
    for block in blocks_of(comparisons):
        blocks += [f"## {escape_markdown(heading(block))}", markdown_block(block)]
    notes = map(escape_markdown, explanations(comparisons))
    blocks.append("\n".join(textwrap.fill(note, LINE_WIDTH) for note in notes))
    signed = signatures([comparison.panel for comparison in comparisons])
    blocks.append("\n".join(f"- {escape_markdown(name)}: `{text}`" for name, text in signed))
    return "\n\n".join(blocks) + "\n"


def markdown_block(block: Block) -> str:
    rows = block[0].panel.rows.values()
    columns = [[escape_markdown(row.label) + tags(block[0], row) for row in rows]]
    for comparison, metric in measures(block):
        cells = [comparison.cells[row.strategy, metric] for row in rows]
        columns += [[score_text(cell) for cell in cells], aligned_gains(cells)]
    return markdown_table(
        [list(map(escape_markdown, header(block))), *map(list, zip(*columns, strict=True))]
    )


def aligned_gains(cells: list[Cell]) -> list[str]:
    """The intervals are padded to one width, so that the gains and marks line up."""
    intervals = [f"[{c.gain.low:+.2f}, {c.gain.high:+.2f}]" if c.gain else "" for c in cells]
    width = max(map(len, intervals))
    return [
        f"{cell.gain.value:+.2f} {MARKS[cell.verdict]} {interval:>{width}}"
        if cell.gain
        else "control"
        for cell, interval in zip(cells, intervals, strict=True)
    ]


def latex(comparisons: list[Comparison]) -> str:
    """A `tabular` and its notes, to `\\input` inside a float with the paper's own caption."""
    blocks = blocks_of(comparisons)
    metrics = max(len(measures(block)) for block in blocks)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{@{{}}l{'rr@{~}l' * metrics}@{{}}}}",
    ]
    for index, block in enumerate(blocks):
        first, *titles = map(escape_latex, header(block))
        spans = [
            rf"{score} & \multicolumn{{2}}{{c}}{{{gain}}}"
            for score, gain in zip(titles[::2], titles[1::2], strict=True)
        ]
        summary = rf"\textbf{{{escape_latex(heading(block))}}}"
        lines += [
            r"\midrule" if index else r"\toprule",
            rf"\multicolumn{{{1 + 3 * metrics}}}{{@{{}}l}}{{{summary}}} \\",
            " & ".join([first, *spans]) + r" \\",
            r"\midrule",
            *(latex_row(block, row) for row in block[0].panel.rows.values()),
        ]
    signed = signatures([comparison.panel for comparison in comparisons])
    lines += [r"\bottomrule", r"\end{tabular}", r"\par\smallskip\raggedright"]
    lines += map(escape_latex, explanations(comparisons))
    lines += [rf"\par {escape_latex(f'{name}: {text}')}" for name, text in signed]
    return "\n".join([*lines, r"\par\endgroup"]) + "\n"


def latex_row(block: Block, row: Row) -> str:
    entries = [latex_label(row.label, row.strategy) + escape_latex(tags(block[0], row))]
    for comparison, metric in measures(block):
        cell = comparison.cells[row.strategy, metric]
        entries.append(escape_latex(score_text(cell)))
        if gain := cell.gain:
            mark = escape_latex(MARKS[cell.verdict].strip()) or r"\phantom{$\uparrow$}"
            interval = rf"{{\scriptsize $[{gain.low:+.2f}, {gain.high:+.2f}]$}}"
            entries += [f"${gain.value:+.2f}${mark}", interval]
        else:
            entries.append(r"\multicolumn{2}{c}{control}")
    return " & ".join(entries) + r" \\"
