"""The entries of a study's `comparisons` section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from freerun.options import Options

Kind = Literal["scores", "corpus", "schedules", "settings", "cost", "sweep", "diagnostics", "data"]

COMMON_KEYS = ("kind", "caption", "datasets")
KEYS: dict[Kind, tuple[str, ...]] = {
    "scores": (
        *("models", "split", "metrics", "blocks", "layout"),
        *("test", "double_mark", "uncorrected_marks", "published"),
    ),
    "corpus": ("published",),
    "schedules": ("models", "strategies", "published"),
    "settings": ("models", "published"),
    "cost": ("models", "strategies"),
    "sweep": ("models", "strategies"),
    "diagnostics": ("models", "strategies"),
    "data": (),
}
PUBLISHED_SCORE = re.compile(r"(-?\d+(?:\.\d+)?)(?: ?± ?(\d*\.?\d+))? ?(\**)")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def distinct(names: list[str]) -> list[str]:
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{twice[0]} is given twice")
    return names


def as_score(value: Any) -> str | None:
    if value is None:
        return None
    text = f"{value:.10f}".rstrip("0") if isinstance(value, int | float) else str(value)
    if isinstance(value, int | float):
        text = text.ljust(text.find(".") + 3, "0")  # YAML drops the zero of 27.90
    if not PUBLISHED_SCORE.fullmatch(text):
        raise ValueError(f"write a score as 28.83, 28.83 ± 0.05 or 28.83 ± 0.05**, not {value}")
    return text


Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Names = Annotated[list[Text], BeforeValidator(as_list), AfterValidator(distinct)]
Scores = Annotated[list[Annotated[str | None, BeforeValidator(as_score)]], BeforeValidator(as_list)]


class Published(Options):
    """What a paper reports, to stand beside the study's own values."""

    source: Text
    """Such as `Liu et al. 2021`."""
    metrics: Names = Field([])
    """The metrics that its scores stand beside; by default the table's."""
    scores: dict[Text, dict[Text, dict[Text, Scores]]] = Field({})
    """By model, row and dataset: one score for each of `metrics`."""
    quoted: dict[Text, dict[Text, dict[Text, Scores]]] = Field({})
    """The same, by label, for rows that the paper only quotes from other work."""
    values: dict[Text, dict[Text, int | float | str]] = Field({})
    """For the other kinds of table: by subject, then item."""


class Block(Options):
    """Rows that are compared with one another."""

    title: Text | None = None
    strategies: Names = Field([])
    """By default all."""
    reference: Text | None = None
    """The row that gains are measured against. By default each row's own control."""
    against: Text | None = None
    """One more row to test against."""


class TableSpec(Options):
    """One table. An empty choice of names stands for all."""

    kind: Kind = "scores"
    caption: Text | None = None
    datasets: Names = Field([])
    models: Names = Field([])
    strategies: Names = Field([])
    split: Text | None = None
    """By default every test set."""
    metrics: Names = Field([])
    blocks: list[Block] = Field([Block()], min_length=1)
    layout: Literal["stacked", "side_by_side"] = "stacked"
    """A part for each dataset and model, or one for each metric with the datasets across."""
    test: Literal["two_sided", "koehn"] = "two_sided"
    double_mark: float | None = Field(None, gt=0, lt=0.05)
    """A corrected p below this doubles the mark."""
    uncorrected_marks: bool = False
    """Give a hollow mark to what is significant only before the correction."""
    published: Published | None = None

    @model_validator(mode="after")
    def keys_suit_kind(self) -> Self:
        given = self.model_dump(exclude_defaults=True)
        if extra := [key for key in given if key not in (*COMMON_KEYS, *KEYS[self.kind])]:
            hint = " outside `blocks`" if (self.kind, extra[0]) == ("scores", "strategies") else ""
            raise ValueError(f"a table of the kind {self.kind} takes no {extra[0]}{hint}")
        unused = ("values",) if self.kind == "scores" else ("metrics", "scores", "quoted")
        if extra := [key for key in unused if key in given.get("published", {})]:
            raise ValueError(f"a table of the kind {self.kind} takes no published.{extra[0]}")
        return self

    def covers(self, dataset: str, model: str) -> bool:
        return dataset in (self.datasets or [dataset]) and model in (self.models or [model])

    def shown_metrics(self, available: list[str]) -> list[str]:
        return [name for name in self.metrics or available if name in available]

    def published_metrics(self, available: list[str]) -> list[str]:
        """Those of a dataset's metrics that a list of published scores stands for."""
        shown = self.shown_metrics(available)
        return [n for n in self.published.metrics or shown if n in shown] if self.published else []
