import json
import subprocess
import sys
from pathlib import Path

import pytest

import freerun
from freerun.cli.inspect import inspect
from freerun.errors import UserError


def test_pairs_go_to_stdout_and_a_summary_to_stderr_without_torch(tmp_path):
    (tmp_path / "a.csv").write_text("de;en\nfür;for  it\nfür;for it\n;b\n", encoding="utf-8")
    script = "import sys; sys.modules['torch'] = None; from freerun.cli import main; main()"
    arguments = ["inspect", "--source", "en", "--target", "de", "--limit", "1", tmp_path / "a.csv"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=Path(freerun.__file__).parents[1],
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert json.loads(done.stdout) == {"source": "for it", "target": "für"}
    for part in (
        "3 pairs",
        "source words: min 1, median 2",
        "empty_side: 1 (pair 3)",
        "duplicate: 1",
    ):
        assert part in done.stderr


def test_summaries_need_no_languages(tmp_path, capsys):
    record = {"article": "Long " * 400, "summary": ["A.\nB.", "C <unk>"]}
    (tmp_path / "a.json").write_text(json.dumps(record))
    files = [str(tmp_path / "a.json")]
    inspect(files, task="summarization", lowercase=True, replace=["<unk>=UNK"])
    printed = capsys.readouterr()
    pair = json.loads(printed.out)
    assert (pair["target"], pair["more_references"]) == ("a. <n> b.", ["c unk"])
    for part in ("target words: min 2", "as marked: min 2", "references: min 2", "0 would be"):
        assert part in printed.err
    with pytest.raises(UserError, match="Give both --source and --target"):
        inspect(files, source="en")
    with pytest.raises(UserError, match="translation or summarization, not summary"):
        inspect(files, task="summary")
