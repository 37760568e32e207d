import subprocess
from pathlib import Path

import pytest

from workflow.project import stop_started_processes

SANDBOX = Path(__file__).with_name("slurm-sandbox")


@pytest.fixture(scope="session")
def sandbox():
    subprocess.run([SANDBOX, "up"], check=True)
    yield
    subprocess.run([SANDBOX, "down"], check=True)


@pytest.fixture(autouse=True)
def empty_queue(sandbox):
    """`up` has refused to run beside any other cluster, so every job here is a test's."""
    yield
    stop_started_processes()
    subprocess.run(["scancel", "--me"], check=True)
