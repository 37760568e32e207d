"""From pairs as read to the text files that every later stage uses."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from freerun.corpus.pairs import Pair, Split, tidy
from freerun.errors import UserError
from freerun.files import atomically, write_json

EMPTY, HELD_OUT, DUPLICATE = "empty_side", "source_in_another_split", "duplicate"


def clean(splits: dict[str, Split], output: Path) -> None:
    """Write `{split}.src`, `{split}.ref` and `summary.json`. Only `train` loses pairs."""
    held_out = {name: list(_tidied(split)) for name, split in splits.items() if name != "train"}
    held_out_sources = {source for pairs in held_out.values() for source, _ in pairs}
    dropped_lines: dict[str, list[int]] = {EMPTY: [], HELD_OUT: [], DUPLICATE: []}
    usable = _usable(_tidied(splits["train"]), held_out_sources, dropped_lines)
    counts = {
        name: _write(pairs, output, name) for name, pairs in {"train": usable, **held_out}.items()
    }
    dropped = {reason: len(lines) for reason, lines in dropped_lines.items()}
    write_json(
        output / "summary.json",
        {"pairs": counts, "dropped": dropped, "dropped_lines": dropped_lines},
    )


def _tidied(split: Split) -> Iterator[Pair]:
    return ((tidy(source), tidy(target)) for source, target in split)


def _usable(
    pairs: Iterable[Pair], held_out_sources: set[str], dropped_lines: dict[str, list[int]]
) -> Iterator[Pair]:
    """Yield the pairs to train on, and note the others' line numbers under their reasons."""
    seen: set[int] = set()
    for line, (source, target) in enumerate(pairs, start=1):
        if not (source and target):
            dropped_lines[EMPTY].append(line)
        elif source in held_out_sources:
            dropped_lines[HELD_OUT].append(line)
        elif (fingerprint := _fingerprint(source, target)) in seen:
            dropped_lines[DUPLICATE].append(line)
        else:
            seen.add(fingerprint)
            yield source, target
    if not seen:
        raise UserError(
            f"No training pair is left after cleaning: {len(dropped_lines[EMPTY])} have an empty "
            f"side, and {len(dropped_lines[HELD_OUT])} have a source that is also in a "
            "validation or test set. Give `train` text of its own."
        )


def _fingerprint(source: str, target: str) -> int:
    # Far smaller than the text. Two of 40 million pairs collide in one corpus out of 20,000.
    digest = hashlib.blake2b(f"{source}\n{target}".encode(), digest_size=8).digest()
    return int.from_bytes(digest)


def _write(pairs: Iterable[Pair], output: Path, split: str) -> int:
    count = 0
    with (
        atomically(output / f"{split}.src") as source_path,
        atomically(output / f"{split}.ref") as target_path,
        source_path.open("w", encoding="utf-8", newline="\n") as sources,
        target_path.open("w", encoding="utf-8", newline="\n") as targets,
    ):
        for source, target in pairs:
            sources.write(f"{source}\n")
            targets.write(f"{target}\n")
            count += 1
    return count
