"""A validated study, expanded into keyed jobs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from freerun.models.options import PRESETS
from freerun.search.options import DecodeOptions
from freerun.study.datasets import Data, Preparation
from freerun.study.document import Document
from freerun.study.plan import Plan
from freerun.study.rows import (
    CONTROL,
    COPY,
    PRETRAINED,
    Method,
    expand_rows,
    overlaid,
    read_methods,
)
from freerun.study.schema import Model, Pretrain, Stages, Study, changed
from freerun.study.sources import is_users_file
from freerun.study.validation import parse
from freerun.training.options import TrainingOptions


class Expansion:
    """Builds `plan`. `digest` gives the checksum of a user's file."""

    def __init__(self, document: Document, study_file: str, digest: Callable[[Path], str]) -> None:
        self.document = document
        self.study = study = parse(Study, document.data, document)
        self.methods = read_methods(study, document)
        self.plan = Plan(study.name, study_file, study.cluster.model_dump())
        self.results: list[dict[str, Any]] = []

        for name, dataset in study.datasets.items():
            data = Preparation(name, dataset, self.plan, document, digest).add_jobs()
            for model_name, model in study.models.items():
                self.compare(data, model_name, model, layers=[study, dataset, model])
        self.report()

    def compare(self, data: Data, model_name: str, model: Model, layers: list[Stages]) -> None:
        """Every row and seed of one model on one dataset."""
        pretrain = parse(Pretrain, overlaid("pretrain", layers), self.document, ("pretrain",))
        decode = parse(DecodeOptions, overlaid("decode", layers), self.document, ("decode",))
        rows = expand_rows(self.methods, pretrain, overlaid("finetune", layers), self.document)
        architecture = self.architecture(model_name, model)
        plain = TrainingOptions(**pretrain.model_dump(exclude={"seed"}))

        for seed in self.study.seeds:
            run = {"dataset": data.name, "model": model_name, "seed": seed}
            self.evaluate(data, run | _row(COPY, COPY, CONTROL), None, decode)

            first_seed = seed if pretrain.seed is None else pretrain.seed
            this = run | _row(PRETRAINED, PRETRAINED, CONTROL)
            start = self.train(data, this, architecture, self.methods[0], plain, first_seed, None)
            self.evaluate(data, this, start, decode)

            for row in rows:
                this = run | _row(row.strategy.name, row.strategy.label, row.control)
                tuned = self.train(
                    data, this, architecture, row.strategy, row.finetune, seed, start
                )
                self.evaluate(data, this, tuned, decode)

    def architecture(self, name: str, model: Model) -> dict[str, Any]:
        preset = PRESETS[model.preset]
        fields = preset.model_dump() | (model.model_extra or {})
        options = parse(type(preset), fields, self.document, ("models", name), Model.model_fields)
        for method in self.methods:
            if reason := method.objection(options):
                message = f"cannot train the model {name}. {reason}"
                raise self.document.error(("strategies", method.name), message)
        return {"kind": options.kind, **changed(options)}

    def train(
        self,
        data: Data,
        run: dict[str, Any],
        architecture: dict[str, Any],
        method: Method,
        options: TrainingOptions,
        seed: int,
        start: str | None,
    ) -> str:
        name, cluster = _run_name(run), self.study.cluster
        reward = method.reward_file
        settings = {
            "architecture": architecture,
            "method": None if is_users_file(method.method) else method.method,
            "method_options": changed(method.options) if start else {},
            "options": changed(options),
            "seed": seed,
            "target_language": data.target_language,
        }
        key = self.plan.add(
            "train",
            name,
            settings,
            needs=data.keys | ({"start": start} if start else {}),
            digests={"method": method.digest} | ({"reward": reward.digest} if reward else {}),
            context={
                "method": method.method,
                "reward": reward and reward.path,
                "save_seconds": cluster.save_seconds,
                "device_tokens": cluster.device_tokens,
            },
        )
        self.plan.runs[name] = key
        self.plan.view[f"runs/{name}"] = f"{key}/result"
        self.plan.view[f"tensorboard/{name}"] = f"{key}/work/tensorboard"
        return key

    def evaluate(
        self, data: Data, run: dict[str, Any], model: str | None, decode: DecodeOptions
    ) -> None:
        """Decode and score each split. Without a model, the source is the output."""
        name = _run_name(run)
        for split, corpus in data.scored.items():
            needs = {"corpus": corpus}
            output = f"{corpus}/result/{split}.src"
            if model:
                settings = {"split": split, "options": changed(decode)}
                key = self.plan.add(
                    "decode", f"{name}/{split}", settings, needs=needs | {"model": model}
                )
                needs["output"], output = key, f"{key}/result/output.txt"
            settings = {"split": split, "language": data.target_language}
            scores = self.plan.add("score", f"{name}/{split}", settings, needs=needs)
            self.plan.view[f"runs/{name}/{split}.hyp"] = output
            self.plan.targets.setdefault(run["strategy"], []).append(scores)
            result = {"split": split, "source_language": data.source_language}
            self.results.append(run | result | {"scores": scores, "corpus": corpus, "run": model})

    def report(self) -> None:
        needs = {
            f"{_run_name(result)}/{result['split']}": result["scores"] for result in self.results
        }
        key = self.plan.add("report", self.study.name, {"results": self.results}, needs=needs)
        self.plan.view["."] = f"{key}/result"
        # Given only the report, Snakemake would not miss a model that was deleted by hand.
        self.plan.targets["all"] = list(self.plan.jobs)


def _row(name: str, label: str, control: str | None) -> dict[str, Any]:
    return {"strategy": name, "label": label, "control": control}


def _run_name(run: dict[str, Any]) -> str:
    return "{dataset}/{model}/{strategy}/seed{seed}".format_map(run)
