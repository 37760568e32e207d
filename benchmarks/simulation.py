"""How often each test marks a simulated comparison, without a true gain and with one.

Usage: python -m benchmarks.simulation [TRIALS]
Noise and gain are in units of the standard error that the segments give one run's gain.
"""

import sys
from collections import Counter

import numpy as np

from freerun.metrics.significance import TEST_NAMES, bootstrap, paired_gain, verdict

SEGMENTS, RESAMPLES, TRIALS_AT_ONCE = 200, 1000, 100
TRUE_GAIN = 3
# Seeds, their noise, and whether the two systems start from the same pretrained models.
CASES = [
    (1, 0, True),
    (1, 1, True),
    (2, 1, True),
    (3, 0, True),
    (3, 1, True),
    (3, 3, True),
    (3, 10, True),
    (3, 1, False),
    (3, 3, False),
    (5, 1, True),
]


def marks(
    seeds: int, seed_noise: float, paired: bool = True, gain: float = 0, trials: int = 1000
) -> Counter[tuple[str, str]]:
    """The number of trials with each test and verdict, at an uncorrected p."""
    generator = np.random.default_rng(0)
    counts: Counter[tuple[str, str]] = Counter()
    for start in range(0, trials, TRIALS_AT_ONCE):
        size = min(TRIALS_AT_ONCE, trials - start)
        # [trial, system, seed, segment]. Half of the segments' variance is the strategy's, which
        # more seeds cannot average away, and half is each run's own.
        noise = generator.normal(size=(size, 2, 1, SEGMENTS))
        noise = (noise + generator.normal(size=(size, 2, seeds, SEGMENTS))) / np.sqrt(4 * SEGMENTS)
        # Fine-tuning and pretraining are equally noisy, but the latter cancels where it is shared.
        luck = generator.normal(size=(size, 2, seeds, 1))
        luck += generator.normal(size=(size, 1 if paired else 2, seeds, 1))
        levels = seed_noise * luck / np.sqrt(2) + np.array([gain, 0])[:, None, None]
        statistics = (noise + levels / SEGMENTS).reshape(-1, SEGMENTS, 1)
        scores = bootstrap(statistics, lambda totals: totals[..., 0], RESAMPLES)
        for system, control in scores.reshape(size, 2, seeds, -1):
            for test in TEST_NAMES:
                found = paired_gain(system, control, test)
                counts[test, verdict(found.value, found.p_value)] += 1
    return counts


def main(trials: int = 4000) -> None:
    columns = "no effect: ▲ or ▼ | Koehn's ▲ | Koehn's ▼ | true gain: ▲ | Koehn's ▲"
    print(f"| seeds | seed noise | paired | {columns} |")
    for case in CASES:
        none, some = marks(*case, trials=trials), marks(*case, TRUE_GAIN, trials // 4)
        shares = [
            (none["two_sided", "better"] + none["two_sided", "worse"]) / trials,
            *(none["koehn", mark] / trials for mark in ["better", "worse"]),
            *(some[test, "better"] / (trials // 4) for test in TEST_NAMES),
        ]
        cells = [*case[:2], "yes" if case[2] else "no", *(f"{100 * s:.1f} %" for s in shares)]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
