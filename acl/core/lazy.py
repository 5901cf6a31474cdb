"""Imports that wait until they are needed, since all of them together take longer than 30 ms."""

import importlib
import os
import sys
import threading
from collections.abc import Callable, Mapping

# Held around any late import: a child forked in the middle of one would wait for it for ever.
importing = threading.RLock()
os.register_at_fork(
    before=importing.acquire, after_in_parent=importing.release, after_in_child=importing.release
)
_deferred: list[str] = []


class Module:
    """Stands for a module until an attribute is needed. Import the real one under TYPE_CHECKING."""

    __slots__ = ("__dict__", "_name")

    def __init__(self, name: str) -> None:
        self._name = name
        _deferred.append(name)

    def __getattr__(self, name: str) -> object:
        with importing:
            module = importlib.import_module(self._name)
        self.__dict__ = vars(module)
        return getattr(module, name)


def import_deferred() -> None:
    """All that a `Module` stands for so far, and whatever those defer in turn."""
    with importing:
        for name in _deferred:
            importlib.import_module(name)


def exports(
    package: str, modules: Mapping[str, str]
) -> tuple[list[str], Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__all__`, `__getattr__` and `__dir__`, from the names in each of its modules.

    The module "" lists submodules that are public themselves.
    """
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with importing:
            module = importlib.import_module(f"{package}.{homes[name] or name}")
        value = getattr(module, name) if homes[name] else module
        setattr(sys.modules[package], name, value)
        return value

    public = sorted(homes)
    return public, load, public.copy
