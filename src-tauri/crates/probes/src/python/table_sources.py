"""Finds a table among the user's variables, and the reader for its class."""

from __future__ import annotations

import importlib.util
import itertools
import json
from collections.abc import Callable, Sequence
from typing import Any

from . import Failure
from .bindings import is_a, user_variables
from .children import as_library_type, shape_of
from .table import Table, listed
from .table_arrow import ArrowTable
from .table_dataset import DatasetTable
from .table_duckdb import DuckDBTable
from .table_numpy import NumpyTable
from .table_pandas import PandasTable
from .table_polars import PolarsTable
from .table_polars_lazy import LazyPolarsTable
from .variables import resolve

Reader = Callable[[str, Any], Table]
READERS: list[tuple[str, tuple[str, ...], Reader]] = [
    ("pandas", ("DataFrame", "Series", "Index"), PandasTable),
    ("polars", ("DataFrame", "Series"), PolarsTable),
    ("polars", ("LazyFrame",), LazyPolarsTable),
    ("pyarrow", ("Table", "RecordBatch", "Array", "ChunkedArray"), ArrowTable),
    ("pyarrow.dataset", ("Dataset",), DatasetTable),
    ("duckdb", ("DuckDBPyRelation",), DuckDBTable),
    ("numpy", ("ndarray",), NumpyTable),
]
LAZY_LIBRARIES = ("duckdb", "_duckdb", "ibis", "dask", "dask_expr", "pyspark", "sqlalchemy")
MOST_CHILDREN_SEARCHED = 1000


def open_table(name: str, path: Sequence[str] = ()) -> Table:
    variables = user_variables()
    if name not in variables:
        tables = _tables_among(variables)
        message = f"There is no variable `{name}`. The session's tables: {listed(tables)}."
        raise Failure("VARIABLE_NOT_FOUND", message, name, tables)
    value = resolve([name, *path])
    name += "".join(f"[{json.dumps(step, ensure_ascii=False)}]" for step in path)
    reader = _reader_of(value)
    if reader is None:
        tables = _tables_among(variables)
        message = f"`{name}` ({type(value).__name__}) {_problem(value)}"
        raise Failure("NOT_A_TABLE", f"{message} The session's tables: {listed(tables)}.")
    if reader in (ArrowTable, DatasetTable) and not importlib.util.find_spec("numpy"):
        message = f"`{name}` is read with NumPy, which is not installed. Use positron_evaluate."
        raise Failure("NOT_A_TABLE", message)
    return reader(name, value)


def is_part(name: str, path: Sequence[str]) -> bool:
    return any(shape_of(resolve([name, *path[:depth]])) for depth in range(len(path)))


def names_are_values(name: str, path: Sequence[str]) -> bool:
    """pandas names a row for its label, and the axis of a cross table for the column it spreads."""
    value = resolve([name, *path])
    if not is_a(value, "pandas", "DataFrame", "Series"):
        return False
    frames = [
        as_library_type(it) for it in user_variables().values() if is_a(it, "pandas", "DataFrame")
    ]
    if is_a(value, "pandas", "DataFrame"):
        return _has_values_for_names(as_library_type(value), frames)
    label = object.__getattribute__(value, "_name")
    holders = (frame for frame in frames if type(label) is str and label in frame.columns)
    return all(_has_values_for_names(frame, frames) for frame in holders)


def _has_values_for_names(frame: Any, frames: list[Any]) -> bool:
    """Also a wide frame whose columns are named for a frame's rows, as a transposed one's are."""
    columns = frame.columns
    if any(axis is not None for axis in columns.names):
        return True
    if len(columns) < len(frame) or is_a(columns, "pandas", "RangeIndex"):
        return False
    labelled = [other.index for other in frames if not is_a(other.index, "pandas", "RangeIndex")]
    return any(set(columns.to_flat_index()).issubset(index) for index in labelled)


def _reader_of(value: Any) -> Reader | None:
    if is_a(value, "numpy", "ndarray") and value.ndim not in (1, 2):
        return None
    return next((reader for module, names, reader in READERS if is_a(value, module, *names)), None)


def _tables_among(named: dict[Any, Any]) -> list[str]:
    """Arrays last, as a session has many that nobody would call a table."""
    readers = {name: _reader_of(value) for name, value in named.items() if type(name) is str}
    tables = [name for name, reader in readers.items() if reader]
    return sorted(tables, key=lambda name: (readers[name] is NumpyTable, name))


def _problem(value: Any) -> str:
    if is_a(value, "numpy", "ndarray"):
        advice = " Pick a layer by its position in `path`." if value.ndim else ""
        return f"has {value.ndim} dimensions, and a table has one or two.{advice}"
    is_read_once = is_a(value, "pyarrow", "RecordBatchReader")
    if is_read_once or type(value).__module__.partition(".")[0] in LAZY_LIBRARIES:
        return (
            "is a lazy or database object, which is never collected whole. "
            "Collect the part that you need into a data frame, or query it with positron_evaluate."
        )
    if issubclass(type(value), dict):
        inside = _tables_among(dict(itertools.islice(dict.items(value), MOST_CHILDREN_SEARCHED)))
        if inside:
            return f"is no table, but holds some. Name one in `path`: {listed(inside)}."
    return "is no data frame, array or relation. For a table inside it, pass `path`."
