"""Keeping a package's imports out of `foliot --help`, which loads every command's module."""

from collections.abc import Callable, Collection
from importlib import import_module


def lazily(package: str, names: Collection[str], *modules: str) -> Callable[[str], object]:
    """Return a `__getattr__` that finds each public name in the first module that has it."""

    def find(name: str) -> object:
        for module in modules if name in names else ():
            if found := getattr(import_module(f"{package}.{module}"), name, None):
                return found
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
