"""A validated study, expanded into keyed jobs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from freerun.search.options import DecodeOptions
from freerun.strategies.two_pass import TwoPass
from freerun.study import backbones
from freerun.study.datasets import Data, Preparation
from freerun.study.document import Document, Location, unknown
from freerun.study.entries import Entry, RowSetup, Setup
from freerun.study.experiment import Experiment
from freerun.study.methods import UNTUNED, Method, read_methods
from freerun.study.plan import Plan
from freerun.study.reports import plan_reports
from freerun.study.rows import Point, Row, Rows
from freerun.study.schema import Only, Pretrain, Stages, Study, written
from freerun.study.scoring import Scoring, scorings
from freerun.study.sources import is_users_file
from freerun.study.validation import parse
from freerun.training.options import ADAPTATION, TrainingOptions, layered

DRAWN_SLOTS = 128


class Expansion:
    """Builds `plan`. `digest` gives the checksum of a user's file."""

    def __init__(self, document: Document, study_file: str, digest: Callable[[Path], str]) -> None:
        self.document, self.digest = document, digest
        self.study = study = parse(Study, document.data, document)
        self.methods = read_methods(study, document)
        self.plan = Plan(study.name, study_file, study.cluster.model_dump())
        self.setups: list[Setup] = []
        self.entries: list[Entry] = []

        self.check_places()
        for name, dataset in study.datasets.items():
            data = Preparation(name, dataset, self.plan, document, digest).add_jobs()
            metrics, scoring = scorings(study, data, document, digest)
            for model_name, model in study.models.items():
                if model.only.admits(name, model_name):
                    self.compare(data, model_name, metrics, scoring)
        self.check_diagnostics()
        plan_reports(study, self.plan, self.setups, self.entries, document)

    def compare(self, data: Data, name: str, metrics: list[str], scoring: list[Scoring]) -> None:
        """Every row and seed of one model on one dataset."""
        study, document = self.study, self.document
        dataset, model = study.datasets[data.name], study.models[name]
        if model.pretrained:
            backbone = backbones.pretrained(name, model, data, self.plan, document, self.digest)
        else:
            backbone = backbones.from_scratch(name, model, document)
        methods = [each for each in self.methods if each.entry.only.admits(data.name, name)]
        self.check_methods(methods, name, backbone)

        def overlaid(section: str) -> dict[str, Any]:
            layers: list[Stages] = [study, dataset, model]
            return layered(*(written(getattr(layer, section)) for layer in layers))

        defaults = ADAPTATION if backbone.architecture.kind == "pretrained" else {}
        pretrain = parse(Pretrain, defaults | overlaid("pretrain"), document, ("pretrain",))
        decode = parse(DecodeOptions, overlaid("decode"), document, ("decode",))
        rows = Rows(methods, pretrain, overlaid("finetune"), document).all()
        plain = TrainingOptions(**pretrain.model_dump(exclude={"seed"}))

        experiment = Experiment(study, self.plan, data, name, backbone, decode, scoring)
        pretraining = Point(methods[0].variants[0], plain, {})
        self.entries += experiment.add_jobs(pretraining, pretrain.seed, rows)
        shown = backbone.architecture.model_dump(mode="json")
        self.setups.append(
            Setup(
                dataset=data.name,
                model=name,
                dataset_label=dataset.label or data.name,
                model_label=model.label or name,
                task=data.task,
                source_language=data.source_language,
                target_language=data.target_language,
                corpus=data.corpus,
                metrics=metrics,
                vocab_size=None if model.pretrained else dataset.vocab_size,
                architecture=shown | ({"pretrained": model.pretrained} if model.pretrained else {}),
                pretrain=plain.model_dump(mode="json"),
                finetune=rows[0].points[0].finetune.model_dump(mode="json"),
                decode=written(decode) if experiment.has_own_decoding else decode.model_dump(),
                rows={row.name: _row_setup(row, methods) for row in rows},
            )
        )

    def check_methods(
        self, methods: list[Method], model: str, backbone: backbones.Backbone
    ) -> None:
        for method in methods:
            location = ("strategies", method.name)
            if reason := method.kind.objection(backbone.architecture):
                raise self.document.error(location, f"cannot train the model {model}. {reason}")
            if backbone.origin and method.name.lower() == UNTUNED:
                raise self.document.error(
                    location, "freerun uses this name itself. Choose another."
                )

    def check_places(self) -> None:
        """Every `only` names what the study has, and nothing is left without a place."""
        study, error = self.study, self.document.error
        choices: dict[Location, Only] = {
            **{("models", name, "only"): each.only for name, each in study.models.items()},
            **{("strategies", name, "only"): each.only for name, each in study.strategies.items()},
        }
        pairs = [
            (dataset, name)
            for dataset in study.datasets
            for name, model in study.models.items()
            if model.only.admits(dataset, name)
        ]
        for location, only in choices.items():
            if location[0] == "models" and only.models:
                raise error((*location, "models"), "a model can only choose its datasets.")
            for key, known in (("datasets", study.datasets), ("models", study.models)):
                for name in getattr(only, key) or []:
                    if name not in known:
                        raise error((*location, key), f"{name}: {unknown(key[:-1], name, known)}")
            if not any(only.admits(*pair) for pair in pairs):
                raise error(location, "none of these models is trained on these datasets.")
        for name in sorted(study.datasets.keys() - {dataset for dataset, _ in pairs}):
            raise error(("datasets", name), "no model is trained on it. See each model's `only`.")

    def check_diagnostics(self) -> None:
        splits = dict.fromkeys(entry.split for entry in self.entries)
        if (options := self.study.diagnostics) and options.split not in splits:
            message = unknown("split", options.split, splits)
            raise self.document.error(("diagnostics", "split"), message)


def _row_setup(row: Row, methods: list[Method]) -> RowSetup:
    """A swept key shows all its values."""
    first = row.points[0]
    method, options = first.variant.method, first.variant.options.model_dump(mode="json")
    finetune = first.finetune.model_dump(mode="json")
    for values in (options, finetune):
        for key in values.keys() & {key for point in row.points for key in point.swept}:
            tried = {repr(p.swept[key]): p.swept[key] for p in row.points if key in p.swept}
            values[key] = list(tried.values())
    kind = next((each.kind for each in methods if each.name == row.name), object)
    has_curve = issubclass(kind, TwoPass) and not is_users_file(method)
    schedule = {"method": method, "options": options, "steps": first.finetune.steps}
    is_fixed = has_curve and all(
        point.variant.options == first.variant.options for point in row.points
    )
    return RowSetup(
        label=row.label,
        method=Path(method).name,
        options=options,
        finetune=finetune,
        schedule=schedule | {"longest": DRAWN_SLOTS} if is_fixed else None,
    )
