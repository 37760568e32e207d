"""`freerun strategies`: the methods, with their options, defaults and citations."""

import json
import sys
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import typer
from typer import Argument

if TYPE_CHECKING:
    from freerun.strategies.strategy import Strategy


def strategies(
    methods: Annotated[
        list[str] | None,
        Argument(help="Built-in methods, or Python files of your own.", show_default="all"),
    ] = None,
) -> None:
    """List the training methods, each with its options, defaults and citation."""
    from freerun.strategies.registry import load_method, method_names

    entries = []
    for name in methods or method_names():
        method = load_method(str(Path(name).absolute()) if name.endswith(".py") else name)
        entries.append("\n".join([typer.style(name, bold=True), *description(method)]))
    typer.echo("\n\n".join(entries))


def description(method: type["Strategy"]) -> list[str]:
    lines = [wrapped(idea(method), 2), wrapped(getattr(method, "citation", ""), 2)]
    for name, field in method.Options.model_fields.items():
        default = field.get_default(call_default_factory=True)
        setting = f"{name}: {'(required)' if field.is_required() else shown(default)}"
        if values := choices(field.annotation):
            setting += f"  ({' | '.join(map(shown, values))})"
        lines += [wrapped(setting, 4), wrapped(field.description or "", 8)]
    lines += [
        wrapped(f"{key}: {shown(value)}  (finetune)", 4) for key, value in method.finetune.items()
    ]
    return [line for line in lines if line]


def idea(method: type["Strategy"]) -> str:
    """The first paragraph of its file's docstring."""
    return (sys.modules[method.__module__].__doc__ or "").partition("\n\n")[0]


def choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [value for part in get_args(annotation) for value in choices(part)]


def shown(value: Any) -> str:
    """As a study file would have it."""
    return value if isinstance(value, str) else json.dumps(value, default=str)


def wrapped(text: str, indent: int) -> str:
    return fill(text, 100, initial_indent=" " * indent, subsequent_indent=" " * indent)
