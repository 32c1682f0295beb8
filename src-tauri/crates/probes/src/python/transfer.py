"""Writes the live session's objects to files, and loads such files in the workbench."""

from __future__ import annotations

import importlib
import pickle
import sys
from typing import Any, BinaryIO

from . import Failure
from .bindings import namespace, variable
from .column_file import Parts, as_pandas, read_table, write_table
from .notation import DAY, NANOSECONDS
from .surroundings import PICKLE_PROTOCOL, CopyPickler
from .table_scale import own_arithmetic
from .table_sources import open_table

WORKBENCH_MODULE = "positron_workbench"
SQL_CASTS = {"date": "DATE", "time": "TIME", "string": "VARCHAR"}


@own_arithmetic()
def write_copies(copies: list[dict[str, str]], local_zone: str) -> list[list[str]]:
    """`local_zone` is for R: a time in Python either names its zone or has none."""
    notes = []
    for copy in copies:
        with open(copy["file"], "xb") as file:
            if copy["format"] == "columns":
                notes.append(write_table(open_table(copy["name"]), file, copy["target"] == "sql"))
            else:
                _write_object(copy["name"], file)
                notes.append([])
    return notes


def _write_object(name: str, file: BinaryIO) -> None:
    value = variable(name)
    try:
        CopyPickler(file, PICKLE_PROTOCOL).dump(value)
    except OSError:
        raise
    except Exception as error:
        raise Failure(
            "UNSUPPORTED",
            f"`{name}` ({type(value).__name__}) cannot be copied, because it cannot be pickled: "
            f"{error}. Put the data that you need from it in a variable, and copy that.",
        ) from error


def load_copies(copies: list[dict[str, str]]) -> list[list[str]]:
    values = {}
    notes: list[list[str]] = [[] for _ in copies]
    for copy, noted in zip(copies, notes):
        if copy["format"] == "columns":
            columns = _read_columns(copy)
            arrays = {label: _in_its_zone(label, parts, noted) for label, parts in columns}
            frame = _pandas().DataFrame(arrays, copy=False)
            values[copy["name"]] = _as_table_of(frame, copy["library"], noted)
        else:
            values[copy["name"]] = _read_object(copy)
    namespace().update(values)
    return notes


def _as_table_of(frame: Any, library: str, notes: list[str]) -> Any:
    try:
        if library == "polars":
            return importlib.import_module(library).from_pandas(frame)
        if library == "pyarrow":
            return importlib.import_module(library).table(frame)
    except ImportError as error:
        notes.append(f"it is a pandas frame, as the workbench lacks {error.name}")
    return frame


def _read_object(copy: dict[str, str]) -> Any:
    with open(copy["file"], "rb") as file:
        try:
            return pickle.load(file)
        except Exception as error:
            raise Failure(
                "UNSUPPORTED",
                f"`{copy['name']}` cannot be rebuilt in the workbench: {error}. Its packages must "
                "be installed here. If its class could not be brought, define that here first.",
            ) from error


def _in_its_zone(label: str, parts: Parts, notes: list[str]) -> Any:
    values = as_pandas(parts, for_sql=False)
    if parts.type != "datetime" or not parts.detail:
        return values
    try:
        return values.dt.tz_convert(parts.detail)
    except (KeyError, ValueError):
        notes.append(f"`{label}` is in UTC, as the zone {parts.detail} is unknown here")
        return values


def load_for_sql(copies: list[dict[str, str]]) -> list[list[str]]:
    try:
        connection = sys.modules[WORKBENCH_MODULE].connection()
    except ImportError as error:
        raise _needs("duckdb") from error
    if len({copy["name"].lower() for copy in copies}) < len({copy["name"] for copy in copies}):
        message = "SQL ignores case, so two of these names would be one table. Copy one of them."
        raise Failure("INVALID_ARGUMENT", message)
    notes: list[list[str]] = [[] for _ in copies]
    relations = [(c["name"], _relation(connection, c, noted)) for c, noted in zip(copies, notes)]
    for name, relation in relations:
        connection.register("positron copy", relation)
        try:
            connection.execute(f'CREATE OR REPLACE TABLE {_quoted(name)} AS FROM "positron copy"')
        finally:
            connection.unregister("positron copy")
    return notes


def _relation(connection: Any, copy: dict[str, str], notes: list[str]) -> Any:
    columns = _read_columns(copy)
    if not columns:
        raise Failure("UNSUPPORTED", f"`{copy['name']}` has no columns, which SQL cannot hold.")
    arrays, selected = {}, []
    labels = _distinct_in_sql([label for label, _ in columns])
    for number, ((given, parts), label) in enumerate(zip(columns, labels)):
        if label != given:
            notes.append(f"`{given}` is renamed `{label}`, as SQL ignores case")
        arrays[f"c{number}"] = as_pandas(parts, for_sql=True)
        value = f"c{number}::{SQL_CASTS[parts.type]}" if parts.type in SQL_CASTS else f"c{number}"
        if parts.type == "string" and parts.detail:
            precision, scale = map(int, parts.detail.split(","))
            value += f"::DECIMAL({precision}, {scale})"
        if parts.type == "duration":
            value = _interval(value, parts.unit)
        if _loses_nanoseconds(parts):
            notes.append(f"`{label}` is cut to microseconds")
        if parts.type == "double":
            # DuckDB takes every NaN of pandas' for a missing value.
            arrays[f"missing{number}"] = parts.missing
            value = f"if(missing{number}, NULL, coalesce({value}, 'NaN'::DOUBLE))"
        selected.append(f"{value} AS {_quoted(label)}")
    return connection.from_df(_pandas().DataFrame(arrays, copy=False)).project(", ".join(selected))


def _distinct_in_sql(labels: list[str]) -> list[str]:
    given = {label.lower() for label in labels}
    chosen: dict[str, str] = {}
    for label in labels:
        name, number = label, 0
        while name.lower() in chosen or (number and name.lower() in given):
            number += 1
            name = f"{label}_{number}"
        chosen[name.lower()] = name
    return list(chosen.values())


def _interval(ticks: str, unit: str) -> str:
    """DuckDB's own reading turns each 30 days into a month, which it then takes by the calendar."""
    step = NANOSECONDS[unit]
    rest = f"({ticks} % {DAY // step}) * {step} // 1000"
    return f"to_days(({ticks} // {DAY // step})::INTEGER) + to_microseconds({rest})"


def _loses_nanoseconds(parts: Parts) -> bool:
    """DuckDB keeps them only in a timestamp that has no zone."""
    ticks: Any = parts.values
    is_kept = parts.type == "datetime" and not parts.detail
    return parts.unit == "ns" and not is_kept and bool((ticks[~parts.missing] % 1000).any())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _read_columns(copy: dict[str, str]) -> list[tuple[str, Parts]]:
    _pandas()
    with open(copy["file"], "rb") as file:
        return read_table(file)


def _pandas() -> Any:
    try:
        return importlib.import_module("pandas")
    except ImportError as error:
        raise _needs("pandas") from error


def _needs(package: str) -> Failure:
    return Failure(
        "UNSUPPORTED",
        f"The workbench needs the Python package {package} to take in this table. "
        f'Ask the user to run: "{sys.executable}" -m pip install {package}',
    )
