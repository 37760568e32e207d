"""The jobs of tables and figures, and the report of an unfinished study."""

import csv
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from freerun.cli.app import app
from freerun.errors import UserError
from freerun.study.planning import load_plan
from freerun.study.running import reporting
from freerun.study.view import View
from pretending import pretend
from workflow.project import tiny_study

VIEW = Path("results/toy")
DATASET = tiny_study()["datasets"]["words"]
NAMED = {
    "strategies": {"ss_decoding": {"k": 0.9}, "r_drop": {}},
    "diagnostics": True,
    "comparisons": {
        "gains": {"split": "valid", "blocks": [{"strategies": ["r_drop"]}]},
        "constants": {"kind": "schedules"},
    },
    "figures": {"heat": {"kind": "schedule_map"}},
}


@pytest.fixture
def without_figures(monkeypatch):
    """They take most of a report's time."""
    monkeypatch.setattr("freerun.study.reports.default_figures", lambda _: {})


def rows_of(name):
    with (VIEW / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def tables_of(plan):
    return [name for name, _ in plan.jobs[plan.targets["all"][-1]].settings["tables"]]


def start(plan, store):
    view = View(store, plan.name)
    view.claim(plan)
    view.update(plan)
    return view


def test_every_study_gets_the_tables_that_suit_it(plan_of):
    assert tables_of(plan_of(diagnostics=False)) == ["main", "cost", "data"]
    plan = plan_of(strategies={"ss_decoding": {"k": [0.9, 0.8]}}, diagnostics=True)
    assert tables_of(plan) == ["main", "cost", "sweep", "diagnostics", "data"]
    assert plan.targets["tables"] == plan.targets["figures"] == plan.targets["all"][-1:]
    assert tables_of(plan_of(**NAMED)) == ["gains", "constants", "cost", "diagnostics", "data"]


def test_an_item_waits_only_for_what_it_shows(plan_of):
    plan = plan_of(**NAMED)
    gains, constants, heat = (plan.targets[name][0] for name in ("gains", "constants", "heat"))
    scored = {plan.jobs[key].title for key in plan.jobs[gains].needs}
    assert {title for title in scored if title.startswith(("score", "diagnose"))} == {
        f"score words/tiny/{row}/seed1/valid" for row in ("teacher_forcing", "r_drop")
    }
    assert plan.jobs[constants].needs == plan.jobs[heat].needs == {}
    assert (plan.targets["tables"], plan.targets["figures"]) == ([gains, constants], [heat])
    assert plan.jobs.keys() - set(plan.targets["all"]) == {gains, constants, heat}


def test_items_without_training_build_from_an_empty_store(plan_of, store):
    plan = plan_of(**NAMED)
    pretend(plan, store, [*plan.targets["constants"], *plan.targets["heat"]])
    start(plan, store)
    assert {"decoding_steps"} == {row["variable"] for row in rows_of("constants")}
    assert (VIEW / "figures" / "heat.pdf").read_bytes().startswith(b"%PDF")
    assert not (VIEW / "report.html").exists()


def test_a_table_is_the_same_from_its_own_job_and_from_the_whole(plan_of, store, without_figures):
    kinds = ["scores", "corpus", "schedules", "settings", "cost", "sweep", "diagnostics", "data"]
    comparisons = {f"my_{kind}": {"kind": kind} for kind in kinds}
    comparisons["my_scores"]["blocks"] = [{"strategies": ["ss_decoding"]}]
    strategies = {"ss_decoding": {"k": [0.9, 0.8]}, "r_drop": {}}
    plan = plan_of(strategies=strategies, comparisons=comparisons, diagnostics=True)
    pretend(plan, store, plan.jobs, right=lambda name: 8 if "k_0.8" in name else 6)
    whole = store[plan.targets["all"][-1]].result / "tables"
    for name in comparisons:
        files = list((store[plan.targets[name][0]].result / "tables").iterdir())
        assert len(files) == 3
        assert all(file.read_bytes() == (whole / file.name).read_bytes() for file in files)
    start(plan, store)
    assert rows_of("my_scores")[-1]["chosen"] == "k 0.8"


def test_a_row_named_tables_keeps_its_target(plan_of):
    plan = plan_of(strategies={"tables": {"method": "r_drop"}})
    assert {plan.jobs[key].stage for key in plan.targets["tables"]} == {"score"}


def scores(**scores):
    return {"published": {"source": "x", "scores": scores}}


@pytest.mark.parametrize(
    ("name", "table", "key", "message"),
    [
        ("t", {"datasets": ["word"]}, "datasets", "word: unknown dataset. Did you mean words?"),
        ("t", {"models": ["big"]}, "models", "big: unknown model. Choose from tiny."),
        ("t", {"split": "dev"}, "split", "dev: unknown split."),
        ("t", {"metrics": ["rouge1"]}, "metrics", "rouge1: unknown metric."),
        ("t", {"blocks": [{"strategies": ["rdrop"]}]}, "strategies", "Did you mean r_drop?"),
        ("t", {"blocks": [{"against": "mrt"}]}, "against", "mrt: unknown strategy."),
        (
            "t",
            {"blocks": [{"reference": "r_drop"}]},
            "reference",
            "not trained with the model tiny",
        ),
        ("t", {"blocks": [{"titel": "x"}]}, "titel", "Did you mean title?"),
        ("t", {"kind": "sweep"}, "kind", "several values"),
        ("t", scores(tiny={"mrt": {"words": 1}}), "mrt", "unknown row of this table."),
        ("t", scores(tiny={"copy": {"more": 1}}), "more", "one score for each of: bleu, chrf."),
        ("R_drop", {}, "R_drop", "a row uses this name"),
        ("train", {}, "train", "freerun itself uses this name"),
    ],
)
def test_a_fault_is_shown_at_its_line(plan_of, name, table, key, message):
    datasets = {"words": DATASET, "more": dict(DATASET)}
    strategies = {"r_drop": {"only": {"datasets": ["words"]}}}
    with pytest.raises(UserError, match=re.escape(message)) as error:
        plan_of(datasets=datasets, strategies=strategies, comparisons={name: table})
    line = int(re.search(r"line (\d+): comparisons", str(error.value))[1])
    assert f"{key}:" in Path("config.yaml").read_text().splitlines()[line - 1]


def test_a_table_and_a_figure_cannot_share_a_name(plan_of):
    with pytest.raises(UserError, match=r"figures\.a: a table uses this name"):
        plan_of(comparisons={"a": {}}, figures={"a": {"kind": "gain_by_length"}})


def test_a_report_before_any_job_has_run(plan_of, store):
    plan_of(diagnostics=True)
    output = CliRunner().invoke(app, ["report"], catch_exceptions=False).output
    assert re.search(r"Not finished: (\d+) of \1 jobs\.", output)
    assert {row["missing_seeds"] for row in rows_of("main")} == {"1"}
    assert "not finished" in (VIEW / "report.html").read_text(encoding="utf-8")
    assert not store.path.exists()


def test_a_dead_control_and_a_dead_dataset_hide_nothing_else(plan_of, store):
    datasets = {"words": DATASET, "dead": DATASET | {"max_ratio": 5}}
    plan = plan_of(datasets=datasets, seeds=[1, 2], diagnostics=True)
    titles = {"clean dead", "train words/tiny/teacher_forcing/seed2"}
    dead = [key for key, job in plan.jobs.items() if job.title in titles]
    for key in dead:
        store[key].fail("out of memory")
    pretend(plan, store, [key for key in plan.jobs if key not in dead])
    before = sorted(store.path.rglob("*"))
    with store.reserve():  # as a run in progress does
        page = reporting.write_partial_report(plan, store)
    rows = {(row["dataset"], row["strategy"]): row for row in rows_of("main")}
    counts = ("seeds", "failed_seeds", "compared_seeds")
    assert [rows["words", "ss_decoding"][key] for key in counts] == ["2", "0", "1"]
    assert [rows["words", "teacher_forcing"][key] for key in counts] == ["1", "1", ""]
    assert [rows["dead", "ss_decoding"][key] for key in counts] == ["0", "2", ""]
    assert "clean dead: out of memory" in page.read_text(encoding="utf-8")
    assert sorted(store.path.rglob("*")) == before


def test_a_partial_report_lasts_until_the_real_one(plan_of, store, without_figures):
    plan = plan_of()
    view = start(plan, store)
    reporting.write_partial_report(plan, store)
    pretend(plan, store, plan.targets["all"][:-1])
    view.update(plan)
    assert rows_of("main")[0]["score"] == ""
    pretend(plan, store, plan.targets["all"])
    view.update(plan)
    real = (store[plan.targets["all"][-1]].result / "tables" / "main.md").read_bytes()
    assert (VIEW / "tables" / "main.md").read_bytes() == real

    edited = plan_of(comparisons={"new": {}, "main": {"split": "valid"}})
    reporting.write_partial_report(edited, store)
    assert rows_of("main")[0]["split"] == "valid"
    start(plan, store)
    assert (VIEW / "tables" / "main.md").read_bytes() == real
    assert not (VIEW / "tables" / "new.md").exists()


def test_a_new_run_drops_an_earlier_partial_report(plan_of, store, without_figures):
    plan = plan_of()
    reporting.write_partial_report(plan, store)
    start(plan, store)
    assert not (VIEW / "report.html").exists()


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"method": "ss_decoding"}, "leaves `k` to the data"),
        ({"method": "ss_decoding", "k": [0.9, 0.8]}, "chooses among several values"),
        ({"method": "ss_training", "steps": [5, 9]}, "chooses among several values"),
        ({"method": "ss_training", "steps": None}, "leaves `steps` to the data"),
        ({"method": "ss_decoding", "decay": "error_rate"}, "measured on the model"),
    ],
)
def test_a_curve_that_only_training_settles_is_refused(plan_of, row, reason):
    for keys in ({}, {"strategies": "mine"}):
        with pytest.raises(UserError, match=f"mine is not known before training: .*{reason}"):
            plan_of(strategies={"mine": row}, figures={"f": {"kind": "schedule_map", **keys}})


def test_a_figure_of_all_rows_names_the_curves_that_it_leaves_out(plan_of, store, without_figures):
    fixed = {"method": "ss_decoding", "k": 0.9, "weight_decay": [0.1, 0.2]}
    figures = {"f": {"kind": "decoding_schedule", "longest": 2}}
    plan = plan_of(strategies={"fixed": fixed, "ss_decoding": {}}, figures=figures)
    page = reporting.write_partial_report(plan, store).read_text(encoding="utf-8")
    assert "ss_decoding (it leaves k to the data)" in page
    lines = (VIEW / "figures" / "f.csv").read_text().splitlines()[1:]
    assert lines == ["words,tiny,fixed,fixed,0,0.0", "words,tiny,fixed,fixed,1,0.1"]
    assert {file.stem for file in (VIEW / "figures").iterdir()} == {"f"}


def test_a_figures_reference_is_wherever_its_rows_are(plan_of):
    with pytest.raises(UserError, match="r_drop is not scored on test with the model tiny on more"):
        plan_of(
            datasets={"words": DATASET, "more": dict(DATASET)},
            strategies={"r_drop": {"only": {"datasets": ["words"]}}},
            figures={"f": {"kind": "gain_by_length", "reference": "r_drop"}},
        )


def test_a_narrowed_run_has_its_own_partial_report(plan_of, store, without_figures):
    """The whole study would wait for the other seed before it chose a point."""
    plan_of(seeds=[1, 2], strategies={"ss_decoding": {"k": [0.9, 0.8]}})
    part = load_plan(Path("config.yaml"), store, {"seeds": 1})
    pretend(part, store, part.targets["all"][:-1])
    CliRunner().invoke(app, ["report", "--config", "seeds=1"], catch_exceptions=False)
    assert rows_of("main")[-1]["compared_seeds"] == "1"


def test_runs_that_are_scored_by_different_metrics_so_far(plan_of, store, without_figures):
    plan = plan_of(metrics={"bleu_nltk": {}})
    late = {"ss_decoding/seed1/test", "teacher_forcing/seed1/test/bleu_nltk"}
    jobs = {key: plan.jobs[key] for key in plan.targets["all"]}
    left = [k for k, job in jobs.items() if job.stage == "score" and job.name.endswith((*late,))]
    pretend(plan, store, [key for key in jobs if key not in left])
    reporting.write_partial_report(plan, store)
    rows = {(row["strategy"], row["metric"]): row["seeds"] for row in rows_of("main")}
    assert (rows["teacher_forcing", "bleu"], rows["ss_decoding", "bleu"]) == ("1", "0")


def test_a_part_drops_the_items_whose_rows_it_lacks(plan_of, store, without_figures):
    rows = {"strategies": ["ss_decoding"]}
    plan_of(
        datasets={"words": DATASET, "more": dict(DATASET)},
        strategies={"ss_decoding": {"k": 0.9, "only": {"datasets": ["more"]}}},
        comparisons={"own": {"blocks": [rows]}, "k": {"kind": "schedules"}},
        figures={"gain": {"kind": "gain_by_cost", **rows}, "heat": {"kind": "schedule_map"}},
    )
    words, more = (
        load_plan(Path("config.yaml"), store, {"datasets": d}) for d in ("words", "more")
    )
    items = {"own", "k", "gain", "heat"}
    assert items <= more.targets.keys() and not items & words.targets.keys()
    assert "main" in tables_of(words)
