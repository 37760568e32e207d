"""What each row of a study trains, once defaults and overrides are laid over each other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from freerun.errors import UserError
from freerun.models.options import Architecture
from freerun.options import Options
from freerun.strategies.registry import load_method, method_names
from freerun.strategies.rewards import RewardOptions, users_function
from freerun.study.document import Document, Location, unknown
from freerun.study.revisions import REVISIONS
from freerun.study.schema import Pretrain, Stages, Strategy, Study
from freerun.study.sources import is_users_file, source_digest
from freerun.study.validation import parse
from freerun.training.options import INHERITED, TrainingOptions

COPY, PRETRAINED, CONTROL = "copy", "pretrained", "teacher_forcing"
# A row's name is a Snakemake target, so it cannot be a rule's.
RESERVED = {COPY, PRETRAINED, "all", *REVISIONS}
# A control trains on as much data as the strategies that are measured against it.
BUDGET = ("steps", "batch_tokens")


@dataclass(frozen=True)
class RewardFile:
    """A user's reward. Its digest enters a job's key, and where the study lies does not."""

    path: str
    digest: str


@dataclass(frozen=True)
class Method:
    """An entry of `strategies`, checked against its method's class."""

    name: str
    label: str
    method: str
    """A built-in method's name, or the absolute path of a user's file."""
    digest: str
    options: Options
    default_finetune: dict[str, Any]
    own_finetune: dict[str, Any]
    objection: Callable[[Architecture], str | None]
    reward_file: RewardFile | None


@dataclass(frozen=True)
class Row:
    """One fine-tuning of one model on one dataset."""

    strategy: Method
    finetune: TrainingOptions
    control: str | None


def read_methods(study: Study, document: Document) -> list[Method]:
    """The control, then the study's strategies."""
    entries = {CONTROL: Strategy(), **study.strategies}
    return [_read_method(name, entry, document) for name, entry in entries.items()]


def overlaid(section: str, layers: list[Stages]) -> dict[str, Any]:
    """The keys that are written in a section. Later layers win."""
    dumps = (getattr(layer, section).model_dump(exclude_unset=True) for layer in layers)
    return {key: value for dump in dumps for key, value in dump.items()}


def expand_rows(
    methods: list[Method], pretrain: Pretrain, finetune: dict[str, Any], document: Document
) -> list[Row]:
    """The controls, then the strategies."""
    inherited = {key: getattr(pretrain, key) for key in INHERITED}

    def options(method: Method) -> TrainingOptions:
        values = inherited | method.default_finetune | finetune | method.own_finetune
        result = parse(TrainingOptions, values, document, ("strategies", method.name))
        if result.continue_schedule and pretrain.schedule == "linear":
            own = "continue_schedule" in method.own_finetune
            raise document.error(
                (*(("strategies", method.name) if own else ("finetune",)), "continue_schedule"),
                "pretraining's linear schedule ends at zero, so it cannot be continued. "
                "Set pretrain.schedule to inverse_sqrt or constant.",
            )
        return result

    control, *strategies = methods
    usual = options(control)
    controls = {CONTROL: Row(control, usual, None)}
    rows = []
    for strategy in strategies:
        own = options(strategy)
        budget = {
            key: getattr(own, key) for key in BUDGET if getattr(own, key) != getattr(usual, key)
        }
        matched = _matched_control(control, budget)
        controls[matched.name] = Row(matched, options(matched), None)
        rows.append(Row(strategy, own, matched.name))
    return [*controls.values(), *rows]


def _matched_control(control: Method, budget: dict[str, int | None]) -> Method:
    shown = {key: "auto" if value is None else value for key, value in budget.items()}
    return replace(
        control,
        name=control.name + "".join(f".{key}_{value}" for key, value in shown.items()),
        label=control.label + "".join(f", {key} {value}" for key, value in shown.items()),
        own_finetune=control.own_finetune | budget,
    )


def _read_method(name: str, entry: Strategy, document: Document) -> Method:
    location: Location = ("strategies", name)
    method = entry.method or name
    folded = name.lower()
    is_control = name == method == CONTROL
    if folded in RESERVED or (folded.partition(".")[0] == CONTROL and not is_control):
        raise document.error(location, "freerun uses this name itself. Choose another.")

    method_key = (*location, "method") if entry.method else location
    if is_users_file(method):
        method = _find(method, document, method_key)
    elif method not in method_names():
        hint = "" if entry.method else " A strategy with a name of its own needs `method:`."
        raise document.error(method_key, unknown("method", method, method_names()) + hint)
    try:
        digest = source_digest(method)
        strategy = load_method(method)
    except UserError as error:
        raise document.error(method_key, str(error)) from None

    keys = dict(entry.model_extra or {})
    finetune = {key: keys.pop(key) for key in TrainingOptions.model_fields if key in keys}
    other_keys = [*Strategy.model_fields, *TrainingOptions.model_fields]
    if taken := [key for key in other_keys if key in strategy.Options.model_fields]:
        raise document.error(method_key, f"its option {taken[0]} has the name of a study's key.")
    options = parse(strategy.Options, keys, document, location, other_keys)
    label, defaults = entry.label or name, strategy.finetune
    reward = _read_reward(options, document, (*location, "reward"))
    return Method(
        name, label, method, digest, options, defaults, finetune, strategy.objection, reward
    )


def _read_reward(options: Options, document: Document, location: Location) -> RewardFile | None:
    if not (isinstance(options, RewardOptions) and is_users_file(options.reward)):
        return None
    path = _find(options.reward, document, location)
    try:
        users_function(Path(path))
        return RewardFile(path, source_digest(path))
    except UserError as error:
        raise document.error(location, str(error)) from None


def _find(file: str, document: Document, location: Location) -> str:
    path = (document.path.parent / Path(file).expanduser()).absolute()
    if not path.is_file():
        raise document.error(location, f"there is no file {path}.")
    return str(path)
