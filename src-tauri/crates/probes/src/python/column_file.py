"""The file in which a table passes between languages. It needs no package to read or write.

All numbers are little-endian. The file holds the counts of rows and of columns (int32), then for
each column:

- the texts: name, type, detail, unit
- one byte a row, 1 where the value is missing
- for a factor, the texts of its levels
- the values: texts for `string`, else as `LAYOUTS` says, with anything in a missing one's place

Texts are their count (int32), their size (float64), and then each in UTF-8 with a closing NUL.
A factor holds codes from 0, and its detail may be `ordered`. A date counts days from 1970.
A datetime, duration or time counts `unit`s; a datetime's detail is its zone, or empty for none.
A string whose detail is a precision and a scale, as in `18,2`, spells decimals for SQL.
"""

from __future__ import annotations

import array
import datetime
import struct
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, BinaryIO, NamedTuple

from . import Failure
from .notation import DAY, NANOSECONDS
from .table import Column, Library, MemoryTable, Table
from .table_arrow import ArrowNumbers, ArrowVector
from .table_polars import PolarsColumn
from .table_vectors import Categories, Vector, magnitude
from .values import LARGEST_EXACT_INTEGER

np = Library("numpy")
pd = Library("pandas")
pl = Library("polars")
LAYOUTS = {
    "boolean": "b",
    "int32": "i",
    "int64": "q",
    "double": "d",
    "factor": "i",
    "date": "i",
    "datetime": "q",
    "duration": "q",
    "time": "q",
}
TYPES_OF_KINDS = {"floating": "double", "interval": "duration"}
ROWS_AT_ONCE = 1 << 20


class Parts(NamedTuple):
    type: str
    missing: Any
    values: Iterable[Any]
    detail: str = ""
    unit: str = ""
    levels: Sequence[str] = ()
    note: str = ""


def write_table(table: Table, file: BinaryIO, for_sql: bool) -> list[str]:
    """Gives a note on each column that does not arrive as it was."""
    if not isinstance(table, MemoryTable):
        raise Failure(
            "NOT_A_TABLE",
            f"`{table.name}` is lazy, and is never collected whole. "
            "Collect the part that you need into a data frame, and copy that.",
        )
    labels = table.index_labels + table.labels
    file.write(struct.pack("<ii", table.num_rows, len(labels)))
    notes = []
    for label in labels:
        try:
            parts = _parts(table.column(label), for_sql)
            _write_column(label, parts, file)
        except (ValueError, OverflowError) as error:
            raise Failure(
                "UNSUPPORTED",
                f"Column `{label}` of `{table.name}` cannot be copied to another language: "
                f"{error}. Convert or drop it in a new variable, and copy that.",
            ) from error
        if parts.note:
            notes.append(parts.note)
    return notes


def _write_column(label: str, parts: Parts, file: BinaryIO) -> None:
    _write_texts([label, parts.type, parts.detail, parts.unit], file)
    file.write(parts.missing)
    if parts.type == "factor":
        _write_texts(parts.levels, file)
    if parts.type == "string":
        _write_texts(list(parts.values), file)
    else:
        file.writelines(parts.values)


def _parts(column: Column, for_sql: bool) -> Parts:
    facts = column.facts()
    if column.kind == "object" and (not facts.get("formatted") or column.class_name == "bytes"):
        held = f"values of the class {column.class_name}" if column.class_name else ""
        raise ValueError(facts.get("error") or f"it holds {held or 'nested or mixed values'}")
    if isinstance(column, PolarsColumn):
        parts = _polars_parts(column)
    else:
        assert isinstance(column, Vector)
        parts = _vector_parts(column)
    if parts.type == "exact":
        return _exact_parts(column, parts, for_sql)
    if parts.type == "datetime":
        return parts._replace(detail=column.scale.zone_name or "")
    if parts.type == "string" and column.class_name:
        return parts._replace(note=f"{column.class_name} column `{column.label}` is now text")
    return parts


def _vector_parts(column: Vector) -> Parts:
    kind, missing = column.kind, column.missing()
    if isinstance(column, Categories):
        # Arrow allows a level twice, and one that is missing.
        texts, gaps = column.levels.texts(), column.levels.missing()
        levels = list(dict.fromkeys(text for text, gap in zip(texts, gaps) if not gap))
        places = {level: place for place, level in enumerate(levels)}
        codes = column.spread(np.array([places.get(text, 0) for text in texts], "<i4"))
        detail = "ordered" if column.is_ordered else ""
        return Parts("factor", missing.tobytes(), [codes], detail, levels=levels)
    if kind in ("string", "object"):
        return Parts("string", missing.tobytes(), column.texts())
    numbers, step, unit = column.numbers(), column.scale.step, ""
    if kind == "floating":
        if isinstance(column, ArrowNumbers) and column.shows_nan:
            missing = ArrowVector.missing(column)
        return Parts("double", missing.tobytes(), [np.ascontiguousarray(numbers, "<d")])
    numbers = np.where(missing, 0, numbers)
    if kind == "decimal" or (kind == "integer" and _is_beyond_int64(numbers)):
        return Parts("exact", missing.tobytes(), numbers.tolist())
    type_name = TYPES_OF_KINDS.get(kind, kind)
    if kind == "integer":
        type_name = _integer_type(numbers.dtype.kind == "u", numbers.itemsize)
    elif kind != "boolean":
        unit = next(unit for unit, size in NANOSECONDS.items() if step % size == 0)
        ratio = Fraction(step, DAY if kind == "date" else NANOSECONDS[unit])
        if magnitude(numbers) * ratio >= 2 ** (31 if kind == "date" else 63):
            raise OverflowError("it holds a time that is out of range")
        numbers = numbers.astype("int64") * ratio.numerator // ratio.denominator
    packed = np.ascontiguousarray(numbers, "<" + LAYOUTS[type_name])
    return Parts(type_name, missing.tobytes(), [packed], unit=unit)


def _polars_parts(column: PolarsColumn) -> Parts:
    kind, values = column.kind, column.values
    missing = bytes(values.is_null().to_list())
    if values.dtype in (pl.Categorical, pl.Enum):
        is_enum = values.dtype == pl.Enum
        texts = values.cast(pl.String)
        levels = (
            values.dtype.categories if is_enum else texts.drop_nulls().unique().sort()
        ).to_list()
        codes = _packed(texts.cast(pl.Enum(levels)).to_physical(), "factor")
        return Parts("factor", missing, codes, "ordered" if is_enum else "", levels=levels)
    if kind == "string":
        return Parts(kind, missing, column.plain(values).fill_null(""))
    if kind == "decimal" or (kind == "integer" and _is_beyond_int64(values.fill_null(0))):
        return Parts("exact", missing, values.to_physical().fill_null(0).to_list())
    type_name = TYPES_OF_KINDS.get(kind, kind)
    if kind == "integer":
        bits = int(str(values.dtype).rpartition("Int")[2])
        type_name = _integer_type(values.dtype.is_unsigned_integer(), bits // 8)
    numbers = values.cast(pl.Float64) if type_name == "double" else values.to_physical()
    unit = getattr(values.dtype, "time_unit", "ns" if kind == "time" else "")
    return Parts(type_name, missing, _packed(numbers, type_name), unit=unit)


def _is_beyond_int64(integers: Any) -> bool:
    return len(integers) > 0 and not -(2**63) <= int(integers.min()) <= int(integers.max()) < 2**63


def _exact_parts(column: Column, stored: Parts, for_sql: bool) -> Parts:
    """Decimals and very large integers, in the first form that keeps different values apart."""
    missing, numbers = stored.missing, [number * column.scale.step for number in stored.values]
    named = f"{column.class_name or column.kind} column `{column.label}`"
    if for_sql and (shape := _decimal_shape(numbers)):
        return Parts("string", missing, [format(Decimal(x), "f") for x in numbers], shape)
    floats = [float(number) for number in numbers]
    is_wide = any(abs(number) > LARGEST_EXACT_INTEGER for number in numbers)
    if is_wide and all(abs(number) < 2**63 and number == int(number) for number in numbers):
        return Parts("int64", missing, [array.array("q", map(int, numbers))])
    if column.kind == "decimal" and len(set(floats)) == len(set(numbers)):
        packed = [array.array("d", floats)]
        return Parts("double", missing, packed, note=f"{named} is now floating-point")
    note = f"{named} is now text, as no number type here holds all its digits"
    return Parts("string", missing, map(str, numbers), note=note)


def _decimal_shape(numbers: list[Any]) -> str:
    """The precision and scale of a DECIMAL that holds them all, or nothing."""
    if not all(isinstance(x, int) or (isinstance(x, Decimal) and x.is_finite()) for x in numbers):
        return ""
    decimals = list(map(Decimal, numbers))
    places = max([0, *(-int(each.as_tuple().exponent) for each in decimals)])
    digits = places + max([1, *(each.adjusted() + 1 for each in decimals if each)])
    return next((f"{precision},{places}" for precision in (18, 38) if digits <= precision), "")


def _integer_type(is_unsigned: bool, size: int) -> str:
    return "int32" if size < 4 or (size == 4 and not is_unsigned) else "int64"


def _packed(numbers: Any, type_name: str) -> Iterable[Any]:
    """polars gives no buffer without NumPy, which it does not need."""
    filled = numbers.fill_null(False if type_name == "boolean" else 0)
    for start in range(0, len(filled), ROWS_AT_ONCE):
        yield array.array(LAYOUTS[type_name], filled.slice(start, ROWS_AT_ONCE).to_list())


def _write_texts(texts: Sequence[str], file: BinaryIO) -> None:
    data = "\0".join([*texts, ""]).encode()
    if data.count(0) != len(texts):
        raise ValueError("it holds text with a NUL character")
    file.write(struct.pack("<id", len(texts), len(data)))
    file.write(data)


def read_table(file: BinaryIO) -> list[tuple[str, Parts]]:
    """`missing` and `values` are NumPy arrays."""
    num_rows, num_columns = struct.unpack("<ii", file.read(8))
    columns = []
    for _ in range(num_columns):
        label, type_name, detail, unit = _read_texts(file)
        missing = np.fromfile(file, "?", num_rows)
        levels = _read_texts(file) if type_name == "factor" else []
        if type_name == "string":
            values = np.array(_read_texts(file), object)
        else:
            values = np.fromfile(file, "<" + LAYOUTS[type_name], num_rows)
        columns.append((label, Parts(type_name, missing, values, detail, unit, levels)))
    return columns


def _read_texts(file: BinaryIO) -> list[str]:
    count, size = struct.unpack("<id", file.read(12))
    return file.read(int(size)).decode().split("\0")[:count]


def as_pandas(parts: Parts, for_sql: bool) -> Any:
    """A time with a zone is given in UTC. `for_sql` picks the dtypes that DuckDB reads best.

    There a duration is a count of its unit.
    """
    values: Any = parts.values
    missing = parts.missing
    if parts.type == "factor":
        codes = np.where(missing, -1, values)
        return pd.Categorical.from_codes(codes, parts.levels, ordered=bool(parts.detail))
    if parts.type == "string":
        values[missing] = None
        return pd.Series(values, dtype=object) if for_sql else values
    if parts.type == "double":
        return np.where(missing, np.nan, values)
    if parts.type == "boolean":
        return pd.arrays.BooleanArray(values != 0, missing) if missing.any() else values != 0
    if parts.type in ("int32", "int64") or (parts.type == "duration" and for_sql):
        return pd.arrays.IntegerArray(values, missing) if missing.any() else values
    ticks = np.where(missing, np.iinfo("int64").min, values.astype("int64"))
    if parts.type == "date":
        return ticks.view("M8[D]").astype("M8[s]" if for_sql else object)
    if parts.type == "duration":
        return ticks.view(f"m8[{parts.unit}]")
    times = pd.Series(ticks.view(f"M8[{parts.unit}]"))
    if parts.type == "time":
        return times if for_sql else times.dt.time.where(~missing, None)
    return times.dt.tz_localize(datetime.timezone.utc) if parts.detail else times
