"""Saves variables to a file each, and restores them."""

from __future__ import annotations

import functools
import os
import pickle
import types
from typing import Any

from . import Failure
from .bindings import namespace, rough_size, user_variables, variable
from .definitions import reduction

# Saved files name `earlier_variable`, so it and this module keep their names.

PICKLE_PROTOCOL = 5
# Their identity means nothing, and Python shares them at will.
PLAIN = (int, float, complex, bool, str, bytes, type(None), types.ModuleType)


def weigh(names: list[str] | None) -> int:
    return sum(map(rough_size, {id(value): value for value in _chosen(names).values()}.values()))


def _chosen(names: list[str] | None) -> dict[str, Any]:
    return user_variables() if names is None else {name: variable(name) for name in names}


def save(names: list[str] | None, folder: str) -> dict[str, Any]:
    """A variable refers to those saved before it, so that what was one object comes back as one."""
    variables = sorted(_chosen(names).items(), key=lambda item: _turn(item[1]))
    saved, skipped = [], []
    earlier: dict[int, str] = {}
    for number, (name, value) in enumerate(variables):
        path = os.path.join(folder, str(number))
        try:
            _write(value, path, earlier)
        except _DiskFault as fault:
            raise Failure("FAILED", f"The disk refused `{name}`: {fault.__cause__}.") from fault
        except Exception as error:
            os.remove(path)
            skipped.append({"name": name, "reason": _reason(error)})
        else:
            saved.append({"name": name, "file": str(number)})
            if not isinstance(value, PLAIN):
                earlier.setdefault(id(value), name)
    return {"variables": saved, "skipped": skipped, "packages": []}


def _turn(value: Any) -> int:
    """Whatever may be inside something else comes before it."""
    if isinstance(value, type):
        return -1000 + len(value.__mro__)
    return 2 if type(value) in (list, tuple, dict, set) else int(not callable(value))


class _DiskFault(BaseException):
    """Told apart from an object's own errors, which cost only that variable."""


class _Writer:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def write(self, data: Any) -> None:
        rest = data.raw() if isinstance(data, pickle.PickleBuffer) else memoryview(data)
        try:
            while rest:
                # Windows and macOS refuse 2 GB at once.
                rest = rest[os.write(self.descriptor, rest[: 1 << 28]) :]
        except OSError as error:
            raise _DiskFault from error


class _Pickler(pickle.Pickler):
    earlier: dict[int, str]

    def reducer_override(self, value: Any) -> Any:
        name = self.earlier.get(id(value))
        return reduction(value) if name is None else (earlier_variable, (name,))


class _Alias:
    """A pickler never asks about a list or a dict."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> Any:
        return earlier_variable, (self.name,)


def _write(value: Any, path: str, earlier: dict[int, str]) -> None:
    try:
        file = open(path, "xb", buffering=0)
    except OSError as error:
        raise _DiskFault from error
    with file:
        pickler = _Pickler(_Writer(file.fileno()), PICKLE_PROTOCOL)
        pickler.earlier = earlier
        pickler.dump(_Alias(earlier[id(value)]) if id(value) in earlier else value)


def earlier_variable(name: str) -> Any:
    raise pickle.UnpicklingError(f"`{name}` is in another file of the snapshot")


def restore(
    names: list[str], variables: list[dict[str, str]], folder: str, packages: list[str]
) -> dict[str, Any]:
    """Binds nothing until all is read, so that an interrupt leaves the session as it was."""
    files = {each["name"]: os.path.join(folder, each["file"]) for each in variables}

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if (module, name) == (__name__, earlier_variable.__name__):
                return load
            return super().find_class(module, name)

    @functools.cache
    def load(name: str) -> Any:
        with open(files[name], "rb") as file:
            return Unpickler(file).load()

    values, skipped = {}, []
    for name in names:
        try:
            values[name] = load(name)
        except Exception as error:
            skipped.append({"name": name, "reason": _reason(error)})
    load.cache_clear()
    namespace().update(values)
    return {"restored": list(values), "skipped": skipped}


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:200]
