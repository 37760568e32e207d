"""What jobs ask of Slurm and of this machine."""

import re
import tomllib
from contextlib import ExitStack
from threading import Thread

import pytest
import yaml

from freerun.study.cluster import Cluster
from freerun.study.plan import Job
from freerun.study.running import devices, slurm
from workflow.project import REPOSITORY

PRETRAINING = Job("train", "", 1, {})
FINE_TUNING = Job("train", "", 1, {}, needs={"start": "key"})
DECODING = Job("decode", "", 1, {})


def cluster(**settings):
    return Cluster(**settings).model_dump()


@pytest.fixture
def show_gpus(monkeypatch):
    def show(listed):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
        devices.visible_gpus.cache_clear()

    yield show
    devices.visible_gpus.cache_clear()


def test_only_training_and_decoding_ask_for_gpus():
    settings = cluster(gpus=4, gpu_type="h100", partition="gpu", cpu_partition="cpu", account=123)
    train, decode, encode = (slurm.resources(s, settings) for s in ("train", "decode", "encode"))
    assert (train["gres"], train["slurm_partition"]) == ("gpu:h100:4", "gpu")
    assert (decode["gres"], decode["slurm_partition"]) == ("gpu:h100:1", "gpu")
    assert encode == {
        "runtime": 240,
        "mem_mb": 8000,
        "slurm_account": "123",
        "slurm_partition": "cpu",
    }
    # With `tasks`, the plugin starts one copy of the job for each GPU.
    assert not train.keys() & {"tasks", "mpi"}
    assert "gres" not in slurm.resources("train", cluster(gpus=0))


def test_nodes_share_the_gpus():
    settings = cluster(gpus=8, nodes=2, cpus=3, gpu_type="a100-80gb", time="8m")
    train = slurm.resources("train", settings)
    assert train["slurm_extra"] == "--gpus-per-node=a100-80gb:4 --signal=USR1@120"
    assert (train["nodes"], train["tasks"], slurm.threads("train", settings)) == (2, 2, 12)
    assert slurm.threads("decode", settings) == 3


@pytest.mark.parametrize(
    ("gpus", "cores", "threads"),
    [("", 2, [2, 1, 1]), ("-1", 64, [16, 4, 4]), ("0", 64, [4, 4, 4]), ("0,1,2,3", 8, [4, 4, 2])],
)
def test_local_threads(show_gpus, gpus, cores, threads):
    show_gpus(gpus)
    jobs = PRETRAINING, FINE_TUNING, DECODING
    assert [devices.local_threads(job, cluster(gpus=2), cores) for job in jobs] == threads


def test_a_job_waits_for_the_gpus_that_it_needs(show_gpus, tmp_path):
    show_gpus("2,5,7")
    claimed = []
    with ExitStack() as second:
        with ExitStack() as first:
            assert devices.claim_gpus(1, tmp_path, first) == ["2"]
            waiting = Thread(target=lambda: claimed.extend(devices.claim_gpus(8, tmp_path, second)))
            waiting.start()
            waiting.join(0.3)
            assert not claimed
        waiting.join()
    assert sorted(claimed) == ["2", "5", "7"]


def test_jobs_share_a_gpu_only_when_none_is_idle(show_gpus, tmp_path):
    show_gpus("0,1")
    with ExitStack() as held:
        claims = [devices.claim_gpus(count, tmp_path, held, seats=3) for count in (1, 1, 1, 2, 1)]
    assert claims == [["0"], ["1"], ["0"], ["1", "0"], ["1"]]
    assert devices.local_threads(FINE_TUNING, cluster(jobs_per_gpu=4), 16) == 2


def test_the_conda_environment_has_the_packages_pins():
    environment = yaml.safe_load((REPOSITORY / "envs" / "freerun.yaml").read_text())
    wanted = set(environment["dependencies"][-1]["pip"])
    files = (REPOSITORY / "envs").glob("requirements*.txt")  # an extra's pins are with the tools'
    pins = [pin for file in files for pin in file.read_text().splitlines()]
    assert wanted <= {pin.partition(" ;")[0] for pin in pins}

    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    missing = names(project["dependencies"]) - names(wanted)
    assert missing == {"pip", "snakemake", "snakemake-executor-plugin-slurm"}


def names(requirements):
    return {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
