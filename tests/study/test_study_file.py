"""Study files as people write them, and the messages for those that are wrong."""

from pathlib import Path

import pytest

from freerun.errors import UserError
from freerun.study.cluster import Cluster

SMALLEST = "name: a\ndatasets:\n  d: {corpus: multi30k-en-de}\n"
OWN_FILES = """name: a
datasets:
  d:
    source: no
    target: on
    train: [data/train.en, data/train.xx]
    valid: [data/valid.en, data/valid.xx]
    test: [data/test.en, data/test.xx]
"""
BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("seed: [1]", "config.yaml, line 4: seed: unknown key. Did you mean seeds?"),
        ("pretrain:\n  steps: 1\n  lerning_rate: 1", "line 6: pretrain.lerning_rate: unknown key"),
        ("pretrain: {steps: -1}", "pretrain.steps: should be greater than or equal to 0, not -1."),
        ("pretrain: {steps: true}", "pretrain.steps: should be a valid integer"),
        ("pretrain: {learning_rate: .nan}", "pretrain.learning_rate: should be a valid number"),
        ("pretrain: {continue_schedule: true}", "only fine-tuning has a schedule to continue"),
        ("finetune: {continue_schedule: true}", "finetune.continue_schedule: pretraining's linear"),
        ("finetune: {seed: 1}", "finetune.seed: unknown key"),
        ("decode: 4", "decode: should be keys with values, not 4."),
        ("seeds: []", "seeds: has too few entries."),
        ("seeds: [1, 1]", "seeds: 1 is given twice"),
        ("  e: {corpus: multi30k-en-ed}", "corpus: unknown corpus. Did you mean multi30k-en-de?"),
        ("  e: {corpus: multi30k-en-de, source: en}", "catalogue takes no source."),
        ("  e: {source: en, target: de}", "datasets.e: name a corpus, or give your own files with"),
        ("  e: {train: [a.en, a.de, b.en, b.de]}", "datasets.e.train: write several parts as"),
        ("  e: {extra_tests: {Test: a.tsv}}", "datasets.e.extra_tests: the name Test is taken"),
        ("  e: {decode: {baem: 1}}", "datasets.e.decode.baem: unknown key. Did you mean beam?"),
        ("  D: {corpus: multi30k-en-de}", "datasets: D is given twice"),
        (
            "  ../up: {corpus: multi30k-en-de}",
            "line 4: datasets.../up: '../up' cannot name a folder",
        ),
        ("models: {.hidden: {}}", "cannot name a folder"),
        ("models: {m: {preset: transformer-tny}}", "Did you mean transformer-tiny?"),
        ("models: {m: {widht: 8}}", "models.m.widht: unknown key. Did you mean width?"),
        ("models: {m: {prest: gru}}", "models.m.prest: unknown key. Did you mean preset?"),
        ("models: {m: {heads: 7}}", "models.m: width 256 is not a multiple of heads 7."),
        ("models: {m: {preset: gru, heads: 2}}", "models.m.heads: unknown key"),
        ("strategies: {ss_decodng: {}}", "unknown method. Did you mean ss_decoding?"),
        ("strategies: {mine: {method: mixr}}", "strategies.mine.method: unknown method. Did you"),
        ("strategies: {mine: {method: mine.py}}", "strategies.mine.method: there is no file"),
        ("strategies: {ss_decoding: {decai: linear}}", "decai: unknown key. Did you mean decay?"),
        ("strategies: {ss_decoding: {step: 5}}", "step: unknown key. Did you mean steps?"),
        ("strategies: {ss_decoding: {steps: x}}", "strategies.ss_decoding.steps: should be a"),
        ("strategies: [ss_decoding]", "strategies: should be keys with values"),
        ("strategies: {Copy: {method: mixer}}", "strategies.Copy: freerun uses this name itself."),
        ("strategies: {train: {method: mixer}}", "freerun uses this name itself."),
        ("strategies: {teacher_forcing: {method: mixer}}", "freerun uses this name itself."),
        ("cluster: {gpus: 3, nodes: 2}", "cluster: 3 gpus cannot be shared evenly among 2 nodes."),
        ("cluster: {time: '4:00'}", "cluster.time: write a time such as 90m"),
        ("cluster: {memory: 32}", "cluster.memory: write a size such as 500M"),
        ("name: b", "line 4: name: this key is given twice."),
        ("\tseeds: [1]", "line 4: not valid YAML"),
        ("---\nname: b", "line 4: not valid YAML"),
        ("seeds: [\0]", "not valid YAML"),
        ("seeds: &loop [*loop]", "20 levels deep"),
        pytest.param("seeds: " + "[" * 3000 + "]" * 3000, "20 levels deep", id="deep"),
        pytest.param(BOMB, "a study may hold 100,000 values", id="bomb"),
        pytest.param("#" * 1_000_000, "larger than 1,000,000 bytes", id="huge"),
    ],
)
def test_a_fault_is_named(plan_of, addition, message):
    with pytest.raises(UserError) as error:
        plan_of(f"{SMALLEST}{addition}\n")
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing\n", "must hold a study"),
        ("name: a\n", "datasets: this key is required."),
        (SMALLEST.replace("name: a", "name: a/b"), "line 1: name: 'a/b' cannot name a folder"),
        (f"{SMALLEST}# café".encode("cp1252"), "line 4: not UTF-8"),
        (OWN_FILES.replace("valid.xx", "none.xx"), "line 7: datasets.d.valid: there is no file"),
        (OWN_FILES.replace("valid.xx", "train.xx"), "not aligned"),
    ],
)
def test_a_fault_of_the_whole_file_is_named(plan_of, content, message):
    with pytest.raises(UserError) as error:
        plan_of(content)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "addition",
    [
        "pretrain: {learning_rate: 1e-4, steps: 1e3}",
        "pretrain: {steps: 1_000, learning_rate: '0.0001'}",
        "pretrain: {<<: {steps: 1000, learning_rate: 1}, learning_rate: 1.0e-4}",
        "pretrain: {steps: 1000, learning_rate: .0001, optimizer: muon}\nfinetune:\nstrategies:",
    ],
)
def test_spellings_of_one_setting_share_their_keys(plan_of, addition):
    plain = plan_of(f"{SMALLEST}pretrain: {{steps: 1000, learning_rate: 0.0001}}\n")
    assert plan_of(f"{SMALLEST}{addition}\n").jobs.keys() == plain.jobs.keys()


def test_a_file_from_windows_reads_the_same(plan_of):
    assert plan_of(SMALLEST.replace("\n", "\r\n").encode("utf-8-sig")) == plan_of(SMALLEST)


def test_languages_and_names_stay_text(plan_of):
    plan = plan_of(OWN_FILES.replace("name: a", "name: 2027") + "models: {007: }\n")
    setup = plan.jobs[plan.targets["all"][-1]].settings["setups"][0]
    assert (plan.name, setup["model"], setup["source_language"]) == ("2027", "007", "no")


def test_paths_are_relative_to_the_study_file(plan_of):
    Path("studies").mkdir()
    moved = plan_of(OWN_FILES.replace("data/", "../data/"), file="studies/a.yaml")
    assert moved.jobs.keys() == plan_of(OWN_FILES).jobs.keys()


@pytest.mark.parametrize(
    ("time", "minutes"),
    [("90", 90), ("1.5h", 90), ("2d", 2880), ("12:00:00", 720), ("1-00:00:01", 1441)],
)
def test_times_are_read_as_slurm_reads_them(plan_of, time, minutes):
    assert plan_of(f"{SMALLEST}cluster:\n  time: {time}\n").cluster["time"] == minutes


def test_options_for_sbatch_stay_text():
    assert Cluster(extra="--mail-user=a@b $(x); y").extra == "--mail-user=a@b '$(x);' y"
