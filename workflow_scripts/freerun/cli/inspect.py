"""`freerun inspect`: the pairs of some files as freerun reads them."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, cast, get_args

from typer import Argument, Option


def inspect(
    files: Annotated[
        list[str], Argument(help="A file of pairs, or a source and a target file. URLs work too.")
    ],
    source: Annotated[
        str | None, Option(help="The source language, and its column's name.")
    ] = None,
    target: Annotated[
        str | None, Option(help="The target language, and its column's name.")
    ] = None,
    task: Annotated[
        str, Option(help="translation, or summarization, which needs no languages.")
    ] = "translation",
    columns: Annotated[
        str | None, Option(help="Names or numbers, as in english,german or 2,3.")
    ] = None,
    format_: Annotated[
        str | None, Option("--format", help="text, sgml, tsv, csv, xlsx, json, parquet or tmx.")
    ] = None,
    header: Annotated[bool | None, Option(help="Whether the first row names columns.")] = None,
    delimiter: Annotated[str | None, Option(help="The character between cells.")] = None,
    quoting: Annotated[bool | None, Option(help="Whether double quotes wrap cells.")] = None,
    sheet: Annotated[str | None, Option(help="A workbook's sheet.")] = None,
    skip_bad_rows: Annotated[bool, Option(help="Read ragged rows as empty pairs.")] = False,
    summary_lists: Annotated[
        str | None, Option(help="What a list in place of a summary holds: references or sentences.")
    ] = None,
    replace: Annotated[
        list[str] | None, Option(help="OLD=NEW exchanges a text on every side. Repeat for more.")
    ] = None,
    lowercase: Annotated[bool, Option(help="Put all text in lower case.")] = False,
    limit: Annotated[
        int | None, Option(min=0, help="Print only so many pairs. The summary covers all.")
    ] = None,
) -> None:
    """Print the pairs as JSON lines, and on stderr what cleaning would drop."""
    from pydantic import TypeAdapter, ValidationError

    from freerun.corpus.download import on_disk
    from freerun.corpus.pairs import tidy
    from freerun.corpus.parts import Parts, as_parts
    from freerun.corpus.preparing import Prepared
    from freerun.corpus.readers import Files
    from freerun.corpus.survey import Survey
    from freerun.errors import UserError
    from freerun.options import Task

    if task not in get_args(Task):
        raise UserError(f"--task is {' or '.join(get_args(Task))}, not {task}.")
    task = cast(Task, task)
    if task == "translation" and not (source and target):
        raise UserError("Give both --source and --target, or --task summarization.")
    languages = source or "en", target or source or "en"
    if not all("=" in each for each in replace or ()):
        raise UserError("Write --replace OLD=NEW.")
    reading = {
        **{"format": format_, "header": header, "delimiter": delimiter, "quoting": quoting},
        **{"sheet": sheet, "skip_bad_rows": skip_bad_rows, "summary_lists": summary_lists},
        "replace": replace and dict(each.rsplit("=", 1) for each in replace),
        "columns": columns and [int(c) if c.isdecimal() else c for c in columns.split(",")],
    }
    try:
        parts = TypeAdapter(Parts).validate_python([part | reading for part in as_parts(files)])
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise UserError(f"{fault['loc'][1]}: {fault['msg']}.") from None
    split = Files([on_disk(part, Path()) for part in parts], languages, task=task)
    split.check()

    survey = Survey(task)
    for number, pair in enumerate(Prepared(split, task, lowercase)):
        first, second, *more = map(tidy, pair)
        survey.add(first, second, *more)
        if limit is None or number < limit:
            record: dict[str, Any] = {"source": first, "target": second}
            record |= {"more_references": more} if more else {}
            sys.stdout.buffer.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
    sys.stdout.flush()
    print(survey, file=sys.stderr)
