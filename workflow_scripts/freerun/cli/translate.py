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
    beam: Annotated[
        int | None, Option(help="Hypotheses kept for each line; 1 is greedy search.")
    ] = None,
    length_penalty: Annotated[
        float | None, Option(help="The exponent a of the length penalty.")
    ] = None,
    length_form: Annotated[
        str | None, Option(help="power divides a score by n^a, and gnmt by ((5 + n) / 6)^a.")
    ] = None,
    max_length_ratio: Annotated[
        float | None, Option(help="The most output tokens for each source token.")
    ] = None,
    max_length_extra: Annotated[
        int | None, Option(help="Output tokens allowed beyond that ratio.")
    ] = None,
    min_length_ratio: Annotated[
        float | None, Option(help="The fewest output tokens for each source token.")
    ] = None,
    min_length: Annotated[
        int | None, Option(help="The fewest output tokens, the end included.")
    ] = None,
    max_length: Annotated[
        int | None, Option(help="The most output tokens, the end included.")
    ] = None,
    no_repeat_ngram: Annotated[
        int | None, Option(help="No run of this many tokens comes twice; 0 allows any.")
    ] = None,
    max_source_length: Annotated[
        int | None, Option(help="Longer lines are cut to this many tokens.")
    ] = None,
    precision: Annotated[
        str | None,
        Option(help="fp32, bf16 or auto. In bf16, a line's neighbours can tip a near tie."),
    ] = None,
) -> None:
    """Translate or summarise standard input, with one output line for each input line.

    A search setting that is left out is the model folder's own, or else a study's default.
    """
    options = checked(
        beam=beam,
        length_penalty=length_penalty,
        length_form=length_form,
        max_length_ratio=max_length_ratio,
        max_length_extra=max_length_extra,
        min_length_ratio=min_length_ratio,
        min_length=min_length,
        max_length=max_length,
        no_repeat_ngram=no_repeat_ngram,
        max_source_length=max_source_length,
        precision=precision,
    )

    from freerun.models.hardware import start_device
    from freerun.search.streams import arriving_lines, output_line
    from freerun.search.translator import Translator

    translator = Translator(model_dir, start_device(), **options)
    if n_best > translator.options.beam:
        raise UserError(f"--n-best {n_best} needs --beam {n_best} or more.")
    for block in translator.stream(arriving_lines(cast(BufferedIOBase, sys.stdin.buffer))):
        sys.stdout.buffer.writelines(output_line(found[:n_best], scores) for found in block)
        sys.stdout.buffer.flush()


def checked(**flags: Any) -> dict[str, Any]:
    """The flags that were given. A bad one is refused by name, before waiting for torch."""
    from pydantic import ValidationError

    from freerun.search.options import DecodeOptions

    given = {name: value for name, value in flags.items() if value is not None}
    try:
        DecodeOptions(**given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if not error["loc"]:
            raise UserError("--min-length is over --max-length.") from None
        name = str(error["loc"][0]).replace("_", "-")
        fault = error["msg"].removeprefix("Input ")
        raise UserError(f"--{name} {fault}, not {error['input']}.") from None
    return given
