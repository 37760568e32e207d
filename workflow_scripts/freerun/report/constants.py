"""Tables of what a study sets: schedules' constants, and models' and training's settings."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from typing import Any

from freerun.report.results import Findings, RowSetup, Setup
from freerun.report.selection import rank
from freerun.report.specs import TableSpec, as_list
from freerun.report.table import ABSENT, Cell, Column, Part, Section, Table, text_cells

AUTO, FITTED, DIFFERS = "auto", "fitted", "≠"
VARIABLES = {"training_steps": "training steps, f(i)", "decoding_steps": "decoding steps, g(t)"}
SCHEDULED = ("ss_training", "ss_decoding", "ss_composite")
DECAYS = ("linear", "exponential", "sigmoid")
SCHEDULE_ITEMS = [f"{variable}.{key}" for variable in VARIABLES for key in ("maximum", *DECAYS)]
# The settings that are always shown, then those that are shown where some model has a value.
USUAL = ("steps", "learning_rate", "warmup")
SHOWN = (
    *USUAL,
    *["batch_tokens", "batch_sentences", "max_length", "max_source_length", "optimizer"],
    *["adam_betas", "schedule", "continue_schedule", "weight_decay", "clip_norm"],
    *["label_smoothing", "checkpoint"],
)
SECTIONS = {"": "Model", "pretrain": "Pretraining", "finetune": "Fine-tuning", "decode": "Decoding"}
PUBLISHED_FIELDS = ["value", "published", "published_difference", "published_source"]


def schedule_constants(spec: TableSpec, setups: Iterable[Setup]) -> dict[str, dict[str, list[Any]]]:
    """By task and item, such as `decoding_steps.linear`: the values that rows use."""
    found: dict[str, dict[str, list[Any]]] = {}
    for setup in setups:
        for row in _scheduled(spec, setup).values():
            for item, value in _constants(row):
                values = found.setdefault(setup.task, {}).setdefault(item, [])
                values += [] if value in values else [value]
    return found


def _scheduled(spec: TableSpec, setup: Setup) -> dict[str, RowSetup]:
    rows = setup.rows.items()
    return {n: row for n, row in rows if row.method in SCHEDULED and n in (spec.strategies or [n])}


def _constants(row: RowSetup) -> Iterator[tuple[str, Any]]:
    own = "training_steps" if row.method == "ss_training" else "decoding_steps"
    for variable, prefix in ((own, ""), ("training_steps", "training_")):
        limit = row.finetune.get("steps" if variable == "training_steps" else "max_length")
        decays, constants = (as_list(row.options.get(prefix + key)) for key in ("decay", "k"))
        for decay in filter(DECAYS.__contains__, decays):  # a sweep has several
            yield from ((f"{variable}.maximum", each) for each in as_list(limit))
            default = FITTED if variable == "decoding_steps" else None
            yield from ((f"{variable}.{decay}", default if k is None else k) for k in constants)


def schedules_table(name: str, spec: TableSpec, findings: Findings) -> Table:
    ours = schedule_constants(spec, _covered(spec, findings))
    theirs = spec.published.values if spec.published else {}
    columns = [Column("variable", is_text=True), Column("task", is_text=True)]
    columns += [each for key in ("maximum", *DECAYS) for each in _columns(spec, key)]
    rows, records = [], []
    for variable, label in VARIABLES.items():
        for task in theirs | ours:
            items = [item for item in SCHEDULE_ITEMS if item.startswith(variable)]
            pairs = [(ours.get(task, {}).get(i, []), theirs.get(task, {}).get(i)) for i in items]
            if any(values or printed for values, printed in pairs):
                cells = (
                    c for pair in pairs for c in _cells(spec, dict.fromkeys(pair[0], ""), pair[1])
                )
                rows.append([*text_cells(label, task), *cells])
            for item, (values, printed) in zip(items, pairs, strict=True):
                for value in values or [ABSENT] * (printed is not None):
                    records.append(
                        [variable, task, item.split(".")[1], *_record(spec, value, printed)]
                    )
    notes = [
        "The constant k of each decay: max(0.2, 1 + kx), k^x and k / (k + exp(x / k)). The maximum "
        f"is the number of updates, or the longest target. {ABSENT} is a decay that no row uses, "
        f"{AUTO} the default, and {FITTED} a curve that is stretched to the targets' lengths.",
        *_of_rescaling(spec, findings),
        *_notes(spec),
    ]
    parts, fields = [Part("", columns, [Section("", rows)])], ["variable", "task", "item"]
    return Table(name, spec.caption, parts, notes, [], [*fields, *PUBLISHED_FIELDS], records)


def _of_rescaling(spec: TableSpec, findings: Findings) -> list[str]:
    """With it, the published constant gives another curve than the formula says."""
    names = dict.fromkeys(
        name
        for setup in _covered(spec, findings)
        for name, row in _scheduled(spec, setup).items()
        if True in as_list(row.options.get("rescale"))
    )
    note = "These rows read f(i) as if their run had 300,000 updates"
    return [f"{note}: {', '.join(names)}."] if names else []


def settings_of(setup: Setup) -> dict[str, Any]:
    """Under names such as `width` and `pretrain.steps`."""
    stages = {"pretrain": setup.pretrain, "finetune": setup.finetune, "decode": setup.decode}
    if setup.finetune.get("continue_schedule"):
        carried = dict.fromkeys(["learning_rate", "schedule", "warmup"], "continued")
        stages["finetune"] = setup.finetune | carried
    flat = {f"{stage}.{key}": v for stage, values in stages.items() for key, v in values.items()}
    return {**setup.architecture, "vocab_size": setup.vocab_size, **flat}


def settings_table(name: str, spec: TableSpec, findings: Findings) -> Table:
    """A column for each model. Datasets are named where their settings differ."""
    theirs = spec.published.values if spec.published else {}
    ours: dict[str, dict[str, dict[Any, list[str]]]] = {}  # datasets by model, setting and value
    for setup in _covered(spec, findings):
        for key, value in settings_of(setup).items():
            values = ours.setdefault(setup.model, {}).setdefault(key, {})
            plain = _text(value) if isinstance(value, list | dict) else value
            values.setdefault(plain, []).append(setup.dataset)

    def is_shown(key: str) -> bool:
        stage, _, setting = key.rpartition(".")
        is_set = any(value is not None for model in ours.values() for value in model.get(key, {}))
        is_listed = stage in ("", "decode") or setting in SHOWN
        return setting in USUAL or (is_listed and is_set) or any(key in m for m in theirs.values())

    keys = dict.fromkeys(chain(*ours.values(), *theirs.values()))
    sections, records = {stage: Section(title, []) for stage, title in SECTIONS.items()}, []
    for key in filter(is_shown, keys):
        stage, _, setting = key.rpartition(".") if key.split(".")[0] in SECTIONS else ("", "", key)
        row = text_cells(setting)
        for model, settings in ours.items():
            values, printed = settings.get(key, {}), theirs.get(model, {}).get(key)
            where = {value: f" ({', '.join(names)})" for value, names in values.items()}
            row += _cells(spec, where if len(values) > 1 else dict.fromkeys(values, ""), printed)
            for value, names in (values or {ABSENT: []}).items():
                records.append([model, " ".join(names), key, *_record(spec, value, printed)])
        sections[stage].rows.append(row)
    columns = [Column("setting", is_text=True)]
    columns += [each for model in ours for each in _columns(spec, findings.model_label(model))]
    notes = [f"{AUTO} is chosen to suit the data and the model. A row may set its own fine-tuning."]
    parts = [Part("", columns, [section for section in sections.values() if section.rows])]
    fields = ["model", "datasets", "setting", *PUBLISHED_FIELDS]
    return Table(name, spec.caption, parts, notes + _notes(spec), [], fields, records)


def _covered(spec: TableSpec, findings: Findings) -> list[Setup]:
    setups = spec.covered(findings.setups)
    return sorted(
        setups, key=lambda s: (rank(s.model, spec.models), rank(s.dataset, spec.datasets))
    )


def _columns(spec: TableSpec, title: str) -> list[Column]:
    return (
        [Column("ours", title), Column("published", title)] if spec.published else [Column(title)]
    )


def _cells(spec: TableSpec, ours: dict[Any, str], theirs: Any) -> list[Cell]:
    """`ours` has the text that follows each value."""
    own = Cell("; ".join(_text(value) + after for value, after in ours.items()) or ABSENT)
    if theirs is None:
        return [own, Cell(ABSENT)] if spec.published else [own]
    differs = any(value is not None and not _same(value, theirs) for value in ours)
    return [own, Cell(_text(theirs), DIFFERS if differs else "")]


def _record(spec: TableSpec, ours: Any, theirs: Any) -> list[object]:
    numbers = _number(ours), _number(theirs)
    difference = None if numbers[0] is None or numbers[1] is None else numbers[0] - numbers[1]
    source = spec.published.source if spec.published and theirs is not None else None
    value = AUTO if ours is None else None if ours == ABSENT else ours
    return [value, theirs if numbers[1] is None else numbers[1], difference, source]


def _notes(spec: TableSpec) -> list[str]:
    if not spec.published:
        return []
    return [f"Published: the values of {spec.published.source}. {DIFFERS} marks a difference."]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}: {each}" for key, each in value.items()) or ABSENT
    if value is None or isinstance(value, bool | str):
        return AUTO if value is None else str(value).lower() if isinstance(value, bool) else value
    if -1 < value < 0 and math.isclose(1 / value, round(1 / value), rel_tol=1e-6):
        return f"-1/{round(-1 / value):,}"  # a linear decay's slope
    return f"{value:,.10g}"


def _number(value: Any) -> float | None:
    """Also of a fraction as a paper prints it, such as -1/150,000."""
    try:
        return float(Fraction(value.replace(",", "") if isinstance(value, str) else value))
    except (TypeError, ValueError, ZeroDivisionError):
        return None


def _same(ours: Any, theirs: Any) -> bool:
    first, second = _number(ours), _number(theirs)
    if first is None or second is None:
        return _text(ours).lower() == _text(theirs).lower()
    return math.isclose(first, second, rel_tol=1e-6)
