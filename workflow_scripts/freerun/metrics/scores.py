"""Any metric's scores of texts and files."""

import gzip
import json
import re
import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from freerun.errors import UserError
from freerun.metrics.formulas import DEFAULT_METRICS, METRICS, metric
from freerun.metrics.options import ROUGE, MetricOptions
from freerun.metrics.sacre import score_bleu, score_chrf
from freerun.metrics.sentences import without_breaks
from freerun.metrics.stored import Score, save_scores
from freerun.metrics.texts import Texts
from freerun.metrics.users_metric import score_with_file
from freerun.options import Task


def primary_language(language: str) -> str:
    """The code without script or region: `zh` for `zh-Hans` and `zh_CN`."""
    return re.split("[-_]", language)[0].lower()


def corpus_scores(
    names: Iterable[str], hypotheses: list[str], references: list[list[str]], language: str
) -> dict[str, float]:
    """Built-in metrics from 0 to 100. `references` holds one list of lines for each reference."""
    texts = in_nfc(Texts([hypotheses], references, primary_language(language)))
    return {name: score_texts(name, MetricOptions(), texts)[0].value for name in names}


def score_files(
    hypotheses: Path,
    references: list[Path],
    language: str,
    output: Path,
    metrics: dict[str, MetricOptions] | None = None,
    source: Path | None = None,
    task: Task = "translation",
) -> None:
    """Write each metric's score, signature and statistics; by default the task's metrics."""
    texts = read_texts([hypotheses], references, language, source)
    metrics = metrics or dict.fromkeys(DEFAULT_METRICS[task], MetricOptions())
    scores = {name: score_outputs(name, each, texts, task)[0] for name, each in metrics.items()}
    save_scores(scores, output)


def score_outputs(name: str, options: MetricOptions, texts: Texts, task: Task) -> list[Score]:
    """Scores in NFC, so that accents match however they are encoded, with the raw ones beside."""
    if name not in ROUGE:  # in a translation, `<n>` is text like any other
        texts = texts.map(without_breaks if task == "summarization" else on_one_line)
    normal = in_nfc(texts)
    scores = [
        replace(
            score,
            signature=f"{score.signature}|norm:nfc",
            label=options.label or score.label or metric(name).label,
        )
        for score in score_texts(name, options, normal)
    ]
    is_costly = name == "bertscore" or name not in METRICS
    if is_costly or (normal.outputs, normal.references) == (texts.outputs, texts.references):
        return scores
    raw_scores = score_texts(name, options, texts)
    return [replace(score, raw=raw.value) for score, raw in zip(scores, raw_scores, strict=True)]


def score_texts(name: str, options: MetricOptions, texts: Texts) -> list[Score]:
    """One score for each output. NLTK, Moses and torch are slow to import, so only when needed."""
    if options.file:
        return score_with_file(Path(options.file), texts)
    if name in ROUGE:
        from freerun.metrics.rouge import score_rouge

        return score_rouge(name, texts, options)
    if name == "bertscore":
        from freerun.metrics.bertscore import score_bertscore

        return score_bertscore(texts, options)
    if name in ("bleu_tokenized", "bleu_nltk"):
        from freerun.metrics.tokenized import score_nltk, score_tokenized

        return score_nltk(texts) if name == "bleu_nltk" else score_tokenized(texts, options)
    return {"bleu": score_bleu, "chrf": score_chrf}[name](texts)


def in_nfc(texts: Texts) -> Texts:
    return texts.map(partial(unicodedata.normalize, "NFC"))


def on_one_line(text: str) -> str:
    return text.replace("\n", " ")


def read_texts(
    outputs: list[Path],
    references: list[Path],
    language: str,
    source: Path | None = None,
    field: str = "text",
) -> Texts:
    """Every file must have as many segments as the first reference."""
    paths = [*references, *outputs, *filter(None, [source])]
    files = {path: read_segments(path, field) for path in dict.fromkeys(paths)}
    expected = len(files[references[0]])
    for path, lines in files.items():
        if len(lines) != expected:
            raise UserError(
                f"{path} has {len(lines)} lines, but {references[0]} has {expected}. "
                "Every file needs one line for each segment."
            )
    return Texts(
        [files[path] for path in outputs],
        [files[path] for path in references],
        primary_language(language),
        files[source] if source else None,
    )


def read_segments(path: Path, field: str = "text") -> list[str]:
    """Anyone's text file, as sacreBLEU reads it: only LF ends a line, and the last needs none.

    A `.jsonl` file holds strings, or objects with one under `field`. Either may be gzipped.
    """
    try:
        content = path.read_bytes()
        text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', '') or error}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path} is not UTF-8 text (line {line}).") from error
    if not text:
        raise UserError(f"{path} is empty.")
    lines = text.removesuffix("\n").split("\n")
    if path.name.endswith((".jsonl", ".jsonl.gz")):
        lines = [json_text(line, field, f"{path}, line {at}") for at, line in enumerate(lines, 1)]
    return [line.rstrip() for line in lines]


def json_text(line: str, field: str, place: str) -> str:
    try:
        value = json.loads(line.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise UserError(f"{place} is not JSON: {error.msg}.") from None
    text = value.get(field) if isinstance(value, dict) else value
    if not isinstance(text, str):
        raise UserError(f"{place} has no text under {field!r}. Name the key with --field.")
    return text.encode(errors="replace").decode()  # JSON can spell half a surrogate pair
