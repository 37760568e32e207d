"""What a reader needs in order to trust a table of scores, one paragraph each."""

from collections.abc import Callable, Iterator

from freerun.metrics.significance import ALPHA, FEW_SEGMENTS, RESAMPLES, TEST_NAMES
from freerun.metrics.stored import Score
from freerun.report.comparison import Comparison
from freerun.report.panels import Panel, Row
from freerun.report.results import VALID
from freerun.report.text import counted

COLLAPSED, INCOMPLETE, RIVAL, QUOTED = "†", "‡", "§", "(quoted)"
MOST_LISTED = 12
KOEHN = (
    "Koehn's test takes the side of whichever row leads, so chance passes it twice as often as its "
    "level says."
)


def explanations(comparison: Comparison, has_numbers: bool) -> list[str]:
    """`has_numbers` says that rows are tied to their controls by number."""
    return [
        *_of_tests(comparison, has_numbers),
        *_of_published(comparison),
        *_of_data(comparison),
        *_of_runs(comparison),
    ]


def _of_tests(comparison: Comparison, has_numbers: bool) -> Iterator[str]:
    spec, panels = comparison.spec, comparison.panels
    if tests := len(comparison.differences):
        base = "reference" if any(block.reference for block in spec.blocks) else "control"
        where = "Brackets hold" if spec.layout == "stacked" else "The CSV file holds"
        doubled = f", and doubled at {spec.double_mark}" if spec.double_mark else ""
        yield (
            f"▲ better, ▼ worse than the {base}, at the {ALPHA} level{doubled}: "
            f"{TEST_NAMES[spec.test]} ({RESAMPLES:,} resamples) with Holm's correction for the "
            f"table's {counted(tests, 'test')}. {where} uncorrected 95 % intervals."
        )
    if tests and spec.test == "koehn":
        yield KOEHN
    if tests and spec.uncorrected_marks:
        yield "△ and ▽ are significant only without the correction, so chance earns some of them."
    if tests >= ALPHA * (RESAMPLES + 1):
        yield "With so many tests no mark can be earned. Divide them among several tables."
    if any(block.against for block in spec.blocks):
        yield f"“vs {RIVAL}” is the same test against the row that is marked {RIVAL}."
    if has_numbers:
        yield "A row is measured against the control that has its number."
    lines = [(panel, line) for panel in panels for line in comparison.all_lines(panel)]
    if any(line.at_equal_arithmetic for _, line in lines):
        yield "At equal arithmetic, the control trains for as many operations as the row uses."
    if unmatched := dict.fromkeys(
        row.label
        for panel, line in lines
        if line.reference and not line.at_equal_arithmetic
        if (row := panel.rows[line.strategy]).control not in (None, line.reference)
        if panel.rows[line.reference].control is None
    ):
        yield f"The reference is not the control that matches the budget of: {_listed(unmatched)}."
    if any(panel.seeds > 1 for panel in panels):
        yield (
            "Scores are means over seeds ± their standard error. Intervals and tests carry the "
            "noise of both the seeds and the segments."
        )
    if any(p.seeds > 1 and p.setup and p.setup.pretrain.get("seed") is not None for p in panels):
        yield "The seeds start from one pretrained model, so they vary only the fine-tuning."
    if fewer := dict.fromkeys(
        f"{panel.rows[line.strategy].label} ({own})"
        for panel, line in lines
        if (own := len(panel.rows[line.strategy].results)) < panel.seeds
    ):
        yield f"Rows with fewer seeds are compared on those alone: {_listed(fewer)}."
    if any(difference.seeds == 1 for difference in comparison.differences.values()):
        yield (
            "With one seed, the test covers the choice of test segments only, not luck in "
            "training, which is often the larger part."
        )
    if lower := dict.fromkeys(
        panel.label(metric)
        for panel in panels
        for metric in comparison.metrics(panel)
        if not panel.higher_is_better(metric)
    ):
        yield f"Lower is better for {_listed(lower)}, so there a fall earns ▲."


def _of_published(comparison: Comparison) -> Iterator[str]:
    if published := comparison.spec.published:
        yield (
            f"Published: the values of {published.source}, with any stars as printed there. "
            "Δ is this study's score less the published one."
        )
        if published.quoted:
            yield f"{QUOTED} marks a row that {published.source} took from other work."


def _of_data(comparison: Comparison) -> Iterator[str]:
    def datasets(have: Callable[[Score], bool]) -> str:
        return ", ".join(
            dict.fromkeys(
                panel.dataset_label
                for panel in comparison.panels
                for metric in comparison.metrics(panel)
                if any(have(score) for row in panel.rows.values() for score in row.of(metric))
            )
        )

    if few := datasets(lambda score: len(score.statistics) < FEW_SEGMENTS):
        yield (
            f"With fewer than {FEW_SEGMENTS} segments ({few}), intervals are too narrow and marks "
            "come too easily."
        )
    if tokenized := datasets(lambda score: score.tokenized):
        yield (
            f"Some outputs look tokenised ({tokenized}), so their BLEU is not comparable with "
            "BLEU on plain text."
        )
    if normalised := datasets(lambda score: score.raw is not None):
        yield (
            f"NFC changed some text ({normalised}). Scores without it, as most papers give them, "
            "are in scores.csv under names such as bleu_raw and chrf_raw."
        )
    if overlaps := dict.fromkeys(
        f"{panel.trained_on:,} of {panel.segments:,} in {panel.split} ({panel.dataset_label})"
        for panel in comparison.panels
        if panel.trained_on and panel.segments
    ):
        yield f"Some test sources were trained on, which flatters every row: {'; '.join(overlaps)}."


def _of_runs(comparison: Comparison) -> Iterator[str]:
    rows = named_rows(comparison.panels)
    if chosen := dict.fromkeys(f"{name}: {row.chosen}" for name, _, row in rows if row.chosen):
        yield f"Chosen on validation data. {'; '.join(chosen)}."
        if any(panel.split == VALID for panel in comparison.panels):
            yield "These scores are on that same data, which flatters the rows that chose."
    if collapses := collapsed_runs(comparison.panels):
        yield (
            f"{COLLAPSED} Collapsed by the end of training, which the chosen checkpoint may hide. "
            f"Outputs of {'; '.join(collapses)}."
        )
    lacking = [
        (state, f"{name}, seed {seed}")
        for name, panel, row in rows
        for metric in comparison.metrics(panel)
        for seed, state in row.lacks(metric).items()
    ]
    if lacking:
        runs = {
            kind: dict.fromkeys(run for state, run in lacking if state == kind)
            for kind in ("failed", "missing")
        }
        yield (
            f"Not finished. {INCOMPLETE} marks a score that lacks some seeds. Rows are compared "
            "on the seeds that both have. "
            + " ".join(f"{kind.title()}: {_listed(each)}." for kind, each in runs.items() if each)
        )


def named_rows(panels: list[Panel]) -> list[tuple[str, Panel, Row]]:
    """Each with a name that says where it is, if that could be in doubt."""
    several = len({panel.title for panel in panels}) > 1
    return [
        (row.strategy + (f" ({panel.title})" if several else ""), panel, row)
        for panel in panels
        for row in panel.rows.values()
    ]


def collapsed_runs(panels: list[Panel]) -> list[str]:
    rows = named_rows(panels)
    signs = (
        f"{n}, seed {seed}: {sign}" for n, _, row in rows for seed, sign in row.collapses.items()
    )
    return list(dict.fromkeys(signs))


def signatures(comparison: Comparison) -> list[tuple[str, str]]:
    """(what it is for, signature). Datasets are named where a metric's signatures differ."""
    datasets: dict[str, dict[str, dict[str, None]]] = {}  # by metric, then signature
    for panel in comparison.panels:
        name = panel.dataset_label + ("" if panel.split == "test" else f" {panel.split}")
        for metric in comparison.metrics(panel):
            if score := panel.first_scores.get(metric):
                kinds = datasets.setdefault(panel.label(metric), {})
                kinds.setdefault(score.signature, {})[name] = None
    return [
        (label + (f" ({', '.join(names)})" if len(kinds) > 1 else ""), signature)
        for label, kinds in datasets.items()
        for signature, names in kinds.items()
    ]


def _listed(items: dict[str, None]) -> str:
    more = [f"and {len(items) - MOST_LISTED:,} more"] if len(items) > MOST_LISTED else []
    return "; ".join([*list(items)[:MOST_LISTED], *more])
