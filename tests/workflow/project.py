"""A user's folder with a tiny study, and the real commands run in it."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import yaml

REPOSITORY = Path(__file__).parents[2]
WORKFLOW = ["Snakefile", "config.yaml", "rules", "profiles", "slurm", "envs", "workflow_scripts"]
WORDS = ["red", "green", "blue", "cat", "dog", "bird", "runs", "sits", "sings", "here", "now"]
TINY_MODEL = {"encoder_layers": 1, "decoder_layers": 1, "width": 32, "feed_forward": 64, "heads": 2}

# Added to a project's teacher forcing. While the file `pause` exists, each update waits as many
# seconds as it says, so a test can act in the middle of a run without racing it.
PAUSE = """

def pausing(forward):
    import contextlib, pathlib, time

    def paused(*arguments):
        with contextlib.suppress(FileNotFoundError, ValueError):
            time.sleep(float(pathlib.Path("pause").read_text()))
        return forward(*arguments)

    return paused


TeacherForcing.forward = pausing(TeacherForcing.forward)
"""


def tiny_study(**changes):
    files = {s: [f"data/{s}.en", f"data/{s}.xx"] for s in ("train", "valid", "test")}
    return {
        "name": "toy",
        "datasets": {"words": {"source": "en", "target": "xx", **files, "vocab_size": 330}},
        "models": {"tiny": dict(TINY_MODEL)},
        "pretrain": {"steps": 60, "batch_tokens": 256, "learning_rate": 0.02, "precision": "fp32"},
        "finetune": {"steps": 6},
        "decode": {"beam": 2, "precision": "fp32"},
        "strategies": {"ss_decoding": {}},
        "diagnostics": False,
    } | changes


def write_corpus(folder, repeats=1):
    """A language in which every word is spelled backwards."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(0)
    for split, pairs in {"valid": 12, "test": 12, "train": 600}.items():
        lines = [chance.choices(WORDS, k=chance.randint(4, 8)) for _ in range(pairs)]
        lines *= repeats if split == "train" else 1
        (folder / f"{split}.en").write_text("".join(" ".join(line) + "\n" for line in lines))
        targets = (" ".join(word[::-1] for word in line) + "\n" for line in lines)
        (folder / f"{split}.xx").write_text("".join(targets))


def copy_workflow(folder, *more_files):
    folder.mkdir(parents=True, exist_ok=True)
    for name in [*WORKFLOW, *more_files]:
        copy = shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy
        copy(REPOSITORY / name, folder / name)


def append(path, text):
    path.write_text(path.read_text() + text)


def jobs_of(row, stages=("train", "decode", "score")):
    run = f"words/tiny/{row}/seed1"
    names = {"train": [run], "decode": [f"{run}/valid", f"{run}/test"]}
    return {f"{stage} {name}" for stage in stages for name in names.get(stage, names["decode"])}


def wait_until(condition, seconds=180):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


STARTED = []


def stop_started_processes():
    """Whatever a failed test has left running, children included."""
    while STARTED:
        if (process := STARTED.pop()).poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


class Project:
    """A clone of the workflow, so that tests can edit a strategy, with a corpus and a study."""

    def __init__(self, path):
        self.path = path
        self.view = path / "results" / "toy"
        self.store = path / "results" / ".store"
        self.python = sys.executable
        self.environment = os.environ | {
            "PYTHONPATH": str(path / "workflow_scripts"),
            "FREERUN_DEVICE": "cpu",
            "OMP_WAIT_POLICY": "passive",  # tests share cores, where spinning threads crawl
            "CUDA_VISIBLE_DEVICES": "",
        }

    @classmethod
    def create(cls, path, repeats=1, **changes):
        copy_workflow(path)
        project = cls(path)
        append(project.strategy_file("teacher_forcing"), PAUSE)
        write_corpus(path / "data", repeats)
        project.write_study(tiny_study(**changes))
        return project

    def copy(self, path):
        return Project(Path(shutil.copytree(self.path, path, symlinks=True)))

    def write_study(self, study, file="config.yaml"):
        (self.path / file).write_text(yaml.safe_dump(study, sort_keys=False))

    def strategy_file(self, method):
        return self.path / "workflow_scripts" / "freerun" / "strategies" / f"{method}.py"

    def pause(self, seconds):
        (self.path / "pause").write_text(str(seconds))

    def start(self, *arguments, module="freerun.cli", **options):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        options = output | {"start_new_session": True} | options
        command = [self.python, "-m", module, *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=self.path, env=self.environment, text=True, **options
        )
        STARTED.append(process)
        return process

    def freerun(self, *arguments, succeeds=True, module="freerun.cli"):
        process = self.start(*arguments, module=module)
        output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def snakemake(self, *arguments, succeeds=True):
        return self.freerun(*arguments, "--cores", 2, module="snakemake", succeeds=succeeds)

    def run(self, *arguments):
        """The jobs that a run starts, as `stage name`."""
        before = self.starts()
        self.snakemake(*arguments)
        return set(self.starts() - before)

    def starts(self):
        counts = Counter()
        for log in (self.view / "logs").rglob("*.log"):
            counts.update(re.findall(r"\] (.+) starts on ", log.read_text()))
        return counts

    def run_folder(self, row):
        return self.view / "runs" / "words" / "tiny" / row / "seed1"

    def log(self, row):
        path = self.view / "logs" / "train" / "words" / "tiny" / row / "seed1.log"
        return path.read_text() if path.exists() else ""

    def job_folder(self, row):
        plan = json.loads((self.view / ".plan.json").read_text())
        return self.store / plan["runs"][f"words/tiny/{row}/seed1"]

    def status(self, row):
        try:
            return json.loads((self.job_folder(row) / "work" / "status.json").read_text())
        except FileNotFoundError:
            return {"step": 0, "saved_step": 0}

    def outputs(self, patterns=("scores.csv", "*.hyp", "*.safetensors")):
        files = [file for pattern in patterns for file in self.view.rglob(pattern)]
        assert files
        return {str(file.relative_to(self.view)): file.read_bytes() for file in files}
