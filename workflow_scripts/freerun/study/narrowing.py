"""`--config datasets=a,b models=c seeds=1`: a run of one part of a study."""

from collections.abc import Collection, Mapping
from typing import Any

from freerun.errors import UserError
from freerun.study.document import unknown
from freerun.study.schema import Study

KEYS = ("datasets", "models", "seeds")


def narrowed(study: Study, config: Mapping[str, Any]) -> Study:
    """The part keeps the tables and figures that have something to show in it."""
    for key in sorted(config.keys() - KEYS):
        raise UserError(
            f"--config {key}: a study is one whole file. --config only narrows a run to some of "
            "its datasets, models or seeds, as in --config datasets=a,b seeds=1"
        )
    datasets, models, seeds = (_chosen(key, config, getattr(study, key)) for key in KEYS)
    pairs = [(d, m) for d in datasets for m in models if study.models[m].only.admits(d, m)]
    if not pairs:
        raise UserError("--config: none of these models is trained on these datasets.")

    def covering(items: Mapping[str, Any]) -> dict[str, Any]:
        return {name: item for name, item in items.items() if any(item.covers(*p) for p in pairs)}

    part = {
        "seeds": seeds,
        "datasets": {dataset: study.datasets[dataset] for dataset, _ in pairs},
        "models": {model: study.models[model] for model in models},
        "comparisons": covering(study.comparisons),
        "figures": covering(study.figures),
    }
    return study.model_copy(update=part)


def _chosen(key: str, config: Mapping[str, Any], known: Collection[Any]) -> list[Any]:
    """Snakemake has read `[1,2]` as a list, `1` as a number and `1,2` as text."""
    if key not in config:
        return list(known)
    given = config[key] if isinstance(config[key], list) else str(config[key]).split(",")
    names, valid = [str(name).strip() for name in given], list(map(str, known))
    for name in names or [""]:
        if name not in valid:
            raise UserError(f"--config {key}={name}: {unknown(key[:-1], name, valid)}")
    return [each for each in known if str(each) in names]
