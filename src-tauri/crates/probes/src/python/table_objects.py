"""Columns of Python objects, whose own class says how they are written, matched and ordered."""

from __future__ import annotations

import datetime
import enum
import itertools
import operator
import sys
from collections.abc import Callable, Collection
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .bindings import is_a
from .notation import DAY, EPOCH, nanoseconds_of
from .table import COMPARISONS, Library, described
from .table_scale import MICROSECOND, Scale
from .table_vectors import Opaque, Vector, factorized, flags, ranks_by, ranks_of, texts_passing
from .values import LARGEST_EXACT_INTEGER, cell, cut_middle, safe_repr

np = Library("numpy")
# Classes of these modules are written by `str`, and built from that text with no other effect.
SPELLED_MODULES = ("fractions", "ipaddress", "pathlib", "uuid")
UTC_EPOCH = EPOCH.replace(tzinfo=datetime.timezone.utc)


def read_objects(values: Any, missing: Any) -> Vector:
    """`values` is an array of objects."""
    present = values[~missing]
    classes = set(map(type, present))
    if all(issubclass(each, str) for each in classes):
        return Text(np.where(missing, None, values))
    scale = scale_of(classes, present)
    column: Vector
    if scale:
        column = Quantities(np.where(missing, None, values), scale)
    elif len(classes) == 1 and is_a_key(present[0]):
        column = Labels(np.where(missing, None, values), present[0])
    else:
        column = Opaque(len(values), values.__getitem__, lambda: missing)
    if Fraction in classes and scale:
        column.class_name = "Fraction"
    elif len(classes) == 1 and not scale and not _is_nested(present[0]):
        column.class_name = type(present[0]).__name__
    return column


def is_missing(value: Any) -> bool:
    if isinstance(value, (float, complex, Decimal)) or is_a(value, "numpy", "generic"):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def scale_of(classes: set[type], present: Any) -> Scale | None:
    """`None` unless all the values are numbers, or all times of one kind."""
    kinds = {_kind_of(each) for each in classes}
    if kinds == {"integer", "floating"}:
        whole = (x for x in present if isinstance(x, (int, np.integer)))
        is_wide = any(abs(int(x)) > LARGEST_EXACT_INTEGER for x in whole)
        return Scale("decimal" if is_wide else "floating")
    if kinds - {"integer"} in ({"decimal"}, {"fraction"}):
        return Scale("decimal")
    kind = kinds.pop() if len(kinds) == 1 else ""
    if kind in ("boolean", "integer", "floating", "date"):
        return Scale(kind, DAY if kind == "date" else 1)
    step = 1 if any(hasattr(each, "as_unit") for each in classes) else MICROSECOND
    if kind == "interval":
        return Scale(kind, step)
    if kind in ("datetime", "time"):
        has_zone = {value.tzinfo is not None for value in present}
        if has_zone == {False} or (has_zone == {True} and kind == "datetime"):
            return Scale(kind, step, present[0].tzinfo)
    return None


def _kind_of(held: type) -> str:
    kinds: list[tuple[Any, str]] = [
        ((bool, np.bool_), "boolean"),
        (np.timedelta64, ""),
        ((int, np.integer), "integer"),
        ((float, np.floating), "floating"),
        (Decimal, "decimal"),
        (Fraction, "fraction"),
        (datetime.datetime, "datetime"),
        (datetime.date, "date"),
        (datetime.time, "time"),
        (datetime.timedelta, "interval"),
    ]
    return next((kind for bases, kind in kinds if issubclass(held, bases)), "")


def _is_nested(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, (str, bytes, enum.Enum))


def is_a_key(value: Any) -> bool:
    """Whether its class says which of its values are the same."""
    held: Any = type(value)
    compares = isinstance(value, enum.Enum) or held.__eq__ is not object.__eq__
    return compares and held.__hash__ is not None and not _is_nested(value)


def _nones(values: Any) -> Any:
    return flags(map(operator.is_, values, itertools.repeat(None)))


class Quantities(Vector):
    """Numbers or times, with `None` where one is missing."""

    def missing(self) -> Any:
        return _nones(self.values)

    def numbers(self) -> Any:
        convert = self.converter()
        numbers = [0 if value is None else convert(value) for value in self.values.tolist()]
        if self.kind == "decimal":
            return np.array(numbers, object)
        try:
            return np.array(numbers, "float64" if self.kind == "floating" else "int64")
        except OverflowError:
            return np.array(numbers, object)

    def converter(self) -> Callable[[Any], Any]:
        step, epoch = self.scale.step, EPOCH if self.scale.zone is None else UTC_EPOCH
        first_day = EPOCH.toordinal()

        def instant(value: Any) -> int:
            # pandas' own subtraction is limited to 292 years.
            elapsed = nanoseconds_of(datetime.datetime.__sub__(value, epoch))
            return int((elapsed + getattr(value, "nanosecond", 0)) // step)

        converters: dict[str, Callable[[Any], Any]] = {
            "floating": float,
            "decimal": _as_exact,
            "date": lambda value: value.toordinal() - first_day,
            "datetime": instant,
            "time": lambda value: instant(datetime.datetime.combine(EPOCH, value)),
            "interval": lambda value: nanoseconds_of(value) // step,
        }
        return converters.get(self.kind, int)

    def cells(self, limit: int) -> list[Any]:
        return [str(x) if isinstance(x, Fraction) else cell(x, limit) for x in self.values]


def _as_exact(number: Any) -> Any:
    if isinstance(number, (Decimal, Fraction)):
        return number
    return Decimal(str(number)) if isinstance(number, (float, np.floating)) else int(number)


class Text(Vector):
    """Whatever is no string is missing."""

    def __init__(self, values: Any) -> None:
        super().__init__(values, Scale("string"))

    def missing(self) -> Any:
        if self.values.dtype.kind == "U":
            return np.zeros(len(self), bool)
        return ~flags(map(isinstance, self.values, itertools.repeat(str)))

    def texts(self) -> list[str]:
        return _as_texts(self.values.tolist())

    def ranks(self) -> Any:
        codes, distinct = factorized(self.values.tolist())
        return ranks_by(_as_texts(distinct))[codes]

    def passing(self, test: str, operands: list[Any]) -> Any:
        return texts_passing(self.texts(), test, operands)

    def cells(self, limit: int) -> list[Any]:
        items = self.values.tolist()
        return [cell(item, limit) if isinstance(item, str) else None for item in items]


def _as_texts(items: list[Any]) -> list[str]:
    return [item if isinstance(item, str) else "" for item in items]


class Labels(Vector):
    """Values of one class that are shown as text, but grouped and ordered as that class has it."""

    def __init__(self, values: Any, sample: Any) -> None:
        is_span = is_a(sample, "pandas", "Period", "Interval")
        super().__init__(values, Scale("string" if is_span else "object"))
        self.sample = sample
        self.class_name = type(sample).__name__
        self.whole = self

    def is_ordered(self) -> bool:
        try:
            return not self.sample < self.sample
        except Exception:
            return False

    def items(self) -> list[Any]:
        return list(self.values.tolist())

    def missing(self) -> Any:
        return _nones(self.items())

    def distinct(self) -> tuple[Any, Any]:
        """A code for each row, and the values that the codes stand for."""
        return factorized([self.sample if item is None else item for item in self.items()])

    def ascending(self, distinct: Any) -> Any:
        return sorted(range(len(distinct)), key=distinct.__getitem__)

    def spelled(self, value: Any) -> str:
        if isinstance(value, enum.Enum) or _is_spelled(value):
            return str(value)
        shown = cell(value, sys.maxsize)
        return shown if isinstance(shown, str) else safe_repr(value)

    def parsed(self, text: str) -> Any:
        """Raises unless the class is known to read that text."""
        sample: Any = self.sample
        if isinstance(sample, enum.Enum):
            return type(sample)[text]
        if isinstance(sample, bytes):
            return text.encode()
        if is_a(sample, "pandas", "Period"):
            return type(sample)(text, sample.freq)
        if _is_spelled(sample):
            return type(sample)(text)
        raise ValueError(text)

    def compared(self, distinct: Any, test: str, bound: Any) -> Any:
        return flags(COMPARISONS[test](value, bound) for value in distinct)

    def facts(self) -> dict[str, Any]:
        if self.kind == "string":
            return super().facts()
        return {**super().facts(), "formatted": True, "ordered": self.is_ordered()}

    def texts(self) -> list[str]:
        return ["" if gap else self.spelled(x) for x, gap in zip(self.items(), self.missing())]

    def cells(self, limit: int) -> list[Any]:
        rows = zip(self.texts(), self.missing())
        return [None if gap else cut_middle(text, limit) for text, gap in rows]

    def ranks(self) -> Any:
        try:
            codes, distinct = self.distinct()
            if self.is_ordered():
                order = self.ascending(distinct)
            else:
                order = sorted(range(len(distinct)), key=lambda at: self.spelled(distinct[at]))
        except Exception as error:
            raise self.refusal(f"cannot be put in order: {described(error)}") from error
        return np.append(ranks_of(order), 0)[codes]

    def passing(self, test: str, operands: list[Any]) -> Any:
        codes, distinct = self.distinct()
        if test in COMPARISONS:
            bound = self.bound(operands[0])
            try:
                passes = self.compared(distinct, test, bound)
            except Exception as error:
                raise self.refusal(f"cannot be compared: {described(error)}") from error
        else:
            if test != "contains":
                operands = [text for operand in operands for text in self.spellings(operand)]
            passes = texts_passing([self.spelled(value) for value in distinct], test, operands)
        return np.append(passes, False)[codes]

    def spellings(self, text: str) -> list[str]:
        try:
            return [text, self.spelled(self.parsed(text))]
        except Exception:
            return [text]

    def bound(self, text: str) -> Any:
        for value in self.whole.distinct()[1]:
            if self.spelled(value) == text:
                return value
        try:
            return self.parsed(text)
        except Exception:
            example = self.spelled(self.sample)[:80]
            problem = f"compares only with values like its own, such as `{example}`, not `{text}`"
            raise self.refusal(problem) from None


def _is_spelled(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] in SPELLED_MODULES
