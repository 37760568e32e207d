import math
import runpy
from pathlib import Path

import numpy as np
import pytest

from freerun.metrics.formulas import bleu
from freerun.metrics.ngrams import as_words, bleu_statistics
from freerun.metrics.significance import (
    Gain,
    bootstrap,
    fixed_point,
    gain_on_common_seeds,
    holm,
    paired_gain,
    verdict,
)

marks = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/simulation.py"))["marks"]

TESTS = ["two_sided", "koehn"]
# Against LIUM-NMT, on untokenised text; an independent implementation with 5,000 resamples.
# The two-sided p, and Koehn's.
WMT17_P_VALUES = {
    "FBK": (0.026, 0.013),
    "KIT": (0.046, 0.022),
    "LMU-nmt-reranked": (0.101, 0.051),
    "LMU-nmt-single": (0.587, 0.287),
    "online-B": (0.942, 0.463),
    "RWTH-nmt-ensemble": (0.020, 0.009),
    "SYSTRAN": (0.623, 0.305),
    "xmu": (0.723, 0.375),
}


def total(totals):
    return totals[..., 0]


def untokenised_statistics(wmt17, names):
    reference, *outputs = as_words([wmt17[name] for name in ["reference", *names]], str)
    return np.stack([bleu_statistics(output, [reference]) for output in outputs])


def test_p_and_interval_by_hand():
    system = np.array([[1.0, 1.5, 0.0, 2.5, 0.8]])  # d = 1; resamples miss it by 0.5, 1, 1.5, 0.2
    assert paired_gain(system, 0 * system) == Gain(1, -0.5, 2.5, (2 + 1) / (4 + 1))


def test_a_resample_draws_as_many_segments_with_replacement():
    (scores,) = bootstrap(np.array([[[1], [10]]]), total, 4000)
    assert scores[0] == 11
    values, counts = np.unique(scores[1:], return_counts=True)
    assert values.tolist() == [2, 11, 20]
    assert counts / 4000 == pytest.approx([0.25, 0.5, 0.25], abs=0.03)


def test_an_outputs_resamples_do_not_depend_on_the_others():
    statistics = np.random.default_rng(0).integers(9, size=(300, 51, 3))
    together = bootstrap(statistics, total, 3000)
    assert np.array_equal(together[7], bootstrap(statistics[[7]], total, 3000)[0])


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize("test", TESTS)
def test_identical_outputs_get_p_of_one(seeds, test):
    scores = bootstrap(np.random.default_rng(0).integers(9, size=(seeds, 50, 1)), total, 500)
    assert paired_gain(scores, scores.copy(), test) == Gain(0, 0, 0, 1)


@pytest.mark.parametrize("test", TESTS)
def test_swapping_the_systems_mirrors_the_result(test):
    scores = bootstrap(np.random.default_rng(0).integers(9, size=(6, 50, 1)), total, 500)
    gain = paired_gain(scores[:3], scores[3:], test)
    mirrored = Gain(-gain.value, -gain.high, -gain.low, gain.p_value)
    assert paired_gain(scores[3:], scores[:3], test) == mirrored


def test_without_segment_noise_the_test_is_students_paired_t():
    control = np.array([[10.0], [30.0], [20.0]]).repeat(100_001, axis=1)
    gain = paired_gain(control + np.array([[1.0], [2.0], [3.0]]), control)
    t = 2 / (1 / np.sqrt(3))
    assert gain.p_value == pytest.approx(1 - t / np.sqrt(2 + t**2), abs=0.003)  # 2 degrees
    assert gain.high - gain.value == pytest.approx(4.303 / np.sqrt(3), rel=0.03)
    one_sided = paired_gain(control + np.array([[1.0], [2.0], [3.0]]), control, "koehn")
    assert one_sided.p_value == pytest.approx((1 - t / np.sqrt(2 + t**2)) / 2, abs=0.003)


def test_seeds_that_agree_exactly_leave_the_segment_noise():
    scores = bootstrap(np.random.default_rng(0).integers(9, size=(2, 50, 1)), total, 500)
    repeated = paired_gain(scores[[0, 0, 0]], scores[[1, 1, 1]])
    assert repeated == paired_gain(scores[[0]], scores[[1]])


def test_koehns_p_by_hand():
    system = np.array([[1.0, 1.5, 0.0, 2.5, -0.8, 3.0]])  # of five resamples, a tie and a loss
    assert paired_gain(system, 0 * system, "koehn").p_value == (2 + 1) / (5 + 1)
    assert paired_gain(0 * system, system, "koehn").p_value == (2 + 1) / (5 + 1)


def test_fractions_are_summed_exactly_so_their_order_cannot_matter():
    values = np.random.default_rng(0).normal(size=(999, 3)) * [1e-9, 1, 1e9]
    columns = fixed_point(values)
    assert columns == pytest.approx(values, rel=1e-8, abs=0)
    assert [sum(column) for column in columns.T] == [*map(math.fsum, columns.T)]
    assert [sum(column) for column in values.T] != [*map(math.fsum, values.T)]


def test_rows_with_unequal_seeds_are_paired_on_the_common_ones():
    scores = bootstrap(np.random.default_rng(0).integers(9, size=(6, 50, 1)), total, 500)
    system = dict(zip([3, 1, 2], scores[:3], strict=True))
    control = dict(zip([2, 3, 4], scores[3:], strict=True))
    assert gain_on_common_seeds(system, control) == paired_gain(scores[[2, 0]], scores[[3, 4]])
    assert gain_on_common_seeds({1: scores[0]}, control) is None


@pytest.mark.parametrize(
    "case", [(1, 0), (2, 3), (3, 0), (3, 1), (3, 3), (3, 10), (3, 1, False), (3, 3, False)]
)
def test_no_effect_is_rarely_starred(case):
    counts = marks(*case, trials=1000)
    assert counts["two_sided", "better"] + counts["two_sided", "worse"] <= 65
    assert counts["koehn", "better"] <= 65


@pytest.mark.parametrize("case", [(1, 0), (5, 1)])
def test_a_true_gain_is_usually_starred(case):
    counts = marks(*case, gain=3, trials=300)
    assert 0.75 * 300 < counts["two_sided", "better"] < counts["koehn", "better"]


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.7]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])
    assert holm([0.03, 0.02]) == pytest.approx([0.04, 0.04])
    assert holm([]) == []


def test_a_significant_loss_is_worse():
    assert [verdict(1, 0.01), verdict(-1, 0.01), verdict(1, 0.05)] == ["better", "worse", ""]
    assert [verdict(gain, 0.01, higher_is_better=False) for gain in (1, -1)] == ["worse", "better"]


def test_p_values_of_the_wmt17_systems(wmt17):
    baseline, *systems = bootstrap(
        untokenised_statistics(wmt17, ["LIUM-NMT", *WMT17_P_VALUES]), bleu
    )
    for system, expected in zip(systems, WMT17_P_VALUES.values(), strict=True):
        gains = [paired_gain(system[None], baseline[None], test) for test in TESTS]
        assert [gain.p_value for gain in gains] == pytest.approx(expected, abs=0.03)


def test_real_systems_with_swapped_lines_are_rarely_starred(wmt17):
    first, second = untokenised_statistics(wmt17, ["LIUM-NMT", "KIT"])[:, :300]
    swap = np.random.default_rng(0).random((500, 300, 1)) < 0.5
    mixed = np.concatenate([np.where(swap, first, second), np.where(swap, second, first)])
    pairs = zip(*bootstrap(mixed, bleu, 1000).reshape(2, 500, 1, -1), strict=True)
    assert 0.025 < np.mean([paired_gain(*pair).p_value < 0.05 for pair in pairs]) < 0.075
