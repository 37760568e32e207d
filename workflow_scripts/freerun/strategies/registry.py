"""Finds a method by its name, which is its file's name."""

import importlib
import pkgutil
from types import ModuleType

from freerun import strategies
from freerun.errors import UserError
from freerun.strategies.strategy import Strategy


def method_names() -> list[str]:
    return [name for name in module_names() if methods_in(built_in(name))]


def load_method(name: str) -> type[Strategy]:
    if name not in module_names() or not methods_in(built_in(name)):
        raise UserError(f"There is no method {name!r}. There are: {', '.join(method_names())}.")
    return methods_in(built_in(name))[0]


def module_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(strategies.__path__)]


def built_in(name: str) -> ModuleType:
    return importlib.import_module(f"{strategies.__name__}.{name}")


def methods_in(module: ModuleType) -> list[type[Strategy]]:
    """The methods that a module defines. A base that several methods share cites no paper."""
    return [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Strategy)
        and value.__module__ == module.__name__
        and hasattr(value, "citation")
    ]
