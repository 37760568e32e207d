"""The commands. Each imports what it needs when it is called, so that `--help` is quick."""

from collections.abc import Iterator
from contextlib import contextmanager

from freerun.errors import UserError


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with a message and no traceback on a fault that the user can put right."""
    try:
        yield
    except (UserError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None


def main() -> None:
    from freerun.cli.app import app

    with plain_errors():
        app(prog_name="freerun")
