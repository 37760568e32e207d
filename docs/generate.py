"""Write reference.md from the schema of a study. A key's meaning is its docstring."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from freerun.cli.strategies import idea, shown
from freerun.corpus.parts import Part, Reading
from freerun.corpus.sieve import Limits
from freerun.diagnostics.options import DiagnosticOptions
from freerun.metrics.options import MetricOptions
from freerun.models.options import PRESETS, RecurrentOptions, TransformerOptions
from freerun.models.pretrained.options import PretrainedOptions
from freerun.options import Options
from freerun.report import specs as tables
from freerun.report.figures import specs as figures
from freerun.search.options import DecodeOptions
from freerun.strategies.registry import load_method, method_names
from freerun.study.cluster import Cluster
from freerun.study.schema import Dataset, Model, Only, Pretrain, Strategy, Study
from freerun.training.options import INHERITED, TrainingOptions

PAGE = Path(__file__).with_name("reference.md")
NOTICE = "<!-- Written by `make docs`. Edit the docstrings of the options, or generate.py. -->"
TYPES = {"boolean": "`true`, `false`", "string": "text", "integer": "integer", "number": "number"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


class Section(NamedTuple):
    heading: str
    options: type[Options]
    introduction: str
    elsewhere: Collection[str] = ()
    """Keys that another section has, or that a study cannot choose."""
    ending: str = ""

    @property
    def link(self) -> str:
        title = self.heading.lstrip("# ")
        return f"[{title}](#{title.lower().replace(' ', '-')})"


def code(values: Iterable[Any]) -> str:
    return ", ".join(f"`{shown(value)}`" for value in values)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def preset_table() -> str:
    presets = [preset.model_dump(exclude={"kind"}) for preset in PRESETS.values()]
    rows = (
        [code([key]), *(shown(preset.get(key, "")) for preset in presets)]
        for key in dict.fromkeys(key for preset in presets for key in preset)
    )
    return table(["Key", *(code([name]) for name in PRESETS)], rows)


def kind_table(common: Iterable[str], own: Mapping[Any, Iterable[str]]) -> str:
    rows = ([code([kind]), code(keys)] for kind, keys in own.items())
    return f"Every kind takes {code(common)}.\n\n{table(['Kind', 'Its further keys'], rows)}"


def method_section(name: str) -> Section:
    method = load_method(name)
    own = code(f"{key}: {shown(value)}" for key, value in method.finetune.items())
    text = f"{idea(method)} {method.citation}."
    return Section(f"### {name}", method.Options, text, (), own and f"In `finetune`: {own}.")


SECTIONS = [
    Section(
        "## Study",
        Study,
        "Names become folders, so they are up to 64 letters, digits and `_.-`, do not start with "
        "`.` or `-`, and are unique whatever the case. Paths are relative to the study file.",
    ),
    Section(
        "## Dataset",
        Dataset,
        "A corpus of [the catalogue](corpora.md), or [your own files](data.md) with their "
        "languages. It also takes the [limits](#limits) and the [reading keys](#reading-keys).",
        [*Reading.model_fields, *Limits.model_fields],
    ),
    Section("### Limits", Limits, "[Cleaning](cleaning.md#cleaning) applies them."),
    Section(
        "### Reading keys",
        Reading,
        "They go on a dataset, or on one part. By default the file's name and content decide, and "
        "where it can be read in two ways, freerun stops and asks for a key.",
    ),
    Section(
        "### Part",
        Part,
        "A split is [one part or a list of them](data.md). A part without reading keys is written "
        "as its `files` alone.",
        Reading.model_fields,
    ),
    Section(
        "## Model",
        Model,
        "A [preset](training.md#models) with any of its fields, or a pretrained model with its "
        "options.",
        ending=preset_table(),
    ),
    Section("### Transformer", TransformerOptions, "", ["kind"]),
    Section("### Recurrent network", RecurrentOptions, "For `gru` and `rnnsearch`."),
    Section(
        "### Pretrained model",
        PretrainedOptions,
        "See [Pretrained models](pretrained.md).",
        ["kind", "pretrained"],
    ),
    Section(
        "## Training",
        TrainingOptions,
        "The keys of `pretrain` and `finetune`. [Summaries](training.md#summaries) and "
        "[trained models](training.md#starting-from-a-trained-model) change some defaults. "
        f"Fine-tuning inherits these from pretraining: {code(INHERITED)}.",
    ),
    Section(
        "### Pretraining",
        Pretrain,
        "`pretrain` takes the keys of [training](#training), and one more.",
        TrainingOptions.model_fields,
    ),
    Section(
        "## Decoding",
        DecodeOptions,
        "A key that the study sets wins over the model folder's own, which wins over these "
        "defaults. Lengths are in tokens, with the end token.",
    ),
    Section(
        "## Strategy",
        Strategy,
        "It also takes the options of its method, below, and any key of [`finetune`](#training) "
        "for itself alone. For either, a list of values is a [sweep](study.md#sweeps). "
        "[Strategies](strategies.md) leads to each method's loss.",
    ),
    *map(method_section, method_names()),
    Section("## Only", Only, "The keys of a model's or a strategy's `only`."),
    Section("## Metric", MetricOptions, "Its name is a [built-in one](metrics.md), or your own."),
    Section("## Diagnostics", DiagnosticOptions, "See [their measures](figures.md#diagnostics)."),
    Section(
        "## Table",
        tables.TableSpec,
        "An entry of `comparisons`: see [Tables](tables.md). A list of names sets the order.",
        ending=kind_table(tables.COMMON_KEYS, tables.KEYS),
    ),
    Section("### Block", tables.Block, ""),
    Section("### Published", tables.Published, "See [the examples](tables.md#published-values)."),
    Section(
        "## Figure",
        figures.FigureSpec,
        "See [Figures](figures.md). Each pair of a dataset and a model gets its own plots.",
        ending=kind_table(figures.COMMON_KEYS, figures.KEYS),
    ),
    Section("### Curve", figures.Curve, "It also takes the options of its method."),
    Section("## Cluster", Cluster, "Changing it reruns nothing: see [GPUs and Slurm](cluster.md)."),
]
LINKS = {section.options.__name__: section.link for section in SECTIONS}


def values(schema: Mapping[str, Any]) -> str:
    """A key's JSON schema in words. One that holds keys needs a section to link to."""
    match schema:
        case {"$ref": reference}:
            return LINKS[reference.rpartition("/")[2]]
        case {"anyOf": kinds}:
            return " or ".join(values(kind) for kind in kinds if kind.get("type") != "null")
        case {"enum": choices}:
            return code(choices)
        case {"const": choice}:
            return code([choice])
        case {"prefixItems": items}:
            return f"list of {len(items)}: {values(items[0])}"
        case {"items": item}:
            return f"list: {values(item)}"
        case {"additionalProperties": entry}:
            return f"by name: {values(entry)}"
    bounds = ", ".join(f"{sign} {schema[key]:,}" for key, sign in BOUNDS.items() if key in schema)
    kind = "even integer" if schema.get("multipleOf") == 2 else TYPES[schema["type"]]
    return f"{kind} {bounds}".strip()


def default(field: FieldInfo, options: type[Options]) -> str:
    if options in (TransformerOptions, RecurrentOptions):
        return "the preset's"
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    is_plain = all(isinstance(each, int | float | str) for each in tables.as_list(value))
    return code([value]) if isinstance(value, tuple) or (is_plain and value not in ("", [])) else ""


def key_rows(section: Section) -> Iterator[list[str]]:
    schemas = section.options.model_json_schema()["properties"]
    for key, field in section.options.model_fields.items():
        if key not in section.elsewhere:
            if not field.description:
                raise ValueError(f"{section.options.__qualname__}.{key} needs a docstring.")
            meaning = " ".join(field.description.split())
            yield [code([key]), values(schemas[key]), default(field, section.options), meaning]


def paragraph(text: str) -> str:
    return fill(text, 100, break_long_words=False, break_on_hyphens=False)


def page() -> str:
    contents = " · ".join(section.link for section in SECTIONS if section.heading.startswith("## "))
    introduction = (
        "Every key of a study file. [The study file](study.md) has an example, and says which "
        "setting wins. Where a default is blank, the key is unset, or its meaning gives the rule."
    )
    blocks = [NOTICE, "# Reference", paragraph(introduction), paragraph(contents)]
    for section in SECTIONS:
        rows = list(key_rows(section))
        keys = table(["Key", "Values", "Default", "Meaning"], rows) if rows else ""
        blocks += [section.heading, paragraph(section.introduction), keys, section.ending]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
