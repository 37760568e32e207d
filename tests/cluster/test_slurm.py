"""The workflow on a real Slurm. CPU ranks stand in for its fake GPUs."""

import json
import re
import shutil
import subprocess

import pytest

from workflow.installation import install, run_from_nothing
from workflow.project import Project, append, tiny_study, wait_until

pytestmark = pytest.mark.cluster

SLURM = ("--profile", "slurm", "--slurm-init-seconds-before-status-checks", 1)
CLUSTER = {"gpus": 2, "cpus": 1, "memory": "2G", "partition": "gpu", "cpu_partition": "cpu"}


def call(command):
    return subprocess.check_output(command.split(), text=True).strip()


def queue(states):
    return call(f"squeue --noheader --format=%A --states={states}").split()


def history(project):
    """Every allocation of a project's jobs."""
    fields = ["JobID", "State", "Partition", "NNodes", "AllocTRES", "Comment", "WorkDir"]
    options = f"--allocations --duplicates --noheader --parsable2 --format={','.join(fields)}"
    lines = call(f"sacct --starttime=now-1days {options}").splitlines()
    jobs = [dict(zip(fields, line.split("|"), strict=True)) for line in lines]
    return [job for job in jobs if job["WorkDir"] == str(project.path)]


def trainings(project):
    return [job for job in history(project) if job["Comment"].startswith("rule_train")]


def training_logs(project):
    return "".join(log.read_text() for log in project.view.glob("logs/train/**/*.log"))


def resumptions(project):
    return len(set(re.findall(r"Resuming after .*", training_logs(project))))


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    """The study run on this machine, with as many ranks and threads."""
    project = Project.create(tmp_path_factory.mktemp("local"), cluster=CLUSTER)
    project.environment["CUDA_VISIBLE_DEVICES"] = "0,1"
    project.run()
    return project


@pytest.fixture
def project(local, tmp_path):
    """Its data is prepared, and nothing is trained."""
    copy = local.copy(tmp_path / "a $folder")
    copy.freerun("clean", "--row", "pretrained")
    shutil.rmtree(copy.view / "logs")
    return copy


def start(project, *arguments, **cluster):
    project.write_study(tiny_study(cluster=CLUSTER | cluster))
    return project.start(*arguments, *SLURM, module="snakemake")


def wait_for_progress(project, attempt, row="pretrained"):
    """Until that attempt has made an update that no checkpoint holds."""

    def advanced():
        status = project.status(row)
        began = project.log(row).count("parameters on") >= attempt
        return began and status["step"] > status["saved_step"]

    wait_until(advanced, seconds=400)


def finish(process, project, local):
    """Let the run end, and check that all it has made equals the local run's."""
    project.pause(0)
    output, _ = process.communicate()
    assert process.returncode == 0, output
    assert project.outputs().items() <= local.outputs().items()
    return output


def test_a_study_gets_the_local_scores(local, tmp_path):
    project = Project.create(tmp_path)
    finish(start(project, gpu_type="fake"), project, local)
    assert project.outputs() == local.outputs()
    assert set(project.starts().values()) == {1}
    assert (
        json.loads((project.run_folder("pretrained") / "training.json").read_text())["ranks"] == 2
    )

    asked = {
        (job["Comment"].split("_")[1], job["Partition"], job["AllocTRES"].partition("gpu=")[2][:1])
        for job in history(project)
    }
    preparation = {(rule, "cpu", "") for rule in ("clean", "subwords", "encode")}
    assert asked == {("train", "gpu", "2"), ("decode", "gpu", "1"), *preparation}
    assert "words_tiny_pretrained_seed1" in trainings(project)[0]["Comment"]

    changed = start(project, gpus=4, nodes=2, time="2d", account="another", memory="9G")
    assert "Nothing to be done" in finish(changed, project, local)


@pytest.mark.parametrize(("nodes", "allocations"), [(1, 3), (2, 2)])
def test_a_job_outlasts_its_time_limit_without_a_retry(project, local, nodes, allocations):
    project.pause(2)
    process = start(project, "pretrained", "--retries", 0, nodes=nodes, time="1m")
    wait_for_progress(project, attempt=allocations)
    finish(process, project, local)
    assert resumptions(project) >= allocations - 1
    assert len({job["JobID"] for job in trainings(project)}) == 1
    assert {job["NNodes"] for job in trainings(project)} == {str(nodes)}


def test_a_job_that_makes_no_progress_is_given_up(project):
    project.pause(10_000)
    process = start(project, "pretrained", "--retries", 0, gpus=1, time="1m")
    process.communicate()
    assert process.returncode == 1
    assert [job["State"] for job in trainings(project)] == ["TIMEOUT"]


@pytest.mark.parametrize(("mode", "nodes"), [("REQUEUE", 2), ("CANCEL", 1)])
def test_a_preempted_and_then_cancelled_job_resumes_each_time(project, local, mode, nodes):
    call(f"scontrol update PartitionName=gpu PreemptMode={mode}")
    project.pause(1)
    process = start(project, "pretrained", nodes=nodes)
    wait_for_progress(project, attempt=1)
    call("sbatch --partition=urgent --nodes=2 --exclusive --output=/dev/null --wrap=true")
    wait_for_progress(project, attempt=2)
    call(f"scancel {queue('RUNNING')[0]}")
    wait_for_progress(project, attempt=3)
    finish(process, project, local)
    # No timed checkpoint is due, so each of these was written on the signal.
    assert resumptions(project) == 2


def test_queued_jobs_run_what_was_submitted(project, local):
    call("scontrol update PartitionName=gpu State=DOWN")
    try:
        process = start(project, "ss_decoding", "--configfile", "config.yaml")
        wait_until(lambda: queue("PENDING"))
        append(project.path / "config.yaml", "}{ broken")
        project.strategy_file("teacher_forcing").write_text("broken(")
        append(project.strategy_file("ss_decoding"), "raise SystemExit\n")
    finally:
        call("scontrol update PartitionName=gpu State=UP")
    finish(process, project, local)
    assert (project.run_folder("ss_decoding") / "test.hyp").exists()


def test_a_restart_cancels_the_jobs_of_a_killed_main_process(project):
    # Each job takes every GPU, so one runs while the other waits.
    project.write_study(tiny_study(seeds=[1, 2], cluster=CLUSTER | {"gpus": 4, "nodes": 2}))
    project.pause(1)
    first = project.start("pretrained", *SLURM, module="snakemake")

    def steps():
        files = project.store.glob("*/work/status.json")
        return sum(json.loads(file.read_text())["step"] for file in files)

    wait_until(lambda: steps() and queue("PENDING"))
    old_jobs = queue("RUNNING") + queue("PENDING")
    first.kill()
    first.wait()

    second = project.start("pretrained", *SLURM, module="snakemake")
    wait_until(lambda: not set(old_jobs) & set(queue("RUNNING,PENDING,COMPLETING")))
    project.pause(0)
    output, _ = second.communicate()
    assert second.returncode == 0 and "Cancelled the Slurm jobs" in output, output
    assert resumptions(project) == 1
    assert training_logs(project).count("step 60:") == 2
    assert not any(job.startswith(("clean", "subwords", "encode")) for job in project.starts())


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_freerun_submits_from_an_empty_folder(tmp_path, origin):
    project = run_from_nothing(install(origin, tmp_path), tmp_path / "work", *SLURM)
    assert {job["State"] for job in history(project)} == {"COMPLETED"}
