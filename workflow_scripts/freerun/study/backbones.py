"""The `models` section: a network to train from scratch, or a model that comes trained."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from freerun.errors import UserError
from freerun.models.options import PRESETS, Architecture
from freerun.models.pretrained import checks
from freerun.models.pretrained.options import PretrainedOptions
from freerun.study.datasets import Data
from freerun.study.document import Document
from freerun.study.plan import Plan
from freerun.study.schema import Model, changed
from freerun.study.validation import parse

OWN_FOLDER = "."  # stands for a folder's path in a key, which has its files' digests


@dataclass(frozen=True)
class Backbone:
    """A model, as it stands before training on one dataset."""

    architecture: Architecture
    """What strategies may object to."""
    settings: dict[str, Any]
    """Its part of a training job's key."""
    origin: str | None = None
    """The job that fetches it, if it comes trained."""


def from_scratch(name: str, model: Model, document: Document) -> Backbone:
    preset = PRESETS[model.preset]
    fields = preset.model_dump() | (model.model_extra or {})
    options = parse(type(preset), fields, document, ("models", name), Model.model_fields)
    return Backbone(options, {"kind": options.kind, **changed(options)})


def pretrained(
    name: str,
    model: Model,
    data: Data,
    plan: Plan,
    document: Document,
    digest: Callable[[Path], str],
) -> Backbone:
    """Planning needs no network, so a hub's model is checked by the job that fetches it."""
    folder = (document.path.parent / Path(str(model.pretrained)).expanduser()).absolute()
    place = str(folder) if folder.is_dir() else model.pretrained
    fields = (model.model_extra or {}) | {"pretrained": place}
    options = parse(PretrainedOptions, fields, document, ("models", name), Model.model_fields)
    try:
        checks.check(options, data.source_language, data.target_language, data.task)
        architecture = checks.architecture_of(options)
        files = {str(file.relative_to(folder)): file for file in checks.files_of(options)}
        digests = {role: digest(file) for role, file in files.items()}
    except UserError as error:
        raise document.error(("models", name, "pretrained"), str(error)) from None

    keyed = {"kind": options.kind, **changed(options)}
    if folder.is_dir():
        keyed["pretrained"] = OWN_FOLDER
    languages = [data.source_language, data.target_language]
    origin = plan.add(
        "fetch_model",
        f"{data.name}/{name}",
        {"options": keyed, "languages": languages, "task": data.task},
        digests=digests,
        context={"pretrained": place, "files": {role: str(file) for role, file in files.items()}},
    )
    return Backbone(architecture, keyed, origin)
