"""freerun as a user installs it: into a new environment, away from any clone."""

import subprocess
import sys

import yaml

from workflow.project import REPOSITORY, Project, copy_workflow, tiny_study, write_corpus


def install(origin, folder, version="0.1.0"):
    """Install or reinstall from a built `wheel` or a `git` URL, and return the Python."""
    source, python = folder / f"source-{version}", folder / "environment" / "bin" / "python"
    copy_workflow(source, "pyproject.toml", "README.md")
    (source / "workflow_scripts/freerun/__init__.py").write_text(f'__version__ = "{version}"\n')
    if origin == "wheel":
        _call(sys.executable, "-m", "build", source)
        [requirement] = (source / "dist").glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for command in ("init", "add .", "commit --message=Test"):
            _call(*git, *command.split())
        requirement = f"git+{source.as_uri()}"
    _call(sys.executable, "-m", "venv", python.parents[1])
    pins = REPOSITORY / "envs" / "requirements.txt"
    _call(python, "-m", "pip", "install", "--no-compile", "--constraint", pins, requirement)
    return python


def run_from_nothing(python, folder, *arguments):
    """`freerun init`, then `freerun run` with the file's data and model made tiny."""
    folder.mkdir()
    project = Project(folder)
    project.python = python
    del project.environment["PYTHONPATH"]
    project.freerun("init")
    write_corpus(folder / "data")
    written = yaml.safe_load((folder / "config.yaml").read_text())
    project.write_study(written | tiny_study(strategies={}))
    assert "| teacher_forcing" in project.freerun("run", *arguments)
    return project


def _call(*command):
    # With PYTHONPATH at the clone, pip would see its packages as installed.
    subprocess.run(["env", "-u", "PYTHONPATH", *command], check=True, stdout=subprocess.DEVNULL)
