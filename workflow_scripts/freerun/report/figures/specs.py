"""An entry of a study's `figures` section, and what planning must know of it."""

from collections.abc import Iterable
from typing import Literal, Protocol, Self, TypeVar

from pydantic import ConfigDict, Field, model_validator

from freerun.options import Options
from freerun.report.specs import ItemSpec, Names, OfModel, Text

Kind = Literal[
    "gain_by_length",
    "gain_by_cost",
    "learning_curves",
    "precision_by_step",
    "recovery",
    "quality_by_beam",
    "training_schedule",
    "decoding_schedule",
    "schedule_map",
]
Basis = Literal["scores", "run", "diagnostics"]  # the jobs of an entry that a figure reads
Quantity = Literal["loss", "valid", "train"]

COMMON_KEYS = ("kind", "caption", "datasets", "models", "strategies")
KEYS: dict[Kind, tuple[str, ...]] = {
    "gain_by_length": ("split", "metric", "reference", "bins", "trend"),
    "gain_by_cost": ("split", "metric", "reference"),
    "learning_curves": ("show",),
    "precision_by_step": ("longest",),
    "recovery": (),
    "quality_by_beam": (),
    "training_schedule": ("curves", "steps", "longest"),
    "decoding_schedule": ("curves", "steps", "longest", "accumulate", "measured"),
    "schedule_map": ("curves", "steps", "longest"),
}
DIAGNOSTIC_KINDS: tuple[Kind, ...] = ("precision_by_step", "recovery", "quality_by_beam")


class Located(OfModel, Protocol):
    """A planned `Entry` or a `Result`."""

    @property
    def strategy(self) -> str: ...
    @property
    def split(self) -> str: ...
    @property
    def control(self) -> str | None: ...
    @property
    def sweep_of(self) -> str | None: ...
    @property
    def diagnostics(self) -> object: ...


Each = TypeVar("Each", bound=Located)


class Curve(Options):
    """A schedule that is drawn and not trained. Its other keys are the method's options."""

    model_config = ConfigDict(extra="allow")

    method: Literal["ss_training", "ss_decoding", "ss_composite"]
    """The method whose schedule is drawn."""
    label: Text | None = None
    """Free text for the legend. By default the curve's name."""

    @model_validator(mode="after")
    def needs_no_model(self) -> Self:
        if (self.model_extra or {}).get("decay") == "error_rate":
            raise ValueError("error_rate is measured on a model. Name its row as `measured`")
        return self


class FigureSpec(ItemSpec):
    kind: Kind
    """What the figure shows."""
    strategies: Names = Field([])
    """The rows to draw, in this order. By default all, or none beside `curves`."""
    split: str = "test"
    """The scored split. `train` is the dataset's `training_sample`, which flatters every row."""
    metric: str | None = None
    """The score whose gain is shown. By default each dataset's first."""
    reference: str | None = None
    """The row that gains are measured against. By default each row's control."""
    bins: list[int] | None = Field(None, min_length=1)
    """The longest source of each bin. Longer sources are left out, and thin bins are kept. By
    default bins follow the data."""
    trend: int | None = Field(None, ge=1, le=4)
    """The degree of a polynomial trend line."""
    show: list[Quantity] = Field(["loss", "valid", "train"], min_length=1)
    """The training loss, and the scores on validation and training data. `train` needs
    `score_training` in `pretrain` or `finetune`."""
    curves: dict[str, Curve] = Field({})
    """Schedules to draw without training them."""
    steps: int | None = Field(None, ge=1)
    """The updates over which `curves` run: by default the published 300,000. A row's schedule runs
    over its own."""
    longest: int = Field(128, ge=2, le=10_000)
    """The most decoding steps to show."""
    accumulate: bool = False
    """Show the running sum over decoding steps: the expected number of replaced inputs."""
    measured: str | None = None
    """A row whose free-running error rate is drawn beside the schedules."""

    @model_validator(mode="after")
    def keys_suit_kind(self) -> Self:
        own = [*COMMON_KEYS, *KEYS[self.kind]]
        for key, field in type(self).model_fields.items():
            if key not in own and getattr(self, key) != field.default:
                raise ValueError(f"{self.kind} has no key {key!r}. Its keys are {', '.join(own)}")
        if self.bins and (self.bins != sorted(set(self.bins)) or self.bins[0] < 1):
            raise ValueError("bins must be positive and rising")
        return self

    @property
    def basis(self) -> Basis:
        if self.kind in DIAGNOSTIC_KINDS or self.draws_schedules:
            return "diagnostics"
        return "run" if self.kind == "learning_curves" else "scores"

    @property
    def draws_schedules(self) -> bool:
        return "curves" in KEYS[self.kind]

    def rests_on(self, entries: Iterable[Each]) -> list[Each]:
        """The entries whose `basis` the figure reads; with scores, it reads their runs too."""
        covered = self.covered(entries)
        if not (self.strategies or self.measured):
            covered = [each for each in covered if not each.sweep_of]
        names = [self.measured] if self.draws_schedules else self.strategies
        named = [each for each in covered if not names or each.strategy in names]
        if self.basis != "scores":
            # Every run has this split, and so is counted once.
            runs = [each for each in named if each.split == "valid" and each.strategy != "copy"]
            return runs if self.basis == "run" else list(filter(_is_diagnosed, runs))
        rows = {(e.dataset, e.model, row) for e in named for row in (e.strategy, self.against(e))}
        return [
            each
            for each in covered
            if each.split == self.split and (each.dataset, each.model, each.strategy) in rows
        ]

    def against(self, entry: Located) -> str | None:
        """The row that the entry's gain is measured against."""
        reference = self.reference or entry.control
        return None if reference == entry.strategy else reference


def default_figures(diagnostics: bool) -> dict[str, FigureSpec]:
    """What every study gets. Its own figures come first, and replace those of the same name."""
    kinds: list[Kind] = ["gain_by_length", "gain_by_cost", "learning_curves"]
    return {kind: FigureSpec(kind=kind) for kind in [*kinds, *DIAGNOSTIC_KINDS * diagnostics]}


def _is_diagnosed(entry: Located) -> bool:
    """A `Result` has no folder until the job has finished."""
    return bool(entry.diagnostics or getattr(entry, "is_diagnosed", False))
