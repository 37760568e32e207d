"""The sections of a study file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from freerun.corpus.catalogue import catalogue
from freerun.corpus.parts import Parts, Reading
from freerun.corpus.sieve import Limits
from freerun.models.options import PRESETS
from freerun.options import Options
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


Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Name = Annotated[Text, AfterValidator(safe_as_folder)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]

SPLITS = ("train", "valid", "test")


def changed(options: Options) -> dict[str, Any]:
    """Defaults stay out of keys, so that a version with one more option reruns nothing."""
    return options.model_dump(mode="json", exclude_defaults=True)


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
    finetune: TrainingOptions = TrainingOptions()
    decode: DecodeOptions = DecodeOptions()


class Dataset(Stages, Reading, Limits):
    corpus: Text | None = None
    """A corpus of the catalogue, in place of the five keys that follow."""
    source: Text | None = None
    target: Text | None = None
    train: Parts | None = None
    valid: Parts | None = None
    test: Parts | None = None
    """Like `valid`, split off from `train` if it is left out."""
    extra_tests: dict[Name, Parts] = Field({})
    task: Literal["translation"] = "translation"
    vocab_size: int | None = Field(None, ge=1, le=10**6)
    vocabulary: Literal["joint", "separate"] | None = None
    """By default joint, unless the catalogue says otherwise."""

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
        own = ("source", "target", *SPLITS)
        if self.corpus and (given := [key for key in own if getattr(self, key)]):
            raise ValueError(f"a corpus of the catalogue takes no {', '.join(given)}")
        required = ("source", "target", "train")
        if not self.corpus and (missing := [key for key in required if not getattr(self, key)]):
            raise ValueError(f"name a corpus, or give your own files with {', '.join(missing)}")
        return self


class Model(Stages):
    """Its other keys override the preset's fields."""

    model_config = ConfigDict(extra="allow")

    preset: Text = "transformer-small"

    @field_validator("preset")
    @classmethod
    def exists(cls, name: str) -> str:
        if name not in PRESETS:
            raise ValueError(unknown("preset", name, PRESETS))
        return name


class Strategy(Section):
    """Its other keys are the method's options, or override `finetune`."""

    model_config = ConfigDict(extra="allow")

    method: Text | None = None
    """A built-in method or a Python file. By default the strategy's name."""
    label: Text | None = None


class Study(Stages):
    name: Name
    seeds: list[Seed] = Field([1], min_length=1, max_length=1000)
    datasets: dict[Name, Dataset] = Field(min_length=1)
    models: dict[Name, Model] = Field({"small": Model()}, min_length=1)
    strategies: dict[Name, Strategy] = Field({})
    cluster: Cluster = Cluster()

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
