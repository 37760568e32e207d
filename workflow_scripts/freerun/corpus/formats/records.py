"""JSON and JSON lines, and the records that parquet shares with them."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import ijson

from freerun.corpus.columns import Wanted
from freerun.corpus.opening import File
from freerun.corpus.pairs import Pair
from freerun.corpus.parts import Part
from freerun.errors import UserError

NESTED = "translation"  # Hugging Face's layout
PIECE_BYTES = 16_384
MOST_REFERENCES = 20

Record = tuple[int, dict[str, Any]]
"""Its line or row, and its values."""


def read(file: File, part: Part, wanted: Wanted) -> Iterator[Pair]:
    return pairs_of(file, _objects(file), part, wanted, "line")


def pairs_of(
    file: File, records: Iterable[Record], part: Part, wanted: Wanted, unit: str
) -> Iterator[Pair]:
    places_among = lru_cache(maxsize=64)(wanted.among)
    first: list[str] = []
    for number, record in records:
        if isinstance(record.get(NESTED), dict):
            record = record[NESTED]
        keys = tuple(record)
        if not (places := places_among(keys)):
            raise UserError(f"{file}, {unit} {number}: {wanted.missing_from(keys)}")
        names = [keys[place] for place in places]
        # Else a record without a summary would give its title.
        if wanted.by_role and names != (first := first or names):
            raise UserError(
                f"{file}, {unit} {number}: found {' and '.join(names)}, where the first record has "
                f"{' and '.join(first)}. Give all records the same keys."
            )
        values = [record[name] for name in names]
        if wanted.task == "summarization":
            values = _without_lists(values, part)
            if len(values) - 1 > max(MOST_REFERENCES, len(places)):
                raise UserError(
                    f"{file}, {unit} {number}: {names[1]} would be {len(values) - 1} "
                    "references. Give each document a record of its own, and if this is one "
                    "summary, set `summary_lists: sentences`."
                )
        if any(isinstance(value, list | dict | bytes) for value in values):
            raise UserError(
                f"{file}, {unit} {number}: {' and '.join(names)} must "
                "each hold one text. Give each reference a key of its own, named in `columns`."
            )
        yield tuple("" if value is None else str(value) for value in values)


def _without_lists(values: list[Any], part: Part) -> list[Any]:
    """A list of summaries is several references. Any other list holds one text's sentences."""
    document, *summaries = values
    references: list[Any] = []
    for summary in summaries:
        several = isinstance(summary, list) and part.summary_lists != "sentences"
        references += (summary or [None]) if several else [summary]
    return list(map(_joined, [document, *references]))


def _joined(value: Any) -> Any:
    """Sentences on lines of their own, also if they are grouped in sections."""
    if isinstance(value, list):
        sentences = [_joined(each) for each in value if each is not None]
        if all(isinstance(sentence, str) for sentence in sentences):
            return "\n".join(sentences)
    return value


def _objects(file: File) -> Iterator[Record]:
    """The outermost objects, alone, in a list, or in a list under the key `data`."""
    builder, depth, start, size, key = ijson.ObjectBuilder(), 0, 1, 0, None
    for line, piece_size, events in _events(file):
        size += piece_size
        file.check_size(start if depth else line, size)
        for event, value in events:
            if depth == 1 and event == "start_array" and key == "data":
                depth = 0
            elif depth or event == "start_map":
                if not depth:
                    builder, start = ijson.ObjectBuilder(), line
                builder.event(event, value)
                if event == "map_key":
                    key = value
                elif event in ("start_map", "start_array"):
                    file.check_depth(line, depth := depth + 1)
                elif event in ("end_map", "end_array") and not (depth := depth - 1):
                    yield start, builder.value
                    size = 0


def _events(file: File) -> Iterator[tuple[int, int, list[tuple[str, Any]]]]:
    """The parser's events, by line and size of piece. A whole corpus may be on one line."""
    events, line = ijson.sendable_list(), 1
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    try:
        with file.open() as stream:
            while piece := stream.readline(PIECE_BYTES):
                parser.send(piece.removeprefix(BOM_UTF8) or b" ")
                yield line, len(piece), events
                events.clear()
                line += piece.endswith(b"\n")
        parser.close()
    except (ijson.JSONError, UnicodeDecodeError) as error:
        reason = error.args[0]
        text = reason.decode(errors="replace") if isinstance(reason, bytes) else str(error)
        fault = text.partition("\n")[0].rstrip(".")
        raise file.error(line, f"not JSON in UTF-8 ({fault}). Mend it or save it again.") from None
    finally:
        with suppress(ijson.JSONError):  # a parser that is left halfway complains
            parser.close()
