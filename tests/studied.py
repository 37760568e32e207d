"""Made-up results of a study, for figures and the page."""

import json

from freerun.files import write_lines
from freerun.metrics.scores import score_files
from freerun.report.diagnostics import Beam, Diagnostics, Recovery, Steps, save_diagnostics
from freerun.report.results import Findings, Result, RowSetup, Setup
from freerun.strategies.curves import keep_gold_grid

CONTROL = "teacher_forcing"
ODD = r"_a & 5% <b> = $\x$ <script>alert(1)</script>"


def place(strategy, **fields):
    defaults = {"dataset": "news", "model": "tiny", "label": strategy, "seed": 1, "split": "test"}
    control = None if strategy == CONTROL else CONTROL
    return Result(
        strategy=strategy, **defaults | {"control": control, "source_language": "en"} | fields
    )


def scored(folder, strategy, sources, references, outputs, **fields):
    folder = folder / f"run{len(list(folder.glob('run*')))}"
    folder.mkdir()
    source, reference, output = (folder / name for name in ("source", "reference", "output"))
    for file, lines in {source: sources, reference: references, output: outputs}.items():
        write_lines(file, lines)
    score_files(output, [reference], "de", folder)
    files = {"source": source, "references": [reference], "output": output}
    return place(strategy, scores=folder, **files, **fields)


def trained(result, folder, log):
    """`log` holds the rows of `log.jsonl`."""
    folder = folder / f"trained{len(list(folder.glob('trained*')))}"
    folder.mkdir()
    write_lines(folder / "log.jsonl", (json.dumps({"seconds": 1} | row) for row in log))
    record = {"budget": {"steps": 2}, "ranks": 1, "device": "cpu", "precision": "float32"}
    return result.model_copy(update={"run": folder, "record": record})


def diagnosed(result, folder, free=(30, 10, 0), score=20):
    """Of 40, 20 and 1 references at three steps, teacher forcing gets 30, 15 and 1 right."""
    folder = folder / f"diagnosed{len(list(folder.glob('diagnosed*')))}"
    steps = {"tokens": [40, 20, 1], "produced": [40, 25, 1], "forced": [30, 15, 1], "free": free}
    recovery = {"tokens": [40, 20, 0], "clean": [30, 10, 0], "corrupted": [10, 9, 0], "rest": 9}
    diagnostics = Diagnostics(
        split="valid",
        segments=40,
        metric="BLEU",
        steps=Steps(**steps, forced_anywhere=[36, 18, 1], free_anywhere=[36, 20, 0]),
        recovery=Recovery(**recovery, continued_clean=8, continued_corrupted=6),
        beams=[Beam(size=n, score=score + n, length_ratio=1 / n, repetition=0) for n in (1, 4)],
        own_beam=4,
        reference_repetition=0,
    )
    save_diagnostics(diagnostics, folder)
    return result.model_copy(update={"diagnostics": folder, "is_diagnosed": True})


def setup_of(dataset="news", schedules=(), **fields):
    """`schedules` gives rows by name, each as its method and options."""
    rows = {
        name: RowSetup(
            label=name,
            method=method,
            options=options,
            finetune={},
            schedule={"method": method, "options": options, "steps": 1000},
        )
        for name, (method, options) in dict(schedules).items()
    }
    defaults = {
        **{"model": "tiny", "dataset_label": dataset, "model_label": "tiny", "corpus": ""},
        **{"task": "translation", "source_language": "en", "target_language": "de"},
        **{"metrics": ["bleu", "chrf"], "vocab_size": None, "rows": rows},
        **{section: {} for section in ("architecture", "pretrain", "finetune", "decode")},
    }
    return Setup(dataset=dataset, **defaults | fields)


def findings_of(results, setups=None, **fields):
    def grid(schedule):
        return keep_gold_grid(**schedule)

    setups = setups or [setup_of(name) for name in dict.fromkeys(r.dataset for r in results)]
    return Findings(results, setups=setups, grid=grid, **fields)
