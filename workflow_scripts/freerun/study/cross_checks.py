"""What one section of a study says of another, held against what that one has."""

from collections.abc import Collection

from freerun.report.figures.checks import problems
from freerun.report.results import Setup
from freerun.report.selection import chosen
from freerun.strategies.registry import load_method
from freerun.study.document import Document, Location, unknown
from freerun.study.entries import Entry
from freerun.study.methods import RESERVED
from freerun.study.reports import GROUPS
from freerun.study.schema import Only, Study
from freerun.study.table_checks import check_table
from freerun.study.validation import parse


def check_places(study: Study, document: Document) -> None:
    """Every `only` names what the study has, and nothing is left without a place."""
    choices: dict[Location, Only] = {
        **{("models", name, "only"): each.only for name, each in study.models.items()},
        **{("strategies", name, "only"): each.only for name, each in study.strategies.items()},
    }
    pairs = [
        (dataset, name)
        for dataset in study.datasets
        for name, model in study.models.items()
        if model.only.admits(dataset, name)
    ]
    for location, only in choices.items():
        for key in ("datasets", "models", "seeds"):
            known = list(map(str, getattr(study, key)))
            for name in map(str, getattr(only, key) or []):
                if location[0] == "models" and key != "datasets":
                    raise document.error((*location, key), "a model can only choose its datasets.")
                if name not in known:
                    message = f"{name}: {unknown(key[:-1], name, known)}"
                    raise document.error((*location, key), message)
        if not any(only.admits(*pair) for pair in pairs):
            raise document.error(location, "none of these models is trained on these datasets.")
    for name in sorted(study.datasets.keys() - {dataset for dataset, _ in pairs}):
        raise document.error(("datasets", name), "no model is trained on it: see their `only`.")


def check_reports(
    study: Study, setups: list[Setup], entries: list[Entry], document: Document
) -> None:
    splits = dict.fromkeys(entry.split for entry in entries)
    if study.diagnostics and (split := study.diagnostics.split) not in splits:
        raise document.error(("diagnostics", "split"), unknown("split", split, splits))
    _check_names(study, {entry.strategy for entry in entries}, document)
    for name, table in study.comparisons.items():
        check_table(name, table, setups, list(entries), bool(chosen(table, entries)), document)
    for name, figure in study.figures.items():
        for key, message in problems(figure, setups, entries):
            raise document.error(("figures", name, key), message)
        for key, curve in figure.curves.items():
            location = ("figures", name, "curves", key)
            parse(load_method(curve.method).Options, curve.model_extra or {}, document, location)


def _check_names(study: Study, rows: Collection[str], document: Document) -> None:
    """Each name is a target and a file."""
    owners = {name.lower(): "a row" for name in rows}
    owners |= dict.fromkeys([*RESERVED, *GROUPS], "freerun itself")
    for section, what in {"comparisons": "a table", "figures": "a figure"}.items():
        for name in getattr(study, section):
            if owner := owners.get(name.lower()):
                message = f"{owner} uses this name, and each name is a target. Choose another."
                raise document.error((section, name), message)
            owners[name.lower()] = what
