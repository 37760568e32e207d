"""The store, its view and `freerun clean`, with made-up results."""

import shutil
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from freerun.cli.app import app
from freerun.errors import UserError
from freerun.study.view import View
from workflow.project import tiny_study

RUN = "words/tiny/ss_decoding/seed1"
STEEP = {"ss_decoding": {"k": 0.5}}


@pytest.fixture
def finish(store, plan_of):
    """Pretend to run a study. Each file of a result holds its job's key."""

    def run(**changes):
        plan = plan_of(**changes)
        for key, job in plan.jobs.items():
            store[key].write(job)
            if not store[key].is_finished():
                store[key].output.mkdir()
                names = {"train": "model.safetensors", "report": "scores.csv"}
                (store[key].output / names.get(job.stage, "output.txt")).write_text(key)
                store[key].commit()
        view = View(store, plan.name)
        view.claim(plan)
        view.update(plan)
        return plan

    return run


def keys(store):
    return {folder.key for folder in store}


def clean(*arguments):
    return CliRunner().invoke(app, ["clean", *arguments], catch_exceptions=False).output


def test_the_view_follows_the_plan_and_leaves_other_files(finish):
    finish(strategies={"ss_decoding": {}, "r_drop": {}})
    Path("results/toy/notes.txt").write_text("mine")
    plan = finish(strategies=STEEP)
    assert Path(f"results/toy/runs/{RUN}/model.safetensors").read_text() == plan.runs[RUN]
    assert not Path("results/toy/runs/words/tiny/r_drop").exists()
    assert Path("results/toy/notes.txt").exists()


def test_weights_take_no_more_disk_and_an_edited_table_spares_the_store(finish, store):
    plan = finish()
    weights = store[plan.runs[RUN]].result / "model.safetensors"
    assert weights.samefile(f"results/toy/runs/{RUN}/model.safetensors")
    Path("results/toy/scores.csv").write_text("edited")
    report = plan.targets["all"][-1]
    assert (store[report].result / "scores.csv").read_text() == report
    Path("results/toy/scores.csv").unlink()
    finish()
    assert Path("results/toy/scores.csv").read_text() == report


def test_a_results_folder_has_one_owner_until_its_file_is_gone(finish, plan_of):
    finish()
    with pytest.raises(UserError, match=r"belongs to the study file config\.yaml"):
        plan_of(file="other.yaml")
    Path("config.yaml").unlink()
    assert plan_of(file="other.yaml").study == "other.yaml"


def test_someone_elses_folder_is_not_taken_over(plan_of):
    Path("results/toy").mkdir(parents=True)
    Path("results/toy/scores.csv").touch()
    with pytest.raises(UserError, match="files that freerun did not write"):
        plan_of()


def test_clean_deletes_only_what_no_study_uses(finish, store):
    superseded = finish(strategies={"r_drop": {}})
    other = finish(file="other.yaml", name="other", strategies=STEEP)
    current = finish()
    Path("other.yaml").unlink()
    assert "Would delete 6 jobs" in clean("--dry-run")
    assert superseded.jobs.keys() <= keys(store)
    assert "train words/tiny/r_drop/seed1" in clean()
    assert keys(store) == current.jobs.keys() | other.jobs.keys()

    shutil.rmtree("results/other")
    clean()
    assert keys(store) == current.jobs.keys()


def test_clean_keeps_what_an_edited_study_is_about_to_use_again(finish, store):
    finish()
    finish(strategies=STEEP)
    Path("config.yaml").write_text(yaml.safe_dump(tiny_study()))
    assert "Deleted 0 jobs" in clean()


def test_clean_spares_a_live_job_and_its_inputs(finish, store):
    old = finish(pretrain={"steps": 1})
    finish()
    with store[old.runs[RUN]].lock():
        clean()
    assert {old.runs[RUN], old.runs["words/tiny/pretrained/seed1"]} <= keys(store)
    assert old.runs["words/tiny/teacher_forcing/seed1"] not in keys(store)


def test_a_row_goes_with_all_that_was_made_from_it(finish, store):
    finish(decode={"beam": 9})
    plan = finish()
    clean("--row", "ss_decoding")
    left = [folder.read() for folder in store]
    assert not [job for job in left if "ss_decoding" in job.name or job.stage == "report"]
    assert plan.runs["words/tiny/teacher_forcing/seed1"] in keys(store)
    assert not Path("results/toy/scores.csv").exists()


def test_a_row_that_is_unknown_shared_or_running_is_refused(finish, store):
    plan = finish()
    finish(file="other.yaml", name="other", strategies={})
    before = keys(store)
    with pytest.raises(UserError, match="Did you mean ss_decoding"):
        clean("--row", "ss_decodin")
    with pytest.raises(UserError, match="The study other also uses"):
        clean("--row", "pretrained")
    with store[plan.runs[RUN]].lock(), pytest.raises(UserError, match="still running"):
        clean("--row", "ss_decoding")
    assert keys(store) == before


@pytest.mark.parametrize(("content", "message"), [("{", "damaged"), ('{"format": 2}', "format 2")])
def test_an_unreadable_record_is_named(finish, store, content, message):
    folder = store[finish().runs[RUN]]
    (folder.path / "job.json").write_text(content)
    with pytest.raises(UserError, match=message):
        folder.read()
