"""Saves variables to a file each, and restores them."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import sys
import types
from typing import Any

from . import Failure
from .bindings import namespace, rough_size, user_variables, variable
from .definitions import reduction

# Saved files name `earlier_variable`, so it and this module keep their names.

PICKLE_PROTOCOL = 5
# Windows and macOS refuse 2 GB at once. On Linux, the disk takes one part during the next.
BYTES_PER_WRITE = 1 << 25
# Their identity means nothing, and Python shares them at will.
PLAIN = (int, float, complex, bool, str, bytes, type(None), types.ModuleType)


def weigh(names: list[str] | None) -> int:
    return sum(map(rough_size, {id(value): value for value in _chosen(names).values()}.values()))


def _chosen(names: list[str] | None) -> dict[str, Any]:
    return user_variables() if names is None else {name: variable(name) for name in names}


def save(names: list[str] | None, folder: str) -> dict[str, Any]:
    saver, skipped = _Saver(_chosen(names), folder), []
    for name in saver.variables:
        try:
            saver.save(name)
        except _DiskFault as fault:
            raise Failure("FAILED", f"The disk refused `{name}`: {fault.__cause__}.") from fault
        except Exception as error:
            skipped.append({"name": name, "reason": _reason(error)})
    saved = [{"name": name, "file": file} for name, file in saver.files.items()]
    return {"variables": saved, "skipped": skipped, "packages": []}


class _Saver:
    """A variable refers to those inside it, so that what was one object comes back as one.

    Variables that are inside each other share a file: one value, and then the others by name.
    """

    def __init__(self, variables: dict[str, Any], folder: str) -> None:
        self.variables, self.folder = variables, folder
        self.numbers = {name: str(number) for number, name in enumerate(variables)}
        self.names = {id(it): name for name, it in variables.items() if not isinstance(it, PLAIN)}
        self.files: dict[str, str] = {}
        self.tried: set[str] = set()
        self.open: list[str] = []

    def save(self, name: str) -> None:
        if name in self.files:
            return
        path = os.path.join(self.folder, self.numbers[name])
        self.tried.add(name)
        self.open.append(name)
        try:
            inside = self.write(self.variables[name], path)
        except Exception:
            os.remove(path)
            raise
        finally:
            self.open.pop()
        self.files.update(dict.fromkeys([name, *inside], self.numbers[name]))

    def write(self, value: Any, path: str) -> list[str]:
        try:
            file = open(path, "xb", buffering=0)
        except OSError as error:
            raise _DiskFault from error
        with file:
            pickler = _Pickler(_Writer(file.fileno()), PICKLE_PROTOCOL)
            pickler.saver, pickler.inside = self, {}
            other = self.saved_apart(value, pickler.inside)
            pickler.dump(value if other is None else _Alias(other))
            pickler.dump(dict(pickler.inside))
        return list(pickler.inside)

    def saved_apart(self, value: Any, inside: dict[str, Any]) -> str | None:
        """The variable to refer to in place of `value`. It is saved first, if it can be."""
        name = self.names.get(id(value))
        if name is None or name == self.open[-1]:
            return None
        if name in self.open:
            raise pickle.PicklingError(f"it belongs in the file of `{name}`")
        if name not in self.tried:
            with contextlib.suppress(Exception):
                self.save(name)
        if name in self.files:
            return name
        inside[name] = value
        return None


class _DiskFault(BaseException):
    """Told apart from an object's own errors, which cost only that variable."""


class _Writer:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def write(self, data: Any) -> None:
        rest = data.raw() if isinstance(data, pickle.PickleBuffer) else memoryview(data)
        try:
            while rest:
                rest = rest[os.write(self.descriptor, rest[:BYTES_PER_WRITE]) :]
                if rest and sys.platform == "linux":
                    # The disk starts now, so the app's flush has less to wait for.
                    os.posix_fadvise(self.descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        except OSError as error:
            raise _DiskFault from error


class _Pickler(pickle.Pickler):
    saver: _Saver
    inside: dict[str, Any]

    def reducer_override(self, value: Any) -> Any:
        name = self.saver.saved_apart(value, self.inside)
        return reduction(value) if name is None else (earlier_variable, (name,))


class _Alias:
    """A pickler never asks about a list or a dict."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> Any:
        return earlier_variable, (self.name,)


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
    def read(path: str) -> tuple[Any, dict[str, Any]]:
        with open(path, "rb") as file:
            unpickler = Unpickler(file)
            return unpickler.load(), unpickler.load()

    def load(name: str) -> Any:
        value, inside = read(files[name])
        return inside.get(name, value)

    values, skipped = {}, []
    for name in names:
        try:
            values[name] = load(name)
        except Exception as error:
            skipped.append({"name": name, "reason": _reason(error)})
    read.cache_clear()
    namespace().update(values)
    return {"restored": list(values), "skipped": skipped}


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:200]
