"""A pandas frame, series or index as a table."""

from __future__ import annotations

from typing import Any

from .bindings import is_a
from .table import COMPARISONS, Column, Library
from .table_arrow import read_arrow
from .table_groups import VectorTable
from .table_numpy import read_array
from .table_objects import Labels, Text, is_a_key, read_objects, scale_of
from .table_vectors import Categories, Coded, Opaque, Vector, object_array, ranks_of

np = Library("numpy")
pd = Library("pandas")


class PandasTable(VectorTable):
    def __init__(self, name: str, held: Any) -> None:
        if is_a(held, "pandas", "Index"):
            held = held.to_frame(index=False)
        self.frame = held.to_frame() if held.ndim == 1 else held
        index = held.index
        unnamed = "index" if index.nlevels == 1 else "level_{}"
        levels = [
            unnamed.format(level) if label is None else _label(label)
            for level, label in enumerate(index.names)
        ]
        only_counts = index.names == [None] and index.equals(pd.RangeIndex(len(index)))
        self.num_rows = len(index)
        super().__init__(name, list(map(_label, self.frame.columns)), levels, not only_counts)

    def column_at(self, position: int) -> Column:
        level, index = position - len(self.labels), self.frame.index
        if level >= 0 and is_a(index, "pandas", "MultiIndex"):
            held = index.levels[level]
            # `get_level_values` would make floats of integers that have a gap.
            column: Vector = Coded(index.codes[level], _read(held))
        else:
            held = index if level >= 0 else self.frame.iloc[:, position]
            column = _read(held)
        column.type_name = str(held.dtype)
        return column


def _read(held: Any) -> Vector:
    """`held` is a series or an index."""
    if is_a(held, "pandas", "RangeIndex"):
        # Asked for its values, it would keep them for good.
        return read_array(np.arange(held.start, held.stop, held.step))
    if isinstance(held.dtype, np.dtype):
        return _read_numpy(held.to_numpy())
    array, dtype = held.array, held.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return Categories(array.codes, _read(dtype.categories), bool(dtype.ordered))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return read_array(array.view("int64").view(f"datetime64[{dtype.unit}]"), zone=dtype.tz)
    if isinstance(dtype, pd.SparseDtype):
        return Sparse(array)
    if type(array) in (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray):
        return read_array(array._data, array._mask)
    if is_a(array, "pandas.arrays", "ArrowExtensionArray"):
        return read_arrow(array.__arrow_array__(), shows_nan=False)
    if isinstance(dtype, pd.StringDtype):
        return Text(np.asarray(array))
    return _read_extension(array)


def _read_numpy(values: Any) -> Vector:
    if values.dtype.kind != "O":
        return read_array(values)
    if pd.api.types.infer_dtype(values, skipna=True) == "string":
        return Text(values)
    return read_objects(values, pd.isna(values))


def _read_extension(array: Any) -> Vector:
    """By the items that it gives, never by the numbers that it keeps them in."""
    missing = np.asarray(array.isna(), bool)
    sample = "" if missing.all() else array[int(missing.argmin())]
    column: Vector
    if scale_of({type(sample)}, [sample]):
        column = read_objects(object_array(array), missing)
    elif is_a_key(sample):
        column = ExtensionLabels(array, sample)
    else:
        column = Opaque(len(array), array.__getitem__, lambda: missing)
    column.class_name = getattr(array.dtype.type, "__name__", "")
    if not is_a(array, "pandas.arrays", "PeriodArray", "IntervalArray"):
        column.class_name = type(array).__name__
    return column


class Sparse(Coded):
    """The levels are the stored values, and then the one that fills all other rows."""

    def __init__(self, array: Any) -> None:
        stored, fill = array.sp_values, array.fill_value
        self.stored_rows = array.sp_index.to_int_index().indices
        self.fill_code = -1 if pd.isna(fill) else len(stored)
        if self.fill_code >= 0:
            stored = np.concatenate([stored, np.array([fill], stored.dtype)])
        super().__init__(range(len(array)), _read_numpy(stored))

    def pick(self, rows: Any) -> Any:
        return rows if isinstance(self.values, range) else self.values[rows]

    def codes(self) -> Any:
        rows = np.arange(len(self)) if isinstance(self.values, range) else self.values
        places = np.searchsorted(self.stored_rows, rows)
        return np.where(np.append(self.stored_rows, -1)[places] == rows, places, self.fill_code)


class ExtensionLabels(Labels):
    """Asks the array, through the methods that pandas requires of every extension."""

    def __init__(self, array: Any, sample: Any) -> None:
        super().__init__(array, sample)
        self.formatter = array._formatter(boxed=True)
        is_span = is_a(array, "pandas.arrays", "PeriodArray", "IntervalArray")
        if is_span or isinstance(sample, str):
            self.scale, self.formatter = self.scale._replace(kind="string"), str

    def pick(self, rows: Any) -> Any:
        return self.values.take(rows)

    def items(self) -> list[Any]:
        return list(self.values)

    def missing(self) -> Any:
        return np.asarray(self.values.isna(), bool)

    def distinct(self) -> tuple[Any, Any]:
        codes, distinct = self.values.factorize()
        return codes, distinct

    def is_ordered(self) -> bool:
        try:
            self.array_of([self.sample, self.sample]).argsort()
        except Exception:
            return False
        return True

    def ascending(self, distinct: Any) -> Any:
        return distinct.argsort()

    def spelled(self, value: Any) -> str:
        return str(self.formatter(value))

    def parsed(self, text: str) -> Any:
        if isinstance(self.sample, str):
            return self.array_of([text])[0]
        return type(self.values)._from_sequence_of_strings([text], dtype=self.values.dtype)[0]

    def compared(self, distinct: Any, test: str, bound: Any) -> Any:
        joined = type(distinct)._concat_same_type([distinct, self.array_of([bound])])
        codes, merged = joined.factorize()
        ranks = ranks_of(merged.argsort())[codes]
        return COMPARISONS[test](ranks[:-1], ranks[-1])

    def array_of(self, items: list[Any]) -> Any:
        return type(self.values)._from_sequence(items, dtype=self.values.dtype)


def _label(name: object) -> str:
    if isinstance(name, tuple):
        return ".".join(str(part) for part in name if str(part))
    return str(name)
