import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from freerun.report.latex import escape_latex
from freerun.report.scores import write_scores
from freerun.report.tables import write_table

LABELS = [
    r"=1+1 a_b & 5% <b> | $x^2$ #{~} \z",
    '[*a*](b) _c_ `d` -- "e" &amp;',
    "* λ ≤ Ω, é ř ß € ½ … “x”",
    "中文 ɖeka ą þ",
]


@pytest.fixture
def table(tmp_path, read_csv):
    """Write a table, and return its Markdown and its BLEU rows by strategy."""

    def write(results):
        write_table(results, "main", tmp_path)
        rows = {r["strategy"]: r for r in read_csv(tmp_path / "main.csv") if r["metric"] == "bleu"}
        return (tmp_path / "main.md").read_text(encoding="utf-8"), rows

    return write


def line_of(text, strategy):
    return next(line for line in text.splitlines() if line.lstrip("| ").startswith(f"{strategy} "))


def test_scores_csv(result, tmp_path):
    write_scores([result("copy", 10, split="valid", seed=2)], tmp_path)
    assert (tmp_path / "scores.csv").read_bytes() == (
        b"dataset,model,strategy,seed,split,metric,value\n"
        b"news,tiny,copy,2,valid,bleu,100.0\n"
        b"news,tiny,copy,2,valid,chrf,100.0\n"
    )


def test_gains_losses_and_ties_are_told_apart(result, table, bleu_with, tmp_path):
    scores = {"bad": 4, "teacher_forcing": 6, "same": 6, "good": 8}
    markdown, rows = table([result(name, right) for name, right in scores.items()])
    assert [row["verdict"] for row in rows.values()] == ["worse", "", "", "better"]
    assert float(rows["bad"]["gain"]) == pytest.approx(bleu_with(4) - bleu_with(6))
    assert (rows["same"]["p_value"], rows["teacher_forcing"]["p_value"]) == ("1.0", "")
    marks = [set(line_of(markdown, name)) & set("▲▼") for name in scores]
    assert marks == [{"▼"}, set(), set(), {"▲"}]
    latex = (tmp_path / "main.tex").read_text(encoding="utf-8")
    assert "downarrow" in line_of(latex, "bad")
    assert "uparrow" not in line_of(latex, "bad")
    assert "With one seed" in markdown
    assert "fewer than" not in markdown


def test_marks_follow_the_corrected_p(result, table):
    slightly_better = [7] * 6 + [6] * 114
    results = [result("teacher_forcing", 6), result("slight", slightly_better)]
    results += [result(f"same{index}", 6) for index in range(4)]
    _, rows = table(results)
    assert float(rows["slight"]["p_value"]) < 0.05 < float(rows["slight"]["p_holm"])
    assert rows["slight"]["verdict"] == ""


def test_seeds_are_paired_whatever_their_order(result, table, bleu_with):
    controls = [result("teacher_forcing", 4 + seed, seed=seed) for seed in (1, 2)]
    markdown, rows = table([*controls, *(result("same", 4 + seed, seed=seed) for seed in (2, 1))])
    assert float(rows["same"]["score"]) == pytest.approx((bleu_with(5) + bleu_with(6)) / 2)
    assert float(rows["same"]["standard_error"]) == pytest.approx((bleu_with(6) - bleu_with(5)) / 2)
    assert (rows["same"]["gain_low"], rows["same"]["gain_high"]) == ("0.0", "0.0")
    assert "With one seed" not in markdown


def test_one_pretrained_model_for_all_seeds_has_no_standard_error(result, table):
    controls = [result("teacher_forcing", 4 + seed, seed=seed) for seed in (1, 2)]
    first = result("pretrained", 5)
    markdown, rows = table([first, first.model_copy(update={"seed": 2}), *controls])
    assert "±" not in line_of(markdown, "pretrained")
    assert rows["pretrained"]["standard_error"] == ""
    markdown, _ = table([first, result("pretrained", 5, seed=2), *controls])
    assert "± 0.00" in line_of(markdown, "pretrained")


def test_a_row_with_fewer_seeds_is_compared_on_those_and_the_table_says_so(result, table):
    controls = [result("teacher_forcing", 4 + seed, seed=seed) for seed in (1, 2)]
    markdown, rows = table([*controls, result("once", 6, seed=2)])
    assert (rows["once"]["gain"], rows["once"]["missing_seeds"]) == ("0.0", "0")
    assert "fewer seeds are compared on those alone: once (1)." in " ".join(markdown.split())


def test_one_lucky_seed_earns_no_mark(result, table):
    results = [result("teacher_forcing", 6, seed=seed) for seed in range(3)]
    results += [result("lucky", right, seed=seed) for seed, right in enumerate([6, 6, 9])]
    assert float(table(results)[1]["lucky"]["p_value"]) > 0.3


def test_each_row_meets_its_own_control(result, table):
    results = [result("teacher_forcing", 6), result("teacher_forcing_long", 8), result("short", 8)]
    markdown, rows = table([*results, result("long", 8, control="teacher_forcing_long")])
    assert (rows["short"]["verdict"], rows["long"]["gain"]) == ("better", "0.0")
    for name in ["teacher_forcing (1)", "short (1)", "teacher_forcing_long (2)", "long (2)"]:
        assert f"| {name} " in markdown


def test_datasets_share_one_correction_and_keep_their_signatures(result, table):
    results = [result("teacher_forcing", 6), result("good", 8)]
    other = {"dataset": "zh", "language": "zh", "segments": 10}
    results += [result("teacher_forcing", 6, **other), result("better", 9, **other)]
    markdown, rows = table(results)
    assert float(rows["good"]["p_holm"]) == pytest.approx(4 / 10_001)
    assert "- BLEU (zh): `nrefs:1|case:mixed|eff:no|tok:zh" in markdown
    assert "- chrF: " in markdown
    assert "fewer than 50 segments (zh)" in markdown


def test_a_table_fits_a_terminal(result, table):
    scores = {"copy": 0, "teacher_forcing": 6, "ss_composite": 7, "中文": 6}
    markdown, _ = table(
        [result(name, n + seed, seed=seed) for name, n in scores.items() for seed in range(3)]
    )
    (width,) = {cell_len(line) for line in markdown.splitlines() if line.startswith("|")}
    assert width <= 110


@pytest.fixture
def labelled(result):
    rows = [result(f"row_{index}", 7, label=label) for index, label in enumerate(LABELS)]
    return [result("teacher_forcing", 6, label="two\nlines"), *rows]


def test_labels_stay_text_in_markdown_and_csv(labelled, table):
    markdown, rows = table(labelled)
    tokens = MarkdownIt().enable("table").parse(markdown)
    cells = [token.children for token in tokens if token.type == "inline"]
    plain = [cell[0].content for cell in cells if [part.type for part in cell] == ["text"]]
    assert {*LABELS, "two lines"} <= set(plain)
    assert rows["row_0"]["label"] == f"'{LABELS[0]}"


def test_latex_escapes_by_hand():
    assert escape_latex(r"[a_b] 5% \ λ--") == r"{[}a\_b{]} 5\% \textbackslash{} $\lambda$-{}-"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(labelled, table, tmp_path):
    table(labelled)
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{main}"
    (tmp_path / "paper.tex").write_text(document + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert run.returncode == 0, run.stdout


def test_a_collapse_is_flagged_even_when_the_scores_are_fine(result, tmp_path, read_csv):
    results = [result("teacher_forcing", 6, seed=seed) for seed in (1, 2)]
    results += [result("mrt", 6), result("mrt", 6, seed=2, collapse="far too short")]
    write_table(results, "main", tmp_path)
    for suffix, mark in (("md", "mrt †"), ("tex", r"mrt \dag")):
        text = " ".join((tmp_path / f"main.{suffix}").read_text(encoding="utf-8").split())
        assert mark in text and "mrt, seed 2: far too short" in text
    flags = {row["strategy"]: row["collapsed_seeds"] for row in read_csv(tmp_path / "main.csv")}
    assert flags == {"teacher_forcing": "0", "mrt": "1"}
