"""A model folder: weights, settings and subwords, which is all that translating needs."""

import shutil
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.files import flush_to_disk, read_json, write_json
from freerun.models.gru import GruModel
from freerun.models.model import Model
from freerun.models.options import Architecture, GruOptions, RnnSearchOptions, TransformerOptions
from freerun.models.rnnsearch import RnnSearch
from freerun.models.tied import Vocabulary
from freerun.models.transformer import Transformer
from freerun.models.two_streams import TwoStreamTransformer
from freerun.options import Options

FORMAT = 1
SETTINGS, WEIGHTS = "model.json", "model.safetensors"


class ModelSettings(Options):
    format: int = FORMAT
    architecture: Architecture
    vocabulary: Vocabulary

    def build(self) -> Model:
        match options := self.architecture:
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
    write_json(folder / SETTINGS, settings.model_dump())
    weights = {name: tensor.cpu().clone() for name, tensor in model.state_dict().items()}
    (folder / WEIGHTS).write_bytes(save(weights))
    flush_to_disk(folder / WEIGHTS)
    for file in subwords.files:
        shutil.copyfile(file, folder / file.name)


def load_model(folder: Path, device: torch.device) -> Model:
    """The model in a folder, with dropout off."""
    try:
        settings = read_json(folder / SETTINGS)
        if settings["format"] > FORMAT:
            raise UserError(f"{folder} holds a model from a later freerun. Upgrade to open it.")
        model = ModelSettings.model_validate(settings).build()
        model.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, KeyError, ValueError, RuntimeError, ValidationError, SafetensorError) as error:
        raise UserError(f"{folder} is not a whole freerun model folder: {error}") from None
    return model.to(device).eval()
