import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from matplotlib.style import context
from pydantic import ValidationError

from freerun.files import read_json, write_json
from freerun.metrics.stored import Score, mean_score, save_scores
from freerun.report.diagnostics import FILE
from freerun.report.figures import write_figure
from freerun.report.figures.buckets import length_buckets
from freerun.report.figures.by_cost import ticks_around
from freerun.report.figures.charts import Line, Name
from freerun.report.figures.checks import problems
from freerun.report.figures.drawing import lay_out
from freerun.report.figures.kinds import CHARTS
from freerun.report.figures.specs import FigureSpec, Kind, default_figures
from freerun.report.figures.styles import STYLE, look
from studied import CONTROL, ODD, diagnosed, findings_of, place, setup_of, trained

DECAY = {"decay": {"method": "ss_decoding", "k": 0.99}}


def chart_of(results, kind, setups=None, **spec):
    return CHARTS[kind](FigureSpec(kind=kind, **spec), findings_of(results, setups))


def column(chart, name, **where):
    rows = [dict(zip(chart.columns, row, strict=True)) for row in chart.rows]
    return [row[name] for row in rows if where.items() <= row.items()]


def legends(figure):
    found = filter(None, (axes.get_legend() for axes in figure.axes))
    return [[text.get_text() for text in legend.get_texts()] for legend in found]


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
    results = [result(CONTROL, 6), result("late", [6] * 60 + [9] * 60), result("wordy", 6, extra=2)]
    write_figure("length", FigureSpec(kind="gain_by_length"), findings_of(results), tmp_path)
    _, _, short, long, wordy, _ = read_csv(tmp_path / "length.csv")
    assert (short["longest"], short["segments"], short["gain"]) == ("3", "60", "0.0")
    assert float(long["bleu"]) == pytest.approx(bleu_with(9))
    assert float(long["gain"]) == pytest.approx(bleu_with(9) - bleu_with(6))
    assert (long["length_ratio"], wordy["length_ratio"]) == ("1.0", "1.2")


def test_scripts_without_spaces_are_measured_in_characters(result):
    chart = chart_of([result(CONTROL, 6, source_language="zh-Hans")], "gain_by_length")
    assert (column(chart, "unit")[0], column(chart, "longest")) == ("characters", [6, 24])


def test_fixed_bins_a_trend_and_another_reference(result, bleu_with):
    rows = {CONTROL: 4, "a": 6, "b": [6] * 60 + [9] * 60}
    results = [result(name, right, split="train") for name, right in rows.items()]
    spec = {"split": "train", "strategies": "b", "reference": "a", "trend": 1}
    chart = chart_of(results, "gain_by_length", bins=[5, 10, 15], **spec)
    assert column(chart, "strategy") == ["b", "b", "a", "a"]
    assert column(chart, "shortest", strategy="b") == [1, 11]
    (line,) = chart.plots[0].panes[0].lines
    assert line.trend[1][[0, -1]] == pytest.approx([0, bleu_with(9) - bleu_with(6)])
    assert column(chart_of(results, "gain_by_length", bins=[5], **spec), "segments") == [60, 60]
    assert chart_of(results, "gain_by_length", bins=[2], **spec).plots == []


def test_a_users_metric_keeps_its_label_and_direction(result):
    results = []
    for name, errors, extra in [(CONTROL, 3, 0), ("wordy", 2, 5)]:
        run = result(name, 6, extra=extra)
        statistics = mean_score([errors] * 120, "").statistics
        score = Score(errors, "", statistics, label="TER", higher_is_better=False)
        save_scores({"ter": score}, run.scores)
        files = {"output": run.scores / "output", "references": [run.scores / "reference"]}
        results.append(run.model_copy(update=files))
    chart = chart_of(results, "gain_by_length", [setup_of(metrics=["ter"])])
    assert column(chart, "gain", strategy="wordy") == [-1, -1]
    assert column(chart, "length_ratio", strategy="wordy") == [1.5, 1.5]
    assert chart.plots[0].panes[0].label == "TER (lower is better)"


def test_many_strategies_are_each_drawn_once_on_one_scale(result):
    names = [f"s{index}" for index in range(9)]
    results = [result("copy", 0), result(CONTROL, 6)]
    results += [result(name, index + 2) for index, name in enumerate(names)]
    chart = chart_of(results, "gain_by_length")
    figure, drawn = lay_out(chart.plots)
    assert legends(figure) == [[*names[start : start + 3], CONTROL] for start in (0, 3, 6)]
    ((bottom, top),) = {stack[0].get_ylim() for _, stack in drawn}
    lowest, highest = (column(chart, "gain", strategy=name)[0] for name in ("s0", "s8"))
    assert bottom < lowest < highest < top


def test_gains_use_the_seeds_that_both_rows_have(result, bleu_with):
    results = [result(CONTROL, 6), result(CONTROL, 1, seed=2), result("a", 8)]
    results += [place("a", seed=2, state="failed"), place("b", state="missing")]
    results += [result("alone", 8, dataset="other")]
    chart = chart_of(results, "gain_by_length")
    assert column(chart, "gain", strategy="a") == pytest.approx([bleu_with(8) - bleu_with(6)] * 2)
    assert column(chart, "gain", strategy="alone") == [None, None]
    assert chart.plots[0].note == "Not finished: a, b"


def test_cost_is_time_against_the_control_with_preparation(result, tmp_path, bleu_with):
    logs = {CONTROL: [(2, 10)], "slow": [(0, 5), (2, 30)], "pretrained": [(2, 99)]}
    results = [
        trained(result(name, 6 + len(log)), tmp_path, [{"step": n, "seconds": s} for n, s in log])
        for name, log in logs.items()
    ]
    chart = chart_of([result("copy", 0), *results], "gain_by_cost")
    assert (column(chart, "strategy"), column(chart, "time_ratio")) == (["slow"], [3])
    assert column(chart, "gain") == pytest.approx([bleu_with(8) - bleu_with(7)])
    assert list(ticks_around([0.9, 12]).values()) == ["0.5×", "1×", "2×", "5×", "10×", "20×"]


def test_learning_curves_average_seeds_and_leave_out_preparation(tmp_path):
    def run(name, seed, loss):
        rouge = {"valid_rouge1": 30 * seed, "valid_rouge2": 10 * seed, "train_rouge1": 50}
        log = [{"step": 0, "loss": 99}, {"step": 1, "loss": loss}, {"step": 2, "loss": 1} | rouge]
        return trained(place(name, seed=seed, split="valid"), tmp_path, log)

    results = [run("pretrained", 1, 9), run(CONTROL, 1, 2), run(CONTROL, 2, 4)]
    pretraining, tuning = chart_of(results, "learning_curves").plots
    assert [line.y.tolist() for line in pretraining.panes[0].lines] == [[9, 1]]
    labels = ["Training loss", "Validation ROUGE", "Training-set ROUGE-1"]
    assert [pane.label for pane in tuning.panes] == labels
    loss, valid, _ = (pane.lines[0] for pane in tuning.panes)
    assert np.array([loss.y, *loss.interval]).tolist() == [[3, 1], [2, 1], [4, 1]]
    assert valid.y.tolist() == [30]


def test_diagnostics_pool_seeds_count_each_run_once_and_drop_thin_steps(tmp_path):
    first = diagnosed(place(CONTROL, split="valid"), tmp_path)
    second = diagnosed(place(CONTROL, split="valid", seed=2), tmp_path, (10, 0, 0), score=30)
    waiting = place("later", split="valid", is_diagnosed=True)
    results = [first, second, first.model_copy(update={"split": "test"}), waiting]
    precision = chart_of(results, "precision_by_step")
    assert (column(precision, "tokens"), column(precision, "free")) == ([80, 40], [0.5, 0.25])
    assert column(precision, "free_anywhere") == [0.9, 0.8]
    assert precision.plots[0].panes[0].lines[-1].y.tolist() == [0.25, 0.5]  # the gap
    assert precision.plots[0].note == "Not finished: later"
    assert chart_of(results, "recovery").plots[0].panes[0].lines[0].y == pytest.approx([0.5, 0.05])
    assert column(chart_of(results, "quality_by_beam"), "score") == [26, 29]


def test_references_too_short_to_corrupt_leave_an_empty_curve(tmp_path):
    result = diagnosed(place(CONTROL, split="valid"), tmp_path)
    stored = read_json(result.diagnostics / FILE)
    stored["recovery"] |= dict.fromkeys(["tokens", "clean", "corrupted"], (0, 0))
    write_json(result.diagnostics / FILE, stored)
    write_figure("f", FigureSpec(kind="recovery"), findings_of([result]), tmp_path)
    assert len((tmp_path / "f.csv").read_text().splitlines()) == 1


def test_schedules_have_the_published_values_without_any_run():
    curves = {"sigmoid": {"method": "ss_training"}, "both": {"method": "ss_composite", "k": 0.99}}
    f = chart_of([], "training_schedule", curves=curves)
    assert column(f, "keep_gold", schedule="sigmoid")[::100] == pytest.approx(
        [0.999950, 0.006081], abs=1e-6
    )
    g = chart_of([], "decoding_schedule", curves=DECAY)
    assert column(g, "replaced", decoding_step=20) == pytest.approx([1 - 0.817907], abs=1e-6)
    total = chart_of([], "decoding_schedule", curves=DECAY, accumulate=True, longest=3)
    assert column(total, "replaced_so_far") == pytest.approx([0, 0.01, 0.0299])
    h = chart_of([], "schedule_map", curves=curves)
    kept = column(h, "keep_gold", schedule="both", decoding_step=20)
    assert kept[::100] == pytest.approx([0.999990, 0.818907], abs=1e-6)


def test_rows_schedules_stand_beside_the_measured_errors(tmp_path):
    setups = [setup_of(schedules={"up": ("ss_decoding", {"decay": "always"})})]
    results = [diagnosed(place("pretrained", split="valid"), tmp_path)]
    spec = {"measured": "pretrained", "accumulate": True, "longest": 3}
    chart = chart_of(results, "decoding_schedule", setups, **spec)
    assert column(chart, "replaced_so_far", schedule="up") == [1, 2, 3]
    assert column(chart, "replaced_so_far", schedule="pretrained") == [0.25, 0.75]
    assert (
        chart_of([], "decoding_schedule", setups, **spec).plots[0].note.startswith("Not measured")
    )


def test_a_figure_waits_only_for_what_it_shows(tmp_path):
    rows = ["copy", CONTROL, "a", "b"]
    places = [place(n, split=s, is_diagnosed=n != "copy") for n in rows for s in ("valid", "test")]
    places += [place("a.k_1", split="valid", sweep_of="a"), place("a", dataset="other")]

    def waits(kind, **spec):
        found = FigureSpec(kind=kind, datasets="news", **spec).rests_on(places)
        return [f"{each.strategy} {each.split}" for each in found]

    assert waits("schedule_map", curves=DECAY) == waits("training_schedule", strategies="a") == []
    assert waits("decoding_schedule", curves=DECAY, measured="b") == ["b valid"]
    assert waits("gain_by_cost", strategies="a") == [f"{CONTROL} test", "a test"]
    assert waits("learning_curves") == waits("recovery") == [f"{n} valid" for n in rows[1:]]


@pytest.mark.parametrize(
    ("spec", "key", "message"),
    [
        ({"kind": "recovery", "datasets": "new"}, "datasets", "'new'. The choices are: news."),
        ({"kind": "gain_by_cost", "strategies": "b"}, "strategies", f"choices are: {CONTROL}, a."),
        ({"kind": "gain_by_length", "split": "train"}, "split", "'train'"),
        ({"kind": "gain_by_length", "metric": "rouge1"}, "metric", "bleu, chrf"),
        ({"kind": "recovery"}, "kind", "needs `diagnostics`"),
        ({"kind": "decoding_schedule", "measured": "a"}, "measured", "`diagnostics`"),
        ({"kind": "schedule_map"}, "kind", "needs `curves`"),
        ({"kind": "schedule_map", "strategies": "a"}, "strategies", "a has no schedule"),
    ],
)
def test_planning_names_the_key_that_the_study_cannot_serve(spec, key, message):
    found, text = next(problems(FigureSpec(**spec), [setup_of()], [place(CONTROL), place("a")]))
    assert found == key
    assert message in text


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"kind": "recovery", "trend": 2}, "recovery has no key 'trend'"),
        ({"kind": "gain_by_length", "bins": [20, 10]}, "rising"),
        (
            {"kind": "schedule_map", "curves": {"a": DECAY["decay"] | {"decay": "error_rate"}}},
            "measured on a model",
        ),
    ],
)
def test_specs_that_make_no_sense_are_refused(spec, message):
    with pytest.raises(ValidationError, match=message):
        FigureSpec(**spec)


def test_twenty_rows_differ_without_colour():
    looks = [look(Line(Name(""), style, [1], [1])) for style in range(20)]
    assert len({(each["marker"], each["markerfacecolor"] == "white") for each in looks}) == 20


def study_with_odd_labels(result, folder):
    labels = {CONTROL: "中文", "odd": ODD, "long": "word " * 40, "wide": "W" * 40}
    results = [result(CONTROL, 6, segments=1, dataset="alone")]
    for index, (name, label) in enumerate(labels.items()):
        for split in ("valid", "test"):
            run = result(name, 6 + index, segments=10, label=label, split=split)
            log = [{"step": 1, "loss": 2}, {"step": 2, "loss": 1, "valid_bleu": 5}]
            results.append(diagnosed(trained(run, folder, log), folder))
    return findings_of(
        results, [setup_of(dataset_label=ODD * 2), setup_of("alone", model_label="文")]
    )


def spec_of(kind):
    curves = DECAY | {"flat": {"method": "ss_decoding", "decay": "uniform", "label": ODD}}
    return default_figures(True).get(kind) or FigureSpec(kind=kind, curves=curves, longest=9)


@pytest.mark.filterwarnings("error")  # such as a missing glyph
@pytest.mark.parametrize("kind", get_args(Kind))
def test_odd_labels_stay_inside_their_plots(kind, result, tmp_path):
    chart = CHARTS[kind](spec_of(kind), study_with_odd_labels(result, tmp_path))
    with context(["default", STYLE]):
        figure, drawn = lay_out(chart.plots)
        for cell, stack in drawn:
            for axes in stack:
                box = axes.get_tightbbox().transformed(figure.dpi_scale_trans.inverted())
                assert cell.padded(0.02).count_contains(box.corners()) == 4
    assert not any("中" in label for labels in legends(figure) for label in labels)


@pytest.mark.parametrize("kind", ["gain_by_length", "schedule_map"])
def test_files_are_vector_and_the_same_twice(kind, result, tmp_path):
    findings = study_with_odd_labels(result, tmp_path)
    first, second = (write_figure("f", spec_of(kind), findings, tmp_path / each) for each in "ab")
    assert first == second
    files = sorted(file.name for file in (tmp_path / "a").iterdir())
    assert files == ["f.csv", "f.pdf", "f.png"]
    for file in files:
        assert (tmp_path / "a" / file).read_bytes() == (tmp_path / "b" / file).read_bytes()
    pdf = (tmp_path / "a" / "f.pdf").read_bytes()
    assert not [word for word in (b"CreationDate", b"/Subtype /Image", b"Type3") if word in pdf]


def test_nothing_finished_gives_empty_figures():
    results = [
        place(CONTROL, split=s, state="missing", is_diagnosed=True) for s in ("valid", "test")
    ]
    for kind in default_figures(True):
        chart = chart_of(results, kind)
        assert (chart.plots, chart.rows) == ([], [])


def test_planning_loads_no_drawing_library():
    code = (
        "import sys, freerun.report.figures.specs, freerun.diagnostics.options; print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {b"matplotlib", b"torch"} & set(modules.split())


def test_times_are_compared_on_the_seeds_that_both_have(result, tmp_path):
    seconds = {(CONTROL, 1): 2, (CONTROL, 2): 20, ("a", 1): 4}
    results = [
        trained(result(name, 6, seed=seed), tmp_path, [{"step": 2, "seconds": time}])
        for (name, seed), time in seconds.items()
    ]
    assert column(chart_of(results, "gain_by_cost"), "time_ratio") == [2]


def test_an_untuned_model_does_not_flatten_the_gains_unless_it_is_named(result):
    results = [result(CONTROL, 6), result("untuned", 0), result("a", 7)]

    def drawn(**spec):
        (plot,) = chart_of(results, "gain_by_length", **spec).plots
        return [line.name.plain for line in plot.panes[0].lines]

    assert (drawn(), drawn(strategies=["untuned", "a"])) == (["a"], ["untuned", "a"])
