import json
import subprocess
import sys
from pathlib import Path

import freerun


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
