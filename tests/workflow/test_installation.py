"""Installing freerun, and running its jobs in a conda environment."""

import os
import shutil
import subprocess
import sys

import pytest

from workflow.installation import install, run_from_nothing
from workflow.project import Project, append, copy_workflow


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_freerun_runs_and_an_upgrade_reruns_nothing(tmp_path, origin):
    project = run_from_nothing(install(origin, tmp_path), tmp_path / "work")
    install(origin, tmp_path, version="99.0")
    assert project.freerun("--version") == "freerun 99.0\n"
    assert "Nothing to be done" in project.freerun("run")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_jobs_run_in_the_conda_environment(tmp_path):
    project = Project.create(tmp_path, strategies={})
    report = "import sys; print('running in', sys.prefix)\n"
    append(project.strategy_file("teacher_forcing"), report)
    project.run("--sdm", "conda")
    assert f"running in {tmp_path / '.snakemake' / 'conda'}" in project.log("pretrained")
    assert project.run() == set()


@pytest.fixture
def make_setup(tmp_path):
    """`make setup` with a Python whose environments have a pip that does as the test says."""
    copy_workflow(tmp_path, "Makefile", "pyproject.toml")
    environment = {"PATH": os.environ["PATH"]}

    def make(pip, version=sys.version_info[:2]):
        python = tmp_path / "python"
        python.write_text(
            f"""#!/bin/sh
            case $1$2 in
                -c*) exec {sys.executable} -c "import sys; sys.version_info = {version}; $2" ;;
                -mvenv) echo created && rm -rf .venv && mkdir -p .venv/bin
                        ln -s ../../python .venv/bin/python ;;
                -mpip) echo installing && {pip} ;;
            esac
            """
        )
        python.chmod(0o755)
        command = ["make", "setup", "BASE_PYTHON=./python"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    return make


def test_an_old_python_is_refused_before_anything_is_installed(make_setup):
    status, output = make_setup("true", version=(3, 10))
    assert status and "needs Python 3.11 or newer" in output and "created" not in output


def test_an_interrupted_installation_is_redone_and_a_whole_one_is_not(make_setup):
    assert make_setup("false")[0]
    status, output = make_setup("true")
    assert not status and "created" in output and "installing" in output
    assert "installing" not in make_setup("true")[1]
