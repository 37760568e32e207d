"""`freerun inspect`: the pairs of some files as freerun reads them."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def inspect(
    files: Annotated[
        list[str], Argument(help="A file of pairs, or a source and a target file. URLs work too.")
    ],
    source: Annotated[str, Option(help="The source language, and its column's name.")],
    target: Annotated[str, Option(help="The target language, and its column's name.")],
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
    limit: Annotated[
        int | None, Option(min=0, help="Print only so many pairs. The summary covers all.")
    ] = None,
) -> None:
    """Print the pairs as JSON lines, and on stderr what cleaning would drop."""
    from pydantic import TypeAdapter, ValidationError

    from freerun.corpus.download import on_disk
    from freerun.corpus.pairs import tidy
    from freerun.corpus.parts import Parts, as_parts
    from freerun.corpus.readers import Files
    from freerun.corpus.survey import Survey
    from freerun.errors import UserError

    reading = {
        **{"format": format_, "header": header, "delimiter": delimiter, "quoting": quoting},
        **{"sheet": sheet, "skip_bad_rows": skip_bad_rows},
        "columns": columns and [int(c) if c.isdecimal() else c for c in columns.split(",")],
    }
    try:
        parts = TypeAdapter(Parts).validate_python([part | reading for part in as_parts(files)])
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise UserError(f"{fault['loc'][1]}: {fault['msg']}.") from None
    split = Files([on_disk(part, Path()) for part in parts], (source, target))
    split.check()

    survey = Survey()
    for number, pair in enumerate(split):
        first, second, *more = map(tidy, pair)
        survey.add(first, second)
        if limit is None or number < limit:
            record: dict[str, Any] = {"source": first, "target": second}
            record |= {"more_references": more} if more else {}
            sys.stdout.buffer.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
    sys.stdout.flush()
    print(survey, file=sys.stderr)
