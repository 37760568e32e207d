import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from freerun.cli.compare import compare
from freerun.errors import UserError
from freerun.files import write_lines


@pytest.fixture(autouse=True)
def outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, right in {"ref": 9, "base": 6, "same": 6, "good": 8, "bad": 4}.items():
        words = ["word"] * right + ["wrong"] * (9 - right)
        write_lines(Path(name), (" ".join([*words, f"n{line}"]) for line in range(100)))


def run(arguments):
    app = typer.Typer()
    app.command()(compare)
    command = f"--reference ref --resamples 199 {arguments}".split()
    return CliRunner().invoke(app, command, catch_exceptions=False)


def test_json_has_an_object_for_each_system_and_metric():
    rows = json.loads(run("base same good --metric bleu --metric chrf --json").stdout)
    assert [(row["system"], row["metric"], row["p_value"], row["p_holm"]) for row in rows] == [
        (system, metric, p_value, p_holm)
        for metric in ["bleu", "chrf"]
        for system, p_value, p_holm in [("base", None, None), ("same", 1, 1), ("good", 0.005, 0.02)]
    ]
    assert rows[0]["score"] == pytest.approx(100 * (7 / 10 * 5 / 9 * 4 / 8 * 3 / 7) ** 0.25)
    assert rows[2]["gain"] == pytest.approx(rows[2]["score"] - rows[0]["score"])


def test_the_table_tells_gains_from_losses():
    result = run("base same good bad")
    lines = {line.split()[1]: line for line in result.stdout.splitlines() if line.startswith("|")}
    marks = [set(lines[name]) & set("▲▼") for name in ["base", "same", "good", "bad"]]
    assert marks == [set(), set(), {"▲"}, {"▼"}]
    assert result.stderr == ""


def test_language_and_references_reach_the_signature():
    assert (
        "nrefs:2|case:mixed|eff:no|tok:zh" in run("--reference bad base good --language zh").stdout
    )


def test_warnings_leave_the_json_readable():
    write_lines(Path("ref"), ["Ein Satz."] * 5)
    write_lines(Path("split"), ["Ein Satz ."] * 5)
    result = run("ref split --json")
    assert len(json.loads(result.stdout)) == 2
    assert "split looks tokenised" in result.stderr
    assert "fewer than 50 segments" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read faulty: No such file"),
        (b"", "faulty is empty"),
        (b"one\n" * 99, "faulty has 99 lines, but ref has 100"),
        (b"one\ngr\xfcn\n", r"faulty is not UTF-8 text \(line 2\)"),
    ],
)
def test_a_faulty_file_is_named(content, message):
    if content is not None:
        Path("faulty").write_bytes(content)
    with pytest.raises(UserError, match=message):
        run("base faulty")


def test_an_unknown_metric_lists_the_known_ones():
    with pytest.raises(UserError, match="bleu, chrf"):
        run("base good --metric ter")


def test_help_does_not_wait_for_numpy():
    check = "import sys, freerun.cli.compare; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
