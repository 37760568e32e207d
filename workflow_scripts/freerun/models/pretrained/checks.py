"""What can be known of a model to start from before any job runs, and without the network."""

import re
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from freerun.corpus.hub_tokeniser import load_tokenizer, need_transformers
from freerun.corpus.subwords import WORDS, Subwords
from freerun.errors import UserError
from freerun.files import read_json
from freerun.models.options import SETTINGS, Architecture
from freerun.models.pretrained.options import FAMILIES, PretrainedOptions
from freerun.options import Task

CONFIG = "config.json"
HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
READ_SUFFIXES = {".json", ".txt", ".model", ".spm", ".tokenizer", ".safetensors", WORDS}


def check(
    options: PretrainedOptions, source_language: str, target_language: str, task: Task
) -> None:
    folder = folder_of(options)
    if folder and options.revision:
        raise UserError(f"{folder} is a folder, and `revision` is only for a name on the hub.")
    if folder and is_own(folder):
        architecture_of(options)
        Subwords(folder)
        return
    need_transformers()
    if folder:
        from freerun.models.pretrained.conventions import usage_of

        config = checked_config(folder / CONFIG, options)
        if not weights_in(folder):
            raise UserError(f"{folder} has neither model.safetensors nor pytorch_model.bin.")
        usage_of(load_tokenizer(folder), config, options, (source_language, target_language), task)


def architecture_of(options: PretrainedOptions) -> Architecture:
    """That of a network which freerun trained from scratch, and otherwise the options."""
    folder = folder_of(options)
    if not folder or not is_own(folder):
        return options
    if options.prefix or options.languages:
        raise UserError(f"{folder} holds freerun's own network, which has no prefix or languages.")
    try:
        stored = json_object(folder / SETTINGS)["architecture"]
        return TypeAdapter(Architecture).validate_python(stored | options.rates)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise UserError(f"The network in {folder}: {error['loc'][-1]}: {error['msg']}.") from None


def files_of(options: PretrainedOptions) -> list[Path]:
    """The files of a folder that a result depends on. A name on the hub has none."""
    if not (folder := folder_of(options)):
        return []
    read = {file for file in folder.iterdir() if file.suffix in READ_SUFFIXES and file.is_file()}
    return sorted(read | {*weights_in(folder)})


def folder_of(options: PretrainedOptions) -> Path | None:
    """Planning has made a folder's path absolute, and anything else is a name on the hub."""
    path = Path(options.pretrained)
    if path.is_absolute() and path.is_dir():
        return path
    if HUB_NAME.fullmatch(options.pretrained):
        return None
    raise UserError(f"{options.pretrained} is neither a folder nor a name on the Hugging Face hub.")


def is_own(folder: Path) -> bool:
    """Whether it holds one of freerun's networks. A tuned Hugging Face model is still theirs."""
    if not (folder / SETTINGS).exists():
        return False
    architecture = json_object(folder / SETTINGS).get("architecture")
    return isinstance(architecture, dict) and architecture.get("kind") != "pretrained"


def weights_in(folder: Path) -> list[Path]:
    return list(folder.glob("model*.safetensors")) or list(folder.glob("pytorch_model*.bin"))


def checked_config(file: Path, options: PretrainedOptions) -> dict[str, Any]:
    if not file.exists():
        raise UserError(
            f"{options.pretrained} is no model folder: it has neither {CONFIG} nor {SETTINGS}."
        )
    config = json_object(file)
    family = str(config.get("model_type"))
    if family in FAMILIES and config.get("is_encoder_decoder", True):
        return config
    is_encoder_decoder = config.get("is_encoder_decoder")
    problem = "which freerun cannot tune" if is_encoder_decoder else "not an encoder-decoder"
    raise UserError(
        f"{options.pretrained} is a {family} model, {problem}. "
        f"These kinds of encoder-decoder work: {', '.join(FAMILIES)}."
    )


def json_object(file: Path) -> dict[str, Any]:
    try:
        return TypeAdapter(dict[str, Any]).validate_python(read_json(file))
    except (OSError, ValueError):
        raise UserError(f"{file} cannot be read as a JSON object.") from None
