"""Loading a Hugging Face network without running any code that came with it."""

import os
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM
from transformers.utils.logging import disable_progress_bar

from freerun.errors import UserError
from freerun.models.pretrained.families import T5, Bart
from freerun.models.pretrained.network import Pretrained
from freerun.models.pretrained.options import FAMILIES, Framing, PretrainedOptions
from freerun.models.pretrained.prophetnet import ProphetNet

ADAPTERS: dict[str, type[Pretrained]] = {"bart": Bart, "t5": T5, "prophetnet": ProphetNet}


def load_network(name: str | Path, revision: str | None = None) -> Any:
    # For a model without safetensors, Transformers would ask the hub to open a pull request.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    disable_progress_bar()
    network, report = AutoModelForSeq2SeqLM.from_pretrained(
        name,
        revision=revision,
        dtype=torch.float32,
        trust_remote_code=False,
        weights_only=True,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):  # Transformers has made them up
        raise UserError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return network


def adapted(network: Any, framing: Framing, options: PretrainedOptions) -> Pretrained:
    return ADAPTERS[FAMILIES[network.config.model_type]](network, framing, options.rates)
