"""Tables of scores as a study's `comparisons` describe them."""

import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from pydantic import ValidationError

from freerun.metrics.stored import mean_score, save_scores
from freerun.report.results import Findings
from freerun.report.specs import TableSpec
from freerun.report.tables import write_table

AWKWARD = r"# a_b & 5% <b> = $x {y} ~ ^ \z | é 中文"


@pytest.fixture
def build(tmp_path, read_csv):
    """Write a table, and return it with its CSV rows. BLEU alone, unless `metrics` is given."""

    def write(results, **keys):
        spec = TableSpec(**{"metrics": ["bleu"]} | keys)
        table = write_table(Findings(results, tables={"t": spec}), "t", tmp_path)
        return table, read_csv(tmp_path / "t.csv")

    return write


def shown(section):
    """Each row's cells with their marks, under its name."""
    return {row[0].text: [cell.text + cell.mark for cell in row[1:]] for row in section.rows}


def unscored(result, state):
    return result.model_copy(update={"state": state, "scores": None})


def test_each_block_has_its_own_reference_and_a_shared_pair_is_one_test(result, build, bleu_with):
    rights = {"teacher_forcing": 5, "uniform": 6, "decay": 8, "unlisted": 9}
    blocks = [
        {"title": "a", "strategies": ["decay", "uniform"]},
        {"title": "b", "strategies": ["decay", "teacher_forcing"], "reference": "uniform"},
        {"title": "c", "strategies": ["decay"], "reference": "uniform"},
    ]
    table, rows = build([result(name, n) for name, n in rights.items()], blocks=blocks)
    a, b, _ = map(shown, table.parts[0].sections)
    assert list(a) == ["teacher_forcing", "decay", "uniform"]
    assert a["decay"][1] == f"{bleu_with(8) - bleu_with(5):+.2f}▲"
    assert b["decay"][1] == f"{bleu_with(8) - bleu_with(6):+.2f}▲"
    assert b["teacher_forcing"][1] == f"{bleu_with(5) - bleu_with(6):+.2f}▼"
    assert b["uniform"][1] == "reference"
    assert float(rows[1]["p_holm"]) == pytest.approx(4 / 10_001)


def test_a_row_can_beat_its_reference_and_lose_to_the_other_row(result, build):
    results = [result("teacher_forcing", 5), result("vanilla", 8), result("ours", 7)]
    table, rows = build(results, blocks=[{"against": "vanilla"}], double_mark=0.01)
    cells = shown(table.parts[0].sections[0])
    assert [cell[0] + cell[-2:] for cell in cells["ours"][1:]] == ["+▲▲", "-▼▼"]
    assert cells["vanilla §"][2] == ""
    tests = [(r["control"], r["comparison"], r["verdict"]) for r in rows if r["strategy"] == "ours"]
    assert tests == [("teacher_forcing", "reference", "better"), ("vanilla", "against", "worse")]


def test_koehns_test_is_used_on_request_and_keeps_a_loss_a_loss(result, build):
    mixed = [7] * 20 + [5] * 10 + [6] * 90
    results = [result("teacher_forcing", 6), result("slight", mixed), result("bad", 4)]
    usual, (table, koehn) = build(results)[1], build(results, test="koehn")
    assert float(koehn[1]["p_value"]) < 0.05 < float(usual[1]["p_value"])
    assert koehn[2]["verdict"] == "worse"
    assert "Koehn" in table.notes[0]


def test_what_the_correction_takes_away_can_have_a_hollow_mark(result, build):
    results = [result("teacher_forcing", 6), *(result(f"same{index}", 6) for index in range(8))]
    results += [result(name, [n] * 6 + [6] * 114) for name, n in {"up": 7, "down": 5}.items()]
    table, rows = build([*results, result("clear", 8)], uncorrected_marks=True)
    assert [row[2].mark for row in table.parts[0].sections[0].rows[-4:]] == ["", "△", "▽", "▲"]
    assert [row["verdict"] for row in rows[-3:]] == ["", "", "better"]


def test_a_rise_in_an_error_rate_is_a_loss(result, build, tmp_path):
    results = []
    for name, errors in {"teacher_forcing": 0.5, "more": 0.6, "fewer": 0.4}.items():
        score = replace(mean_score([errors] * 120, "mine"), label="TER", higher_is_better=False)
        save_scores({"ter": score}, tmp_path / name)
        results.append(result(name, 6, added_scores=[tmp_path / name]))
    table, _ = build(results, metrics=["ter"])
    cells = shown(table.parts[0].sections[0])
    assert (cells["more"], cells["fewer"]) == (["0.6000", "+0.1000▼"], ["0.4000", "-0.1000▲"])
    assert table.parts[0].columns[2].title == "TER change"


def test_a_costly_row_also_meets_a_control_with_as_much_arithmetic(result, build):
    results = [result("teacher_forcing", 5), result("teacher_forcing.long", 8)]
    results.append(result("mrt", 7, also_against="teacher_forcing.long"))
    table, rows = build(results, blocks=[{"strategies": ["mrt"]}])
    assert list(shown(table.parts[0].sections[0])) == [
        *["teacher_forcing (1)", "teacher_forcing.long (2)"],
        *["mrt (1)", "mrt, at equal arithmetic (2)"],
    ]
    tests = [(row["comparison"], row["verdict"]) for row in rows[2:]]
    assert tests == [("reference", "better"), ("equal_arithmetic", "worse")]


def test_a_reference_with_another_budget_is_pointed_out(result, build):
    results = [result("teacher_forcing", 5), result("teacher_forcing.long", 8)]
    results.append(result("long", 8, control="teacher_forcing.long"))
    table, _ = build(results, blocks=[{"reference": "teacher_forcing"}])
    assert any(note.endswith("matches the budget of: long.") for note in table.notes)


def test_published_scores_stand_beside_ours_and_never_for_them(result, build, bleu_with):
    results = [result("teacher_forcing", 6), unscored(result("ours", 7), "missing")]
    published = {
        "source": "Someone 2021",
        "scores": {"tiny": {"teacher_forcing": {"news": 27.9}, "ours": {"news": "28.83 ± .05**"}}},
        "quoted": {"tiny": {"Other 2017": {"news": 27.3}}},
    }
    table, rows = build(results, published=published)
    assert shown(table.parts[0].sections[0]) == {
        "Other 2017 (quoted)": ["–", "", "27.30", ""],
        "teacher_forcing": [
            f"{bleu_with(6):.2f}",
            "control",
            "27.90",
            f"{bleu_with(6) - 27.9:+.2f}",
        ],
        "ours": ["missing", "", "28.83 ± .05**", ""],
    }
    assert float(rows[0]["published_difference"]) == pytest.approx(bleu_with(6) - 27.9)
    fields = [[row[key] for key in ("score", "published", "quoted")] for row in rows[1:]]
    assert fields == [["", "28.83", ""], ["", "27.3", "True"]]


def test_side_by_side_has_datasets_across_and_only_their_own_metrics(result, build, tmp_path):
    save_scores({"rouge1": mean_score([40.0] * 120, "rouge")}, tmp_path / "rouge")
    summary = result("teacher_forcing", 6, dataset="cnn")
    results = [summary.model_copy(update={"scores": tmp_path / "rouge"})]
    results += [result("teacher_forcing", 6, dataset=name) for name in ("de", "fr")]
    results += [result("only_de", 10, dataset="de"), result("teacher_forcing", 6, model="big")]
    keys = {"datasets": ["fr", "de", "cnn"], "metrics": ["bleu", "rouge1"]}
    bleu, rouge = build(results, layout="side_by_side", **keys)[0].parts
    assert (bleu.groups, rouge.groups) == ([("", 1), ("fr", 2), ("de", 2)], [("", 1), ("cnn", 2)])
    assert shown(bleu.sections[0])["only_de"][:3] == ["–", "", "100.00"]
    assert shown(rouge.sections[0]) == {"teacher_forcing": ["40.00", "control"]}


def test_published_scores_get_a_part_of_their_own_in_a_wide_table(result, build):
    results = [result("teacher_forcing", 10, segments=2, dataset=name) for name in "abcd"]
    scores = {"tiny": {"teacher_forcing": dict.fromkeys("abcd", 90)}}
    table, _ = build(results, layout="side_by_side", published={"source": "x", "scores": scores})
    gains, published = (shown(part.sections[0])["teacher_forcing"] for part in table.parts)
    assert (gains, published) == (["100.00", "control"] * 4, ["100.00", "90.00", "+10.00"] * 4)


def test_only_test_sets_are_shown_unless_a_split_is_named(result, build):
    results = [result("teacher_forcing", 6, split=s) for s in ("train", "valid", "test", "medical")]
    results.append(result("mrt.k_1", 6, split="valid", sweep_of="mrt"))
    assert [row["split"] for row in build(results)[1]] == ["test", "medical"]
    assert [row["split"] for row in build(results, split="valid")[1]] == ["valid"]


def test_rows_are_compared_on_the_seeds_that_both_have(result, build, bleu_with):
    results = [result("teacher_forcing", n, seed=seed) for seed, n in {1: 9, 2: 5}.items()]
    results += [unscored(result("ours", 6), "failed"), result("ours", 6, seed=2)]
    table, rows = build(results)
    gain = f"{bleu_with(6) - bleu_with(5):+.2f}▲"
    assert shown(table.parts[0].sections[0])["ours"] == [f"{bleu_with(6):.2f}‡", gain]
    assert [rows[1][f"{kind}_seeds"] for kind in ("compared", "failed", "missing")] == [
        "1",
        "1",
        "0",
    ]
    assert "Failed: ours, seed 1." in table.notes[-1]
    assert any("With one seed" in note for note in table.notes)


def test_a_row_that_chose_says_what(result, build):
    results = [result("teacher_forcing", 6), result("ours", 7, choice={"values": {"k": 0.95}})]
    table, rows = build(results)
    assert "Chosen on validation data. ours: k 0.95." in table.notes
    assert rows[1]["chosen"] == "k 0.95"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "cost", "split": "test"}, "takes no split"),
        ({"strategies": ["a"]}, "outside `blocks`"),
        ({"datasets": ["a", "a"]}, "a is given twice"),
        ({"published": {"source": "x", "values": {"a": {"b": 1}}}}, "no published.values"),
        ({"published": {"source": "x", "scores": {"m": {"r": {"d": "41/19"}}}}}, "write a score"),
    ],
)
def test_a_spec_that_makes_no_sense_is_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        TableSpec(**keys)


@pytest.fixture(params=["stacked", "side_by_side"])
def awkward(request, result, build):
    """A table with the same text as its caption, a title, a label and a quoted row."""
    results = [result("teacher_forcing", 6), result("a_b", 7, label=AWKWARD, collapse="empty")]
    results.append(unscored(result("dead", 6), "failed"))
    published = {"source": AWKWARD, "quoted": {"tiny": {AWKWARD: {"news": "1.00 ± .1*"}}}}
    blocks = [{"title": AWKWARD, "against": "a_b"}]
    keys = {"caption": AWKWARD, "layout": request.param, "uncorrected_marks": True}
    return build(results, blocks=blocks, published=published, **keys)[0]


def test_text_stays_text_in_html_and_markdown(awkward, tmp_path):
    markdown = MarkdownIt().enable("table").render((tmp_path / "t.md").read_text(encoding="utf-8"))
    for html in (awkward.as_html(), markdown):
        tags, texts, parser = [], [], HTMLParser()
        parser.handle_starttag = lambda tag, _, tags=tags: tags.append(tag)
        parser.handle_data = texts.append
        parser.feed(html)
        assert not {"b", "h1", "em"} & set(tags)
        assert {AWKWARD, f"{AWKWARD} (quoted)", f"{AWKWARD} § †"} <= set(texts)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_booktabs_alone_and_shrinks_with_graphicx(awkward, tmp_path):
    for packages in ("booktabs", "booktabs,graphicx"):
        start = (
            rf"\documentclass{{article}}\usepackage{{{packages}}}\textwidth=9cm\begin{{document}}"
        )
        (tmp_path / "paper.tex").write_text(start + r"\input{t}\end{document}")
        command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert run.returncode == 0, run.stdout
        assert ("Overfull" in run.stdout) == (packages == "booktabs")
