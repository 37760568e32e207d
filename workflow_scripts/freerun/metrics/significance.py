"""The paired bootstrap, widened by the noise between seeds, and Holm's correction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from freerun.metrics.formulas import Array

Test = Literal["two_sided", "koehn"]
TEST_NAMES: dict[Test, str] = {
    "two_sided": "two-sided paired bootstrap",
    "koehn": "Koehn's one-sided paired bootstrap",
}

ALPHA = 0.05
RESAMPLES = 10_000
# With fewer segments than this the bootstrap understates their noise, and reports say so.
FEW_SEGMENTS = 50

SEGMENT_SEED, TRAINING_SEED = 1, 2
COUNTS_AT_ONCE = 2**20  # bounds the memory, whatever the test set's size
ROUNDING = 1e-9  # a tie is a tie, in whatever order its sums were taken


@dataclass(frozen=True)
class Gain:
    """A system's score less its control's, with a 95 % interval and an uncorrected p."""

    value: float
    low: float
    high: float
    p_value: float


def bootstrap(
    statistics: Array, formula: Callable[[Array], Array], resamples: int = RESAMPLES
) -> Array:
    """Score every output on the test set, and then on the same resamples of its segments.

    [outputs, segments, statistics] -> [outputs, 1 + resamples]. The resamples depend on the number
    of segments alone, so an output's scores are the same in any company.
    """
    outputs, segments, width = statistics.shape
    columns = fixed_point(statistics.transpose(1, 0, 2).reshape(segments, -1).astype(np.float64))
    generator = np.random.default_rng(SEGMENT_SEED)
    scores = [formula(columns.sum(axis=0).reshape(1, outputs, width))]
    chunk = max(COUNTS_AT_ONCE // max(segments, outputs * width), 1)
    for start in range(0, resamples, chunk):
        rows = min(chunk, resamples - start)
        draws = generator.integers(segments, size=(rows, segments))
        draws += segments * np.arange(rows)[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(rows, segments)
        scores.append(formula((counts @ columns).reshape(rows, outputs, width)))
    return np.concatenate(scores).T


def fixed_point(columns: Array) -> Array:
    """Drop the last few bits that a column's sums have no room for. Counts stay as they are.

    Every sum is then exact in float64, so threads and libraries cannot change a result.
    """
    _, exponents = np.frexp(len(columns) * np.abs(columns).max(axis=0))
    bits = np.finfo(np.float64).nmant - exponents
    return np.ldexp(np.rint(np.ldexp(columns, bits)), -bits)


def paired_gain(system: Array, control: Array, test: Test = "two_sided") -> Gain:
    """Test a system against its control, given `bootstrap`'s scores as [seeds, 1 + resamples].

    With d the mean difference and d* a resample's, the two-sided p is the share of resamples with
    |d* - d| >= |d|. The interval is the set of true gains that this test would not reject.
    Koehn's p is the share of resamples that the observed winner does not win.
    """
    differences = system - control
    observed = differences[:, 0]  # [seeds]
    deviations = differences[:, 1:] - observed[:, None]  # [seeds, resamples]
    from_segments, from_seeds = deviations.mean(axis=0), seed_errors(observed, deviations)
    # The seeds' errors are symmetric, so the inner `abs` only makes A against B mirror B against A.
    errors = np.abs(np.abs(from_segments) + from_seeds)
    gain = float(observed.mean())
    margin = float(np.quantile(errors, 1 - ALPHA, method="higher"))
    if test == "koehn" and abs(gain) > ROUNDING:  # a tie has no winner, and p = 1
        errors = from_seeds - np.sign(gain) * from_segments  # what the winner's lead shrinks by
    as_large = int((errors >= abs(gain) - ROUNDING).sum())
    return Gain(gain, gain - margin, gain + margin, (as_large + 1) / (len(errors) + 1))


def gain_on_common_seeds(
    system: Mapping[int, Array], control: Mapping[int, Array], test: Test = "two_sided"
) -> Gain | None:
    """`paired_gain` of `bootstrap`'s scores by seed, on the seeds that both have, if any."""
    seeds = sorted(system.keys() & control.keys())
    if not seeds:
        return None
    ours, theirs = (np.stack([scores[seed] for seed in seeds]) for scores in (system, control))
    return paired_gain(ours, theirs, test)


def seed_errors(observed: Array, deviations: Array) -> Array:
    """For each resample, a draw of the error that luck in training adds to the mean gain.

    A few seeds say little about their own variance, and resampling them understates it. So each
    draw first takes a variance that could have given the observed spread, as Student's t does.
    Segments also make seeds disagree; the resamples carry that part already, so it is taken off.
    """
    seeds, resamples = deviations.shape
    if seeds == 1:
        return np.zeros(resamples)
    generator = np.random.default_rng(TRAINING_SEED)
    variance = observed.var(ddof=1) * (seeds - 1) / generator.chisquare(seeds - 1, resamples)
    from_segments = deviations.var(axis=0, ddof=1).mean()
    from_training = np.maximum(variance - from_segments, 0)
    return np.sqrt(from_training / seeds) * generator.standard_normal(resamples)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected values, in order: below ALPHA, the chance of any false alarm is at most ALPHA."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected.tolist()


def verdict(gain: float, p_value: float, higher_is_better: bool = True) -> str:
    """`better` or `worse` for a significant difference, and otherwise empty."""
    if p_value >= ALPHA:
        return ""
    return "better" if (gain > 0) == higher_is_better else "worse"
