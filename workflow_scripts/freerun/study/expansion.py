"""A validated study, expanded into keyed jobs."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from freerun.report.constants import SCHEDULED
from freerun.report.results import UNTUNED, RowSetup, Setup
from freerun.search.options import DecodeOptions
from freerun.strategies.curves import unsettled
from freerun.study import backbones
from freerun.study.cross_checks import check_places, check_reports
from freerun.study.datasets import Data, Preparation
from freerun.study.document import Document
from freerun.study.entries import Entry
from freerun.study.experiment import Experiment
from freerun.study.methods import Method, read_methods
from freerun.study.narrowing import narrowed, without_empty_items
from freerun.study.plan import Plan
from freerun.study.reports import plan_reports
from freerun.study.rows import Point, Row, Rows
from freerun.study.schema import Pretrain, Stages, Study, written
from freerun.study.scoring import Scoring, scorings
from freerun.study.validation import parse
from freerun.training.options import (
    COMES_TRAINED,
    FROM_THE_HUB,
    WITH_ADAM,
    TrainingOptions,
    layered,
)


def expand(
    document: Document, study_file: str, digest: Callable[[Path], str], part: Mapping[str, Any]
) -> Plan:
    """`digest` gives the checksum of a user's file. The whole study is checked, even for a part."""
    study = parse(Study, document.data, document)
    check_places(study, document)
    runs = Expansion(study, document, study_file, digest)
    check_reports(study, runs.setups, runs.entries, document)
    if part:
        runs = Expansion(narrowed(study, part), document, study_file, digest)
        study = without_empty_items(runs.study, runs.setups, runs.entries)
    plan_reports(study, runs.plan, runs.setups, runs.entries)
    return runs.plan


class Expansion:
    """Every job before the report."""

    def __init__(
        self, study: Study, document: Document, study_file: str, digest: Callable[[Path], str]
    ) -> None:
        self.study, self.document, self.digest = study, document, digest
        self.methods = read_methods(study, document)
        self.plan = Plan(study.name, study_file, study.cluster.model_dump())
        self.setups: list[Setup] = []
        self.entries: list[Entry] = []

        for name, dataset in study.datasets.items():
            data = Preparation(name, dataset, self.plan, document, digest).add_jobs()
            metrics, scoring = scorings(study, data, document, digest)
            for model_name, model in study.models.items():
                if model.only.admits(name, model_name):
                    self.compare(data, model_name, metrics, scoring)

    def compare(self, data: Data, name: str, metrics: list[str], scoring: list[Scoring]) -> None:
        """Every row and seed of one model on one dataset."""
        study, document = self.study, self.document
        dataset, model = study.datasets[data.name], study.models[name]
        if model.pretrained:
            backbone = backbones.pretrained(name, model, data, self.plan, document, self.digest)
        else:
            backbone = backbones.from_scratch(name, model, document)
        methods = [
            each
            for each in self.methods
            if each.entry.only.admits(data.name, name) and each.entry.only.among(study.seeds)
        ]
        self.check_methods(methods, name, backbone)

        def overlaid(section: str) -> dict[str, Any]:
            layers: list[Stages] = [study, dataset, model]
            return layered(*(written(getattr(layer, section)) for layer in layers))

        defaults = COMES_TRAINED if model.pretrained else {}
        of_origin = FROM_THE_HUB if backbone.architecture.kind == "pretrained" else {}
        values = defaults | of_origin | overlaid("pretrain")
        of_optimizer = WITH_ADAM if values.get("optimizer") == "adam" else {}
        pretrain = parse(Pretrain, of_optimizer | values, document, ("pretrain",))
        decode = parse(DecodeOptions, overlaid("decode"), document, ("decode",))
        rows = Rows(methods, pretrain, defaults, overlaid("finetune"), document).all()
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
                pretrain=pretrain.model_dump(mode="json"),
                finetune=rows[0].points[0].finetune.model_dump(mode="json"),
                decode=written(decode) if experiment.has_own_decoding else decode.model_dump(),
                rows={row.name: _row_setup(row) for row in rows},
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


def _row_setup(row: Row) -> RowSetup:
    """A swept key shows all its values."""
    first = row.points[0]
    method, options = first.variant.method, first.variant.options.model_dump(mode="json")
    finetune = first.finetune.model_dump(mode="json")
    for values in (options, finetune):
        for key in values.keys() & {key for point in row.points for key in point.swept}:
            tried = {repr(p.swept[key]): p.swept[key] for p in row.points if key in p.swept}
            values[key] = list(tried.values())
    return RowSetup(
        label=row.label,
        method=Path(method).name,
        options=options,
        finetune=finetune,
        **(_curve(row) if method in SCHEDULED else {}),
    )


def _curve(row: Row) -> dict[str, Any]:
    """The one that the row will train with, or why it is not known yet."""
    curves: list[dict[str, Any]] = [
        {
            "method": point.variant.method,
            "options": point.variant.options.model_dump(mode="json"),
            "steps": point.finetune.steps,
        }
        for point in row.points
    ]
    first = curves[0]
    if any(curve != first for curve in curves):
        return {"unsettled": "it chooses among several values"}
    return {"unsettled": reason} if (reason := unsettled(**first)) else {"schedule": first}
