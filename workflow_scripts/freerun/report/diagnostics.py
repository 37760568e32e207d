"""One model's exposure diagnostics on disk. Counts are stored, so that seeds can be pooled."""

from pathlib import Path

from freerun.errors import UserError
from freerun.files import read_json, write_json
from freerun.options import Options

FORMAT = 1
FILE = "diagnostics.json"


class Steps(Options):
    """Counts at each decoding step, from 0."""

    tokens: list[int]
    """The references that have this step."""
    forced: list[int]
    """Teacher-forced predictions that are the label."""
    free: list[int]
    """Greedy outputs that are the label of this step or of a neighbour."""
    forced_anywhere: list[float]
    """Teacher-forced predictions that are anywhere in the reference, clipped as in BLEU."""
    free_anywhere: list[float]
    """The same for greedy outputs."""
    produced: list[int]
    """The greedy outputs that have this step, and whose reference has it too."""


class Recovery(Options):
    """Counts at each distance, from 1, after one wrong token in a gold prefix."""

    tokens: list[int]
    clean: list[int]
    """Teacher-forced predictions that are the label, without the wrong token."""
    corrupted: list[int]
    """The same with it."""
    rest: int
    """The references' tokens after the wrong one."""
    continued_clean: float
    """Those of them that greedy search finds, at any step, when it goes on from the gold prefix."""
    continued_corrupted: float


class Beam(Options):
    size: int
    score: float
    length_ratio: float
    repetition: float
    """The share of trigrams that occurred earlier in their output."""


class Diagnostics(Options):
    format: int = FORMAT
    split: str
    segments: int
    metric: str
    """The name of the beams' score."""
    steps: Steps
    recovery: Recovery
    beams: list[Beam]
    own_beam: int
    """The study's beam size, which is among `beams`."""
    reference_repetition: float

    def summary(self) -> dict[str, float | None]:
        """The numbers that `SUMMARY_LABELS` names. None where no segment was long enough."""
        steps, recovery = self.steps, self.recovery
        own = next(beam for beam in self.beams if beam.size == self.own_beam)
        return {
            "forced_precision": percent(sum(steps.forced), sum(steps.tokens)),
            "free_precision": percent(sum(steps.free), sum(steps.tokens)),
            "forced_anywhere": percent(sum(steps.forced_anywhere), sum(steps.tokens)),
            "free_anywhere": percent(sum(steps.free_anywhere), sum(steps.produced)),
            "recovery": percent(recovery.continued_corrupted, recovery.continued_clean),
            "length_ratio": own.length_ratio,
            "repetition": 100 * own.repetition,
            "reference_repetition": 100 * self.reference_repetition,
            "beam_change": self.beams[-1].score - own.score,
        }


SUMMARY_LABELS = {
    "forced_precision": "Forced %",
    "free_precision": "Free %",
    "forced_anywhere": "Forced, anywhere %",
    "free_anywhere": "Free, anywhere %",
    "recovery": "Recovery %",
    "length_ratio": "Length ratio",
    "repetition": "Repeats %",
    "reference_repetition": "Reference repeats %",
    "beam_change": "Widest beam",
}
SUMMARY_NOTES = [
    "Forced and free: tokens that are right after a gold prefix, and in greedy search, where a "
    "neighbouring step's label counts too. Anywhere: tokens that are anywhere in the reference, "
    "so that moved words count.",
    "Recovery: how well the model finishes a reference after one wrong token, as a share of how "
    "well it does without. Repeats: trigrams that occurred earlier in their segment. Widest beam: "
    "its score less that of the study's beam.",
]


def percent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


def save_diagnostics(diagnostics: Diagnostics, folder: Path) -> None:
    write_json(folder / FILE, diagnostics.model_dump())


def load_diagnostics(folder: Path) -> Diagnostics:
    stored = read_json(folder / FILE)
    if stored["format"] > FORMAT:
        raise UserError(f"{folder} holds diagnostics from a later freerun. Upgrade to read them.")
    return Diagnostics.model_validate(stored)
