"""`freerun export`: a model folder for CTranslate2."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument

from freerun.errors import UserError


def export(
    model_dir: Annotated[Path, Argument(help="A run's model/ folder, or a copy of it.")],
    out_dir: Annotated[Path, Argument(help="A new or empty folder.")],
) -> None:
    """Convert a Transformer for CTranslate2, with its subwords."""
    if find_spec("ctranslate2") is None:
        raise UserError(
            "Exporting needs freerun's `export` extra. Add it with: pip install ctranslate2"
        )

    from freerun.models.export import export_model

    export_model(model_dir, out_dir)
