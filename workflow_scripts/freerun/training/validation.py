"""Greedy search on the validation set, scored by the task's metrics."""

from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from freerun.corpus.cleaning import raw_references
from freerun.corpus.lengths import even_sample
from freerun.corpus.pairs import single_spaced, tidy
from freerun.corpus.subwords import Subwords
from freerun.metrics.collapse import collapse, length_ratio
from freerun.metrics.formulas import CHOOSING_METRICS
from freerun.metrics.scores import corpus_scores
from freerun.models.model import Model
from freerun.options import SENTENCE_BREAK, Task
from freerun.search.options import DecodeOptions, with_defaults
from freerun.search.translate import translate
from freerun.training.log import Log, Row
from freerun.training.ranks import Ranks
from freerun.training.task import TrainingTask

METRIC_LABELS = {"translation": "BLEU", "summarization": "ROUGE"}


class Texts(NamedTuple):
    sources: list[str]
    references: list[list[str]]  # a list of lines for each reference


def evenly_spread(files: list[Path], count: int | None) -> Texts:
    """At most `count` segments of a source file and its references, which need not fit memory."""
    with files[0].open("rb") as file:
        total = sum(1 for _ in file)
    chosen, columns = set(even_sample(total, count)), []
    for path in files:
        with path.open("rb") as file:
            columns.append([tidy(line.decode()) for at, line in enumerate(file) if at in chosen])
    return Texts(columns[0], columns[1:])


def valid_scores(log: Log, task: Task) -> dict[int, float]:
    """The score that chooses, at each validated step."""
    names = [f"valid_{name}" for name in CHOOSING_METRICS[task]]
    rows = (row for row in log.rows if names[0] in row)
    return {int(row["step"]): fmean(row[name] for name in names) for row in rows}


class Validation:
    def __init__(
        self, task: TrainingTask, decoding: dict[str, Any], subwords: Subwords, ranks: Ranks
    ) -> None:
        self.task, self.subwords, self.ranks = task, subwords, ranks
        corpus, options = task.corpus, task.options
        self.summaries = task.task == "summarization"
        others = raw_references(corpus, "valid")[1:] if self.summaries else []
        files = [corpus / "valid.src", corpus / "valid.ref", *others]
        self.splits = {"valid": evenly_spread(files, options.validation_segments)}
        if options.score_training:
            files = [corpus / "train.src", corpus / "train.ref"]
            self.splits["train"] = evenly_spread(files, options.score_training)
        greedy = task.decode | {"beam": 1, "precision": options.precision}
        self.greedy = with_defaults(DecodeOptions(**greedy), decoding)
        self.collapse: str | None = None  # at the latest validation

    def __call__(self, model: Model) -> Row:
        names, language = CHOOSING_METRICS[self.task.task], self.task.target_language
        outputs = {split: self._decode(model, each.sources) for split, each in self.splits.items()}
        row: Row = {}
        for split, texts in self.splits.items():
            scores = corpus_scores(names, outputs[split], texts.references, language)
            row |= {f"{split}_{name}": score for name, score in scores.items()}
        found, references = outputs["valid"], self.splits["valid"].references
        found, nearest = comparable(found, references) if self.summaries else (found, references[0])
        self.collapse = collapse(found, nearest)
        return row | {"length_ratio": length_ratio(found, nearest)}

    def _decode(self, model: Model, sources: list[str]) -> list[str]:
        rank, count = self.ranks.rank, self.ranks.count
        own = translate(model, self.subwords, sources[rank::count], self.greedy, self.task.task)
        outputs = [""] * len(sources)
        for first, share in enumerate(self.ranks.gather(own)):
            outputs[first::count] = share
        return outputs

    def state_dict(self) -> dict[str, Any]:
        return {"collapse": self.collapse}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.collapse = saved["collapse"]


def comparable(outputs: list[str], references: list[list[str]]) -> tuple[list[str], list[str]]:
    """Each summary and its reference of nearest length, without their sentence breaks.

    Good summaries of one text differ in length by more than a collapsed output does from any.
    """
    found, nearest = [], []
    for texts in zip(outputs, *references, strict=True):
        output, first, *others = (single_spaced(t.replace(SENTENCE_BREAK, " ")) for t in texts)
        present = [first, *filter(None, others)]
        gaps = [abs(len(each) - len(output)) for each in present]
        found.append(output)
        nearest.append(present[gaps.index(min(gaps))])
    return found, nearest
