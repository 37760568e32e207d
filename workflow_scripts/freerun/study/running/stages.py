"""What each stage does. Each imports only what it needs, since most jobs take a second."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from freerun.errors import UserError
from freerun.files import link_or_copy, read_json, sha256
from freerun.study.plan import Job
from freerun.study.store import JobFolder

if TYPE_CHECKING:
    from freerun.corpus.readers import Files

NOT_AS_PLANNED = "has changed since this job was planned. Run the study again."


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
        name: Files([Part(**part) for part in parts], languages)
        for name, parts in job.context["splits"].items()
    }


def clean(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus import cleaning
    from freerun.corpus.catalogue import Corpus
    from freerun.corpus.readers import read_corpus
    from freerun.corpus.sieve import Limits

    if "corpus" in needs:
        ((name, split),) = own_splits(job).items()
        cleaning.add_test(name, split, needs["corpus"], folder.output)
    else:
        splits = (
            read_corpus(Corpus.model_validate(job.context["corpus"]), needs["download"])
            if "download" in needs
            else own_splits(job)
        )
        missing = [name for name in ("valid", "test") if name not in splits]
        cleaning.clean(splits, folder.output, Limits(**job.settings["limits"]), missing)
    # Checking afterwards also catches an edit made while the file was being read.
    for path, digest in {job.context["files"][r]: d for r, d in job.digests.items()}.items():
        if sha256(Path(path)) != digest:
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
    from freerun.corpus.cleaning import raw_references
    from freerun.metrics.scores import score_files

    corpus, split = needs["corpus"], job.settings["split"]
    output = needs["output"] / "output.txt" if "output" in needs else corpus / f"{split}.src"
    references = raw_references(corpus, split)
    score_files(output, references, job.settings["language"], folder.output)


def report(job: Job, folder: JobFolder, needs: dict[str, Path]) -> None:
    from freerun.corpus.cleaning import SUMMARY
    from freerun.report.data import write_data_table
    from freerun.report.figures import write_gain_by_length
    from freerun.report.results import Result
    from freerun.report.scores import write_scores
    from freerun.report.tables import write_table
    from freerun.training.task import RECORD

    results, summaries = [], {}
    too_long: dict[tuple[str, str, int], str] = {}  # the first row with each count
    for entry in map(dict, job.settings["results"]):
        corpus = folder.sibling(entry.pop("corpus")).result
        if (key := (entry["dataset"], corpus)) not in summaries:
            summaries[key] = read_json(corpus / SUMMARY)
        entry["trained_on"] = summaries[key].get("sources_also_in", {}).get("train", 0)
        scores = folder.sibling(entry.pop("scores")).result
        if run := entry.pop("run"):
            record = read_json(folder.sibling(run).result / RECORD)
            entry["collapse"] = record["collapse"]
            count = (entry["dataset"], entry["model"], record["pairs_too_long"])
            too_long.setdefault(count, entry["strategy"])
        results.append(Result(**entry, source=corpus / f"{entry['split']}.src", scores=scores))
    tables, figures = folder.output / "tables", folder.output / "figures"
    write_scores(results, folder.output)
    write_data_table(
        [(dataset, summary) for (dataset, _), summary in summaries.items()],
        [(dataset, f"{model}, {row}", n) for (dataset, model, n), row in too_long.items()],
        tables,
    )
    write_table([each for each in results if each.split != "valid"], "main", tables)
    tested = [each for each in results if each.split == "test"]
    write_gain_by_length(tested, "gain_by_length", figures)


def _threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


STAGES: dict[str, Callable[[Job, JobFolder, dict[str, Path]], None]] = {
    stage.__name__: stage
    for stage in (download, clean, subwords, encode, train, decode, score, report)
}
