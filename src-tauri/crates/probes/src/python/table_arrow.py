"""An Arrow table, record batch or array as a table.

Arrays are built from buffers here, because `pyarrow.array` would import pandas into the session.
"""

from __future__ import annotations

import itertools
import uuid
from typing import Any

from .bindings import is_a
from .notation import DAY, NANOSECONDS
from .table import COMPARISONS, Column, Library
from .table_groups import VectorTable
from .table_objects import Labels
from .table_scale import Scale, decimal_scale
from .table_vectors import Categories, Opaque, Vector, ranks_of
from .values import arrow_item, cell

np = Library("numpy")
pa = Library("pyarrow")
pc = Library("pyarrow.compute")
TEXT_TYPES = ("string", "large_string", "string_view", "null")
# To take rows, Arrow first joins all the chunks. Up to so many, slices are cheaper.
FEW_ROWS = 1000


class ArrowTable(VectorTable):
    def __init__(self, name: str, held: Any) -> None:
        is_column = is_a(held, "pyarrow", "Array", "ChunkedArray")
        self.columns = [held] if is_column else held.columns
        self.num_rows = len(held)
        super().__init__(name, [""] if is_column else held.schema.names)

    def column_at(self, position: int) -> Column:
        column = read_arrow(self.columns[position])
        column.type_name = str(self.columns[position].type)
        return column


def read_arrow(values: Any, shows_nan: bool = True) -> Vector:
    if is_a(values, "pyarrow", "Array"):
        values = pa.chunked_array([values])
    held = values.type
    if scale := scale_of(held):
        return ArrowNumbers(values, scale, shows_nan)
    if str(held) in TEXT_TYPES:
        return ArrowText(values, Scale("string"))
    if pa.types.is_dictionary(held):
        return _read_dictionary(values)
    if str(held).startswith("run_end_encoded"):
        return read_arrow(pc.run_end_decode(values), shows_nan)
    if "binary" in str(held).partition("<")[0]:
        return ArrowLabels(values, b"")
    extension = getattr(held, "extension_name", "")
    if extension == "arrow.uuid":
        return ArrowLabels(values, uuid.UUID(int=0))
    column = Opaque(len(values), lambda row: arrow_item(values[row]), lambda: _nulls(values))
    column.class_name = extension
    return column


def scale_of(held: Any) -> Scale | None:
    types = pa.types
    if types.is_decimal(held):
        return decimal_scale(held.scale)
    if types.is_date(held):
        return Scale("date", DAY if held.bit_width == 32 else NANOSECONDS["ms"])
    if types.is_timestamp(held):
        return Scale("datetime", NANOSECONDS[held.unit], held.tz)
    if types.is_time(held) or types.is_duration(held):
        return Scale("time" if types.is_time(held) else "interval", NANOSECONDS[held.unit])
    if types.is_integer(held) or types.is_floating(held):
        return Scale("integer" if types.is_integer(held) else "floating")
    return Scale("boolean") if types.is_boolean(held) else None


def _read_dictionary(values: Any) -> Vector:
    held = values.type
    chunks = values.unify_dictionaries().chunks
    levels = read_arrow(chunks[0].dictionary if chunks else pa.chunked_array([], held.value_type))
    indices = pa.chunked_array([chunk.indices for chunk in chunks], held.index_type)
    codes = _stored(indices, str(held.index_type)).astype("int64")
    codes[_nulls(indices)] = -1
    return Categories(codes, levels, held.ordered)


class ArrowVector(Vector):
    def pick(self, rows: Any) -> Any:
        return take_rows(self.values, rows)

    def missing(self) -> Any:
        return _nulls(self.values)


class ArrowNumbers(ArrowVector):
    def __init__(self, values: Any, scale: Scale, shows_nan: bool) -> None:
        super().__init__(values, scale)
        self.shows_nan = shows_nan

    def missing(self) -> Any:
        nulls = super().missing()
        return nulls | np.isnan(self.numbers()) if self.kind == "floating" else nulls

    def numbers(self) -> Any:
        held = self.values.type
        if self.kind == "boolean":
            return _stored(self.values.cast(pa.uint8()), "uint8")
        if held.bit_width > 64:
            return self.wide_numbers(held.bit_width // 64)
        letter = "u" if pa.types.is_unsigned_integer(held) else "i"
        return _stored(
            self.values, f"{'f' if self.kind == 'floating' else letter}{held.byte_width}"
        )

    def wide_numbers(self, width: int) -> Any:
        """A decimal is an integer of several words, the least first. Most need only that one."""
        words = _stored(self.values, "int64", width).reshape(-1, width)
        words = np.where(self.missing()[:, None], 0, words)
        if (words[:, 1:] == words[:, :1] >> 63).all():
            return words[:, 0]
        numbers = words[:, -1].astype(object)
        for word in reversed(range(width - 1)):
            numbers = numbers * 2**64 + words[:, word].view("uint64").astype(object)
        return numbers

    def cells(self, limit: int) -> list[Any]:
        if self.kind != "floating" or not self.shows_nan:
            return super().cells(limit)
        return [None if gap else cell(x) for x, gap in zip(self.numbers(), _nulls(self.values))]


class ArrowText(ArrowVector):
    def pick(self, rows: Any) -> Any:
        return take_rows(self.values if len(rows) <= FEW_ROWS else self.plain(), rows)

    def plain(self) -> Any:
        return self.values.cast(pa.large_string())

    def texts(self) -> list[str]:
        return [text or "" for text in self.values.to_pylist()]

    def cells(self, limit: int) -> list[Any]:
        return [cell(text, limit) for text in self.values.to_pylist()]

    def ranks(self) -> Any:
        chunks = self.plain().dictionary_encode().chunks
        if not chunks:
            return np.zeros(0, "intp")
        # The chunks share one dictionary.
        order = _stored(pa.chunked_array([pc.sort_indices(chunks[-1].dictionary)]), "uint64")
        codes = _stored(pa.chunked_array([chunk.indices for chunk in chunks]), "int32")
        return np.append(ranks_of(order), 0).take(codes, mode="clip")

    def passing(self, test: str, operands: list[Any]) -> Any:
        values, wanted = self.plain(), text_array(operands)
        if test == "contains":
            return _trues(pc.match_substring(values, operands[0]))
        if test in COMPARISONS:
            names = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
            return _trues(pc.call_function(names[test], [values, wanted[0]]))
        return _trues(pc.is_in(values, value_set=wanted)) == (test == "in")


class ArrowLabels(ArrowVector, Labels):
    def items(self) -> list[Any]:
        return list(self.values.to_pylist())


def take_rows(values: Any, rows: Any) -> Any:
    if len(rows) <= FEW_ROWS or str(values.type).endswith("_view"):
        chunks = [chunk for row in rows.tolist() for chunk in values.slice(row, 1).chunks]
        return pa.chunked_array(chunks, values.type)
    return values.take(positions_array(rows))


def positions_array(rows: Any) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(rows, "int64"))
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer])


def text_array(texts: list[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.array([0, *itertools.accumulate(map(len, encoded))], "int64")
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def _stored(values: Any, dtype: str, width: int = 1) -> Any:
    """The numbers in the chunks' buffers, of which each value has `width`."""
    parts = [
        np.frombuffer(
            chunk.buffers()[1], dtype, len(chunk) * width, chunk.offset * chunk.type.byte_width
        )
        for chunk in values.chunks
        if len(chunk)
    ]
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, dtype), *parts])


def _trues(booleans: Any) -> Any:
    return _stored(booleans.cast(pa.uint8()), "uint8") != 0


def _nulls(values: Any) -> Any:
    return _trues(values.is_null())
