"""From pairs as read to the text files that every later stage uses."""

import logging
from collections.abc import Collection, Iterator, Mapping
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from freerun.corpus.lead import choose_lead
from freerun.corpus.lengths import even_sample, lines_of, mean_lengths
from freerun.corpus.pairs import SUMMARY, Pair, Split, bare, single_spaced, tidy
from freerun.corpus.preparing import Prepared
from freerun.corpus.sieve import Limits, Sieve
from freerun.corpus.splitting import draw
from freerun.errors import UserError
from freerun.files import atomically, read_json, read_lines, write_json, write_lines
from freerun.options import Task

__all__ = ["SUMMARY", "add_test", "clean", "raw_references"]

GLANCE = 100  # pairs

log = logging.getLogger(__name__)


def clean(
    splits: Mapping[str, Split],
    output: Path,
    limits: Limits | None = None,
    split_off: Collection[str] = (),
    task: Task = "translation",
    lowercase: bool = False,
) -> None:
    """Write `{split}.src`, `{split}.ref` and the summary. A test set never loses a pair."""
    limits = (limits or Limits()).suited_to(task)
    splits = {name: Prepared(split, task, lowercase) for name, split in splits.items()}
    held_out = {name: list(split) for name, split in splits.items() if name != "train"}
    sources = _sources(held_out)
    drawn = draw(splits["train"], split_off, limits, set(map(bare, sources))) if split_off else {}
    sieve = Sieve(limits, sources, set(map(bare, _sources(drawn))))
    counts = {"train": _write_train(splits["train"], sieve, output)}
    for name, pairs in (held_out | drawn).items():
        most = limits.max_valid if name == "valid" else None
        kept = [pairs[index] for index in even_sample(len(pairs), most)]
        counts[name] = _write_held_out(kept, output, name)
    log.info(f"Kept {counts['train']:,} of {sieve.read:,} training pairs. {_drops(sieve)}")
    summary = _sizes(output, counts)
    summary |= {"dropped": sieve.dropped, "dropped_lines": sieve.dropped_lines}
    if task == "summarization":
        summary["lead"] = choose_lead(output, counts["train"])
        _warn_of_misreading(splits["train"])
    write_json(output / SUMMARY, summary)


def add_test(
    name: str,
    split: Split,
    corpus: Path,
    output: Path,
    task: Task = "translation",
    lowercase: bool = False,
) -> None:
    """Write one more test set, and count its overlap with a cleaned folder."""
    count = _write_held_out(list(Prepared(split, task, lowercase)), output, name)
    sources = read_lines(output / f"{name}.src")
    distinct, overlap = set(sources) - {""}, {}
    for other in ("train", "valid"):
        shared = distinct.intersection(lines_of(corpus / f"{other}.src"))
        overlap[other] = sum(source in shared for source in sources)
    summary = _sizes(output, {name: count}) | {"sources_also_in": overlap}
    if lead := read_json(corpus / SUMMARY).get("lead"):
        summary["lead"] = lead
    write_json(output / SUMMARY, summary)


def raw_references(folder: Path, split: str) -> list[Path]:
    """The references as they were written, without NFC."""
    files: list[Path] = []
    while (file := _reference_file(folder, split, len(files), raw=True)).exists():
        files.append(file)
    return files


def _reference_file(folder: Path, split: str, index: int, raw: bool) -> Path:
    return folder / f"{split}.{'raw' if raw else 'ref'}{index + 1 if index else ''}"


def _sizes(folder: Path, counts: dict[str, int]) -> dict[str, Any]:
    lengths = {name: mean_lengths(folder, name, count) for name, count in counts.items()}
    return {"pairs": counts, "mean_lengths": lengths}


def _sources(splits: dict[str, list[Pair]]) -> set[str]:
    return {tidy(pair[0]) for pairs in splits.values() for pair in pairs}


def _drops(sieve: Sieve) -> str:
    counts = [f"{reason} {count:,}" for reason, count in sieve.dropped.items() if count]
    return f"Dropped: {', '.join(counts) or 'none'}."


def _warn_of_misreading(train: Split) -> None:
    pairs = list(islice(train, GLANCE))
    if sum(len(pair[1]) > len(pair[0]) for pair in pairs) > len(pairs) / 2:
        log.warning("The summaries are longer than their documents. `columns` can swap them.")
    if any(len(pair) > 2 for pair in pairs):
        log.warning(
            "Training uses only the first of a document's references. If they are the sentences "
            "of one summary, set `summary_lists: sentences`."
        )


def _usable(train: Split, sieve: Sieve) -> Iterator[tuple[str, str]]:
    for pair in train:
        source, target = tidy(pair[0]), tidy(pair[1])
        if sieve.keeps(source, target):
            yield source, target


def _write_train(train: Split, sieve: Sieve, output: Path) -> int:
    count = 0
    with (
        atomically(output / "train.src") as source_path,
        atomically(output / "train.ref") as target_path,
        source_path.open("w", encoding="utf-8", newline="\n") as sources,
        target_path.open("w", encoding="utf-8", newline="\n") as targets,
    ):
        for source, target in _usable(train, sieve):
            sources.write(f"{source}\n")
            targets.write(f"{target}\n")
            count += 1
        if not count:
            raise UserError(
                f"No training pair is left after cleaning. {_drops(sieve)} Give `train` text of "
                "its own, or raise `max_characters` or `max_ratio`."
            )
    return count


def _write_held_out(pairs: list[Pair], output: Path, name: str) -> int:
    output.mkdir(parents=True, exist_ok=True)
    sources, *references = zip_longest(*pairs, fillvalue="") if pairs else ((), ())
    write_lines(output / f"{name}.src", map(tidy, sources))
    for index, texts in enumerate(references):
        write_lines(_reference_file(output, name, index, raw=False), map(tidy, texts))
        write_lines(_reference_file(output, name, index, raw=True), map(single_spaced, texts))
    return len(pairs)
