"""The study's answer in plain words. It quotes the tables' corrected tests, and makes no others."""

import sys
from collections.abc import Iterator
from statistics import median

from freerun.metrics.formulas import METRICS
from freerun.report.comparison import Comparison, Difference, compare
from freerun.report.costs import costs_by_seed, relative
from freerun.report.notes import collapsed_runs
from freerun.report.panels import Panel
from freerun.report.results import BASELINES, COPY, TRAIN, VALID, Findings
from freerun.report.selection import Line
from freerun.report.text import counted

OUTCOMES = {
    frozenset({"better"}): "Better than",
    frozenset({"worse"}): "Worse than",
    frozenset({"better", "worse"}): "Better on one metric and worse on another than",
}


def answer(findings: Findings) -> list[str]:
    """A paragraph for each dataset, model and test set, and then the caveats."""
    names = [name for name, spec in findings.tables.items() if spec.kind == "scores"]
    on_tests = [name for name in names if findings.tables[name].split not in (VALID, TRAIN)]
    comparisons = {name: compare(findings, name) for name in on_tests or names}
    paragraphs = list(_unfinished(findings))
    for name, comparison in comparisons.items():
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


def _of_panel(comparison: Comparison, panel: Panel) -> Iterator[str]:
    lines = [
        line
        for line in comparison.all_lines(panel)
        if line.reference and line.strategy not in BASELINES and not line.at_equal_arithmetic
    ]
    lines = list({(line.strategy, line.reference): line for line in lines}.values())
    tested = {line: found for line in lines if (found := _differences(comparison, panel, line))}
    if not tested:
        yield "Nothing can be compared yet." if lines else "There is no strategy to compare."
    outcomes = {
        line: frozenset(each.verdict for each in found.values() if each.verdict)
        for line, found in tested.items()
    }
    if tested and frozenset({"better"}) not in outcomes.values():
        yield "No strategy was shown to help."
    for outcome, words in OUTCOMES.items():
        matching = [line for line in tested if outcomes[line] == outcome]
        matching.sort(key=lambda line: -abs(next(iter(tested[line].values())).gain.value))
        for reference in dict.fromkeys(line.reference or "" for line in matching):
            rows = (_described(comparison, panel, e) for e in matching if e.reference == reference)
            yield f"{words} {panel.rows[reference].label}: {'; '.join(rows)}."
    if undecided := [line for line in tested if not outcomes[line]]:
        rows = (
            f"{panel.rows[line.strategy].label} ({_gain(panel, *next(iter(tested[line].items())))})"
            for line in undecided
        )
        yield f"No significant difference: {'; '.join(rows)}."
        yield _sensitivity(comparison, panel, undecided)
    if tested and (waiting := [line for line in lines if line not in tested]):
        yield f"Not compared yet: {'; '.join(panel.rows[e.strategy].label for e in waiting)}."
    yield from _of_baselines(comparison, panel)


def _differences(comparison: Comparison, panel: Panel, line: Line) -> dict[str, Difference]:
    return {
        metric: found
        for metric in comparison.metrics(panel)
        if (found := comparison.difference(panel, metric, line.strategy, line.reference))
    }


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
    return (
        f"A true gain below about {smallest:.{digits}f} {label} would more likely than not have "
        f"gone unseen, and the uncorrected intervals allow gains of up to {largest:.{digits}f}."
    )


def _of_baselines(comparison: Comparison, panel: Panel) -> Iterator[str]:
    """A baseline that beats its reference puts every gain over that reference in doubt."""
    for line in comparison.all_lines(panel):
        found = _differences(comparison, panel, line) if line.strategy in BASELINES else {}
        better = {metric: each for metric, each in found.items() if each.verdict == "better"}
        if better and line.reference:
            row, reference = panel.rows[line.strategy].label, panel.rows[line.reference].label
            lesson = "the model has learnt little" if line.strategy == COPY else "training on hurt"
            yield f"Note that {row} beats {reference} ({_gains(panel, better)}): {lesson}."


def _caveats(comparisons: list[Comparison]) -> Iterator[str]:
    if any(each.seeds == 1 for c in comparisons for each in c.differences.values()):
        yield (
            "Comparisons on one seed cover the choice of test segments only, not luck in training, "
            "which is often the larger part. Run three seeds before trusting a small difference."
        )
    if collapses := collapsed_runs([panel for each in comparisons for panel in each.panels]):
        yield f"Some runs had collapsed by the end of training. Outputs of {'; '.join(collapses)}."
