"""The manual's example of a user's own strategy, through the real workflow."""

import json
import re

import yaml

from workflow.project import REPOSITORY, append, jobs_of, tiny_study

PAGE = (REPOSITORY / "docs" / "own-strategy.md").read_text()


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_example_runs_and_editing_it_or_its_imports_reruns_it_alone(finished):
    mine, beside = finished.path / "my_loss.py", finished.path / "constants.py"
    mine.write_text(example("python") + "\nimport constants\n")
    beside.write_text("UNUSED = 1\n")
    strategies = tiny_study()["strategies"] | yaml.safe_load(example("yaml"))["strategies"]
    finished.write_study(tiny_study(strategies=strategies))
    own_jobs = jobs_of("mine") | {"report toy"}

    assert finished.run() == own_jobs
    last = json.loads((finished.run_folder("mine") / "log.jsonl").read_text().splitlines()[-1])
    assert last["step"] == 6 and 0 < last["reward"] < 1
    assert "mine" in (finished.view / "tables" / "main.md").read_text()

    append(beside, "EDITED = True\n")
    assert finished.run() == own_jobs
    append(mine, "EDITED = True\n")
    assert finished.run() == own_jobs
