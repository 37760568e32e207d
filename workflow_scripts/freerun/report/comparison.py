"""The tests of one table of scores, corrected together."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from freerun.metrics.significance import ALPHA, Gain, gain_on_common_seeds, holm, verdict
from freerun.report.panels import Panel, load_panels
from freerun.report.results import Findings
from freerun.report.selection import Line, chosen, lines
from freerun.report.specs import Block, TableSpec

TRIED_GAINS = np.geomspace(1e-5, 1e4, 4095)


@dataclass(frozen=True)
class Difference:
    """One row against another, on one metric."""

    gain: Gain
    seeds: int  # that both have
    p_holm: float
    verdict: str


class Comparison:
    def __init__(self, spec: TableSpec, findings: Findings) -> None:
        self.spec = spec
        self.panels = load_panels(chosen(spec, findings.results), findings.setups)
        self.panels = [panel for panel in self.panels if self.metrics(panel)]
        self._resampled = {
            (panel.key, metric): panel.resampled(metric)
            for panel in self.panels
            for metric in self.metrics(panel)
        }
        tests = [test for panel in self.panels for test in self._tests(panel)]
        corrected = holm([gain.p_value for _, _, gain, _ in tests])
        self.differences = {
            (panel.key, metric, *rows): Difference(
                gain, seeds, p, verdict(gain.value, p, panel.higher_is_better(metric))
            )
            for (panel, (metric, *rows), gain, seeds), p in zip(tests, corrected, strict=True)
        }

    def metrics(self, panel: Panel) -> list[str]:
        return self.spec.shown_metrics(panel.metrics)

    def lines(self, panel: Panel, block: Block) -> list[Line]:
        return lines(block, {name: row.first for name, row in panel.rows.items()})

    def all_lines(self, panel: Panel) -> list[Line]:
        return list(
            dict.fromkeys(e for block in self.spec.blocks for e in self.lines(panel, block))
        )

    def difference(
        self, panel: Panel, metric: str, strategy: str, rival: str | None
    ) -> Difference | None:
        """None while the two have no seed in common."""
        return self.differences.get((panel.key, metric, strategy, rival or ""))

    def smallest_marked(self, panel: Panel, metric: str, strategy: str, rival: str) -> float:
        """The gain that a row without a mark would have needed for one, with the same noise."""
        resampled = self._resampled[panel.key, metric]
        observed = self.differences[panel.key, metric, strategy, rival].gain.value
        # The step of Holm's at which the marks ended.
        level = ALPHA / sum(not each.verdict for each in self.differences.values())

        def is_marked(size: float) -> bool:
            shifted = {seed: each + size - observed for seed, each in resampled[strategy].items()}
            gain = gain_on_common_seeds(shifted, resampled[rival], self.spec.test)
            return gain is not None and gain.p_value < level

        first = bisect_left(TRIED_GAINS, True, key=is_marked)
        return float(TRIED_GAINS[first]) if first < len(TRIED_GAINS) else math.inf

    def _tests(self, panel: Panel) -> Iterator[tuple[Panel, tuple[str, str, str], Gain, int]]:
        """A pair that several blocks show is one test."""
        pairs = [(line.strategy, rival) for line in self.all_lines(panel) for rival in line.rivals]
        for metric in self.metrics(panel):
            resampled = self._resampled[panel.key, metric]
            for name, rival in dict.fromkeys(pairs):
                ours, theirs = resampled[name], resampled[rival]
                if gain := gain_on_common_seeds(ours, theirs, self.spec.test):
                    yield panel, (metric, name, rival), gain, len(ours.keys() & theirs.keys())


@lru_cache(maxsize=32)
def compare(findings: Findings, table: str) -> Comparison:
    """Kept, since the answer quotes the same tests as the table."""
    return Comparison(findings.tables[table], findings)
