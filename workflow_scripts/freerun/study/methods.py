"""The `strategies` section, checked against each method's class."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from freerun.errors import UserError
from freerun.options import Options
from freerun.report.results import COPY, PRETRAINED
from freerun.strategies import strategy as interface
from freerun.strategies.registry import load_method, method_names
from freerun.strategies.rewards import RewardOptions, users_function
from freerun.study import sweeps
from freerun.study.document import Document, Location, unknown
from freerun.study.revisions import REVISIONS
from freerun.study.schema import Strategy, Study
from freerun.study.sources import is_users_file, source_digest
from freerun.study.validation import parse
from freerun.training.options import TrainingOptions

CONTROL = "teacher_forcing"
# A row's name is a Snakemake target, so it cannot be a rule's.
RESERVED = {COPY, PRETRAINED, "all", *REVISIONS}


@dataclass(frozen=True)
class RewardFile:
    """A user's reward. Its digest enters a job's key, and where the study lies does not."""

    path: str
    digest: str


@dataclass(frozen=True)
class Variant:
    """A method with one value for each of its options."""

    method: str
    """A built-in method's name, or the absolute path of a user's file."""
    digest: str
    options: Options
    reward_file: RewardFile | None
    own_finetune: dict[str, Any]
    swept: sweeps.Values


@dataclass(frozen=True)
class Method:
    """An entry of `strategies`. It has several variants if it is a sweep."""

    name: str
    entry: Strategy
    kind: type[interface.Strategy]
    variants: list[Variant]

    @property
    def label(self) -> str:
        return self.entry.label or self.name


def read_methods(study: Study, document: Document) -> list[Method]:
    """The control, then the study's strategies."""
    entries = {CONTROL: Strategy(), **study.strategies}
    return [_read_method(name, entry, document) for name, entry in entries.items()]


def _read_method(name: str, entry: Strategy, document: Document) -> Method:
    location: Location = ("strategies", name)
    method = entry.method or name
    folded = name.lower()
    is_control = name == method == CONTROL
    if folded in RESERVED or (folded.partition(".")[0] == CONTROL and not is_control):
        raise document.error(location, "freerun uses this name itself. Choose another.")
    if is_control and (misplaced := entry.model_fields_set & {"only", "match_arithmetic"}):
        raise document.error((*location, min(misplaced)), "the control takes no such key.")

    method_key = (*location, "method") if entry.method else location
    if is_users_file(method):
        method = find_file(method, document, method_key)
    elif method not in method_names():
        hint = "" if entry.method else " A strategy with a name of its own needs `method:`."
        raise document.error(method_key, unknown("method", method, method_names()) + hint)
    try:
        digest = source_digest(method)
        kind = load_method(method)
    except UserError as error:
        raise document.error(method_key, str(error)) from None

    other_keys = [*Strategy.model_fields, *TrainingOptions.model_fields]
    if taken := [key for key in other_keys if key in kind.Options.model_fields]:
        raise document.error(method_key, f"its option {taken[0]} has the name of a study's key.")
    written, fields = entry.model_extra or {}, TrainingOptions.model_fields
    variants = []
    for swept in sweeps.points(written, fields | kind.Options.model_fields, document, location):
        keys = written | swept
        finetune = {key: keys.pop(key) for key in fields if key in keys}
        options = parse(kind.Options, keys, document, location, other_keys)
        reward = _read_reward(options, document, (*location, "reward"))
        variants.append(Variant(method, digest, options, reward, finetune, swept))
    return Method(name, entry, kind, variants)


def _read_reward(options: Options, document: Document, location: Location) -> RewardFile | None:
    if not (isinstance(options, RewardOptions) and is_users_file(options.reward)):
        return None
    path = find_file(options.reward, document, location)
    try:
        users_function(Path(path))
        return RewardFile(path, source_digest(path))
    except UserError as error:
        raise document.error(location, str(error)) from None


def find_file(file: str, document: Document, location: Location) -> str:
    path = (document.path.parent / Path(file).expanduser()).absolute()
    if not path.is_file():
        raise document.error(location, f"there is no file {path}.")
    return str(path)
