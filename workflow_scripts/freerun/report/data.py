"""Tables of the datasets: their sizes, and what cleaning dropped and what overlaps."""

from collections.abc import Iterator
from typing import Any

from freerun.report.results import TRAIN, Findings, Setup
from freerun.report.selection import chosen, rank
from freerun.report.specs import TableSpec
from freerun.report.table import ABSENT, Cell, Column, Part, Section, Table, name_cell, text_cells

DATA_FIELDS = ["dataset", "split", "what", "pairs"]
CORPUS_FIELDS = [
    *["dataset", "source", "target", "split", "pairs", "source_length", "target_length"],
    *["published", "published_difference", "published_source"],
]

TOO_LONG = {
    "pairs_too_long": "over max_length",
    "sources_cut": "source cut",
    "targets_cut": "target cut",
}

Summary = dict[str, Any]


def data_table(name: str, spec: TableSpec, findings: Findings) -> Table:
    """Each summary of a dataset's cleaning, and the pairs that each run left out or cut."""
    datasets = _datasets(spec, findings)
    counts = [
        (dataset, *count)
        for dataset in datasets
        for summary in _summaries(findings, dataset)
        for count in _counts(summary)
    ]
    too_long: dict[tuple[str, str, str, int], str] = {}  # the first row with each count
    for result in chosen(spec, findings.results):
        for key, what in TOO_LONG.items():
            if key in result.record and (result.record[key] or key == "pairs_too_long"):
                count = (result.dataset, result.model, what, result.record[key])
                too_long.setdefault(count, result.strategy)
    counts += [(d, TRAIN, f"{what}: {m}, {row}", n) for (d, m, what, n), row in too_long.items()]
    counts.sort(key=lambda row: (row[0], row[1] != TRAIN))
    columns = [Column(field, is_text=field != "pairs") for field in DATA_FIELDS]
    rows = [text_cells(*row[:3], f"{row[3]:,}") for row in counts]
    parts = [Part("", columns, [Section("", rows)])]
    return Table(name, spec.caption, parts, _uncleaned(datasets, findings), [], DATA_FIELDS, counts)


def corpus_table(name: str, spec: TableSpec, findings: Findings) -> Table:
    """A row for each dataset, with its splits across."""
    datasets = _datasets(spec, findings)
    published = spec.published.values if spec.published else {}
    pairs = {dataset: _merged(findings, dataset, "pairs") for dataset in datasets}
    printed = [split for sizes in published.values() for split in sizes]
    found = [split for sizes in pairs.values() for split in sizes]
    splits = dict.fromkeys([TRAIN, "valid", "test", *found, *printed])

    columns = [Column("dataset", is_text=True), Column("languages", is_text=True)]
    for split in splits:
        titles = ["pairs", *["published", "Δ"] * (split in printed)]
        columns += [Column(title, split) for title in titles]
    columns += [Column(side, "mean length") for side in ("source", "target")]

    rows, records = [], []
    for dataset, setup in datasets.items():
        languages = [setup.source_language, setup.target_language]
        lengths = _merged(findings, dataset, "mean_lengths")
        row = [name_cell(setup.dataset_label, dataset), Cell(" → ".join(dict.fromkeys(languages)))]
        for split in splits:
            ours, theirs = pairs[dataset].get(split), published.get(dataset, {}).get(split)
            difference = None if ours is None or theirs is None else ours - int(theirs)
            row.append(Cell(ABSENT if ours is None else f"{ours:,}"))
            if split in printed:
                row.append(Cell(ABSENT if theirs is None else f"{int(theirs):,}"))
                row.append(Cell("" if difference is None else f"{difference:+,}"))
            if ours is not None or theirs is not None:
                means = [mean for mean, _ in _lengths(lengths.get(split, {}))]
                source = spec.published.source if spec.published and theirs else None
                records.append(
                    [dataset, *languages, split, ours, *means, theirs, difference, source]
                )
        texts = (f"{n:.1f} {unit}" if n else ABSENT for n, unit in _lengths(lengths.get(TRAIN, {})))
        rows.append([*row, *text_cells(*texts)])

    notes = ["Pairs are counted after cleaning, and lengths on the training set."]
    if spec.published:
        notes.append(f"Published: the sizes in {spec.published.source}. Δ is ours less theirs.")
    notes += _uncleaned(datasets, findings)
    parts = [Part("", columns, [Section("", rows)])]
    return Table(name, spec.caption, parts, notes, [], CORPUS_FIELDS, records)


def _datasets(spec: TableSpec, findings: Findings) -> dict[str, Setup]:
    setups = sorted(findings.setups, key=lambda setup: rank(setup.dataset, spec.datasets))
    return {setup.dataset: setup for setup in spec.covered(setups)}


def _summaries(findings: Findings, dataset: str) -> list[Summary]:
    """Without that of a training sample, whose split is named `train` too."""
    summaries = findings.summaries.get(dataset, [])
    return [each for each in summaries if "dropped" in each or TRAIN not in each["pairs"]]


def _merged(findings: Findings, dataset: str, key: str) -> dict[str, Any]:
    return {k: v for each in _summaries(findings, dataset) for k, v in each.get(key, {}).items()}


def _lengths(sides: dict[str, dict[str, float]]) -> list[tuple[float | None, str]]:
    """The source's and the target's, with units. Earlier versions did not measure them."""
    means = [sides.get(side, {}) for side in ("source", "target")]
    return [(next(iter(mean.values()), None), next(iter(mean), "")) for mean in means]


def _uncleaned(datasets: dict[str, Setup], findings: Findings) -> list[str]:
    names = [name for name in datasets if not findings.summaries.get(name)]
    return [f"Not cleaned yet, or failed: {', '.join(names)}."] if names else []


def _counts(summary: Summary) -> Iterator[tuple[str, str, int]]:
    for split, kept in summary["pairs"].items():
        if split == TRAIN:
            yield split, "read", kept + sum(summary["dropped"].values())
            for reason, count in summary["dropped"].items():
                yield split, f"dropped: {reason}", count
        yield split, "kept", kept
        for other, count in summary.get("sources_also_in", {}).items():
            yield split, f"source also in {other}", count
