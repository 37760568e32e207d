"""A model folder: weights, settings and subwords, which is all that translating needs."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pydantic import Field
from safetensors import SafetensorError
from safetensors.torch import load_file

from freerun.corpus.hub_tokeniser import need_transformers
from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.files import flush_to_disk, read_json, write_json
from freerun.models.gru import GruModel
from freerun.models.model import Model
from freerun.models.options import (
    SETTINGS,
    Architecture,
    GruOptions,
    RnnSearchOptions,
    TransformerOptions,
)
from freerun.models.pretrained.options import Framing, PretrainedOptions
from freerun.models.rnnsearch import RnnSearch
from freerun.models.tied import Vocabulary
from freerun.models.transformer import Transformer
from freerun.models.two_streams import TwoStreamTransformer
from freerun.options import Options, Task

FORMAT = 2  # 1 had only the architecture and the vocabulary
WEIGHTS = "model.safetensors"


class ModelSettings(Options):
    format: int = FORMAT
    architecture: Architecture
    vocabulary: Vocabulary
    task: Task = "translation"
    decoding: dict[str, Any] = Field(default_factory=dict)
    """The folder's own defaults for the keys of `decode`."""
    framing: Framing | None = None
    """Only a Hugging Face model has one."""

    def decoding_for(self, task: Task) -> dict[str, Any]:
        return self.decoding if task == self.task else {}

    def build(self) -> Model:
        """An untrained network."""
        match options := self.architecture:
            case PretrainedOptions():
                raise ValueError("a pretrained model is loaded from its folder, with its framing")
            case GruOptions():
                return GruModel(options, self.vocabulary)
            case RnnSearchOptions():
                return RnnSearch(options, self.vocabulary)
            case TransformerOptions():
                network = TwoStreamTransformer if options.two_streams else Transformer
                return network(options, self.vocabulary)


def settings_for(architecture: Architecture, subwords: Subwords) -> ModelSettings:
    source = None if subwords.joint else subwords.source.size
    vocabulary = Vocabulary(target=subwords.target.size, source=source)
    return ModelSettings(architecture=architecture, vocabulary=vocabulary)


def save_model(model: Model, settings: ModelSettings, subwords: Subwords, folder: Path) -> None:
    write_json(folder / SETTINGS, settings.model_dump() | {"format": FORMAT})
    model.save_weights(folder / WEIGHTS)
    flush_to_disk(folder / WEIGHTS)
    for file in subwords.files:
        shutil.copyfile(file, folder / file.name)


def load_settings(folder: Path) -> ModelSettings:
    with reading(folder):
        settings = read_json(folder / SETTINGS)
        if settings["format"] > FORMAT:
            raise UserError(f"{folder} holds a model from a later freerun. Upgrade to open it.")
        return ModelSettings.model_validate(settings)


def load_model(folder: Path, device: torch.device) -> Model:
    """The model in a folder, with dropout off."""
    settings = load_settings(folder)
    with reading(folder):
        if isinstance(settings.architecture, PretrainedOptions) and settings.framing:
            need_transformers()
            from freerun.models.pretrained.loading import adapted, load_network

            model: Model = adapted(load_network(folder), settings.framing, settings.architecture)
        else:
            model = settings.build()
            model.load_state_dict(load_file(folder / WEIGHTS))
    return model.to(device).eval()


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"{folder} is not a whole freerun model folder: {error}") from None
