"""The `report` jobs: one for everything, and one for each table or figure that a study names."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from freerun.options import Options
from freerun.report.figures.specs import FigureSpec, default_figures
from freerun.report.results import Setup
from freerun.report.selection import chosen
from freerun.report.specs import Kind, TableSpec
from freerun.study.entries import Entry
from freerun.study.plan import Plan
from freerun.study.schema import Study

GROUPS = ("tables", "figures")
# The fields of an entry that name jobs, and those that each kind of table or figure reads.
JOBS = ("corpus", "run", "output", "scores", "diagnostics")
READS = {
    **dict.fromkeys(["scores", "sweep"], ("corpus", "run", "output", "scores")),
    **dict.fromkeys(["run", "cost"], ("run",)),
    **dict.fromkeys(["schedules", "settings"], ()),
    "diagnostics": ("diagnostics",),
    "data": ("corpus", "run"),
    "corpus": ("corpus",),
}

Spec = TypeVar("Spec", bound=Options)


def plan_reports(study: Study, plan: Plan, setups: list[Setup], entries: list[Entry]) -> None:
    """Add the jobs, their views and their targets. The last job of `all` is the whole report."""
    # Given only the report, Snakemake would not miss a model that was deleted by hand.
    everything = list(plan.jobs)
    items: dict[str, list[str]] = {group: [] for group in GROUPS}

    def add_item(group: str, name: str, spec: TableSpec | FigureSpec, read: list[Entry]) -> None:
        basis = spec.kind if isinstance(spec, TableSpec) else spec.basis
        job, covered = f"{plan.name}/{name}", spec.covered(setups)
        key = _add(plan, job, {group: _stored({name: spec})}, covered, read, READS[basis])
        plan.view[f"{group}/{name}.*"] = f"{key}/result/{group}/{name}.*"
        plan.targets[name] = [key]
        items[group].append(key)

    for name, table in study.comparisons.items():
        add_item("tables", name, table, chosen(table, entries))
    for name, figure in study.figures.items():
        add_item("figures", name, figure, figure.rests_on(entries))

    is_diagnosed = any(entry.diagnostics for entry in entries)
    tables = _default_tables(study.comparisons.values(), entries, is_diagnosed)
    whole = {
        "name": plan.name,
        "tables": _stored(_with_defaults(study.comparisons, tables)),
        "figures": _stored(_with_defaults(study.figures, default_figures(is_diagnosed))),
    }
    key = _add(plan, plan.name, whole, setups, entries, JOBS)
    plan.view["."] = f"{key}/result"  # after the items, so that it wins
    plan.targets["all"] = [*everything, key]
    for group, keys in items.items():
        plan.targets.setdefault(group, keys or [key])  # a row may have had the name first


def _add(
    plan: Plan,
    name: str,
    contents: dict[str, Any],
    setups: list[Setup],
    entries: list[Entry],
    fields: tuple[str, ...],
) -> str:
    """The job is told only of jobs that it waits for, so that no others can rerun it."""
    unread = {*JOBS, "is_diagnosed"} - set(fields)
    dumps = [e.model_dump(mode="json", exclude_defaults=True, exclude=unread) for e in entries]
    settings = {"setups": [setup.model_dump(mode="json") for setup in setups], "entries": dumps}
    needs = {key: key for dump in dumps for key in _keys_in(dump)}
    return plan.add("report", name, contents | settings, needs=needs)


def _keys_in(entry: Mapping[str, Any]) -> list[str]:
    """The jobs that a stored entry names."""
    single = (entry.get(field) for field in JOBS if field != "scores")
    return [*filter(None, single), *entry.get("scores", [])]


def _stored(specs: Mapping[str, Options]) -> list[list[str]]:
    """As text, since a key ignores the order of a mapping, and a table does not."""
    return [[name, spec.model_dump_json(exclude_defaults=True)] for name, spec in specs.items()]


def _default_tables(
    named: Iterable[TableSpec], entries: list[Entry], is_diagnosed: bool
) -> dict[str, TableSpec]:
    wanted: dict[Kind, bool] = {
        "scores": not any(spec.kind == "scores" for spec in named),
        "cost": True,
        "sweep": any(entry.sweep_of for entry in entries),
        "diagnostics": is_diagnosed,
        "data": True,
    }
    kinds = [kind for kind, is_wanted in wanted.items() if is_wanted]
    return {"main" if kind == "scores" else kind: TableSpec(kind=kind) for kind in kinds}


def _with_defaults(named: Mapping[str, Spec], defaults: Mapping[str, Spec]) -> dict[str, Spec]:
    taken = {name.lower() for name in named}
    return {**named, **{name: spec for name, spec in defaults.items() if name not in taken}}
