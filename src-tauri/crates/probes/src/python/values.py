"""The user's values as JSON data, within a budget of characters."""

from __future__ import annotations

import bisect
import collections
import datetime
import decimal
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from .bindings import is_a, is_users, repr_of
from .notation import NANOSECONDS, iso, nanoseconds_of, numpy_step, polars_clock, shortest_float

DEEPEST = 40
LARGEST_EXACT_INTEGER = 2**53
PREVIEW_BYTES = 500
SEQUENCES = (list, tuple, range, collections.deque, set, frozenset)
# A `repr` from one of these may abridge, but is not written to hide.
FRANK_MODULES = ("builtins", "collections", "numpy", "pandas", "polars", "pyarrow")
NUMBER = re.compile(r"\d+\.?\d*(?:e[-+]?\d+)?", re.IGNORECASE)


def cell(value: Any, limit: int = 2000, nan_is_missing: bool = False) -> Any:
    """One cell of a table. Long text loses its middle; other long values give a preview."""
    if isinstance(value, str) and not _may_hide(value):
        return cut_middle(value, limit)
    data = _Encoder(limit).node(value, nan_is_missing)
    text = _overlong(data, limit)
    return data if text is None else {"truncated": True, "preview": text[:limit]}


def encode(value: Any, limit: int) -> tuple[Any, bool]:
    """The value, or `{truncated, preview}` if it is too long, and whether anything was cut."""
    encoder = _Encoder(limit)
    data = encoder.node(value)
    text = _overlong(data, limit)
    if text is None:
        return data, encoder.has_cut
    stand_in = {"truncated": True, "preview": text[: min(limit, PREVIEW_BYTES)]}
    while len(as_json(stand_in).encode(errors="surrogatepass")) > PREVIEW_BYTES:
        stand_in["preview"] = str(stand_in["preview"])[:-8]
    return stand_in, True


def _overlong(data: Any, limit: int) -> str | None:
    text = as_json(data) if isinstance(data, (str, list, dict)) else ""
    return text if len(text) > limit else None


def as_json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def cut_middle(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return text[:half] + cut_note(len(text) - 2 * half) + text[len(text) - half :]


def cut_note(characters: int) -> str:
    return f"\n[... {characters} characters left out ...]\n"


class _Encoder:
    """The budget is charged no more than is written, so what is left out lies past the preview."""

    def __init__(self, limit: int) -> None:
        self.left = limit
        self.has_cut = False
        self.ancestors: list[int] = []

    def node(self, value: Any, nan_is_missing: bool = False) -> Any:
        self.left -= 1
        if id(value) in self.ancestors or len(self.ancestors) > DEEPEST:
            self.has_cut = True
            return "<cycle>" if id(value) in self.ancestors else "<nested too deeply>"
        room = max(self.left, 0) + 1
        self.ancestors.append(id(value))
        data = self.container(value)
        self.ancestors.pop()
        is_read_inside = issubclass(type(value), (str, dict, *SEQUENCES))
        if data is None:
            is_bytes = type(value) in (bytes, bytearray)
            data = _scalar(value[:room] if is_bytes else value, nan_is_missing)
        if is_read_inside and _may_hide(value):
            shown = safe_repr(value)
            if not _shows(shown, data, minds_all=is_users(type(value))):
                data, self.left = shown, room - 1
        if isinstance(data, str):
            data = data[:room]
            self.left -= len(data)
        return data

    def container(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self.mapping(value.items())
        if isinstance(value, SEQUENCES):
            return self.sequence(value)
        if is_a(value, "numpy", "ndarray", "void"):
            if value.ndim:
                return self.sequence(value.A if is_a(value, "numpy", "matrix") else value)
            fields = value.dtype.names
            return fields and self.mapping((field, value[field]) for field in fields)
        if is_a(value, "pandas", "DataFrame"):
            return self.mapping(_pandas_columns(value))
        if is_a(value, "pandas", "Series") and _has_labels(value):
            return self.mapping(zip(value.index, value.array), nan_is_missing=True)
        if is_a(value, "pandas", "Series", "Index"):
            return self.sequence(_pandas_cells(value), nan_is_missing=True)
        if is_a(value, "pandas.api.extensions", "ExtensionArray"):
            return self.sequence(value, nan_is_missing=True)
        if is_a(value, "polars", "DataFrame"):
            return self.mapping((column.name, column) for column in value.get_columns())
        if is_a(value, "polars", "Series"):
            return self.sequence(polars_items(value.head(max(self.left, 0) + 1)))
        if is_a(value, "pyarrow", "Table", "RecordBatch"):
            return self.mapping(zip(value.schema.names, value.columns))
        if is_a(value, "pyarrow", "Array", "ChunkedArray"):
            return self.sequence(arrow_item(item) for item in value)
        return None

    def sequence(self, items: Iterable[Any], nan_is_missing: bool = False) -> list[Any]:
        encoded = []
        for item in items:
            encoded.append(self.node(item, nan_is_missing))
            if self.left < 0:
                break
        return encoded

    def mapping(self, pairs: Iterable[tuple[Any, Any]], nan_is_missing: bool = False) -> Any:
        names, values = [], []
        for key, item in pairs:
            name = self.node(key)
            names.append(name if isinstance(name, str) else json.dumps(name, ensure_ascii=False))
            values.append(self.node(item, nan_is_missing))
            if self.left < 0:
                break
        if len(set(names)) < len(names):
            return {"names": names, "values": values}
        return dict(zip(names, values))


def _may_hide(value: Any) -> bool:
    """Whether it has a `repr` that was written for its class, which might leave something out."""
    owner, function = repr_of(type(value))
    # A named tuple's is made by `collections`.
    module = getattr(function, "__module__", owner.__module__)
    return str(module).partition(".")[0] not in FRANK_MODULES


def _shows(shown: str, data: Any, minds_all: bool) -> bool:
    """Whether a `repr` gives away what `data` does. It may round numbers and abridge arrays.

    A library's results leave out figures for brevity, so there only text counts as hidden.
    """
    numbers = sorted(float(number) for number in NUMBER.findall(shown))

    def is_shown(leaf: Any) -> bool:
        if isinstance(leaf, str):
            return (
                leaf in ("NaN", "Inf", "-Inf") or leaf in shown or str.__repr__(leaf)[1:-1] in shown
            )
        if leaf is None or isinstance(leaf, bool) or not minds_all:
            return True
        nearest = bisect.bisect_left(numbers, abs(leaf) * 0.999 - 1e-8)
        return nearest < len(numbers) and numbers[nearest] <= abs(leaf) * 1.001 + 1e-8

    return all(map(is_shown, _leaves(data, with_keys=minds_all)))


def _leaves(data: Any, with_keys: bool, is_inside: bool = False) -> Iterator[Any]:
    if isinstance(data, dict):
        data = [*data, *data.values()] if with_keys else list(data.values())
    if not isinstance(data, list):
        yield data
        return
    is_array = is_inside and all(isinstance(item, (int, float)) for item in data)
    for item in data[:1] if is_array else data:
        yield from _leaves(item, with_keys, True)


def polars_items(series: Any) -> Iterable[Any]:
    """Python's own types would lose nanoseconds and far years, and add digits to narrow floats."""
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype.is_float() and dtype != pl.Float64:
        code = "f" if dtype == pl.Float32 else "e"
        return (None if number is None else shortest_float(number, code) for number in series)
    if dtype == pl.Struct and dtype.fields:
        names = series.struct.fields
        fields = zip(*(polars_items(series.struct.field(name)) for name in names))
        rows = zip(series.is_null(), fields)
        return (None if is_null else dict(zip(names, row)) for is_null, row in rows)
    if not dtype.is_temporal():
        return (item for item in series)
    kind, step, zone = polars_clock(dtype)
    return (None if n is None else iso(kind, n * step, zone) for n in series.to_physical())


def arrow_item(item: Any) -> Any:
    if not item.is_valid:
        return None
    if is_a(item, "pyarrow", "ListScalar") and not is_a(item, "pyarrow", "MapScalar"):
        return item.values
    if is_a(item, "pyarrow", "StructScalar"):
        return {name: arrow_item(field) for name, field in item.items()}
    if is_a(item, "pyarrow", "FloatScalar"):
        return shortest_float(item.as_py(), "f")
    if is_a(item, "pyarrow", "TimestampScalar"):
        return iso("datetime", item.value * NANOSECONDS[item.type.unit], item.type.tz)
    if is_a(item, "pyarrow", "DurationScalar"):
        return iso("interval", item.value * NANOSECONDS[item.type.unit])
    return item.as_py()


def _pandas_columns(frame: Any) -> Iterator[tuple[Any, Any]]:
    if _has_labels(frame):
        for level, name in enumerate(frame.index.names):
            fallback = "index" if frame.index.nlevels == 1 else f"level_{level}"
            yield fallback if name is None else name, frame.index.get_level_values(level)
    for name, column in frame.items():
        yield name, column.array


def _pandas_cells(column: Any) -> Any:
    return column if is_a(column, "pandas", "MultiIndex") else column.array


def _has_labels(table: Any) -> bool:
    """Whether the index says more than each row's position."""
    index = table.index
    positions = sys.modules["pandas"].RangeIndex(len(index))
    return bool(len(index)) and not (index.names == [None] and index.equals(positions))


def _scalar(value: Any, nan_is_missing: bool) -> Any:
    if is_a(value, "numpy", "ndarray"):
        value = value[()]
    if is_a(value, "numpy", "generic"):
        value = _from_numpy(value)
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        # `str` refuses integers of thousands of digits.
        return int(value) if abs(value) <= LARGEST_EXACT_INTEGER else str(decimal.Decimal(value))
    if isinstance(value, float):
        if math.isnan(value):
            return None if nan_is_missing else "NaN"
        return float(value) if math.isfinite(value) else "Inf" if value > 0 else "-Inf"
    if isinstance(value, decimal.Decimal):
        if value.is_nan():
            return _scalar(math.nan, nan_is_missing)
        number = float(value)
        is_exact = decimal.Decimal(repr(number)) == value and (
            abs(number) <= LARGEST_EXACT_INTEGER or decimal.Decimal.from_float(number) == value
        )
        return _scalar(number, nan_is_missing) if is_exact else str(value)
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return iso("interval", nanoseconds_of(value))
    if is_a(value, "pandas", "Period", "Interval") or is_a(value, "uuid", "UUID"):
        return str(value)
    return safe_repr(value)


def _from_numpy(value: Any) -> Any:
    kind = value.dtype.kind
    if kind == "f":
        # By way of its text, so that a 32-bit 0.1 stays 0.1.
        return value.item() if value.itemsize == 8 else float(str(value))
    if kind == "M":
        return None if value != value else str(value)
    if kind == "m":
        step = numpy_step(value.dtype)
        if value != value or step is None:
            return None if value != value else str(value)
        return iso("interval", int(value.astype("int64")) * step)
    return value.item()


def safe_repr(value: Any) -> str:
    try:
        return repr(value)
    except Exception as error:
        return f"<{type(value).__name__} whose repr raised {type(error).__name__}>"
