"""The entries of a study's `comparisons` section."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Protocol, Self, TypeVar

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


class OfModel(Protocol):
    """Anything that belongs to one model on one dataset."""

    @property
    def dataset(self) -> str: ...
    @property
    def model(self) -> str: ...


Each = TypeVar("Each", bound=OfModel)


class ItemSpec(Options):
    """What a table and a figure share."""

    kind: str
    caption: Text | None = None
    """Text to show with it. A figure's is only on the page."""
    datasets: Names = Field([])
    """The datasets to show. By default all."""
    models: Names = Field([])
    """The models to show. By default all."""

    def covered(self, things: Iterable[Each]) -> list[Each]:
        """Those on its datasets and models."""
        return [
            each
            for each in things
            if each.dataset in (self.datasets or [each.dataset])
            and each.model in (self.models or [each.model])
        ]


class Published(Options):
    """What a paper reports, to stand beside the study's own values."""

    source: Text
    """The paper, such as `Liu et al. 2021`."""
    metrics: Names = Field([])
    """The metrics that its scores stand beside. By default the table's."""
    scores: dict[Text, dict[Text, dict[Text, Scores]]] = Field({})
    """By model, row and dataset: one score for each of `metrics`, as `28.83 ± 0.05**`."""
    quoted: dict[Text, dict[Text, dict[Text, Scores]]] = Field({})
    """The same, by label, for rows that the paper only quotes from other work."""
    values: dict[Text, dict[Text, int | float | str]] = Field({})
    """For the kinds other than `scores`: by subject, then item."""


class Block(Options):
    """Rows that are compared with one another."""

    title: Text | None = None
    """Its heading in the table."""
    strategies: Names = Field([])
    """Its rows. By default all. Rows that it refers to are added."""
    reference: Text | None = None
    """The row that gains are measured against. By default each row's own control."""
    against: Text | None = None
    """One more row to test against."""


class TableSpec(ItemSpec):
    kind: Kind = "scores"
    """What the table shows."""
    strategies: Names = Field([])
    """The rows to show. By default all."""
    split: Text | None = None
    """`valid`, `test`, an extra test, or `train` with `training_sample`. By default every test
    set."""
    metrics: Names = Field([])
    """By default all. Each dataset shows those that it has, so tasks can be mixed."""
    blocks: list[Block] = Field([Block()], min_length=1)
    """Groups of rows that are compared with one another. By default one, with every row."""
    layout: Literal["stacked", "side_by_side"] = "stacked"
    """`stacked` has a part for each dataset and model. `side_by_side` has one for each metric, with
    the datasets across and the intervals only in the CSV file."""
    test: Literal["two_sided", "koehn"] = "two_sided"
    """The paired bootstrap, or Koehn's one-sided test."""
    double_mark: float | None = Field(None, gt=0, lt=0.05)
    """A corrected p below this, such as 0.01, earns ▲▲ or ▼▼."""
    uncorrected_marks: bool = False
    """Give △ or ▽ to what is significant only before Holm's correction, which is how most papers
    give their stars."""
    published: Published | None = None
    """A paper's values, to stand beside the study's."""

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

    def shown_metrics(self, available: list[str]) -> list[str]:
        return [name for name in self.metrics or available if name in available]

    def published_metrics(self, available: list[str]) -> list[str]:
        """Those of a dataset's metrics that a list of published scores stands for."""
        shown = self.shown_metrics(available)
        return [n for n in self.published.metrics or shown if n in shown] if self.published else []
