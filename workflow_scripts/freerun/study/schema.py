"""The sections of a study file."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from freerun.corpus.catalogue import catalogue
from freerun.corpus.parts import Parts, Reading
from freerun.corpus.sieve import Limits
from freerun.diagnostics.options import DiagnosticOptions
from freerun.metrics.options import MetricOptions
from freerun.models.options import PRESETS
from freerun.options import Options, Task
from freerun.report.figures.specs import FigureSpec
from freerun.report.specs import TableSpec, Text
from freerun.search.options import DecodeOptions
from freerun.study.cluster import Cluster
from freerun.study.document import unknown
from freerun.training.options import TrainingOptions


def safe_as_folder(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise ValueError(
            f"{name!r} cannot name a folder. Use up to 64 letters, digits and _.- "
            "and do not start with . or -"
        )
    return name


Name = Annotated[Text, AfterValidator(safe_as_folder)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Metrics = dict[Name, Annotated[MetricOptions, BeforeValidator(lambda keys: keys or {})]]

SPLITS = ("train", "valid", "test")


def changed(options: Options) -> dict[str, Any]:
    """Defaults stay out of keys, so that a version with one more option reruns nothing."""
    return options.model_dump(mode="json", exclude_defaults=True)


def written(options: Options) -> dict[str, Any]:
    """For keys whose defaults come from the task or the model, so that any value is a choice."""
    return options.model_dump(mode="json", exclude_unset=True)


class Pretrain(TrainingOptions):
    seed: Seed | None = None
    """One pretrained model for all seeds. By default each seed has its own."""

    @field_validator("continue_schedule")
    @classmethod
    def only_in_finetune(cls, continued: bool) -> bool:
        if continued:
            raise ValueError("only fine-tuning has a schedule to continue")
        return continued


class Section(Options):
    @model_validator(mode="before")
    @classmethod
    def without_empty_keys(cls, values: Any) -> Any:
        """A key with nothing after it counts as left out, as when its lines are commented out."""
        if values is None:
            return {}
        if not isinstance(values, dict):
            return values
        return {k: v for k, v in values.items() if v is not None or k not in cls.model_fields}


class Stages(Section):
    """What a study says for all its runs, and a dataset or a model for its own."""

    pretrain: Pretrain = Pretrain()
    """Teacher forcing, for the model that all strategies start from."""
    finetune: TrainingOptions = TrainingOptions()
    """The further training of each strategy, and of its control."""
    decode: DecodeOptions = DecodeOptions()
    """The search that writes the outputs."""


class Only(Section):
    """Where a model or a strategy is trained. A key that is left out means all."""

    datasets: list[Name] | None = Field(None, min_length=1)
    """The datasets to train it on. By default all."""
    models: list[Name] | None = Field(None, min_length=1)
    """The models that a strategy trains. By default all. A model takes no such key."""
    seeds: list[Seed] | None = Field(None, min_length=1)
    """Those of the study's seeds that a strategy is trained with, to spend less on a costly or
    unpromising one. By default all. A model takes no such key."""

    def admits(self, dataset: str, model: str) -> bool:
        return dataset in (self.datasets or [dataset]) and model in (self.models or [model])

    def among(self, seeds: Iterable[int]) -> list[int]:
        return [seed for seed in seeds if seed in (self.seeds or [seed])]


class Dataset(Stages, Reading, Limits):
    label: Text | None = None
    """Free text for tables and figures. By default the dataset's name."""
    corpus: Text | None = None
    """A corpus of the catalogue, in place of `source`, `target`, `train`, `valid` and `test`."""
    source: Text | None = None
    """The source's language code."""
    target: Text | None = None
    """The target's, which chooses BLEU's tokeniser. For summaries, by default the source's."""
    train: Parts | None = None
    """Your training pairs, as `train.tsv` or `[train.en, train.de]`."""
    valid: Parts | None = None
    """The validation set. By default it is split off from `train`."""
    test: Parts | None = None
    """The test set. By default it is split off from `train`."""
    extra_tests: dict[Name, Parts] = Field({})
    """More test sets. Adding one trains nothing."""
    task: Task | None = None
    """By default translation, unless the catalogue says otherwise."""
    lowercase: bool = False
    """Lower-case every split, references included."""
    training_sample: int | None = Field(None, ge=1, le=10**5)
    """Also decode and score a split `train`, with this many pairs from each of ten bins of source
    length."""
    made_up_names: int = Field(0, ge=0, le=100)
    """For a small corpus: also train on this many variants of each pair with other names in them,
    and on as many lists of names, so that the model learns to copy."""
    metrics: Metrics = Field({})
    """More metrics for this dataset, beside the study's."""
    vocab_size: int | None = Field(None, ge=1, le=10**6)
    """The number of subwords. By default it suits the data."""
    units: Literal["subwords", "words"] = "subwords"
    """`words` keeps every word of the training text whole, and takes no `vocab_size`."""
    vocabulary: Literal["joint", "separate"] | None = None
    """`separate` gives each language its own. By default joint, unless the catalogue says
    otherwise."""

    @field_validator("corpus")
    @classmethod
    def in_catalogue(cls, name: str) -> str:
        if name not in (corpora := catalogue()):
            raise ValueError(unknown("corpus", name, corpora))
        return name

    @field_validator("extra_tests")
    @classmethod
    def have_names_of_their_own(cls, tests: dict[str, Parts]) -> dict[str, Parts]:
        taken = list(SPLITS)
        for name in tests:
            if name.lower() in taken:
                raise ValueError(f"the name {name} is taken, counting upper and lower case alike")
            taken.append(name.lower())
        return tests

    @field_validator("train")
    @classmethod
    def has_one_target(cls, parts: Parts) -> Parts:
        if any(len(part.files) > 2 for part in parts):
            raise ValueError("write several parts as [[a.en, a.de], [b.en, b.de]]")
        return parts

    @model_validator(mode="after")
    def has_one_origin(self) -> Self:
        if self.units == "words" and self.vocab_size:
            raise ValueError("a vocabulary of words has them all, and takes no vocab_size")
        own = ("source", "target", *SPLITS)
        if self.corpus and (given := [key for key in own if getattr(self, key)]):
            raise ValueError(f"a corpus of the catalogue takes no {', '.join(given)}")
        if self.corpus and self.task not in (None, task := catalogue()[self.corpus].task):
            raise ValueError(f"the task of {self.corpus} is {task}")
        required = ("source", *(() if self.task == "summarization" else ("target",)), "train")
        if not self.corpus and (missing := [key for key in required if not getattr(self, key)]):
            raise ValueError(f"name a corpus, or give your own files with {', '.join(missing)}")
        return self

    @model_validator(mode="after")
    def can_make_up_names(self) -> Self:
        task = catalogue()[self.corpus].task if self.corpus else self.task
        unfit = self.units == "words" or self.lowercase or task == "summarization"
        if self.made_up_names and unfit:
            raise ValueError("made_up_names is for translation with subwords and without lowercase")
        return self


class Model(Stages):
    """Its other keys override the preset's fields, or are a pretrained model's options."""

    model_config = ConfigDict(extra="allow")

    label: Text | None = None
    """Free text for tables and figures. By default the model's name."""
    preset: Text = "transformer-small"
    """A network to train from scratch."""
    pretrained: Text | None = None
    """In place of a preset: a name on the Hugging Face hub, or a folder, Hugging Face's or
    freerun's."""
    only: Only = Only()
    """Where the model is trained. By default on every dataset."""

    @field_validator("preset")
    @classmethod
    def exists(cls, name: str) -> str:
        if name not in PRESETS:
            raise ValueError(unknown("preset", name, PRESETS))
        return name

    @model_validator(mode="after")
    def has_one_origin(self) -> Self:
        if self.pretrained and "preset" in self.model_fields_set:
            raise ValueError("give a preset or a pretrained model, not both")
        return self


class Strategy(Section):
    """Its other keys are the method's options, or override `finetune`. A list is a sweep."""

    model_config = ConfigDict(extra="allow")

    method: Text | None = None
    """A built-in method, or your own Python file. By default the strategy's name."""
    label: Text | None = None
    """Free text for tables and figures. By default the strategy's name."""
    only: Only = Only()
    """Where the strategy is trained. By default with every dataset, model and seed."""
    match_arithmetic: bool = False
    """Also compare it with a control that trains for as many multiply-adds."""


class Study(Stages):
    name: Name
    """The results go to `results/<name>/`, which then belongs to this file."""
    seeds: list[Seed] = Field([1], min_length=1, max_length=1000)
    """Each seed pretrains its own model, unless `pretrain.seed` fixes one for all."""
    datasets: dict[Name, Dataset] = Field(min_length=1)
    """The data to train and test on."""
    models: dict[Name, Model] = Field({"small": Model()}, min_length=1)
    """The networks to train. By default `small`, a `transformer-small`."""
    strategies: dict[Name, Strategy] = Field({})
    """The ways of fine-tuning to compare with the control."""
    metrics: Metrics = Field({})
    """More metrics, beside BLEU and chrF, or for summaries ROUGE. Adding one only scores."""
    diagnostics: DiagnosticOptions | None = DiagnosticOptions()
    """What exposure does to each model. `false` switches them off."""
    comparisons: dict[Name, TableSpec] = Field({})
    """Your own tables."""
    figures: dict[Name, FigureSpec] = Field({})
    """Your own figures."""
    include: Text | None = None  # `Document` replaces it with the sections that it gives
    """A file that gives `comparisons` or `figures` whole, for studies that share them."""
    cluster: Cluster = Cluster()
    """The hardware of a job, and what Slurm is asked for."""

    @field_validator("diagnostics", mode="before")
    @classmethod
    def may_be_a_switch(cls, keys: Any) -> Any:
        return {"true": {}, "false": None}.get(str(keys).lower(), keys)

    @field_validator("seeds", "datasets", "models", "strategies")
    @classmethod
    def distinct_and_sorted(cls, entries: Any) -> Any:
        """The order in the file must not reach the results, or moving a line would rerun them."""
        seen = set()
        for entry in entries:
            # Folders that differ only in case are one folder on macOS.
            if (folded := str(entry).lower()) in seen:
                raise ValueError(f"{entry} is given twice, counting upper and lower case alike")
            seen.add(folded)
        return dict(sorted(entries.items())) if isinstance(entries, dict) else sorted(entries)
