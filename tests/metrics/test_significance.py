import numpy as np
import pytest

from freerun.metrics.formulas import bleu
from freerun.metrics.ngrams import as_words, bleu_statistics
from freerun.metrics.significance import Gain, bootstrap, holm, paired_gain, verdict

# Against LIUM-NMT, on untokenised text; an independent implementation with 5,000 resamples.
WMT17_P_VALUES = {
    "FBK": 0.026,
    "KIT": 0.046,
    "LMU-nmt-reranked": 0.101,
    "LMU-nmt-single": 0.587,
    "online-B": 0.942,
    "RWTH-nmt-ensemble": 0.020,
    "SYSTRAN": 0.623,
    "xmu": 0.723,
}


def total(totals):
    return totals[..., 0]


def untokenised_statistics(wmt17, names):
    reference, *outputs = as_words([wmt17[name] for name in ["reference", *names]], str)
    return np.stack([bleu_statistics(output, [reference]) for output in outputs])


def star_rate(seeds, seed_noise, gain=0.0, trials=1000, segments=200):
    """The share of simulated comparisons with p < 0.05. One run's segment noise is the unit."""
    generator = np.random.default_rng(0)
    # Half of that noise is the strategy's on each segment, and half is each run's own.
    noise = generator.normal(size=(trials, 1, segments))
    noise = (noise + generator.normal(size=(trials, seeds, segments))) / np.sqrt(2 * segments)
    luck = seed_noise * generator.normal(size=(trials, seeds, 1))
    differences = (noise + (gain + luck) / segments).reshape(-1, segments, 1)
    scores = bootstrap(differences, total, 1000).reshape(trials, seeds, -1)
    return np.mean([paired_gain(system, 0 * system).p_value < 0.05 for system in scores])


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
def test_identical_outputs_get_p_of_one(seeds):
    scores = bootstrap(np.random.default_rng(0).integers(9, size=(seeds, 50, 1)), total, 500)
    assert paired_gain(scores, scores.copy()) == Gain(0, 0, 0, 1)


def test_swapping_the_systems_mirrors_the_result():
    scores = bootstrap(np.random.default_rng(0).integers(9, size=(6, 50, 1)), total, 500)
    gain = paired_gain(scores[:3], scores[3:])
    mirrored = Gain(-gain.value, -gain.high, -gain.low, gain.p_value)
    assert paired_gain(scores[3:], scores[:3]) == mirrored


def test_without_segment_noise_the_test_is_students_paired_t():
    control = np.array([[10.0], [30.0], [20.0]]).repeat(100_001, axis=1)
    gain = paired_gain(control + np.array([[1.0], [2.0], [3.0]]), control)
    t = 2 / (1 / np.sqrt(3))
    assert gain.p_value == pytest.approx(1 - t / np.sqrt(2 + t**2), abs=0.003)  # 2 degrees
    assert gain.high - gain.value == pytest.approx(4.303 / np.sqrt(3), rel=0.03)


def test_seeds_that_agree_exactly_leave_the_segment_noise():
    scores = bootstrap(np.random.default_rng(0).integers(9, size=(2, 50, 1)), total, 500)
    repeated = paired_gain(scores[[0, 0, 0]], scores[[1, 1, 1]])
    assert repeated == paired_gain(scores[[0]], scores[[1]])


@pytest.mark.parametrize(("seeds", "seed_noise"), [(1, 0), (2, 3), (3, 0), (3, 1), (3, 3), (3, 10)])
def test_no_effect_is_rarely_starred(seeds, seed_noise):
    assert star_rate(seeds, seed_noise) <= 0.065


def test_a_true_gain_is_usually_starred():
    assert star_rate(seeds=1, seed_noise=0, gain=3, trials=300) > 0.75
    assert star_rate(seeds=5, seed_noise=1, gain=3, trials=300) > 0.75


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.7]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])
    assert holm([0.03, 0.02]) == pytest.approx([0.04, 0.04])
    assert holm([]) == []


def test_a_significant_loss_is_worse():
    assert [verdict(1, 0.01), verdict(-1, 0.01), verdict(1, 0.05)] == ["better", "worse", ""]


def test_p_values_of_the_wmt17_systems(wmt17):
    baseline, *systems = bootstrap(
        untokenised_statistics(wmt17, ["LIUM-NMT", *WMT17_P_VALUES]), bleu
    )
    p_values = [paired_gain(system[None], baseline[None]).p_value for system in systems]
    assert p_values == pytest.approx(list(WMT17_P_VALUES.values()), abs=0.02)


def test_real_systems_with_swapped_lines_are_rarely_starred(wmt17):
    first, second = untokenised_statistics(wmt17, ["LIUM-NMT", "KIT"])[:, :300]
    swap = np.random.default_rng(0).random((500, 300, 1)) < 0.5
    mixed = np.concatenate([np.where(swap, first, second), np.where(swap, second, first)])
    pairs = zip(*bootstrap(mixed, bleu, 1000).reshape(2, 500, 1, -1), strict=True)
    assert 0.025 < np.mean([paired_gain(*pair).p_value < 0.05 for pair in pairs]) < 0.075
