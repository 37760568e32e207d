"""What each row of a study trains, and the controls that make its comparison fair."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from freerun.study.document import Document
from freerun.study.methods import CONTROL, Method, Variant
from freerun.study.schema import Only, Pretrain
from freerun.study.sweeps import Values, labelled, named
from freerun.study.validation import parse
from freerun.training.options import INHERITED, TrainingOptions, layered

# A control may choose any rival's values of these, so a better rate never passes for a method.
RATE = {"optimizer", "learning_rate", "relative_rate", "schedule", "warmup", "continue_schedule"}


@dataclass(frozen=True)
class Point:
    """One fine-tuning."""

    variant: Variant
    finetune: TrainingOptions
    swept: Values
    match: "Point | None" = None
    """The rival whose arithmetic decides the number of updates."""


@dataclass(frozen=True)
class Row:
    """A line of the tables. Of several points, it shows the best on validation."""

    name: str
    label: str
    points: list[Point]
    control: str | None = None
    also_against: str | None = None
    only: Only = field(default_factory=Only)


class Rows:
    """The rows of one model on one dataset.

    A method's own defaults go over the model's `defaults`, and the study's `finetune` over both.
    """

    def __init__(
        self,
        methods: list[Method],
        pretrain: Pretrain,
        defaults: Values,
        finetune: Values,
        document: Document,
    ) -> None:
        self.control, *self.strategies = methods
        self.pretrain, self.finetune, self.document = pretrain, finetune, document
        self.inherited = defaults | {key: getattr(pretrain, key) for key in INHERITED}
        self.usual_budgets = _distinct(map(_budget, self._points(self.control)))

    def all(self) -> list[Row]:
        """The controls, then the strategies."""
        rivals: dict[str, list[Point]] = {CONTROL: []}
        labels = {CONTROL: self.control.label}
        by_arithmetic, rows = [], []
        for method in self.strategies:
            points = self._points(method)
            unusual = self._unusual_budget(points)
            control, only = named(CONTROL, unusual), method.entry.only
            row = Row(method.name, method.label, points, control, only=only)
            rivals.setdefault(control, []).extend(points)
            labels[control] = labelled(self.control.label, unusual)
            if method.entry.match_arithmetic:
                by_arithmetic.append(self._matched_by_arithmetic(row))
                row = replace(row, also_against=by_arithmetic[-1].name)
            rows.append(row)
        by_budget = [
            Row(name, labels[name], _told_apart(self._control_points(points, name != CONTROL)))
            for name, points in rivals.items()
        ]
        return [*by_budget, *by_arithmetic, *rows]

    def _points(self, method: Method) -> list[Point]:
        return [Point(each, self._options(method, each), each.swept) for each in method.variants]

    def _options(self, method: Method, variant: Variant, *overrides: Values) -> TrainingOptions:
        layers = self.inherited, method.kind.finetune, self.finetune, variant.own_finetune
        location = ("strategies", method.name)
        options = parse(TrainingOptions, layered(*layers, *overrides), self.document, location)
        if options.continue_schedule and self.pretrain.schedule == "linear":
            own = "continue_schedule" in variant.own_finetune
            raise self.document.error(
                (*(location if own else ("finetune",)), "continue_schedule"),
                "pretraining's linear schedule ends at zero, so it cannot be continued. "
                "Set pretrain.schedule to inverse_sqrt or constant.",
            )
        return options

    def _unusual_budget(self, points: list[Point]) -> Values:
        """The values of each key in which these points' budgets are not the usual control's."""
        own, usual = _by_key(map(_budget, points)), _by_key(self.usual_budgets)
        unusual = {key: values for key, values in own.items() if values != usual.get(key)}
        return {key: values if len(values) > 1 else values[0] for key, values in unusual.items()}

    def _control_points(self, rivals: list[Point], takes_budgets: bool) -> list[Point]:
        """Teacher forcing on as much data as its rivals, at its own rate and at each of theirs."""
        budgets = _distinct(map(_budget, rivals)) if takes_budgets else [{}]
        rates = _distinct([{}, *(rival.finetune.model_dump(include=RATE) for rival in rivals)])
        points: dict[str, Point] = {}
        for variant, budget, rate in product(self.control.variants, budgets, rates):
            options = self._options(self.control, variant, budget, rate)
            points.setdefault(repr(_in_effect(options)), Point(variant, options, {}))
        return list(points.values())

    def _matched_by_arithmetic(self, row: Row) -> Row:
        points = [
            replace(point, match=rival)
            for rival in row.points
            for point in self._control_points([rival], takes_budgets=True)
        ]
        name, label = f"{CONTROL}.arithmetic_of_{row.name}", self.control.label
        return Row(name, f"{label}, arithmetic of {row.label}", _told_apart(points), only=row.only)


def _budget(point: Point) -> Values:
    unit = "batch_sentences" if point.finetune.batch_sentences else "batch_tokens"
    return {key: getattr(point.finetune, key) for key in ("steps", unit)}


def _in_effect(options: TrainingOptions) -> Values:
    """Without the keys that another one overrules."""
    overruled = {"relative_rate" if options.learning_rate else "learning_rate"}
    if options.continue_schedule:
        overruled = {"learning_rate", "relative_rate", "schedule", "warmup"}
    return options.model_dump(mode="json", exclude=overruled)


def _told_apart(points: list[Point]) -> list[Point]:
    """A control's points, each with the values that not all of them share."""
    settings = [_in_effect(point.finetune) | _of_rival(point) for point in points]
    shared = {
        key for key, value in settings[0].items() if all(s.get(key, ...) == value for s in settings)
    }
    return [
        replace(point, swept={key: own[key] for key in sorted(own.keys() - shared)})
        for point, own in zip(points, settings, strict=True)
    ]


def _of_rival(point: Point) -> Values:
    swept = point.match.swept if point.match else {}
    return {f"rival_{key}": value for key, value in swept.items()}


def _distinct(items: Iterable[Any]) -> list[Any]:
    return list({repr(item): item for item in items}.values())


def _by_key(budgets: Iterable[Values]) -> dict[str, list[int | None]]:
    found: dict[str, set[int | None]] = {}
    for budget in budgets:
        for key, value in budget.items():
            found.setdefault(key, set()).add(value)
    return {key: sorted(values, key=lambda value: value or 0) for key, values in found.items()}
