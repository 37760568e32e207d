"""The jobs that prepare a dataset."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from freerun.corpus.catalogue import catalogue
from freerun.corpus.cleaning import SUMMARY
from freerun.corpus.download import on_disk
from freerun.corpus.parts import Part, Reading, file_name, format_of, split_member
from freerun.corpus.sieve import Limits
from freerun.errors import UserError
from freerun.options import Task
from freerun.study.document import Document, Location
from freerun.study.plan import Plan
from freerun.study.schema import SPLITS, Dataset, changed, written

Splits = dict[Location, tuple[Part, ...] | None]
"""By their place in a dataset's section."""


@dataclass(frozen=True)
class Data:
    """A prepared dataset."""

    name: str
    task: Task
    source_language: str
    target_language: str
    corpus: str
    """The job that holds the cleaned text."""
    pieces: dict[str, Any]
    """The settings of the subwords that a model without its own learns."""
    additions: dict[str, Any]
    """The settings of the pairs that are made up for training."""
    scored: dict[str, str]
    """For each split to decode and score, the job that holds its text."""

    @property
    def unusual_task(self) -> dict[str, Task]:
        """The task as a job's setting, which like any other is left out at its default."""
        return {} if self.task == "translation" else {"task": self.task}

    def encoded(self, plan: Plan, tokeniser: tuple[str, str] | None) -> dict[str, str]:
        """The jobs that training needs. `tokeniser` is a pretrained model's name and job."""
        keys, name = {"corpus": self.corpus}, self.name
        if tokeniser:
            name, keys = f"{name}/{tokeniser[0]}", keys | {"origin": tokeniser[1]}
        else:
            keys = keys | {"subwords": plan.add("subwords", name, self.pieces, needs=keys)}
        return keys | {"arrays": plan.add("encode", name, self.additions, needs=keys)}


@dataclass(frozen=True)
class Preparation:
    """Adds jobs to `plan`. `digest` gives the checksum of a user's file."""

    name: str
    dataset: Dataset
    plan: Plan
    document: Document
    digest: Callable[[Path], str]

    def add_jobs(self) -> Data:
        name, dataset, plan = self.name, self.dataset, self.plan
        entry = catalogue()[dataset.corpus] if dataset.corpus else None
        task = entry.task if entry else dataset.task or "translation"
        text: dict[str, Any] = {"lowercase": True} if dataset.lowercase else {}
        limits = Limits(**dataset.model_dump(include=set(Limits.model_fields), exclude_unset=True))
        if task == "translation":
            cleaning = text | {"limits": changed(limits)}
        else:
            text["task"] = task
            cleaning = text | {"limits": written(limits)}

        if entry:
            languages, vocabulary = (entry.source, entry.target), entry.vocabulary
            files = {download.file: download.checksum for download in entry.downloads}
            context = {"corpus": entry.model_dump(mode="json")}
            needs = {"download": plan.add("download", name, files, context=context)}
            settings = {"layout": changed(entry.layout), "languages": list(languages)} | cleaning
            corpus = plan.add("clean", name, settings, needs=needs, context=context)
        else:
            languages = str(dataset.source), str(dataset.target or dataset.source)
            vocabulary = "joint"
            splits: Splits = {(split,): getattr(dataset, split) for split in SPLITS}
            corpus = self.read_own(name, splits, languages, cleaning, needs={})

        scored = {"valid": corpus, "test": corpus}
        # Each is a job of its own after the corpus, so no key that training rests on knows of it.
        for split, parts in sorted(dataset.extra_tests.items()):
            scored[split] = self.read_own(
                f"{name}/{split}",
                {("extra_tests", split): parts},
                languages,
                text,
                {"corpus": corpus},
            )
        if dataset.training_sample:
            sample = {"pairs_per_bin": dataset.training_sample}
            scored["train"] = plan.add("sample_training", name, sample, needs={"corpus": corpus})
        plan.view[f"data/{name}/{SUMMARY}"] = f"{corpus}/result/{SUMMARY}"
        for split, key in scored.items():
            plan.view[f"data/{name}/{split}.[sr]*"] = f"{key}/result/{split}.[sr]*"
        pieces = {"vocab_size": dataset.vocab_size, "vocabulary": dataset.vocabulary or vocabulary}
        pieces |= dataset.model_dump(include={"units"}, exclude_defaults=True)
        additions = dataset.model_dump(include={"made_up_names"}, exclude_defaults=True)
        return Data(name, task, *languages, corpus, pieces, additions, scored)

    def read_own(
        self,
        title: str,
        splits: Splits,
        languages: tuple[str, str],
        settings: dict[str, Any],
        needs: dict[str, str],
    ) -> str:
        """A URL is fetched now, so its content enters the key and no job ever sees the address."""
        reading = self.dataset.model_dump(include=set(Reading.model_fields), exclude_none=True)
        described: dict[str, list[Any]] = {}
        located: dict[str, list[Any]] = {}
        paths, digests = {}, {}
        for location, parts in splits.items():
            split = str(location[-1])
            for index, given in enumerate(parts or ()):
                try:
                    part = on_disk(Part(**reading | changed(given)), self.document.path.parent)
                    for side, address in enumerate(part.files):
                        role = f"{split} {index} {side}"
                        paths[role] = split_member(address)[0]
                        digests[role] = self.digest(Path(paths[role]))
                except UserError as error:
                    where = ("datasets", self.name, *location)
                    raise self.document.error(where, str(error)) from None
                # Of a file's address, only its format and its place in an archive matter.
                kinds = [[format_of(file_name(f)), split_member(f)[1]] for f in part.files]
                described.setdefault(split, []).append(changed(part) | {"files": kinds})
                located.setdefault(split, []).append(changed(part))
        settings = settings | {"languages": list(languages), "splits": described}
        context = {"files": paths, "splits": located}
        return self.plan.add(
            "clean", title, settings, needs=needs, digests=digests, context=context
        )
