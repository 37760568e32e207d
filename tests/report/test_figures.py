import numpy as np
import pytest

from freerun.report.figures import gain_by_length, write_gain_by_length
from freerun.report.lengths import length_buckets, length_profile
from freerun.report.panels import load_panels


def profiles(results):
    return [length_profile(panel) for panel in load_panels(results)]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({3: 60, 8: 60, 40: 60}, [(3, 3, 60), (8, 8, 60), (40, 40, 60)]),
        ({1: 30, 5: 30, 6: 60, 40: 60}, [(1, 5, 60), (6, 6, 60), (40, 40, 60)]),
        ({3: 90, 8: 10, 40: 60}, [(3, 3, 90), (8, 40, 70)]),  # to the thinner neighbour
        ({3: 60, 8: 60, 5000: 1}, [(3, 3, 60), (8, 5000, 61)]),
        ({0: 1, 2: 4, 30: 5}, [(0, 30, 10)]),
    ],
)
def test_buckets_by_hand(counts, expected):
    buckets = length_buckets(np.repeat(list(counts), list(counts.values())))
    assert [(b.shortest, b.longest, len(b.segments)) for b in buckets] == expected


def test_a_gain_on_long_sources_shows_there_only(result, tmp_path, read_csv, bleu_with):
    results = [result("teacher_forcing", 6), result("late", [6] * 60 + [9] * 60)]
    write_gain_by_length([*results, result("wordy", 6, extra=2)], "length", tmp_path)
    _, _, short, long, wordy, _ = read_csv(tmp_path / "length.csv")
    assert (short["longest"], short["segments"], short["gain"]) == ("3", "60", "0.0")
    assert float(long["gain"]) == pytest.approx(bleu_with(9) - bleu_with(6))
    assert (long["length_ratio"], wordy["length_ratio"]) == ("1.0", "1.2")


def test_scripts_without_spaces_are_measured_in_characters(result):
    (profile,) = profiles([result("teacher_forcing", 6, source_language="zh-Hans")])
    assert (profile.unit, [bucket.longest for bucket in profile.buckets]) == ("characters", [6, 24])


def test_many_strategies_are_each_drawn_once_on_one_scale(result):
    names = [f"s{index}" for index in range(9)]
    results = [result("copy", 0), result("teacher_forcing", 6)]
    results += [result(name, index + 2) for index, name in enumerate(names)]
    (profile,) = profiles(results)
    plots = gain_by_length([profile]).subfigs
    legends = [[text.get_text() for text in plot.legends[0].get_texts()] for plot in plots]
    assert legends == [[*names[start : start + 3], "teacher_forcing"] for start in (0, 3, 6)]
    ((bottom, top),) = {plot.axes[0].get_ylim() for plot in plots}
    assert bottom < profile.points["s0"][0].gain.low < profile.points["s8"][0].gain.high < top


@pytest.mark.filterwarnings("error")
def test_odd_labels_and_tiny_panels_give_the_same_bytes_twice(result, tmp_path):
    results = [result("teacher_forcing", 6, segments=10, label="中文")]
    results += [result("odd", 7, segments=10, label=r"_a $\nonsense$")]
    results += [result("teacher_forcing", 6, segments=1, dataset="alone")]
    for name in "ab":
        write_gain_by_length(results, name, tmp_path)
    for suffix in ["pdf", "png", "csv"]:
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    assert b"CreationDate" not in (tmp_path / "a.pdf").read_bytes()
