"""What each stage does. Each imports only what it needs, since most jobs take a second."""

import os
from collections.abc import Callable
from pathlib import Path

from freerun.errors import UserError
from freerun.files import link_or_copy, read_json, sha256
from freerun.study.plan import Job
from freerun.study.store import JobFolder

NOT_AS_PLANNED = "has changed since this job was planned. Run the study again."


def download(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.catalogue import Corpus
    from freerun.corpus.download import fetch

    for file in Corpus.model_validate(job.context["corpus"]).downloads:
        link_or_copy(fetch(file), folder.output / file.file)


def clean(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus import cleaning
    from freerun.corpus.catalogue import Corpus
    from freerun.corpus.readers import read_aligned, read_corpus

    files = {role: Path(path) for role, path in job.context.get("files", {}).items()}
    if files:
        names = dict.fromkeys(role.split()[0] for role in files)
        splits = {n: read_aligned(files[f"{n} source"], files[f"{n} target"]) for n in names}
    else:
        splits = read_corpus(Corpus.model_validate(job.context["corpus"]), needs["download"])
    cleaning.clean(splits, folder.output)
    # Checking afterwards also catches an edit made while the file was being read.
    for role, path in files.items():
        if sha256(path) != job.digests[role]:
            raise UserError(f"{path} {NOT_AS_PLANNED}")


def subwords(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.subwords import learn_subwords

    size, separate = job.settings["vocab_size"], job.settings["vocabulary"] == "separate"
    learn_subwords(needs["corpus"], folder.output, size, separate, _threads())


def encode(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.arrays import encode_corpus

    encode_corpus(needs["corpus"], needs["subwords"], folder.output, _threads())


def train(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.strategies.registry import load_method
    from freerun.study.sources import source_digest
    from freerun.training import run
    from freerun.training.task import TrainingTask

    load_method(job.context["method"])
    for role, digest in job.digests.items():
        if source_digest(job.context[role]) != digest:
            raise UserError(f"The source of {job.context[role]} {NOT_AS_PLANNED}")
    fields = job.settings | job.context
    if reward := fields.pop("reward", None):
        fields["method_options"] = fields["method_options"] | {"reward": reward}
    paths = {"start": None, **needs, "work": folder.work, "output": folder.output}
    run.train(TrainingTask.model_validate(fields | paths))


def decode(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.search.options import DecodeOptions
    from freerun.search.translate import translate_file

    source = needs["corpus"] / f"{job.settings['split']}.src"
    options = DecodeOptions.model_validate(job.settings["options"])
    translate_file(needs["model"] / "model", source, folder.output / "output.txt", options)


def score(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.metrics.scores import score_files

    split = needs["corpus"] / job.settings["split"]
    output = needs["output"] / "output.txt" if "output" in needs else split.with_suffix(".src")
    score_files(output, [split.with_suffix(".ref")], job.settings["language"], folder.output)


def report(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.report.figures import write_gain_by_length
    from freerun.report.results import Result
    from freerun.report.scores import write_scores
    from freerun.report.tables import write_table
    from freerun.training.task import RECORD

    results = []
    for entry in map(dict, job.settings["results"]):
        source = folder.sibling(entry.pop("corpus")).result / f"{entry['split']}.src"
        scores = folder.sibling(entry.pop("scores")).result
        if run := entry.pop("run"):
            entry["collapse"] = read_json(folder.sibling(run).result / RECORD)["collapse"]
        results.append(Result(**entry, source=source, scores=scores))
    tested = [result for result in results if result.split == "test"]
    write_scores(results, folder.output)
    write_table(tested, "main", folder.output / "tables")
    write_gain_by_length(tested, "gain_by_length", folder.output / "figures")


def _threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


STAGES: dict[str, Callable[[Job, JobFolder, dict[str, Path]], None]] = {
    stage.__name__: stage
    for stage in (download, clean, subwords, encode, train, decode, score, report)
}
