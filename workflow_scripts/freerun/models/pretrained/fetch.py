"""Turning a model on the hub, or in a user's folder, into a model folder for one task."""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError

from freerun.corpus.hub_tokeniser import HUB_SUBWORDS, HubSubwords, load_tokenizer
from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.files import write_json
from freerun.models.folder import open_folder
from freerun.models.options import SETTINGS
from freerun.models.pretrained import checks
from freerun.models.pretrained.options import Framing, PretrainedOptions
from freerun.models.storage import ModelSettings, load_settings, save_model
from freerun.models.tied import Vocabulary
from freerun.options import Task

ORIGIN = "origin.json"


def fetch_model(
    options: PretrainedOptions, source_language: str, target_language: str, task: Task, output: Path
) -> None:
    """Write the folder `output/model`, and `output/origin.json`, which says where it came from."""
    checks.check(options, source_language, target_language, task)
    folder, model = checks.folder_of(options), output / "model"
    model.mkdir(parents=True, exist_ok=True)
    if folder and checks.is_own(folder):
        family, revision = copy_own(folder, options, task, model), None
    else:
        config_file = folder / checks.CONFIG if folder else download_config(options)
        config = checks.checked_config(config_file, options)
        # The hub's cache names a snapshot after its commit. Every other file comes from that one.
        family, revision = config["model_type"], None if folder else config_file.parent.name
        try:
            convert(options, revision, config, (source_language, target_language), task, model)
        except pickle.UnpicklingError:
            raise UserError(
                f"The weights of {options.pretrained} are damaged, or hold more than tensors."
            ) from None
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise UserError(f"{options.pretrained} cannot be loaded: {error}") from None
    origin = {"name": options.pretrained, "revision": revision, "family": family}
    write_json(output / ORIGIN, origin)


def copy_own(folder: Path, options: PretrainedOptions, task: Task, output: Path) -> str:
    model, subwords = open_folder(folder, torch.device("cpu"))
    settings, architecture = load_settings(folder), checks.architecture_of(options)
    changes = {"architecture": architecture, "task": task, "decoding": settings.decoding_for(task)}
    save_model(model, settings.model_copy(update=changes), subwords, output)
    return architecture.kind


def download_config(options: PretrainedOptions) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(options.pretrained, checks.CONFIG, revision=options.revision))
    except Exception as error:  # the hub's, or those of its HTTP client
        raise UserError(
            f"{options.pretrained} is no folder, and the Hugging Face hub did not give it: {error}"
        ) from None


def convert(
    options: PretrainedOptions,
    revision: str | None,
    config: dict[str, Any],
    languages: tuple[str, str],
    task: Task,
    output: Path,
) -> None:
    from freerun.models.pretrained.conventions import decoding_of, framing_of, usage_of
    from freerun.models.pretrained.loading import adapted, load_network

    tokenizer = load_tokenizer(options.pretrained, revision)
    usage = usage_of(tokenizer, config, options, languages, task)  # may refuse, so before weights
    network = load_network(options.pretrained, revision)
    layers = config, network.generation_config.to_diff_dict(), usage.parameters
    generation = {key: value for each in layers for key, value in each.items() if value is not None}
    framing = framing_of(tokenizer, config["model_type"], usage, generation)
    check_sizes(tokenizer, network, framing)
    tell_generate(network, framing, {usage.task_name: usage.parameters | {"prefix": usage.prefix}})

    model = adapted(network, framing, options)
    settings = ModelSettings(
        architecture=options.model_copy(update={"revision": revision}),
        vocabulary=Vocabulary(target=model.vocabulary_size),
        task=task,
        decoding=tuned_decoding(options, task) or decoding_of(generation, framing),
        framing=framing,
    )
    with TemporaryDirectory() as scratch:
        tokenizer.save_pretrained(scratch)
        subwords = HubSubwords(
            files=sorted(file.name for file in Path(scratch).iterdir()),
            eos=framing.eos,
            gap=usage.prefix.removeprefix(usage.prefix.rstrip()),
            sentence_breaks=task == "summarization",
        )
        write_json(Path(scratch) / HUB_SUBWORDS, subwords.model_dump())
        save_model(model, settings, Subwords(Path(scratch)), output)


def tuned_decoding(options: PretrainedOptions, task: Task) -> dict[str, Any]:
    """What an earlier study learnt, which Transformers' own files do not hold."""
    folder = checks.folder_of(options)
    if folder and (folder / SETTINGS).exists():
        return load_settings(folder).decoding_for(task)
    return {}


def check_sizes(tokenizer: Any, network: Any, framing: Framing) -> None:
    ordinary = set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids)
    needed = 1 + max(
        *ordinary, *framing.before_source, *framing.after_source, *framing.before_target
    )
    embedded = network.get_encoder().get_input_embeddings().num_embeddings
    if needed > embedded:
        raise ValueError(f"its tokeniser has {needed} tokens, and its network only {embedded}")


def tell_generate(network: Any, framing: Framing, tasks: dict[str, Any]) -> None:
    """Keep in Transformers' own files what it takes to use the model as it will be tuned."""
    start, *forced = framing.before_target
    network.generation_config.decoder_start_token_id = start
    network.generation_config.forced_bos_token_id = forced[0] if forced else None
    known = getattr(network.config, "task_specific_params", None) or {}
    network.config.task_specific_params = known | tasks
