"""What users type, and what they get."""

import csv
import hashlib
import json
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import yaml
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer

from workflow.project import REPOSITORY, Project, append, tiny_study


def test_every_score_is_the_sacrebleu_commands(original):
    with (original.view / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 4 * 2 * 2
    for bleu, chrf in zip(rows[::2], rows[1::2], strict=True):
        reference = original.view / "data" / "words" / f"{bleu['split']}.ref"
        output = original.run_folder(bleu["strategy"]) / f"{bleu['split']}.hyp"
        options = ["-i", output, "-m", "bleu", "chrf", "--score-only", "--width", "6"]
        printed = subprocess.check_output([sys.executable, "-m", "sacrebleu", reference, *options])
        assert [round(float(row["value"]), 6) for row in (bleu, chrf)] == json.loads(printed)


def test_status_lists_every_run(original):
    lines = [line.split()[:3] for line in original.freerun("status").splitlines()]
    assert ["words/tiny/pretrained/seed1", "done", "60/60"] in lines
    assert ["words/tiny/ss_decoding/seed1", "done", "6/6"] in lines


def test_curves_outlive_the_checkpoints_under_readable_names(original):
    curves = EventMultiplexer().AddRunsFromDirectory(str(original.view / "tensorboard"))
    curves.Reload()
    assert "valid_bleu" in curves.Runs()["words/tiny/ss_decoding/seed1"]["tensors"]
    assert not list(original.store.glob("*/work/checkpoints"))


def test_init_writes_a_valid_study_and_overwrites_none(tmp_path):
    folder = Project(tmp_path)
    folder.environment["PYTHONPATH"] = str(REPOSITORY / "workflow_scripts")
    assert "freerun init" in folder.freerun("run", succeeds=False)
    folder.freerun("init")
    assert "ss_decoding/seed1" in folder.freerun("plan")
    assert "exists already" in folder.freerun("init", succeeds=False)


def test_a_bad_study_stops_before_any_job(tmp_path):
    project = Project.create(tmp_path, pretrain={"stesp": 5})
    assert "pretrain.stesp: unknown key. Did you mean steps?" in project.snakemake(succeeds=False)
    project.write_study(tiny_study())
    assert "one whole file" in project.snakemake("--config", "name=x", succeeds=False)
    (tmp_path / "broken.yaml").write_text("name: a\nseeds: [1\n")
    output = project.freerun("run", "--configfile", "broken.yaml", succeeds=False)
    assert "broken.yaml, line 3: not valid YAML" in output
    assert not project.store.exists()


def test_a_dry_run_leaves_the_results_alone(finished, original):
    finished.write_study(tiny_study(finetune={"steps": 7}))
    folders = sorted(finished.store.iterdir())
    assert "rule train:" in finished.freerun("run", "--dry-run")
    assert sorted(finished.store.iterdir()) == folders
    assert finished.outputs() == original.outputs()


def test_an_unchanged_study_is_planned_without_torch(finished):
    finished.freerun("plan")
    finished.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.split("|")[-1].strip() for line in finished.freerun("plan").splitlines()}
    assert "freerun.study.planning" in imported
    assert not imported & {"torch", "numpy", "freerun.study.schema"}


@pytest.fixture
def server(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "data")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as serving:
        Thread(target=serving.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{serving.server_port}"
        serving.shutdown()


def test_a_corpus_of_the_catalogue_is_downloaded(tmp_path, server):
    project = Project.create(tmp_path, datasets={"words": {"corpus": "served"}})
    project.environment |= {"FREERUN_CACHE": str(tmp_path / "cache"), "NO_PROXY": "127.0.0.1"}
    checksums = {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest()
        for file in (tmp_path / "data").iterdir()
    }
    splits = {split: [f"{split}.en", f"{split}.xx"] for split in ("train", "valid", "test")}
    entry = {
        "source": "en",
        "target": "xx",
        "downloads": [
            {"file": f, "sha256": s, "url": f"{server}/{f}"} for f, s in checksums.items()
        ],
        "layout": {"format": "files", "splits": splits},
    }
    catalogue = tmp_path / "workflow_scripts" / "freerun" / "corpus" / "catalogue.yaml"
    append(catalogue, f"  served: {yaml.safe_dump(entry, default_flow_style=True, width=10**6)}")

    assert {"download words", "clean words"} < project.run("copy")
    copied = (project.run_folder("copy") / "test.hyp").read_text()
    assert copied == (tmp_path / "data" / "test.en").read_text()
