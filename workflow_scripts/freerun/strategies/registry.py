"""Finds a method by its name, which is its file's name, or in a user's file."""

import importlib
import inspect
import pkgutil
from pathlib import Path
from types import ModuleType

from freerun import strategies
from freerun.errors import UserError
from freerun.strategies.strategy import Strategy
from freerun.users_file import run_file


def method_names() -> list[str]:
    return [name for name in module_names() if methods_in(built_in(name))]


def load_method(name: str) -> type[Strategy]:
    """`name` is a built-in method's, or the absolute path of a user's file."""
    if name.endswith(".py"):
        return users_method(Path(name))
    if name not in module_names() or not methods_in(built_in(name)):
        raise UserError(f"There is no method {name!r}. There are: {', '.join(method_names())}.")
    return methods_in(built_in(name))[0]


def module_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(strategies.__path__)]


def built_in(name: str) -> ModuleType:
    return importlib.import_module(f"{strategies.__name__}.{name}")


def methods_in(module: ModuleType) -> list[type[Strategy]]:
    """A base that several built-in methods share cites no paper."""
    return [strategy for strategy in defined_in(module) if hasattr(strategy, "citation")]


def defined_in(module: ModuleType) -> list[type[Strategy]]:
    return [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Strategy)
        and value.__module__ == module.__name__
    ]


def users_method(path: Path) -> type[Strategy]:
    """The one strategy in a file that no other there builds on."""
    defined = set(defined_in(run_file(path)))
    methods = defined - {base for strategy in defined for base in strategy.__mro__[1:]}
    if len(methods) != 1:
        names = ", ".join(sorted(method.__name__ for method in methods)) or "none"
        raise UserError(f"{path} must define one subclass of Strategy, and defines {names}.")
    method = methods.pop()
    if fault := fault_of(method):
        raise UserError(f"{path}, line {inspect.getsourcelines(method)[1]}: {fault}")
    return method


def fault_of(method: type[Strategy]) -> str | None:
    if method.forward is Strategy.forward:
        return f"{method.__name__} needs a method forward(self, model, batch, update)."
    if not (isinstance(method.Options, type) and issubclass(method.Options, Strategy.Options)):
        return f"{method.__name__}.Options must be a subclass of Strategy.Options."
    return None
