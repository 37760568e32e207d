"""The jobs of one model on one dataset: every row, with every seed."""

from dataclasses import dataclass, field
from typing import Any

from freerun.metrics.formulas import CHOOSING_METRICS
from freerun.report.results import COPY, PRETRAINED, UNTUNED
from freerun.search.options import DecodeOptions
from freerun.study.backbones import Backbone
from freerun.study.datasets import Data
from freerun.study.entries import Entry
from freerun.study.methods import CONTROL
from freerun.study.plan import Plan
from freerun.study.rows import Point, Row
from freerun.study.schema import Study, changed, written
from freerun.study.scoring import Scoring
from freerun.study.sources import is_users_file
from freerun.study.sweeps import labelled, named

BEAM_KEYS = {"beam", "length_penalty", "length_form", "precision"}


@dataclass(frozen=True)
class Experiment:
    study: Study
    plan: Plan
    data: Data
    model: str
    backbone: Backbone
    decode: DecodeOptions
    scorings: list[Scoring]
    entries: list[Entry] = field(default_factory=list)

    @property
    def has_own_decoding(self) -> bool:
        """Whether the model's folder, and not `DecodeOptions`, has the defaults of decoding."""
        return bool(self.backbone.origin or self.data.unusual_task)

    def add_jobs(self, pretraining: Point, fixed_seed: int | None, rows: list[Row]) -> list[Entry]:
        starts = {}
        for seed in self.study.seeds:
            self.evaluate(Row(COPY, COPY, [], CONTROL), seed, None)
            if origin := self.backbone.origin:
                self.plan.view[f"runs/{self.title(UNTUNED, seed)}"] = f"{origin}/result"
                self.evaluate(Row(UNTUNED, UNTUNED, [], CONTROL), seed, origin)
            first_seed = seed if fixed_seed is None else fixed_seed
            starts[seed] = self.train(self.title(PRETRAINED, seed), pretraining, first_seed, None)
            self.evaluate(Row(PRETRAINED, PRETRAINED, [], CONTROL), seed, starts[seed])
        for row in rows:
            own = {seed: starts[seed] for seed in row.only.among(starts)}
            for seed, run in self.finetune(row, own).items():
                self.evaluate(row, seed, run)
        return self.entries

    def finetune(self, row: Row, starts: dict[int, str]) -> dict[int, str]:
        """For each seed, the job that holds the row's model."""
        is_sweep = len(row.points) > 1
        runs, scores = [], {}
        for index, point in enumerate(row.points):
            name = named(row.name, point.swept) if is_sweep else row.name
            runs.append({s: self.train(self.title(name, s), point, s, starts[s]) for s in starts})
            for seed, run in runs[-1].items() if is_sweep else ():
                shown = Row(name, labelled(row.label, point.swept), [point], row.control)
                entry = self.scored(shown, seed, "valid", run, self.scorings[:1])
                sweep = {"sweep_of": row.name, "swept": point.swept}
                self.entries.append(entry.model_copy(update=sweep))
                scores[f"scores {index} {seed}"] = entry.scores[0]
        if not is_sweep:
            return runs[0]
        return {
            seed: self.choose(row, seed, [run[seed] for run in runs], scores) for seed in starts
        }

    def choose(self, row: Row, seed: int, runs: list[str], scores: dict[str, str]) -> str:
        """Only the best point on validation ever meets a test set."""
        settings = {
            "metrics": list(CHOOSING_METRICS[self.data.task]),
            "values": [point.swept for point in row.points],
        }
        needs = scores | {f"run {index}": run for index, run in enumerate(runs)}
        title = self.title(row.name, seed)
        return self.as_run(title, self.plan.add("choose_best", title, settings, needs=needs))

    def train(self, title: str, point: Point, seed: int, start: str | None) -> str:
        data, cluster, origin = self.data, self.study.cluster, self.backbone.origin
        settings, digests, context = _described(point)
        if not start:
            settings["method_options"] = {}
        if point.match:
            settings["match"], rivals, context["match"] = _described(point.match)
            digests |= {f"match {role}": digest for role, digest in rivals.items()}
        settings |= {
            "architecture": self.backbone.settings,
            "seed": seed,
            "target_language": data.target_language,
        }
        if self.has_own_decoding:
            # Validation is greedy, so a change of beam must train nothing.
            limits = {k: v for k, v in written(self.decode).items() if k not in BEAM_KEYS}
            settings |= {"decode": limits} | data.unusual_task
        needs = data.encoded(self.plan, (self.model, origin) if origin else None)
        key = self.plan.add(
            "train",
            title,
            settings,
            needs=needs | ({"start": start} if start else {}),
            digests=digests,
            context=context | cluster.model_dump(include={"save_seconds", "device_tokens"}),
        )
        self.plan.view[f"tensorboard/{title}"] = f"{key}/work/tensorboard"
        return self.as_run(title, key)

    def as_run(self, title: str, key: str) -> str:
        self.plan.runs[title] = key
        self.plan.view[f"runs/{title}"] = f"{key}/result"
        return key

    def evaluate(self, row: Row, seed: int, run: str | None) -> None:
        diagnostics = run and self.diagnose(row, seed, run)
        for split in self.data.scored:
            entry = self.scored(row, seed, split, run, self.scorings)
            diagnosed = {"diagnostics": diagnostics, "is_diagnosed": bool(diagnostics)}
            self.entries.append(entry.model_copy(update=diagnosed))
            self.plan.targets.setdefault(row.name, []).extend(entry.scores)

    def scored(
        self, row: Row, seed: int, split: str, run: str | None, scorings: list[Scoring]
    ) -> Entry:
        """Without a run, the output is the source, or a document's lead."""
        plan, data, corpus = self.plan, self.data, self.data.scored[split]
        title, output = f"{self.title(row.name, seed)}/{split}", None
        if run:
            settings = {"split": split, "options": self.decoding}
            output = plan.add("decode", title, settings, needs={"corpus": corpus, "model": run})
        elif data.task == "summarization":
            output = plan.add("write_lead", title, {"split": split}, needs={"corpus": corpus})
        plan.view[f"runs/{title}.hyp"] = (
            f"{output}/result/output.txt" if output else f"{corpus}/result/{split}.src"
        )
        return Entry(
            dataset=data.name,
            model=self.model,
            strategy=row.name,
            seed=seed,
            split=split,
            label=row.label,
            control=row.control,
            also_against=row.also_against,
            corpus=corpus,
            run=run,
            output=output,
            scores=[scoring.add_job(plan, title, data, split, output) for scoring in scorings],
        )

    def diagnose(self, row: Row, seed: int, run: str) -> str | None:
        options, data = self.study.diagnostics, self.data
        first = row.only.among(self.study.seeds)[0]
        if not options or (options.seeds == "first" and seed != first):
            return None
        split = options.split if options.split in data.scored else "valid"
        settings = {
            "split": split,
            "language": data.target_language,
            "task": data.task,
            "options": changed(options.model_copy(update={"split": split, "seeds": "first"})),
            "decode": self.decoding,
        }
        needs = {"corpus": data.scored[split], "model": run}
        return self.plan.add("diagnose", self.title(row.name, seed), settings, needs=needs)

    @property
    def decoding(self) -> dict[str, Any]:
        return written(self.decode) if self.has_own_decoding else changed(self.decode)

    def title(self, row: str, seed: int) -> str:
        return f"{self.data.name}/{self.model}/{row}/seed{seed}"


def _described(point: Point) -> tuple[dict[str, Any], dict[str, str], dict[str, Any]]:
    """A fine-tuning's settings, digests and context."""
    variant, reward = point.variant, point.variant.reward_file
    settings = {
        "method": None if is_users_file(variant.method) else variant.method,
        "method_options": changed(variant.options),
        "options": changed(point.finetune),
    }
    digests = {"method": variant.digest} | ({"reward": reward.digest} if reward else {})
    return settings, digests, {"method": variant.method, "reward": reward and reward.path}
