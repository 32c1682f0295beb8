"""The tree of the user's values. Walking it calls no property and no method of the user's."""

from __future__ import annotations

import functools
import itertools
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from .bindings import attributes_of, is_a, is_users
from .reprs import is_plain, sequence_base

PROPERTIES = (property, functools.cached_property)

# The children's keys, and a function from a position to that child.
Children = tuple[Sequence[Any], Callable[[int], Any]]


def as_library_type(value: Any) -> Any:
    """For the user's subclass of an array or a frame, the same data without their methods."""
    if is_a(value, "numpy", "ndarray") and is_users(type(value)):
        array = sys.modules["numpy"].ndarray
        return array.view(value, array)
    for name in ("DataFrame", "Series"):
        if is_a(value, "pandas", name) and is_users(type(value)):
            data = object.__getattribute__(value, "_mgr")
            plain = object.__new__(getattr(sys.modules["pandas"], name))
            sys.modules["pandas.core.generic"].NDFrame.__init__(plain, data)
            object.__setattr__(plain, "_name", None)
            return plain
    return value


def shape_of(value: Any) -> tuple[int, ...]:
    """Empty for all but arrays and tables."""
    is_array = (
        is_a(value, "numpy", "ndarray")
        or is_a(value, "pandas", "DataFrame", "Series", "Index")
        or is_a(value, "polars", "DataFrame", "Series")
        or is_a(value, "pyarrow", "Table", "RecordBatch")
    )
    if is_a(value, "pandas.api.extensions", "ExtensionArray") or is_a(
        value, "pyarrow", "Array", "ChunkedArray"
    ):
        return (len(value),)
    return tuple(as_library_type(value).shape) if is_array else ()


def children_of(value: Any) -> Children:
    value = as_library_type(value)
    kind = type(value)
    if issubclass(kind, dict):
        return of_mapping(value)
    if base := sequence_base(kind):
        keys = getattr(kind, "_fields", range(base.__len__(value)))
        if base in (list, tuple):
            return keys, functools.partial(base.__getitem__, value)
        return keys, lambda at: next(itertools.islice(base.__iter__(value), at, None))
    if is_a(value, "pandas", "DataFrame"):
        return _labels(value.columns), lambda at: value.iloc[:, at]
    if is_a(value, "pandas", "Series"):
        return _labels(value.index), lambda at: value.iloc[at]
    if is_a(value, "polars", "DataFrame"):
        return value.columns, value.to_series
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        return value.schema.names, value.column
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return range(len(value)), lambda at: value[at].as_py()
    if is_a(value, "xarray", "Dataset") and not is_users(kind):
        return of_mapping({name: value[name] for name in (*value.data_vars, *value.coords)})
    if is_a(value, "xarray", "DataArray") and not is_users(kind):
        # Values that are still in a file or a task graph stay there.
        data = attributes_of(value.variable).get("_data")
        data = attributes_of(data).get("array", data) if not shape_of(data) else data
        others = {name: value[name] for name in value.coords if name != value.name}
        return of_mapping(
            {**({"values": data} if shape_of(data) else {}), **others, "attrs": value.attrs}
        )
    if shape_of(value):
        return range(len(value)), value.__getitem__
    if (
        issubclass(kind, (type, types.FunctionType))
        or is_plain(value)
        or is_a(value, "enum", "Enum")
    ):
        return of_mapping({})
    return of_mapping(_members(value))


def of_mapping(mapping: dict[Any, Any]) -> Children:
    return list(dict.keys(mapping)), list(dict.values(mapping)).__getitem__


def _labels(index: Any) -> Any:
    """Walking a RangeIndex would fill in all its numbers, and keep them."""
    is_range = is_a(index, "pandas", "RangeIndex")
    return range(index.start, index.stop, index.step) if is_range else index


def _members(value: Any) -> dict[str, Any]:
    """Public attributes, with each property standing for itself."""
    members = {
        name: member
        for owner in reversed(type(value).__mro__)
        for name, member in vars(owner).items()
        if issubclass(type(member), PROPERTIES)
    }
    members.update(attributes_of(value))
    return {name: member for name, member in members.items() if not name.startswith("_")}
