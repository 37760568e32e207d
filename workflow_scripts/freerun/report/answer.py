"""The study's answer in plain words. It quotes the tables' corrected tests, and makes no others."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from freerun.metrics.formulas import METRICS
from freerun.metrics.significance import ALPHA
from freerun.report.comparison import Comparison, Difference, compare
from freerun.report.costs import costs_by_seed, relative
from freerun.report.notes import KOEHN, collapsed_runs
from freerun.report.panels import Panel
from freerun.report.results import BASELINES, COPY, TRAIN, VALID, Findings
from freerun.report.selection import Line, rank
from freerun.report.text import counted

# The words for several seeds, and for one.
OUTCOMES = {
    frozenset({"better"}): ("Better than", "ahead of"),
    frozenset({"worse"}): ("Worse than", "behind"),
    frozenset({"better", "worse"}): (
        "Better on one metric and worse on another than",
        "partly ahead of and partly behind",
    ),
}
ONE_SEED = "On one seed, so perhaps by luck in training,"


def answer(findings: Findings) -> list[str]:
    """A paragraph for each dataset, model and test set, and then the caveats."""
    names = [name for name, spec in findings.tables.items() if spec.kind == "scores"]
    on_tests = [name for name in names if findings.tables[name].split not in (VALID, TRAIN)]
    comparisons = {name: compare(findings, name) for name in on_tests or names}
    paragraphs = list(_unfinished(findings))
    telling = {
        name: comparison
        for name, comparison in comparisons.items()
        for panel in comparison.panels
        if _strategy_lines(comparison, panel) or any(_of_baselines(comparison, panel))
    }
    for name, comparison in (telling or comparisons).items():
        table = f", in {name}" if len(names) > 1 else ""
        for panel in comparison.panels:
            text = " ".join(_of_panel(comparison, panel))
            paragraphs.append(f"{panel.title} ({panel.split}{table}). {text}")
    return [*paragraphs, *_caveats(list(comparisons.values()))]


def _unfinished(findings: Findings) -> Iterator[str]:
    if not findings.is_complete:
        runs = {(r.dataset, r.model, r.strategy, r.seed): r for r in findings.results}
        left = {
            (r.dataset, r.model, r.strategy, r.seed): r for r in findings.results if not r.scores
        }
        failed = sum(result.state == "failed" for result in left.values())
        counts = f": {len(left):,} of {counted(len(runs), 'run')} lack scores" if left else ""
        failures = f", {failed:,} of them because a job failed" if failed else ""
        yield f"The study is not finished{counts}{failures}. What follows may change."


def _strategy_lines(comparison: Comparison, panel: Panel) -> list[Line]:
    lines = [
        line
        for line in comparison.all_lines(panel)
        if line.reference and line.strategy not in BASELINES and not line.at_equal_arithmetic
    ]
    return list({(line.strategy, line.reference): line for line in lines}.values())


def _of_panel(comparison: Comparison, panel: Panel) -> Iterator[str]:
    lines = _strategy_lines(comparison, panel)
    tested = {line: found for line in lines if (found := _differences(comparison, panel, line))}
    if not tested:
        yield "Nothing can be compared yet." if lines else "There is no strategy to compare."
    else:
        yield from _verdicts(comparison, panel, tested)
    if tested and (waiting := [line for line in lines if line not in tested]):
        yield f"Not compared yet: {'; '.join(panel.rows[e.strategy].label for e in waiting)}."
    for reference in dict.fromkeys(line.reference or "" for line in lines):
        if not (row := panel.rows[reference]).scores and row.first.state == "failed":
            yield f"{row.label} has no score, because a job that it needs failed."
    yield from _of_baselines(comparison, panel)


def _verdicts(
    comparison: Comparison, panel: Panel, tested: dict[Line, dict[str, Difference]]
) -> Iterator[str]:
    outcomes = {
        line: frozenset(each.verdict for each in found.values() if each.verdict)
        for line, found in tested.items()
    }
    # Losing to another strategy does not mean that a row is of no help.
    if not any("better" in outcome for outcome in outcomes.values()) and all(
        line.reference == panel.rows[line.strategy].control for line in tested
    ):
        yield "No strategy was shown to help."
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)  # by words and reference
    for outcome, (firm, tentative) in OUTCOMES.items():
        matching = [line for line in tested if outcomes[line] == outcome]
        matching.sort(key=lambda line: -abs(next(iter(tested[line].values())).gain.value))
        for line in matching:
            words = f"{ONE_SEED} {tentative}" if _has_one_seed(tested[line]) else firm
            groups[words, line.reference or ""].append(_described(comparison, panel, line))
    undecided = [line for line in tested if not outcomes[line]]
    for line in undecided:
        metric, difference = next(iter(tested[line].items()))
        gain = _gain(panel, metric, difference)
        gain += ", significant only before the correction" * (difference.gain.p_value < ALPHA)
        rows = groups["No significant difference from", line.reference or ""]
        rows.append(f"{panel.rows[line.strategy].label} ({gain})")
    for (words, reference), rows in groups.items():
        yield f"{words} {panel.rows[reference].label}: {'; '.join(rows)}."
    if undecided:
        yield _sensitivity(comparison, panel, undecided)


def _differences(comparison: Comparison, panel: Panel, line: Line) -> dict[str, Difference]:
    return {
        metric: found
        for metric in comparison.metrics(panel)
        if (found := comparison.difference(panel, metric, line.strategy, line.reference))
    }


def _has_one_seed(differences: dict[str, Difference]) -> bool:
    return any(each.seeds == 1 for each in differences.values())


def _gain(panel: Panel, metric: str, difference: Difference) -> str:
    return f"{difference.gain.value:+.{panel.digits(metric)}f} {panel.label(metric)}"


def _gains(panel: Panel, differences: dict[str, Difference]) -> str:
    """Only the significant ones."""
    return " and ".join(_gain(panel, *item) for item in differences.items() if item[1].verdict)


def _described(comparison: Comparison, panel: Panel, line: Line) -> str:
    row, reference = panel.rows[line.strategy], panel.rows[line.reference or ""]
    details = [_gains(panel, _differences(comparison, panel, line))]
    costs = (costs_by_seed(each.results.values()) for each in (row, reference))
    if reference.strategy not in BASELINES and (
        time := relative(next(costs), next(costs), "seconds")
    ):
        details.append(f"for {time:.1f} times the training time")
    for other in comparison.all_lines(panel):
        is_its_own = other.at_equal_arithmetic and other.strategy == line.strategy
        if is_its_own and (found := _differences(comparison, panel, other)):
            details.append(
                f"at equal arithmetic {_gains(panel, found) or 'no significant difference'}"
            )
    return f"{row.label} ({', '.join(details)})"


def _sensitivity(comparison: Comparison, panel: Panel, lines: list[Line]) -> str:
    """A true gain that only just reaches the corrected threshold is marked half the time."""
    metric = next(iter(_differences(comparison, panel, lines[0])))
    found = {
        (line.strategy, line.reference or ""): difference.gain
        for line in lines
        if (difference := _differences(comparison, panel, line).get(metric))
    }
    smallest = median(comparison.smallest_marked(panel, metric, *pair) for pair in found)
    if smallest > (100 if metric in METRICS else sys.float_info.max):
        return "With so many tests for so few seeds, no gain could have been marked."
    rises = panel.higher_is_better(metric)
    largest = max(0, *(gain.high if rises else -gain.low for gain in found.values()))
    digits, label = panel.digits(metric), panel.label(metric)
    unseen = (
        f"A true gain below about {smallest:.{digits}f} {label} would more likely than not have "
        "gone unseen"
    )
    if any(_has_one_seed(_differences(comparison, panel, line)) for line in lines):
        return f"{unseen}, and with one seed, luck in training can hide a larger one."
    return f"{unseen}, and the uncorrected intervals allow gains of up to {largest:.{digits}f}."


def _of_baselines(comparison: Comparison, panel: Panel) -> Iterator[str]:
    """A baseline that beats a row with more training puts every gain over that row in doubt."""
    for line in comparison.all_lines(panel):
        found = _differences(comparison, panel, line) if line.strategy in BASELINES else {}
        better = {metric: each for metric, each in found.items() if each.verdict == "better"}
        if better and line.reference and _training(line.reference) > _training(line.strategy):
            row, reference = panel.rows[line.strategy].label, panel.rows[line.reference].label
            lesson = "the model has learnt little" if line.strategy == COPY else "training on hurt"
            doubt = "by that measure" + " and on this one seed" * _has_one_seed(better)
            yield f"Note that {row} beats {reference} ({_gains(panel, better)}): {doubt}, {lesson}."


def _training(row: str) -> int:
    """A rank that rises with the stages that a row has been through."""
    return rank(row, BASELINES)


def _caveats(comparisons: list[Comparison]) -> Iterator[str]:
    if any(each.seeds == 1 for c in comparisons for each in c.differences.values()):
        yield (
            "Comparisons on one seed cover the choice of test segments only, not luck in training, "
            "which is often the larger part. Run three seeds before trusting a small difference."
        )
    if any(each.spec.test == "koehn" and each.differences for each in comparisons):
        yield KOEHN
    if any(panel.split in (VALID, TRAIN) for each in comparisons for panel in each.panels):
        yield "No table is on a test set, and the runs were trained or chosen on the data above."
    if collapses := collapsed_runs([panel for each in comparisons for panel in each.panels]):
        yield f"Some runs had collapsed by the end of training. Outputs of {'; '.join(collapses)}."
