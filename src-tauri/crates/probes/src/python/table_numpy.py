"""A NumPy array as a table: one column, a matrix, or the fields of its records."""

from __future__ import annotations

from typing import Any

from .bindings import is_a
from .notation import DAY, numpy_step
from .table import Column, Library
from .table_groups import VectorTable
from .table_objects import Labels, Text, is_missing, read_objects
from .table_scale import Scale
from .table_vectors import Numbers, Opaque, Vector, flags, object_array

np = Library("numpy")
KINDS = {"b": "boolean", "i": "integer", "u": "integer", "f": "floating"}
UNITS = {"W": "weeks", "D": "days", "h": "hours", "m": "minutes", "s": "seconds"}


class NumpyTable(VectorTable):
    def __init__(self, name: str, array: Any) -> None:
        self.array = array.A if is_a(array, "numpy", "matrix") else array
        self.fields = array.dtype.names if array.ndim == 1 else None
        self.num_rows = len(array)
        super().__init__(name, self.fields or [""] * (array.shape[1] if array.ndim == 2 else 1))

    def column_at(self, position: int) -> Column:
        values = self.array
        if self.fields:
            values = values[self.fields[position]]
        elif values.ndim == 2:
            values = values[:, position]
        column = _read_column(values)
        column.type_name = str(values.dtype)
        return column


def _read_column(values: Any) -> Vector:
    if values.ndim > 1 or values.dtype.kind == "V":
        return Opaque(len(values), values.__getitem__, lambda: np.zeros(len(values), bool))
    if is_a(values, "numpy.ma", "MaskedArray"):
        mask = values.mask
        return read_array(np.asarray(values), mask if mask.ndim else None)
    if len(values) and values.dtype.kind != "O" and is_a(values[0], "numpy", "ndarray"):
        # A subclass whose items are more than their numbers, as those that carry a unit are.
        bare = np.asarray(values)
        column = Opaque(len(values), values.__getitem__, lambda: bare != bare)
        column.class_name = type(values).__name__
        return column
    return read_array(np.asarray(values))


def read_array(values: Any, mask: Any = None, zone: Any = None) -> Vector:
    """`values` is a plain array of one dimension. With a `zone`, its times are in UTC."""
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    kind = values.dtype.kind
    if kind in KINDS:
        return Numbers(values, Scale(KINDS[kind]), mask)
    if kind in "mM":
        return _read_times(values, mask, zone)
    if kind in "UT" and mask is None:
        return Text(values)
    if kind == "S" and mask is None:
        return Labels(values, b"")
    objects = values.astype(object, copy=False)
    missing = flags(map(is_missing, objects))
    return read_objects(objects, missing if mask is None else missing | mask)


def _read_times(values: Any, mask: Any, zone: Any) -> Vector:
    unit, count = np.datetime_data(values.dtype)
    if values.dtype.kind == "M" and unit in ("Y", "M", "generic"):
        values = values.astype("datetime64[D]")
    step = numpy_step(values.dtype)
    if step is None:
        # Months, or less than a nanosecond.
        missing = np.isnat(values) if mask is None else np.isnat(values) | mask
        return read_objects(object_array(values), missing)
    if values.dtype.kind == "M":
        return Numbers(values, Scale("datetime" if step % DAY else "date", step, zone), mask)
    return Numbers(values, Scale("interval", step), mask, UNITS.get(unit, "") if count == 1 else "")
