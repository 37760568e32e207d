"""What the real workflow runs again, and what it does not."""

import os
import shutil

from workflow.project import append, jobs_of, tiny_study

REPORT = {"report toy"}
TRAINED_ROWS = ("pretrained", "teacher_forcing", "ss_decoding")


def backwards(value):
    if not isinstance(value, dict):
        return value
    return {key: backwards(value[key]) for key in reversed(value)}


def lose_snakemakes_records(project):
    shutil.rmtree(project.path / ".snakemake")
    shutil.rmtree(project.path / "results" / ".cache")


def test_a_second_run_only_shows_the_table(finished):
    output = finished.freerun("run")
    assert "Nothing to be done" in output
    assert (finished.view / "tables" / "main.md").read_text() in output
    assert output.endswith(f"Results are in {finished.view}. Start with report.html\n")
    assert set(finished.starts().values()) == {1}


def test_edits_that_change_no_result_rerun_nothing(finished):
    corpus = finished.path / "data" / "train.en"
    assert corpus.stat().st_size > 2_000_000
    corpus.touch()
    finished.write_study(backwards(tiny_study(seeds=[1], cluster={"time": "2d", "gpus": 4})))
    append(finished.path / "config.yaml", "# a comment\n")
    append(finished.strategy_file("ss_decoding"), '\n# a comment\n"""A docstring."""\n')
    assert "Nothing to be done" in finished.snakemake()

    lose_snakemakes_records(finished)
    assert "Nothing to be done" in finished.snakemake()


def test_an_option_reruns_its_strategy_and_going_back_reruns_nothing(finished, original):
    finished.write_study(tiny_study(strategies={"ss_decoding": {"k": 0.5}}))
    assert "k: default → 0.5" in finished.freerun("plan")
    assert finished.run() == jobs_of("ss_decoding") | REPORT
    assert finished.outputs() != original.outputs()

    finished.write_study(tiny_study(strategies={"ss_decoding": {"learning_rate": 1e30}}))
    output = finished.freerun("run", succeeds=False)
    assert "train words/tiny/ss_decoding/seed1 failed: Training diverged" in output
    assert "failed" in finished.freerun("status")
    assert not (finished.view / "scores.csv").exists()
    assert not finished.run_folder("ss_decoding").exists()

    finished.write_study(tiny_study())
    lose_snakemakes_records(finished)
    assert finished.run() == set()
    assert finished.outputs() == original.outputs()


def test_a_strategys_source_reruns_it_alone(finished):
    append(finished.strategy_file("ss_decoding"), "\nEDITED = True\n")
    assert finished.run() == jobs_of("ss_decoding") | REPORT


def test_a_new_strategy_is_a_target_of_its_own(finished):
    name = "ss-training.2"
    finished.write_study(
        tiny_study(strategies={"ss_decoding": {}, name: {"method": "ss_training"}})
    )
    assert finished.run(name) == jobs_of(name)
    assert (finished.run_folder(name) / "test.hyp").exists()
    assert finished.run() == REPORT


def test_the_beam_reruns_decoding_and_what_follows(finished):
    finished.write_study(tiny_study(decode={"beam": 1, "precision": "fp32"}))
    lose_snakemakes_records(finished)
    decoding = [jobs_of(row, stages=("decode", "score")) for row in TRAINED_ROWS]
    assert finished.run() == REPORT.union(*decoding)


def test_other_data_with_the_same_size_and_an_older_date_reruns_everything(finished, original):
    assert finished.run() == set()  # so that the plan is cached
    corpus = finished.path / "data" / "train.xx"
    corpus.write_text(corpus.read_text().replace("tac", "tak"))
    os.utime(corpus, (0, 0))
    assert finished.run() == set(original.starts())
    assert "tac" not in (finished.run_folder("pretrained") / "test.hyp").read_text()


def test_a_cleaned_row_is_trained_again_to_the_same_bytes(finished, original):
    finished.freerun("clean", "--row", "ss_decoding")
    assert not finished.run_folder("ss_decoding").exists()
    assert finished.run() == jobs_of("ss_decoding") | REPORT
    assert finished.outputs() == original.outputs()


def test_a_deleted_view_comes_back_without_a_job(finished, original):
    shutil.rmtree(finished.view)
    assert finished.run() == set()
    assert finished.outputs() == original.outputs()


def test_a_model_that_was_deleted_from_the_store_is_trained_again(finished, original):
    shutil.rmtree(finished.job_folder("ss_decoding"))
    assert finished.run() == jobs_of("ss_decoding", stages=["train"])
    assert finished.outputs() == original.outputs()


def test_another_study_shares_the_finished_jobs(finished):
    finished.write_study(tiny_study(name="other", strategies={}), "my {other} $study.yaml")
    output = finished.freerun("run", "--configfile", "my {other} $study.yaml")
    assert "[1/1] report other" in output
    assert "ss_decoding" not in (finished.view.parent / "other" / "scores.csv").read_text()
