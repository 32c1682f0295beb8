"""What an object's `repr` would show of it, found out without running the user's code."""

from __future__ import annotations

import collections
import itertools
import types
from collections.abc import Iterable
from typing import Any

from .bindings import attributes_of, is_a, is_installed, is_users, repr_of

# The `repr` of a value from one of these modules is quick and changes nothing.
PLAIN_MODULES = ("datetime", "decimal", "fractions", "pathlib", "re", "uuid", "zoneinfo")
PLAIN_TYPES = (type(None), bool, int, float, complex, range, type, types.ModuleType)
TEXTS = (str, bytes, bytearray)
SEQUENCES = (list, tuple, collections.deque, set, frozenset)
MOST_PARTS_CHECKED = 300


def is_plain(value: Any) -> bool:
    kind = type(value)
    if is_a(value, "datetime", "datetime", "time") and is_users(type(value.tzinfo)):
        return False
    return (
        any(kind is plain for plain in PLAIN_TYPES)
        or _library(kind) in PLAIN_MODULES
        or (_library(kind) == "pandas" and _is_pandas_scalar(value))
    )


def _is_pandas_scalar(value: Any) -> bool:
    is_missing = type(value).__name__ in ("NAType", "NaTType")
    return is_missing or is_a(value, "pandas", "Timestamp", "Timedelta", "Period", "Interval")


def _library(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def sequence_base(kind: type) -> Any:
    return next((base for base in SEQUENCES if issubclass(kind, base)), None)


def _source_file(function: Any) -> str:
    while type(function) is types.FunctionType and "__wrapped__" in vars(function):
        function = vars(function)["__wrapped__"]
    return function.__code__.co_filename if type(function) is types.FunctionType else ""


def shows_its_items(value: Any) -> bool:
    """Whether this is a container with the `repr` of a standard one."""
    owner, function = repr_of(type(value))
    is_standard = _library(owner) in ("builtins", "collections") and owner is not object
    return is_standard or ("_fields" in vars(owner) and "collections" in _source_file(function))


def declared_fields(value: Any) -> dict[str, bool] | None:
    """The fields of a dataclass, attrs class or pydantic model, and whether each may be shown."""
    members = collections.ChainMap(*map(dict, map(vars, type(value).__mro__)))
    if attributes := members.get("__attrs_attrs__"):
        return {field.name: field.repr is True for field in attributes}
    fields = members.get("__dataclass_fields__") or members.get("__pydantic_fields__")
    return {name: bool(field.repr) for name, field in fields.items()} if fields else None


def shown_fields(value: Any) -> list[str] | None:
    """The attributes that a `repr` made from declared fields shows. `None` for any other `repr`."""
    owner, function = repr_of(type(value))
    if owner is types.SimpleNamespace:
        return list(attributes_of(value))
    file = _source_file(function)
    is_generated = file == "<string>" or file.startswith("<attrs") or _library(owner) == "pydantic"
    fields = declared_fields(value) if is_generated else None
    return [name for name, is_shown in fields.items() if is_shown] if fields else None


def library_repr(value: Any) -> str | None:
    """The real `repr`, if a library wrote it and all that the object holds is a little plain data.

    It then has nothing of the user's to call, and no connection to query.
    """
    if not is_installed(_source_file(repr_of(type(value))[1])):
        return None
    waiting = [value]
    for _ in range(MOST_PARTS_CHECKED):
        if not waiting:
            return repr(value)
        parts = _parts(waiting.pop())
        if parts is None:
            return None
        waiting += itertools.islice(parts, MOST_PARTS_CHECKED)
    return None


def _parts(value: Any) -> Iterable[Any] | None:
    """`None` if the value is the user's own, or keeps what it holds out of sight."""
    kind = type(value)
    if kind in TEXTS:
        return () if len(value) < 10_000 else None
    if is_plain(value) or is_a(value, "numpy", "dtype"):
        return ()
    if is_users(kind):
        return None
    if is_a(value, "numpy", "ndarray", "generic"):
        return value.flat if value.dtype.hasobject else ()
    attributes = attributes_of(value).values()
    if issubclass(kind, dict):
        return itertools.chain(attributes, dict.keys(value), dict.values(value))
    if base := sequence_base(kind):
        return itertools.chain(attributes, base.__iter__(value))
    return attributes if attributes and not callable(value) else None


class Discretion:
    """Tells which children of one object its `repr` keeps to itself."""

    def __init__(self, value: Any) -> None:
        self._fields = declared_fields(value) or {}
        owner, function = repr_of(type(value))
        is_open = owner is object or shows_its_items(value) or shown_fields(value) is not None
        self._hides_texts = not is_open
        self._text = None if is_open else library_repr(value)
        self._mentioned = function.__code__.co_names if type(function) is types.FunctionType else ()

    def hides(self, name: str, child: Any) -> bool:
        if not self._fields.get(name, True):
            return True
        if not self._hides_texts or not issubclass(type(child), TEXTS):
            return False
        if self._text is not None and type(child) is str:
            return child not in self._text
        return name not in self._mentioned
