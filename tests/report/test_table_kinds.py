"""The tables that hold no tests: costs, sweeps, diagnostics, corpora, schedules and settings."""

import pytest

from freerun.report.results import Findings, RowSetup, Setup
from freerun.report.specs import TableSpec
from freerun.report.tables import write_table
from pretending import write_diagnostics, write_run


@pytest.fixture
def build(tmp_path, read_csv):
    """Return a table's cells row by row, its CSV rows and its notes."""

    def write(keys, results=(), **findings):
        findings = Findings(list(results), tables={"t": TableSpec(**keys)}, **findings)
        table = write_table(findings, "t", tmp_path)
        sections = [section for part in table.parts for section in part.sections]
        cells = [[cell.text + cell.mark for cell in row] for each in sections for row in each.rows]
        return cells, read_csv(tmp_path / "t.csv"), " ".join(table.notes)

    return write


def setup(dataset="news", model="tiny", **fields):
    usual = {"task": "translation", "source_language": "en", "target_language": "de"}
    usual |= {"corpus": "key", "metrics": ["bleu", "chrf"], "vocab_size": None, "rows": {}}
    usual |= {key: {} for key in ("architecture", "pretrain", "finetune", "decode")}
    labels = {"dataset_label": dataset, "model_label": model}
    return Setup(dataset=dataset, model=model, **labels, **usual | fields)


def test_preparation_counts_in_the_total_and_not_in_an_update(result, build, tmp_path):
    def trained(name, seed, **cost):
        folder = tmp_path / f"{name}{seed}"
        record = write_run(folder, steps=10, **cost)
        return result(name, 6, segments=2, seed=seed, split="valid", run=folder, record=record)

    results = [trained("teacher_forcing", 1, seconds=2), trained("teacher_forcing", 2, seconds=4)]
    results.append(trained("critic", 1, seconds=100, preparation=94, peak_memory=2**29, ranks=2))
    results.append(result("dead", 6, segments=2, split="valid", state="failed"))
    cells, rows, notes = build({"kind": "cost"}, results)
    assert cells == [
        ["teacher_forcing", "10", "300.0", "1.00", "3.0 s", "1.00", "–"],
        ["critic", "10", "600.0", "3.00", "1.7 min", "50.00", "0.50 GiB"],
        ["dead", "failed", "", "", "", "", ""],
    ]
    assert (rows[1]["preparation_seconds"], rows[1]["peak_memory"]) == ("94.0", str(2**29))
    assert "same hardware" in notes


def test_a_sweep_shows_every_point_and_marks_the_chosen(result, build, bleu_with):
    results = [
        result(f"ours.k_{k}", k, split="valid", sweep_of="ours", swept={"k": k}) for k in (6, 8)
    ]
    results += [result("ours", 8, split=s, choice={"values": {"k": 8}}) for s in ("valid", "test")]
    cells, rows, _ = build(
        {"kind": "sweep"}, results, setups=[setup(metrics=["bleu", "chrf", "x"])]
    )
    assert [(values, bleu, mark) for values, bleu, _, mark in cells] == [
        ("k 6", f"{bleu_with(6):.2f}", ""),
        ("k 8", f"{bleu_with(8):.2f}", "chosen"),
    ]
    assert [row["chosen"] for row in rows] == ["False", "False", "True", "True"]


def test_diagnostics_are_summed_up(result, build, tmp_path):
    write_diagnostics(tmp_path)
    keys = {"segments": 2, "split": "valid", "is_diagnosed": True}
    results = [result("ours", 6, diagnostics=tmp_path, **keys), result("late", 6, **keys)]
    results.append(result("copy", 6, segments=2, split="valid"))
    cells, (row,), _ = build({"kind": "diagnostics"}, results)
    assert [each[:2] for each in cells] == [["ours", "80.0"], ["late", "missing"]]
    numbers = [float(row[key]) for key in ("gap", "recovery", "length_ratio", "repetition")]
    assert numbers == [30, 75, 0.9, 2]


SUMMARIES = {
    "news": [
        {
            "pairs": {"train": 4000, "valid": 30, "test": 20},
            "dropped": {"empty": 5},
            "mean_lengths": {"train": {"source": {"characters": 9.5}, "target": {"words": 7}}},
        },
        {"pairs": {"medical": 7}, "sources_also_in": {"train": 2}},
        {"pairs": {"train": 100}, "sources_also_in": {"train": 100}},  # a training sample
    ]
}


def test_corpus_sizes_stand_beside_the_published(build):
    published = {"source": "Someone", "values": {"news": {"train": 4500}, "dead": {"train": 9}}}
    keys = {"kind": "corpus", "published": published}
    cells, rows, notes = build(keys, setups=[setup(), setup("dead")], summaries=SUMMARIES)
    assert cells[0][2:] == [
        "4,000",
        "4,500",
        "-500",
        "30",
        "20",
        "7",
        "9.5 characters",
        "7.0 words",
    ]
    assert cells[1][2:5] == ["–", "9", ""]
    assert rows[0]["published_difference"] == "-500"
    assert "Not cleaned yet, or failed: dead." in notes


def test_the_data_table_counts_what_was_dropped_left_out_and_cut(result, build):
    record = {"pairs_too_long": 3, "sources_cut": 0, "targets_cut": 4}
    results = [result(name, 6, segments=2, record=record) for name in ("pretrained", "ours")]
    _, rows, _ = build({"kind": "data"}, results, setups=[setup()], summaries=SUMMARIES)
    assert [(row["what"], row["pairs"]) for row in rows if row["split"] == "train"] == [
        *[("read", "4005"), ("dropped: empty", "5"), ("kept", "4000")],
        *[("over max_length: tiny, pretrained", "3"), ("target cut: tiny, pretrained", "4")],
    ]


def test_schedule_constants_come_from_the_rows(build):
    def row(method, **options):
        finetune = {"steps": 300_000, "max_length": 128}
        return RowSetup(label="", method=method, options=options, finetune=finetune)

    rows = {
        "both": row("ss_composite", decay="exponential", k=[0.9, 0.99], training_decay="sigmoid"),
        "linear": row("ss_decoding", decay="linear", k=-0.015625),
        "uniform": row("ss_training", decay="uniform"),
        "mrt": row("mrt", decay="linear", k=-5),
    }
    theirs = {"decoding_steps.linear": "-1/64", "training_steps.maximum": 100_000}
    keys = {"kind": "schedules", "published": {"source": "x", "values": {"translation": theirs}}}
    training, decoding = build(keys, setups=[setup(rows=rows)])[0]
    assert training[2:] == ["300,000", "100,000≠", "–", "–", "–", "–", "auto", "–"]
    assert decoding[2:] == ["128", "–", "-1/64", "-1/64", "0.9; 0.99", "–", "–", "–"]


def test_settings_name_the_datasets_that_differ(build):
    finetune = {"warmup": 10, "continue_schedule": True}
    common = {"architecture": {"width": 512}, "pretrain": {"steps": None}, "finetune": finetune}
    setups = [setup(name, vocab_size=size, **common) for name, size in {"a": 8, "b": 9}.items()]
    theirs = {"width": 1024, "pretrain.steps": 100, "position encoding": "absolute"}
    keys = {"kind": "settings", "published": {"source": "x", "values": {"tiny": theirs}}}
    cells, rows, _ = build(keys, setups=setups)
    assert cells[:5] == [
        ["width", "512", "1,024≠"],
        ["vocab_size", "8 (a); 9 (b)", "–"],
        ["position encoding", "–", "absolute"],
        ["steps", "auto", "100"],
        ["warmup", "continued", "–"],
    ]
    assert rows[0]["published_difference"] == "-512.0"


def test_a_curve_that_is_not_the_published_one_says_so(build):
    options = {"decay": "exponential", "k": None, "training_decay": "sigmoid", "rescale": True}
    rows = {"both": RowSetup(label="", method="ss_composite", options=options, finetune={})}
    theirs = {"source": "x", "values": {"translation": {"decoding_steps.exponential": 0.99}}}
    cells, _, notes = build({"kind": "schedules", "published": theirs}, setups=[setup(rows=rows)])
    assert cells[1][6:8] == ["fitted", "0.99≠"]
    assert "300,000 updates: both." in notes


@pytest.mark.parametrize(("seed", "is_said"), [(0, True), (None, False)])
def test_a_table_says_when_the_seeds_share_their_pretraining(result, build, seed, is_said):
    results = [result("teacher_forcing", 5, seed=each) for each in (1, 2)]
    _, _, notes = build({}, results=results, setups=[setup(pretrain={"seed": seed})])
    assert ("one pretrained model" in notes) == is_said
