"""What a figure asks for, held against what the study has."""

from collections.abc import Iterator, Sequence

from freerun.report.figures.specs import DIAGNOSTIC_KINDS, FigureSpec, Located
from freerun.report.results import Setup

NOTHING_TO_CHOOSE = "none, with these datasets, models and `diagnostics`"

Problems = Iterator[tuple[str, str]]  # the figure's key, and a message


def problems(spec: FigureSpec, setups: list[Setup], entries: Sequence[Located]) -> Problems:
    """A later one may only follow from the first."""
    covered, here = spec.covered(setups), spec.covered(entries)
    rows = [each.strategy for each in here]
    names: dict[str, tuple[Sequence[str | None], list[str]]] = {
        "datasets": (spec.datasets, [setup.dataset for setup in setups]),
        "models": (spec.models, [setup.model for setup in setups]),
        "strategies": (spec.strategies, rows),
        "reference": ([spec.reference], rows),
        "measured": ([spec.measured], [each.strategy for each in here if each.diagnostics]),
        "split": ([spec.split], [each.split for each in here]),
        "metric": ([spec.metric], [name for setup in covered for name in setup.metrics]),
    }
    for key, (given, known) in names.items():
        if wrong := [name for name in given if name and name not in known]:
            choices = ", ".join(dict.fromkeys(known)) or NOTHING_TO_CHOOSE
            yield key, f"this figure cannot use {wrong[0]!r}. The choices are: {choices}."
    if spec.kind in DIAGNOSTIC_KINDS and not spec.rests_on(here):
        yield "kind", "this figure needs `diagnostics`, and a row that has a model."
    if spec.reference:
        yield from _of_reference(spec, spec.rests_on(here))
    if spec.draws_schedules:
        yield from _of_schedules(spec, covered)


def _of_reference(spec: FigureSpec, drawn: list[Located]) -> Problems:
    served = {(each.dataset, each.model) for each in drawn if each.strategy == spec.reference}
    for dataset, model in sorted({(each.dataset, each.model) for each in drawn} - served):
        where = f"with the model {model} on {dataset}"
        yield "reference", f"{spec.reference} is not scored on {spec.split} {where}."


def _of_schedules(spec: FigureSpec, setups: list[Setup]) -> Problems:
    rows = [each for setup in setups for each in setup.rows.items()]
    scheduled = [name for name, row in rows if row.schedule]
    reasons = {name: row.unsettled for name, row in rows if row.unsettled}
    for name in spec.strategies or ([] if scheduled or spec.curves else reasons):
        if name in reasons:
            yield (
                "strategies" if spec.strategies else "kind",
                f"the schedule of {name} is not known before training: {reasons[name]}. "
                "Give the row fixed values, or draw a schedule under `curves`.",
            )
        elif name not in scheduled:
            yield "strategies", f"{name} has no schedule: only the ss_ methods do."
    if not scheduled and not spec.curves:
        yield "kind", "this figure needs `curves`, or a row with an ss_ method."
