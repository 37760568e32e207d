"""The studies that come with freerun, and parts of them."""

import gzip
import shutil
import socket
from pathlib import Path

import pytest
import yaml

from freerun.errors import UserError
from freerun.study.document import Document
from freerun.study.planning import load_plan
from study.plans import records
from workflow.project import REPOSITORY, TINY_MODEL, tiny_study

STUDIES, ITEMS = REPOSITORY / "studies", "paper-items.yaml"
TABLES = [f"table{number}" for number in range(1, 8)]
FIGURES = [f"figure{number}" for number in (1, 3, 4, 5, 6, 7)]


def shrunken(name):
    """The study's own rows, tables and figures, on the toy corpus and for two updates."""
    study, files = Document(STUDIES / f"{name}.yaml").data, tiny_study()["datasets"]["words"]
    for key, dataset in study["datasets"].items():
        task = "summarization" if key in ("articles", "headlines") else "translation"
        kept = {key: value for key, value in dataset.items() if key not in ("corpus", "pretrain")}
        size = {"vocab_size": None} if "units" in dataset else {}
        study["datasets"][key] = kept | files | size | {"task": task}
    for model in study["models"].values():
        model |= {"width": 16} if model["preset"] == "gru" else TINY_MODEL
    for stage in ("pretrain", "finetune"):
        study[stage] |= {"steps": min(study[stage]["steps"], 2), "precision": "fp32"}
    study["pretrain"]["batch_tokens"] = 64
    study["decode"]["max_length"] = 8
    Path("study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return Path("study.yaml")


@pytest.mark.parametrize("file", sorted({file.name for file in STUDIES.glob("*.yaml")} - {ITEMS}))
def test_every_study_plans_without_the_network(file, store, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", None)
    for name in (file, ITEMS):
        shutil.copy(STUDIES / name, name)
    Path("europarl").mkdir()  # its reader brings these files
    for ours, toy in zip(("en", "fr"), tiny_study()["datasets"]["words"]["train"], strict=True):
        Path(f"europarl/train.{ours}.gz").write_bytes(gzip.compress(Path(toy).read_bytes()))
    assert load_plan(Path(file), store).runs


def test_items_that_need_no_training_wait_for_nothing(store):
    plan = load_plan(STUDIES / "paper.yaml", store)
    assert {*TABLES, *FIGURES, "tables", "figures"} <= plan.targets.keys()
    at_once = [name for name in TABLES + FIGURES if not plan.jobs[plan.targets[name][0]].needs]
    assert at_once == ["table2", "table7", "figure3", "figure6"]


def test_a_shrunken_paper_yields_every_table_and_figure(store, run_here):
    study = shrunken("paper-mini")
    results = run_here(load_plan(study, store))
    for name in TABLES:
        assert (results / "tables" / f"{name}.tex").exists()
        assert records(results / "tables" / f"{name}.csv")
    for name in FIGURES:
        assert (results / "figures" / f"{name}.pdf").exists()
        assert records(results / "figures" / f"{name}.csv")
    assert "28.83" in (results / "tables" / "table3.md").read_text()
    metrics = {row["metric"] for row in records(results / "scores.csv")}
    assert {"bleu", "bleu_tokenized", "rougeLsum"} <= metrics

    part = load_plan(study, store, {"datasets": "en-fr", "models": "big"})
    assert [job.stage for key, job in part.whole_run.items() if not store[key].is_finished()] == [
        "report"
    ]
    run_here(part)
    assert {row["dataset"] for row in records(results / "tables" / "table3.csv")} == {"en-fr"}
    assert not (results / "tables" / "table4.md").exists()


def test_a_shrunken_searnn_report_has_its_tables_and_curves(store, run_here):
    results = run_here(load_plan(shrunken("searnn"), store))
    assert "2.79" in (results / "tables" / "table2.md").read_text()
    assert "train" in (results / "figures" / "figure3.csv").read_text()


@pytest.mark.parametrize("seeds", [2, "2", [2], "2, 2"])
def test_a_part_has_the_same_jobs_as_the_whole(plan_of, store, seeds):
    whole = plan_of(seeds=[1, 2])
    part = load_plan(Path("config.yaml"), store, {"seeds": seeds})
    assert part.runs == {name: key for name, key in whole.runs.items() if name.endswith("seed2")}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"seeds": 4}, "--config seeds=4: unknown seed"),
        ({"datasets": "ende"}, "Did you mean en-de"),
        ({"datasets": "en-de", "models": "summarizer"}, "none of these models"),
        ({"name": "other"}, "only narrows"),
    ],
)
def test_a_part_that_the_study_lacks_is_refused(store, config, message):
    with pytest.raises(UserError, match=message):
        load_plan(STUDIES / "paper-mini.yaml", store, config)


def test_an_included_file_is_watched_and_named_in_errors(store):
    for file in ("paper-mini.yaml", ITEMS):
        shutil.copy(STUDIES / file, file)
    load_plan(Path("paper-mini.yaml"), store)
    lines = Path(ITEMS).read_text().splitlines()
    wrong = lines.index("    kind: corpus")
    lines[wrong] = "    kind: corpse"
    Path(ITEMS).write_text("\n".join(lines))
    with pytest.raises(UserError, match=f"{ITEMS}, line {wrong + 1}: comparisons.table1.kind"):
        load_plan(Path("paper-mini.yaml"), store)


@pytest.mark.parametrize(
    ("included", "message"),
    [
        (None, "include: give one file"),
        ("figures: {}", "figures: this key is given in more.yaml too"),
        ("seeds: [1]", "more.yaml, line 1: seeds: it can only give"),
        ("include: more.yaml", "cannot include another"),
    ],
)
def test_nothing_is_merged_from_an_included_file(plan_of, included, message):
    if included:
        Path("more.yaml").write_text(included)
    with pytest.raises(UserError, match=message):
        plan_of(include="more.yaml", figures={})


def test_a_drawn_curves_options_are_checked(plan_of):
    curves = {"steep": {"method": "ss_decoding", "kk": 0.5}}
    with pytest.raises(UserError, match=r"figures\.f\.curves\.steep\.kk: unknown key"):
        plan_of(figures={"f": {"kind": "decoding_schedule", "curves": curves}})
