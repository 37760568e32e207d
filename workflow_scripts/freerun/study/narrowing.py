"""`--config datasets=a,b models=c seeds=1`: a run of one part of a study."""

from collections.abc import Collection, Mapping
from typing import Any

from freerun.errors import UserError
from freerun.report.constants import schedule_constants
from freerun.report.figures.specs import FigureSpec
from freerun.report.results import Setup
from freerun.report.selection import chosen
from freerun.report.specs import TableSpec
from freerun.study.document import unknown
from freerun.study.entries import Entry
from freerun.study.schema import Study

KEYS = ("datasets", "models", "seeds")


def narrowed(study: Study, config: Mapping[str, Any]) -> Study:
    for key in sorted(config.keys() - KEYS):
        raise UserError(
            f"--config {key}: a study is one whole file. --config only narrows a run to some of "
            "its datasets, models or seeds, as in --config datasets=a,b seeds=1"
        )
    datasets, models, seeds = (_chosen(key, config, getattr(study, key)) for key in KEYS)
    pairs = [(d, m) for d in datasets for m in models if study.models[m].only.admits(d, m)]
    if not pairs:
        raise UserError("--config: none of these models is trained on these datasets.")
    part = {
        "seeds": seeds,
        "datasets": {dataset: study.datasets[dataset] for dataset, _ in pairs},
        "models": {model: study.models[model] for model in models},
    }
    return study.model_copy(update=part)


def without_empty_items(part: Study, setups: list[Setup], entries: list[Entry]) -> Study:
    """A part keeps the tables and figures that have something to show in it."""

    def has_cells(spec: TableSpec) -> bool:
        covered = spec.covered(setups)
        if spec.kind == "schedules":
            return bool(schedule_constants(spec, covered))
        return bool(covered if spec.kind == "settings" else chosen(spec, entries))

    def has_lines(spec: FigureSpec) -> bool:
        if not spec.draws_schedules:
            return bool(spec.rests_on(entries))
        covered = spec.covered(setups)
        rows = [name for setup in covered for name, row in setup.rows.items() if row.schedule]
        return bool(covered and spec.curves) or any(n in (spec.strategies or rows) for n in rows)

    items = {
        "comparisons": {name: each for name, each in part.comparisons.items() if has_cells(each)},
        "figures": {name: each for name, each in part.figures.items() if has_lines(each)},
    }
    return part.model_copy(update=items)


def _chosen(key: str, config: Mapping[str, Any], known: Collection[Any]) -> list[Any]:
    """Snakemake has read `[1,2]` as a list, `1` as a number and `1,2` as text."""
    if key not in config:
        return list(known)
    given = config[key] if isinstance(config[key], list) else str(config[key]).split(",")
    names, valid = [str(name).strip() for name in given], list(map(str, known))
    for name in names or [""]:
        if name not in valid:
            raise UserError(f"--config {key}={name}: {unknown(key[:-1], name, valid)}")
    return [each for each in known if str(each) in names]
