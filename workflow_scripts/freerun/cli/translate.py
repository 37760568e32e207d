"""`freerun translate`: standard input to standard output, line for line."""

import sys
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from freerun.errors import UserError


def translate(
    model_dir: Annotated[Path, Argument(help="A run's model/ folder, or a copy of it.")],
    n_best: Annotated[
        int, Option(min=1, help="Print up to this many translations a line, parted by tabs.")
    ] = 1,
    scores: Annotated[
        bool, Option("--scores", help="Follow each translation with a tab and its score.")
    ] = False,
    beam: Annotated[int, Option(help="Hypotheses kept for each line; 1 is greedy search.")] = 4,
    length_penalty: Annotated[float, Option(help="The exponent a of the length penalty.")] = 1.0,
    length_form: Annotated[
        str, Option(help="power divides a score by n^a, and gnmt by ((5 + n) / 6)^a.")
    ] = "power",
    max_length_ratio: Annotated[
        float, Option(help="The most output tokens for each source token.")
    ] = 2.0,
    max_length_extra: Annotated[int, Option(help="Output tokens allowed beyond that ratio.")] = 10,
    max_source_length: Annotated[
        int, Option(help="Longer lines are cut to this many tokens, and counted.")
    ] = 1024,
    precision: Annotated[
        str, Option(help="fp32, bf16 or auto. In bf16, a line's neighbours can tip a near tie.")
    ] = "fp32",
) -> None:
    """Translate standard input, with one output line for each input line."""
    options = checked(
        beam=beam,
        length_penalty=length_penalty,
        length_form=length_form,
        max_length_ratio=max_length_ratio,
        max_length_extra=max_length_extra,
        max_source_length=max_source_length,
        precision=precision,
    )
    if n_best > beam:
        raise UserError(f"--n-best {n_best} needs --beam {n_best} or more.")

    from freerun.models.hardware import start_device
    from freerun.search.streams import arriving_lines, output_line
    from freerun.search.translator import Translator

    translator = Translator(model_dir, start_device(), **options)
    for block in translator.stream(arriving_lines(cast(BufferedIOBase, sys.stdin.buffer))):
        sys.stdout.buffer.writelines(output_line(found[:n_best], scores) for found in block)
        sys.stdout.buffer.flush()


def checked(**flags: Any) -> dict[str, Any]:
    """Refuse a bad value by the name of its flag, and before waiting for torch."""
    from pydantic import ValidationError

    from freerun.search.options import DecodeOptions

    try:
        return DecodeOptions(**flags).model_dump()
    except ValidationError as invalid:
        error = invalid.errors()[0]
        flag = str(error["loc"][0]).replace("_", "-")
        fault = error["msg"].removeprefix("Input ")
        raise UserError(f"--{flag} {fault}, not {error['input']}.") from None
