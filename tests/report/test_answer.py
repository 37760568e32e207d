import re

import pytest

from freerun.report.answer import ONE_SEED, answer
from freerun.report.results import Findings
from freerun.report.specs import TableSpec
from pretending import write_run


def said(results, **keys):
    return " ".join(answer(Findings(results, tables={"t": TableSpec(metrics=["bleu"], **keys)})))


def test_it_says_what_helped_at_what_cost_and_what_hurt(result, bleu_with, tmp_path):
    def trained(name, right, seconds, **keys):
        record = write_run(tmp_path / name, seconds=seconds)
        return result(name, right, run=tmp_path / name, record=record, **keys)

    results = [trained("teacher_forcing", 6, 2), result("teacher_forcing.long", 8)]
    results += [trained("good", 8, 5, also_against="teacher_forcing.long"), result("bad", 4)]
    text = said([*results, result("copy", 0), result("same", 6, collapse="repetitive")])
    assert (
        f"{ONE_SEED} ahead of teacher_forcing: good ({bleu_with(8) - bleu_with(6):+.2f} BLEU, for "
        "2.5 times the training time, at equal arithmetic no significant difference). "
        f"{ONE_SEED} behind teacher_forcing: bad ({bleu_with(4) - bleu_with(6):+.2f} BLEU). "
        "No significant difference from teacher_forcing: same (+0.00 BLEU)."
    ) in text
    assert "one seed" in text and "same, seed 1: repetitive" in text
    assert "copy" not in text and "not finished" not in text


def test_a_table_of_baselines_alone_is_left_out(result):
    results = [result("pretrained", 5), result("teacher_forcing", 6), result("good", 8)]
    tables = {"baselines": TableSpec(blocks=[{"strategies": ["pretrained"]}]), "all": TableSpec()}
    text = " ".join(answer(Findings(results, tables=tables)))
    assert "in all" in text and "in baselines" not in text
    assert "no strategy to compare" in said(results[:2])


def test_a_table_of_baselines_still_warns_when_one_beats_the_control(result):
    results = [result("copy", 9), result("teacher_forcing", 6), result("good", 8)]
    tables = {row: TableSpec(blocks=[{"strategies": [row]}]) for row in ("copy", "good")}
    assert "copy beats teacher_forcing" in " ".join(answer(Findings(results, tables=tables)))


def test_a_gain_that_the_correction_takes_away_did_not_help(result):
    results = [result("teacher_forcing", 6), result("slight", [7] * 6 + [6] * 114)]
    assert "ahead of" in said(results)
    text = said(results + [result(f"same{index}", 6) for index in range(8)])
    assert "No strategy was shown to help." in text and "ahead of" not in text
    assert text.count("significant only before the correction") == 1


def test_the_gain_that_could_have_been_seen_is_that_of_the_test(result, bleu_with):
    """With one test and one seed, it is half the interval: 1.96 standard errors of the mean."""
    text = said([result("teacher_forcing", 6), result("noisy", [5, 7] * 60)])
    error = (bleu_with(7) - bleu_with(5)) / 2 / 120**0.5
    assert float(re.search(r"below about ([\d.]+) BLEU", text)[1]) == pytest.approx(
        1.96 * error, rel=0.08
    )


def test_it_says_when_no_gain_could_have_been_seen(result):
    results = [result("teacher_forcing", 6, seed=seed) for seed in (1, 2)]
    results += [result("ours", right, seed=seed) for seed, right in enumerate([5, 9], start=1)]
    assert "no gain could have been marked" in said(results)


def test_a_control_that_loses_to_its_start_is_pointed_out(result):
    text = said([result("pretrained", 8), result("teacher_forcing", 6), result("ours", 7)])
    assert re.search(
        r"pretrained beats teacher_forcing \(\+[\d.]+ BLEU\): .*training on hurt", text
    )


def test_a_dead_control_gives_no_verdict(result):
    dead = result("teacher_forcing", 6).model_copy(update={"state": "failed", "scores": None})
    text = said([dead, result("ours", 9)])
    assert "1 of 2 runs lack scores, 1 of them because a job failed" in text
    assert "Nothing can be compared yet." in text and "help" not in text
    assert "teacher_forcing has no score, because a job" in text


def test_only_several_seeds_make_a_row_better(result):
    rights = {"teacher_forcing": 6, "sure": 8, "same": 6}
    results = [result(name, n, seed=seed) for name, n in rights.items() for seed in (1, 2)]
    text = said(results)
    assert "Better than teacher_forcing: sure" in text and "intervals allow" in text
    assert "one seed" not in text
    text = said([each for each in results if each.seed == 1])
    assert "Better than" not in text and "intervals allow" not in text


def test_beating_a_less_trained_reference_is_no_warning(result):
    results = [result("untuned", 4), result("pretrained", 6), result("teacher_forcing", 7)]
    assert "hurt" not in said(results, blocks=[{"reference": "untuned"}])


def test_losing_to_another_strategy_is_not_called_unhelpful(result):
    results = [result("teacher_forcing", 5), result("best", 9), result("good", 7)]
    text = said(results, blocks=[{"strategies": ["good"], "reference": "best"}])
    assert "behind best: good" in text and "help" not in text


def test_a_lenient_test_and_validation_data_are_owned_up_to(result):
    results = [result(name, 6, split="valid") for name in ("teacher_forcing", "ours")]
    text = said(results, split="valid", test="koehn")
    assert "twice as often" in text and "No table is on a test set" in text
