"""Kills, signals, edits behind a job's back, and devices that are not what they seem."""

import os
import random
import shutil
import signal
import time

import psutil
import pytest

from freerun.study.store import JobFolder
from workflow.project import Project, append, tiny_study, wait_until

EVERY_STEP = {"save_seconds": 0}


def start_pretraining(project, *arguments):
    """Return once it has made an update. It then crawls until `project.pause(0)`."""
    project.pause(0.3)
    process = project.start(*arguments)
    wait_until(lambda: project.status("pretrained")["step"] > 0 or process.poll() is not None)
    assert process.poll() is None, process.communicate()[0]
    return process


def ranks_of(process):
    children = psutil.Process(process.pid).children(recursive=True)
    return [child for child in children if "RANK" in child.environ()]


def test_a_killed_run_resumes_to_the_same_bytes_and_a_live_one_is_left_alone(finished, original):
    shutil.rmtree(finished.path / "results")
    finished.write_study(tiny_study(cluster=EVERY_STEP))
    first = start_pretraining(finished, "run", "--cores", 2)
    assert "Another run is already using" in finished.freerun("run", succeeds=False)
    assert "Another run is already using" in finished.freerun("clean", succeeds=False)
    assert "running" in finished.freerun("status")
    assert (finished.view / "tensorboard" / "words" / "tiny" / "pretrained" / "seed1").is_dir()

    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()
    finished.pause(0)
    finished.run()
    assert "Resuming after" in finished.log("pretrained")
    assert finished.outputs() == original.outputs()


@pytest.mark.slow
def test_a_job_that_outlives_the_main_process_is_adopted(prepared):
    first = start_pretraining(prepared, "run", "pretrained")
    first.kill()
    first.wait()
    second = prepared.start("run", "pretrained")
    wait_until(lambda: any("job" in p.cmdline() for p in psutil.Process(second.pid).children()))
    prepared.pause(0)
    assert second.wait() == 0
    assert prepared.starts()["train words/tiny/pretrained/seed1"] == 2  # the original's, and one


@pytest.mark.slow
def test_ctrl_c_saves_and_a_changed_rate_does_not_resume_from_it(prepared):
    process = start_pretraining(prepared, "run")
    os.killpg(process.pid, signal.SIGINT)
    output, _ = process.communicate()
    assert process.returncode and "Traceback" not in output
    step = prepared.status("pretrained")["saved_step"]
    assert f"resumes at step {step}\n" in prepared.freerun("plan")

    study = tiny_study()
    study["pretrain"] |= {"learning_rate": 0.01}
    prepared.write_study(study)
    prepared.pause(0)
    prepared.run("pretrained")
    assert "Resuming" not in prepared.log("pretrained")


@pytest.fixture
def pretraining(finished):
    """A job's folder as it is before the job's first attempt."""
    folder = JobFolder(finished.job_folder("pretrained"))
    shutil.rmtree(folder.result)
    shutil.rmtree(folder.work)
    return folder


@pytest.fixture
def two_ranks(finished, pretraining):
    finished.environment["CUDA_VISIBLE_DEVICES"] = "0,1"
    return start_pretraining(finished, "job", pretraining.path, "--gpus", 2)


@pytest.mark.slow
def test_a_job_saves_when_its_terminal_closes(finished, pretraining):
    process = start_pretraining(finished, "job", pretraining.path)
    os.killpg(process.pid, signal.SIGHUP)
    process.communicate()
    assert finished.status("pretrained")["saved_step"] > 0


@pytest.mark.slow
def test_a_warning_that_comes_before_training_listens_is_kept(finished, pretraining):
    slow_import = "import pathlib, time\npathlib.Path('importing').touch()\n"
    slow_import += "while pathlib.Path('importing').exists(): time.sleep(0.02)\n"
    append(finished.strategy_file("__init__"), slow_import)
    finished.pause(0.3)
    process = finished.start("job", pretraining.path)
    wait_until((finished.path / "importing").exists)
    os.killpg(process.pid, signal.SIGUSR1)
    (finished.path / "importing").unlink()
    assert "stopped" in process.communicate()[0]
    assert finished.status("pretrained")["saved_step"] > 0


@pytest.mark.slow
def test_two_ranks_save_on_a_signal_and_resume(finished, pretraining, two_ranks):
    os.killpg(two_ranks.pid, signal.SIGTERM)
    output, _ = two_ranks.communicate()
    assert "stopped; step" in output and "Traceback" not in output
    step = finished.status("pretrained")["saved_step"]
    finished.pause(0)
    output = finished.freerun("job", pretraining.path, "--gpus", 2)
    assert f"Resuming after {step} steps" in output and "on 2 x cpu" in output
    assert pretraining.is_finished()


def test_a_dead_rank_ends_the_job(pretraining, two_ranks):
    ranks = ranks_of(two_ranks)
    ranks[1].kill()
    two_ranks.communicate()
    assert two_ranks.returncode == 1
    assert pretraining.error() and not pretraining.is_finished()
    assert not any(rank.is_running() for rank in ranks)


@pytest.mark.slow
def test_ranks_die_with_their_launcher(pretraining, two_ranks):
    assert len(ranks_of(two_ranks)) == 2
    two_ranks.kill()
    wait_until(lambda: not pretraining.is_running())
    assert not pretraining.is_finished()


def test_a_job_refuses_code_that_it_was_not_planned_with(finished, pretraining):
    append(finished.strategy_file("teacher_forcing"), "EDITED = True\n")
    output = finished.freerun("job", pretraining.path, succeeds=False)
    assert "The source of teacher_forcing has changed" in output

    revisions = finished.path / "workflow_scripts" / "freerun" / "study" / "revisions.py"
    append(revisions, "REVISIONS['train'] += 1\n")
    assert "Another version" in finished.freerun("job", pretraining.path, succeeds=False)
    assert not pretraining.is_finished()


def test_a_job_refuses_data_that_it_was_not_planned_with(tmp_path):
    project = Project.create(tmp_path)
    project.run("--until", "clean")
    [folder] = map(JobFolder, project.store.iterdir())
    shutil.rmtree(folder.result)
    shutil.copy(tmp_path / "data" / "valid.en", tmp_path / "data" / "test.en")
    assert "test.en has changed" in project.freerun("job", folder.path, succeeds=False)
    assert not folder.is_finished()


def test_a_job_that_cannot_use_its_gpu_fails_with_the_remedy(finished, pretraining):
    del finished.environment["FREERUN_DEVICE"]
    finished.environment["CUDA_VISIBLE_DEVICES"] = "GPU-absent"
    assert "CUDA build" in finished.freerun("job", pretraining.path, succeeds=False)


@pytest.mark.slow
def test_concurrent_jobs_get_different_gpus(prepared):
    prepared.environment["CUDA_VISIBLE_DEVICES"] = "3,5"
    prepared.write_study(tiny_study(seeds=[1, 2]))
    process = start_pretraining(prepared, "run", "pretrained", "--cores", 2)

    def gpus_in_use():
        children = psutil.Process(process.pid).children(recursive=True)
        workers = [child for child in children if "--follow" in child.cmdline()]
        return len(workers) == 2 and {w.environ()["CUDA_VISIBLE_DEVICES"] for w in workers}

    assert wait_until(gpus_in_use) == {"3", "5"}


@pytest.mark.slow
def test_twenty_kills_at_random_moments_change_no_weight(tmp_path):
    study = tiny_study(cluster=EVERY_STEP, finetune={"steps": 150}, strategies={"mixer": {}})
    study["pretrain"]["steps"] = 150
    calm, killed = (Project.create(tmp_path / name, **study) for name in ("calm", "killed"))
    calm.freerun("run")

    def saving():
        return set(killed.store.glob("*/work/checkpoints/.*.partial"))

    chance, kills_during_a_save = random.Random(0), 0
    for kill in range(20):
        earlier = saving()
        process = killed.start("run")
        if kill % 4:
            wait_until(lambda earlier=earlier: saving() - earlier)
            time.sleep(chance.uniform(0, 0.4))
            while kill % 2 and not saving() - earlier and process.poll() is None:
                pass
        else:  # while it plans, prepares data or starts a job
            time.sleep(chance.uniform(0, 6))
        assert process.poll() is None, process.communicate()[0]
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        kills_during_a_save += bool(saving() - earlier)

    killed.freerun("run")
    assert kills_during_a_save >= 3
    assert killed.outputs() == calm.outputs()
