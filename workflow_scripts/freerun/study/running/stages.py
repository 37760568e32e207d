"""What each stage does. Each imports only what it needs, since most jobs take a second."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from freerun.files import link_or_copy, write_json
from freerun.study.plan import Job
from freerun.study.running.inputs import check_files, check_sources
from freerun.study.store import JobFolder

if TYPE_CHECKING:
    from freerun.corpus.readers import Files
    from freerun.options import Task

CHOICE = "choice.json"


def download(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.catalogue import Corpus
    from freerun.corpus.download import fetch

    for file in Corpus.model_validate(job.context["corpus"]).downloads:
        link_or_copy(fetch(file), folder.output / file.file)


def own_splits(job: Job) -> dict[str, "Files"]:
    """The user's files that a `clean` job reads."""
    from freerun.corpus.parts import Part
    from freerun.corpus.readers import Files

    languages = tuple(job.settings["languages"])
    return {
        name: Files([Part(**part) for part in parts], languages, task=_task(job))
        for name, parts in job.context["splits"].items()
    }


def clean(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus import cleaning
    from freerun.corpus.catalogue import Corpus
    from freerun.corpus.readers import read_corpus
    from freerun.corpus.sieve import Limits

    text = _task(job), job.settings.get("lowercase", False)
    if "corpus" in needs:
        ((name, split),) = own_splits(job).items()
        cleaning.add_test(name, split, needs["corpus"], folder.output, *text)
    else:
        splits = (
            read_corpus(Corpus.model_validate(job.context["corpus"]), needs["download"])
            if "download" in needs
            else own_splits(job)
        )
        missing = [name for name in ("valid", "test") if name not in splits]
        cleaning.clean(splits, folder.output, Limits(**job.settings["limits"]), missing, *text)
    check_files(job)


def sample_training(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.sampling import write_training_sample

    write_training_sample(needs["corpus"], folder.output, job.settings["pairs_per_bin"])


def fetch_model(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.models.pretrained import fetch
    from freerun.models.pretrained.options import PretrainedOptions

    keys = job.settings["options"] | {"pretrained": job.context["pretrained"]}
    source, target = job.settings["languages"]
    fetch.fetch_model(PretrainedOptions(**keys), source, target, _task(job), folder.output)
    check_files(job)


def subwords(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.learning import learn_subwords, list_words

    size, separate = job.settings["vocab_size"], job.settings["vocabulary"] == "separate"
    if job.settings.get("units") == "words":
        list_words(needs["corpus"], folder.output, separate)
    else:
        learn_subwords(needs["corpus"], folder.output, size, separate, _threads())


def encode(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.arrays import encode_corpus
    from freerun.corpus.names import add_made_up_names

    text = needs["corpus"]
    if rounds := job.settings.get("made_up_names"):
        add_made_up_names(text, folder.work, rounds)
        text = folder.work
    encode_corpus(text, _tokeniser(needs), folder.output, _threads())


def train(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.training import run
    from freerun.training.task import TrainingTask

    check_sources(job)
    fields = _with_paths(job.settings, job.context)
    if "match" in fields:
        fields["match"] = _with_paths(job.settings["match"], job.context["match"])
    paths = {"start": None, "subwords": _tokeniser(needs), **needs}
    paths |= {"work": folder.work, "output": folder.output}
    run.train(TrainingTask.model_validate(fields | paths))


def choose_best(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    """The point of a sweep with the best mean over seeds, or of several such the first."""
    from freerun.metrics.stored import load_scores

    def merit(point: int) -> float:
        seeds = [load_scores(needs[role]) for role in needs if role.startswith(f"scores {point} ")]
        return fmean(scores[name].value for scores in seeds for name in job.settings["metrics"])

    best = max(range(len(job.settings["values"])), key=merit)
    run = needs[f"run {best}"]
    for file in filter(Path.is_file, run.rglob("*")):
        link_or_copy(file, folder.output / file.relative_to(run))
    write_json(folder.output / CHOICE, {"format": 1, "values": job.settings["values"][best]})


def decode(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.search.options import DecodeOptions
    from freerun.search.translate import translate_file

    source = needs["corpus"] / f"{job.settings['split']}.src"
    options = DecodeOptions.model_validate(job.settings["options"])
    translate_file(needs["model"] / "model", source, folder.output / "output.txt", options)


def write_lead(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus import lead

    lead.write_lead(needs["corpus"], job.settings["split"], folder.output / "output.txt")


def score(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.cleaning import raw_references
    from freerun.metrics.options import MetricOptions
    from freerun.metrics.scores import score_files

    check_sources(job)
    settings, paths = job.settings, job.context.get("paths", {})
    corpus, split = needs["corpus"], settings["split"]
    source = corpus / f"{split}.src"
    score_files(
        needs["output"] / "output.txt" if "output" in needs else source,
        raw_references(corpus, split),
        settings["language"],
        folder.output,
        {name: MetricOptions(**keys | paths) for name, keys in settings.get("metrics", {}).items()},
        source,
        _task(job),
    )


def diagnose(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.diagnostics import measure
    from freerun.diagnostics.options import DiagnosticOptions
    from freerun.search.options import DecodeOptions

    settings = job.settings
    options, decoding = (
        DiagnosticOptions(**settings["options"]),
        DecodeOptions(**settings["decode"]),
    )
    text = needs["corpus"], settings["split"], settings["language"], settings["task"]
    measure.diagnose(needs["model"] / "model", *text, options, decoding, folder.output)


def report(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.study.running import reporting

    reporting.report(job, folder, needs)


def _with_paths(settings: dict[str, Any], context: dict[str, Any]) -> dict[str, Any]:
    fields = settings | context
    if reward := fields.pop("reward", None):
        fields["method_options"] = fields["method_options"] | {"reward": reward}
    return fields


def _tokeniser(needs: dict[str, Path]) -> Path:
    return needs["origin"] / "model" if "origin" in needs else needs["subwords"]


def _task(job: Job) -> "Task":
    return job.settings.get("task", "translation")


def _threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


STAGES: dict[str, Callable[[Job, JobFolder, dict[str, Path]], None]] = {
    stage.__name__: stage
    for stage in (
        *(download, clean, sample_training, fetch_model, subwords, encode),
        *(train, choose_best, decode, write_lead, score, diagnose, report),
    )
}
