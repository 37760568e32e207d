"""Tables with a part for each dataset and model: costs, sweeps and diagnostics."""

from collections.abc import Iterable
from statistics import fmean

from freerun.metrics import formulas
from freerun.report.costs import costs_by_seed, relative
from freerun.report.diagnostics import SUMMARY_LABELS, SUMMARY_NOTES, load_diagnostics
from freerun.report.measures import score_cell
from freerun.report.notes import INCOMPLETE
from freerun.report.panels import Panel, Row, in_words, load_panels
from freerun.report.results import BASELINES, Findings
from freerun.report.score_table import NAMES
from freerun.report.selection import chosen, rank
from freerun.report.specs import TableSpec
from freerun.report.table import ABSENT, Cell, Column, Part, Section, Table, name_cell, text_cells

PLACE = ["dataset", "model", "strategy", "label"]
COST_FIELDS = [
    *[*PLACE, "control", "seeds", "updates", "seconds_an_update", "relative_update"],
    *["seconds", "preparation_seconds", "relative_seconds", "peak_memory", "hardware"],
]
COST_TITLES = ["updates", "ms an update", "× control", "time", "× control", "peak memory"]
SWEEP_FIELDS = [
    *PLACE,
    "sweep_of",
    "values",
    "chosen",
    "metric",
    "seeds",
    "score",
    "standard_error",
]
PRECISIONS = ("forced_precision", "free_precision")
CHOSEN = "chosen"


def cost_table(name: str, spec: TableSpec, findings: Findings) -> Table:
    parts, records, hardware = [], [], set()
    for panel in _panels(spec, findings):
        costs = {name: costs_by_seed(row.results.values()) for name, row in panel.rows.items()}
        rows = []
        for row in _ordered(panel, spec):
            if not (own := costs[row.strategy]):
                if not row.first.run:  # or it trains for no updates
                    rows.append(_lacking(row, len(COST_TITLES)))
                continue
            control = (
                {} if row.strategy in BASELINES else costs.get(row.control or row.strategy, {})
            )
            ratios = [relative(own, control, what) for what in ("seconds_an_update", "seconds")]
            updates, update, seconds, preparation = (
                fmean(getattr(cost, what) for cost in own.values())
                for what in ("updates", "seconds_an_update", "seconds", "preparation_seconds")
            )
            memory = max((cost.peak_memory or 0) for cost in own.values()) or None
            kinds = sorted({cost.hardware for cost in own.values()})
            hardware.update(kinds)
            per_update, total = (ABSENT if ratio is None else f"{ratio:.2f}" for ratio in ratios)
            size = f"{memory / 2**30:.2f} GiB" if memory else ABSENT
            texts = [
                f"{updates:,.0f}",
                f"{1000 * update:,.1f}",
                per_update,
                duration(seconds),
                total,
            ]
            rows.append([name_cell(row.label, row.strategy), *text_cells(*texts, size)])
            numbers = [round(updates), update, ratios[0], seconds, preparation, ratios[1], memory]
            records.append([*_place(panel, row), row.control, len(own), *numbers, "; ".join(kinds)])
        parts.append(Part(panel.title, [NAMES, *map(Column, COST_TITLES)], [Section("", rows)]))
    notes = [
        "Means over seeds, and the largest peak. Time includes a method's preparation, and leaves "
        "out validation and the other points of a sweep. Jobs that share a machine slow each other."
    ]
    if hardware:
        warning = " Only runs on the same hardware can be compared." * (len(hardware) > 1)
        notes.append(f"Hardware: {'; '.join(sorted(hardware))}.{warning}")
    return Table(name, spec.caption, parts, notes, [], COST_FIELDS, records)


def duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 5400 else ("min", 60) if seconds >= 90 else ("s", 1)
    return f"{seconds / size:,.1f} {unit}"


def sweep_table(name: str, spec: TableSpec, findings: Findings) -> Table:
    parts, records = [], []
    for panel in _panels(spec, findings):
        metrics = formulas.DEFAULT_METRICS[panel.setup.task] if panel.setup else panel.metrics
        sections: dict[str, Section] = {}
        for point in (row for row in _ordered(panel, spec) if row.first.sweep_of):
            winner = panel.rows[point.first.sweep_of or ""]
            values = in_words(point.first.swept)
            won = values == winner.chosen
            cells = [score_cell(panel, point, metric) for metric in metrics]
            section = sections.setdefault(winner.strategy, Section(winner.label, []))
            section.rows.append([*text_cells(values), *cells, Cell(CHOSEN if won else "")])
            for metric in metrics:
                score = [len(point.of(metric)), point.mean(metric), point.standard_error(metric)]
                records.append(
                    [*_place(panel, point), winner.strategy, values, won, metric, *score]
                )
        columns = [Column("values", is_text=True), *(Column(panel.label(m)) for m in metrics)]
        parts.append(Part(panel.title, [*columns, Column("")], list(sections.values())))
    notes = [
        "Scores on the validation set: means over seeds ± their standard error. The best BLEU, or "
        "mean of ROUGE-1, -2 and -L, is chosen once all are in, and only that point is scored on a "
        f"test set. {INCOMPLETE} marks a score that lacks some seeds."
    ]
    return Table(name, spec.caption, parts, notes, [], SWEEP_FIELDS, records)


def diagnostics_table(name: str, spec: TableSpec, findings: Findings) -> Table:
    labels = {key: SUMMARY_LABELS[key] for key in PRECISIONS} | {"gap": "Gap"} | SUMMARY_LABELS
    parts, records = [], []
    for panel in _panels(spec, findings):
        rows, title = [], panel.title
        for row in _ordered(panel, spec):
            folders = [each.diagnostics for each in row.results.values() if each.diagnostics]
            if not (found := [load_diagnostics(folder) for folder in folders]):
                rows.append(_lacking(row, len(labels)))
                continue
            summaries = [diagnostics.summary() for diagnostics in found]
            means = {key: _mean(each[key] for each in summaries) for key in SUMMARY_LABELS}
            forced, free = (means[key] for key in PRECISIONS)
            means["gap"] = None if forced is None or free is None else forced - free
            texts = (_diagnostic(key, means[key]) for key in labels)
            rows.append([name_cell(row.label, row.strategy), *text_cells(*texts)])
            first = found[0]
            about = [first.split, first.segments, len(found)]
            records.append([*_place(panel, row), *about, *(means[key] for key in labels)])
            metric = formulas.metric(first.metric).label
            title = f"{panel.title} ({first.split}: {first.segments:,} segments, beams by {metric})"
        parts.append(Part(title, [NAMES, *map(Column, labels.values())], [Section("", rows)]))
    notes = [*SUMMARY_NOTES, "Gap: forced less free. No difference here is tested."]
    fields = [*PLACE, "split", "segments", "seeds", *labels]
    return Table(name, spec.caption, parts, notes, [], fields, records)


def _diagnostic(key: str, value: float | None) -> str:
    formats = {"length_ratio": ".3f", "beam_change": "+.2f"}
    return ABSENT if value is None else format(value, formats.get(key, ".1f"))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _panels(spec: TableSpec, findings: Findings) -> list[Panel]:
    return load_panels(chosen(spec, findings.results), findings.setups)


def _ordered(panel: Panel, spec: TableSpec) -> list[Row]:
    return sorted(panel.rows.values(), key=lambda row: rank(row.strategy, spec.strategies))


def _place(panel: Panel, row: Row) -> list[object]:
    return [panel.dataset, panel.model, row.strategy, row.label]


def _lacking(row: Row, columns: int) -> list[Cell]:
    state = min(result.absence for result in row.results.values())
    return [name_cell(row.label, row.strategy), Cell(state), *[Cell()] * (columns - 1)]
