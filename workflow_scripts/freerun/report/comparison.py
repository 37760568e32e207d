"""The numbers of a table and the notes beneath it, in no particular format."""

from dataclasses import dataclass, replace
from statistics import fmean, stdev

from freerun.metrics.formulas import METRICS
from freerun.metrics.significance import ALPHA, FEW_SEGMENTS, RESAMPLES, Gain, holm, verdict
from freerun.metrics.stored import Score
from freerun.report.panels import Panel, Row

COLLAPSED = "†"


@dataclass(frozen=True)
class Cell:
    """One strategy on one metric."""

    mean: float
    standard_error: float | None  # over seeds, so None with one
    gain: Gain | None  # None for a control
    p_holm: float | None = None

    @property
    def verdict(self) -> str:
        if self.gain is None or self.p_holm is None:
            return ""
        return verdict(self.gain.value, self.p_holm)


@dataclass(frozen=True)
class Comparison:
    """A panel with its cells, by strategy and metric."""

    panel: Panel
    cells: dict[tuple[str, str], Cell]

    @property
    def controls(self) -> list[Row]:
        """The rows that gains are measured against."""
        names = {row.control for row in self.panel.rows.values()}
        return [row for name, row in self.panel.rows.items() if name in names]


Block = list[Comparison]
"""One dataset and model, with a group of columns for each test set."""


def blocks_of(comparisons: list[Comparison]) -> list[Block]:
    blocks: dict[str, Block] = {}
    for comparison in comparisons:
        blocks.setdefault(comparison.panel.title, []).append(comparison)
    return list(blocks.values())


def heading(block: Block) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'' if count == 1 else 's'}"

    sizes = [f"{each.panel.split}: {counted(each.panel.segments, 'segment')}" for each in block]
    return f"{block[0].panel.title} ({', '.join(sizes)}, {counted(block[0].panel.seeds, 'seed')})"


def compare_panels(panels: list[Panel]) -> list[Comparison]:
    """Test every row against its control, and correct over all the panels and metrics together."""
    comparisons = [Comparison(panel, uncorrected_cells(panel)) for panel in panels]
    tests = [
        (comparison.cells, key, cell.gain.p_value)
        for comparison in comparisons
        for key, cell in comparison.cells.items()
        if cell.gain is not None
    ]
    for (cells, key, _), p_holm in zip(tests, holm([p for *_, p in tests]), strict=True):
        cells[key] = replace(cells[key], p_holm=p_holm)
    return comparisons


def uncorrected_cells(panel: Panel) -> dict[tuple[str, str], Cell]:
    gains = {metric: panel.gains(metric) for metric in panel.metrics}
    cells = {}
    for name, row in panel.rows.items():
        for metric in panel.metrics:
            values = [score.value for score in row.of(metric)]
            error = stdev(values) / len(values) ** 0.5 if len(values) > 1 else None
            cells[name, metric] = Cell(fmean(values), error, gains[metric].get(name))
    return cells


def explanations(comparisons: list[Comparison]) -> list[str]:
    """What a reader needs in order to trust the table, one paragraph each."""
    panels = [comparison.panel for comparison in comparisons]
    cells = [cell for comparison in comparisons for cell in comparison.cells.values()]
    notes = []
    if tests := sum(cell.gain is not None for cell in cells):
        notes.append(
            f"▲ better, ▼ worse than the control, at the {ALPHA} level: two-sided paired bootstrap "
            f"({RESAMPLES:,} resamples) with Holm's correction for the table's {tests} tests. "
            "Brackets hold uncorrected 95 % intervals."
        )
    if any(len(comparison.controls) > 1 for comparison in comparisons):
        notes.append("A row is measured against the control that has its number.")
    if any(panel.seeds > 1 for panel in panels):
        notes.append(
            "Scores are means over seeds ± their standard error. Intervals and tests carry the "
            "noise of both the seeds and the segments."
        )
    if any(panel.seeds == 1 for panel in panels):
        notes.append(
            "With one seed, the test covers the choice of test segments only, not luck in "
            "training, which is often the larger part."
        )
    if few := dict.fromkeys(panel.dataset for panel in panels if panel.segments < FEW_SEGMENTS):
        notes.append(
            f"With fewer than {FEW_SEGMENTS} segments ({', '.join(few)}), intervals are too "
            "narrow and marks come too easily."
        )
    if tokenized := dict.fromkeys(panel.dataset for panel in panels if has_tokenized_output(panel)):
        notes.append(
            f"Some outputs look tokenised ({', '.join(tokenized)}), so their BLEU is not "
            "comparable with BLEU on plain text."
        )
    if normalised := dict.fromkeys(panel.dataset for panel in panels if has_raw_score(panel)):
        notes.append(
            f"NFC changed some text ({', '.join(normalised)}). Scores without it, as most papers "
            "give them, are in scores.csv as bleu_raw and chrf_raw."
        )
    if overlaps := dict.fromkeys(
        f"{panel.trained_on:,} of {panel.segments:,} in {panel.split} ({panel.dataset})"
        for panel in panels
        if panel.trained_on
    ):
        notes.append(
            f"Some test sources were trained on, which flatters every row: {'; '.join(overlaps)}."
        )
    firsts = [block[0].panel for block in blocks_of(comparisons)]
    if collapses := [text for panel in firsts for text in collapsed_runs(panel, len(firsts) > 1)]:
        notes.append(
            f"{COLLAPSED} Collapsed by the end of training, which the chosen checkpoint may hide. "
            f"Outputs of {'; '.join(collapses)}."
        )
    return notes


def collapsed_runs(panel: Panel, with_title: bool) -> list[str]:
    place = f" ({panel.title})" if with_title else ""
    return [
        f"{row.strategy}{place}, seed {seed}: {sign}"
        for row in panel.rows.values()
        for seed, sign in row.collapses.items()
    ]


def all_scores(panel: Panel) -> list[Score]:
    return [s for row in panel.rows.values() for metric in panel.metrics for s in row.of(metric)]


def has_tokenized_output(panel: Panel) -> bool:
    return any(score.tokenized for score in all_scores(panel))


def has_raw_score(panel: Panel) -> bool:
    return any(score.raw is not None for score in all_scores(panel))


def signatures(panels: list[Panel]) -> list[tuple[str, str]]:
    """(what it is for, signature). Datasets are named where a metric's signatures differ."""
    datasets: dict[str, dict[str, dict[str, None]]] = {}  # by metric, then signature
    for panel in panels:
        for metric, score in panel.first_scores.items():
            name = panel.dataset if panel.split == "test" else f"{panel.dataset} {panel.split}"
            datasets.setdefault(metric, {}).setdefault(score.signature, {})[name] = None
    return [
        (METRICS[metric].label + (f" ({', '.join(names)})" if len(kinds) > 1 else ""), signature)
        for metric, kinds in datasets.items()
        for signature, names in kinds.items()
    ]
