"""What a table of `comparisons` asks for, held against what the study has."""

from collections.abc import Callable, Iterable

from freerun.errors import UserError
from freerun.report.constants import SCHEDULE_ITEMS, schedule_constants, settings_of
from freerun.report.results import TRAIN, Place, Setup
from freerun.report.selection import by_panel, lines
from freerun.report.specs import Published, TableSpec
from freerun.study.document import Document, Location, unknown

NEEDED = {
    "sweep": "a strategy with several values for a key",
    "diagnostics": "`diagnostics`",
    "scores": "a row that they all have",
}

Error = Callable[[Location, str], UserError]


def check_table(
    name: str,
    spec: TableSpec,
    setups: list[Setup],
    places: list[Place],
    has_rows: bool,
    document: Document,
) -> None:
    def error(location: Location, message: str) -> UserError:
        return document.error(("comparisons", name, *location), message)

    _known(error, ("datasets",), "dataset", spec.datasets, (setup.dataset for setup in setups))
    _known(error, ("models",), "model", spec.models, (setup.model for setup in setups))
    setups, places = spec.covered(setups), spec.covered(places)
    if not setups:
        raise error(("models",), "none of these models is trained on these datasets.")
    _known(error, ("split",), "split", [spec.split], (place.split for place in places))
    _known(error, ("metrics",), "metric", spec.metrics, (m for s in setups for m in s.metrics))
    rows = (p.sweep_of if spec.kind == "sweep" else p.strategy for p in places)
    _known(error, ("strategies",), "strategy", spec.strategies, filter(None, rows))
    for dataset in spec.datasets if spec.kind == "scores" else []:
        splits = [place.split for place in places if place.dataset == dataset]
        metrics = {name for setup in setups if setup.dataset == dataset for name in setup.metrics}
        if not splits:
            raise error(("datasets",), f"none of the table's models is trained on {dataset}.")
        if spec.split and spec.split not in splits:
            raise error(("split",), f"the dataset {dataset} has no split {spec.split}.")
        if spec.metrics and not metrics.intersection(spec.metrics):
            raise error(("metrics",), f"the dataset {dataset} has none of these metrics.")

    if spec.kind == "scores":
        places = [p for p in places if (p.split == spec.split if spec.split else p.is_test)]
        _check_blocks(error, spec, places)
    if spec.kind in NEEDED and not has_rows:
        raise error(("kind",), f"with these datasets and models, it needs {NEEDED[spec.kind]}.")
    if spec.kind == "schedules" and not schedule_constants(spec, setups):
        raise error(("kind",), "it needs a row with an ss_ method and a decay.")
    if spec.published and spec.kind == "scores":
        _check_scores(error, spec, spec.published, setups, places)
    elif spec.published:
        _check_values(error, spec, spec.published, setups, places)


def _known(
    error: Error, location: Location, kind: str, names: Iterable[str | None], valid: Iterable[str]
) -> None:
    if given := list(filter(None, names)):
        choices = list(dict.fromkeys(valid))
        for name in given:
            if name not in choices:
                hint = unknown(kind, name, choices) if choices else "the study has none to show."
                raise error(location, hint if location[-1] == name else f"{name}: {hint}")


def _check_blocks(error: Error, spec: TableSpec, places: list[Place]) -> None:
    panels = by_panel(places)
    names = [name for rows in panels.values() for name in rows]
    for index, block in enumerate(spec.blocks):
        _known(error, ("blocks", index, "strategies"), "strategy", block.strategies, names)
        for key, row in (("reference", block.reference), ("against", block.against)):
            _known(error, ("blocks", index, key), "strategy", [row], names)
            for (dataset, model, _), rows in panels.items():
                if row and row not in rows and lines(block, rows):
                    message = f"{row} is not trained with the model {model} on {dataset}."
                    raise error(("blocks", index, key), message)


def _check_scores(
    error: Error, spec: TableSpec, published: Published, setups: list[Setup], places: list[Place]
) -> None:
    shown = spec.metrics or [name for setup in setups for name in setup.metrics]
    _known(error, ("published", "metrics"), "metric", published.metrics, shown)
    shown_rows: dict[str, list[str]] = {setup.model: [] for setup in setups}
    for (_, model, _), rows in by_panel(places).items():
        shown_rows[model] += [line.strategy for b in spec.blocks for line in lines(b, rows)]

    for key, models in (("scores", published.scores), ("quoted", published.quoted)):
        for model, rows_of_model in models.items():
            _known(error, ("published", key, model), "model", [model], shown_rows)
            metrics = {s.dataset: s.metrics for s in setups if s.model == model}
            for row, datasets in rows_of_model.items():
                here = ("published", key, model, row)
                if key == "scores":
                    _known(error, here, "row of this table", [row], shown_rows[model])
                for dataset, scores in datasets.items():
                    _known(error, (*here, dataset), "dataset", [dataset], metrics)
                    wanted = spec.published_metrics(metrics[dataset])
                    if len(scores) != len(wanted):
                        message = f"give one score for each of: {', '.join(wanted)}."
                        raise error(
                            (*here, dataset), f"{message} `published.metrics` picks others."
                        )


def _check_values(
    error: Error, spec: TableSpec, published: Published, setups: list[Setup], places: list[Place]
) -> None:
    items: dict[str, list[str]] = {}
    for setup in setups:
        if spec.kind == "corpus":
            splits = (place.split for place in places if place.dataset == setup.dataset)
            items[setup.dataset] = [TRAIN, *splits]
        elif spec.kind == "settings":
            items.setdefault(setup.model, []).extend(settings_of(setup))
        else:
            items[setup.task] = SCHEDULE_ITEMS
    subject = {"corpus": "dataset", "settings": "model"}.get(spec.kind, "task")
    for name, values in published.values.items():
        here = ("published", "values", name)
        _known(error, here, subject, [name], items)
        for item, value in values.items():
            if not (spec.kind == "settings" and " " in item):  # words, for what is no setting here
                _known(error, (*here, item), "key", [item], items[name])
            if spec.kind == "corpus" and isinstance(value, str):
                raise error((*here, item), f"give the number of pairs, not {value}.")
