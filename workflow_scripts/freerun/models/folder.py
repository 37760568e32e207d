"""A network with the subwords that belong to it, from a folder that a user may have copied."""

from pathlib import Path

import torch

from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.models.model import Model
from freerun.models.storage import load_model
from freerun.models.tied import TiedModel


def open_folder(folder: Path, device: torch.device) -> tuple[Model, Subwords]:
    model, subwords = load_model(folder, device), Subwords(folder)
    if isinstance(model, TiedModel):
        sizes = model.vocabulary.source or model.vocabulary.target, model.vocabulary.target
        if sizes != (subwords.source.size, subwords.target.size):
            raise UserError(
                f"The subwords in {folder} are not this model's. Copy the folder again."
            )
    return model, subwords
