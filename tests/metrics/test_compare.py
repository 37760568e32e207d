import gzip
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
from freerun.metrics.formulas import METRICS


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


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("bleu:stem=false", "bleu has no option stem"),
        ("rouge1:stem=perhaps", "stem: Input should be a valid boolean"),
        ("rouge1:stemming=no", "stemming: Extra inputs"),
        ("rouge1 --metric rouge1:stem=no", "Two different metrics are named rouge1"),
        ("absent.py", "no Python file .*absent.py"),
    ],
)
def test_a_faulty_metric_is_named(metric, message):
    with pytest.raises(UserError, match=message):
        run(f"base good --metric {metric}")


def test_a_metric_takes_options():
    assert "case:lc" in run("base good --metric bleu_tokenized:lowercase=true").stdout


def test_koehns_test_halves_p_and_is_named():
    right = "word word word word word word word word word"
    write_lines(Path("ref"), [right] * 100)
    write_lines(Path("first"), [right] * 45 + ["word"] * 55)
    write_lines(Path("second"), ["word"] * 45 + [right] * 55)
    arguments = "first second --metric chrf --resamples 2000"
    two_sided, koehn = (
        json.loads(run(f"{arguments} --json {more}").stdout)[1]["p_value"]
        for more in ["", "--test koehn"]
    )
    assert koehn == pytest.approx(two_sided / 2, abs=0.03)
    assert "Koehn's one-sided" in run(f"{arguments} --test koehn").stdout


def test_summaries_come_with_breaks_or_as_json_lines():
    write_lines(Path("ref"), ["dogs bark <n> cats sleep"])
    write_lines(Path("a.jsonl"), [json.dumps("cats sleep\ndogs bark")])
    row = json.dumps({"id": 1, "summary": "cats sleep\ndogs bark"})
    Path("b.jsonl.gz").write_bytes(gzip.compress(row.encode()))
    rows = json.loads(run("a.jsonl b.jsonl.gz --field summary --task summarization --json").stdout)
    expected = {"rouge1": 100, "rouge2": 200 / 3, "rougeL": 50, "rougeLsum": 100}
    for scores in rows[::2], rows[1::2]:
        assert {row["metric"]: row["score"] for row in scores} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.jsonl", '"a"\n{"other": "a"}', "x.jsonl, line 2 has no text under 'text'"),
        ("x.jsonl", "plain words", "x.jsonl, line 1 is not JSON"),
        ("x.gz", "plain words", "Cannot read x.gz: Not a gzipped file"),
    ],
)
def test_faulty_json_and_gzip_are_named(name, content, message):
    write_lines(Path(name), [content])
    with pytest.raises(UserError, match=message):
        run(f"base {name}")


def test_where_lower_is_better_a_rise_is_marked_as_a_loss():
    Path("errors.py").write_text(
        "HIGHER_IS_BETTER = False\n"
        "def score(sources, outputs, references):\n"
        "    print('loading')\n"
        "    return [o.count('wrong') - s.count('wrong') for s, o in zip(sources, outputs)]\n"
    )
    arguments = "base good bad --metric errors.py --source good"
    rows = json.loads(run(f"{arguments} --json").stdout)
    assert [(row["score"], row["verdict"]) for row in rows] == [
        (2, None),
        (0, "better"),
        (4, "worse"),
    ]
    table = run(arguments).stdout
    assert all(part in table for part in ["errors (lower is better)", "-2.00 ▲", "+2.00 ▼"])


def test_string_metrics_need_neither_torch_nor_a_network():
    names = [name for name in METRICS if name != "bertscore"]
    check = f"""
import sys
def forbid(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(forbid)
from pathlib import Path
from freerun.cli.compare import compare
compare(Path("base"), [Path("good")], [Path("ref")], {names}, resamples=9)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", check], check=True)


def test_help_does_not_wait_for_numpy():
    check = "import sys, freerun.cli.compare; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
