import os
import re
import sys
from pathlib import Path

import pytest

from freerun.errors import UserError
from freerun.files import write_lines
from freerun.metrics.options import MetricOptions, check
from freerun.metrics.scores import score_files
from freerun.metrics.stored import load_scores

HEAD = "def score(sources, outputs, references):\n    "


@pytest.fixture
def scored(tmp_path):
    files = {"src": ["s", "ss"], "out": ["ooo", ""], "ref": ["a", "b"], "ref2": ["c", ""]}
    for name, lines in files.items():
        write_lines(tmp_path / name, lines)

    def scored(code, source=tmp_path / "src", **keys):
        (tmp_path / "mine.py").write_text(code)
        options = MetricOptions(file="mine.py", **keys)
        check("mine", options, tmp_path)
        references = [tmp_path / "ref", tmp_path / "ref2"]
        metrics = {"mine": options.resolved(tmp_path)}
        score_files(tmp_path / "out", references, "en", tmp_path, metrics, source)
        return load_scores(tmp_path)["mine"]

    return scored


def test_the_function_gets_each_segments_source_output_and_references(scored, tmp_path):
    (tmp_path / "helper.py").write_text(
        "def digits(s, o, r): return len(s) + len(o) / 10 + len(r) / 100"
    )
    score = scored(
        f"from helper import digits\n{HEAD}return map(digits, sources, outputs, references)"
    )
    assert score.statistics[:, 0] == pytest.approx([1.32, 2.01])
    assert (score.value, score.label, score.higher_is_better) == (
        pytest.approx(1.665),
        "mine",
        True,
    )


def test_label_and_direction_are_stored(scored):
    code = f"LABEL = 'Errors'\nHIGHER_IS_BETTER = False\n{HEAD}return [1, 2]"
    assert (scored(code).label, scored(code).higher_is_better) == ("Errors", False)
    assert scored(code, label="Faults").label == "Faults"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (f"{HEAD}return [1]", "1 numbers for 2 segments"),
        (f"{HEAD}return [1, float('nan')]", "nan for segment 2"),
        (f"{HEAD}return 0.5", "TypeError"),
        (f"{HEAD}return 1 / 0", "mine.py, line 2: ZeroDivisionError"),
        (f"{HEAD}return (", "mine.py, line 2"),
        (f"HIGHER_IS_BETTER = 'no'\n{HEAD}pass", "True or False"),
        ("def reward(): pass", "must define a function score"),
        ("score = 1", "must define a function score"),
    ],
)
def test_a_faulty_file_is_explained(scored, code, message):
    with pytest.raises(UserError, match=message):
        scored(code)


def test_the_documented_examples_run(scored, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/metrics.md").read_text(encoding="utf-8")
    length_error, comet = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert scored(length_error).value == (2 + 1) / 2
    stand_in = tmp_path / "comet-score"
    stand_in.write_text(
        """#!/bin/sh\necho '{"out": [{"COMET": 0.5}, {"COMET": 1}]}' > scores.json"""
    )
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert scored(comet).value == 75


def test_missing_sources_are_explained(scored):
    with pytest.raises(UserError, match="--source"):
        scored(f"{HEAD}return map(len, sources)", source=None)


def test_planning_does_not_run_the_file(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{HEAD}pass")
    check("mine", MetricOptions(file="mine.py"), tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("comet", {}, "Unknown metric 'comet'"),
        ("bleu", {"file": "mine.py"}, "bleu is built in"),
        ("mine", {"file": "mine.py", "layer": 2}, "no option layer"),
        ("bertscore", {}, r"pip install 'freerun\[bertscore\]'"),
    ],
)
def test_faulty_options_are_refused_at_planning(tmp_path, monkeypatch, name, keys, message):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match=message):
        check(name, MetricOptions(**keys), tmp_path)
