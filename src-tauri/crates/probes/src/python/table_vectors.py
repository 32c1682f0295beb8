"""Columns on which NumPy computes. Those of pandas, Arrow and NumPy are all read as these."""

from __future__ import annotations

import abc
import copy
import decimal
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from . import Failure
from .table import COMPARISONS, MOST_LEVELS, Library, Values, level_facts, level_rank
from .table_scale import MOST_DIGITS, Scale, exact, float_operands
from .values import cell

np = Library("numpy")
Same = TypeVar("Same", bound="Vector")


class Vector(Values):
    """Nothing is converted until it is needed, and then only the rows that were taken."""

    def __init__(self, values: Any, scale: Scale) -> None:
        self.values = values
        self.scale = scale

    @abc.abstractmethod
    def missing(self) -> Any:
        """One boolean a row."""

    def numbers(self) -> Any:
        """On the column's scale, and anything where missing. Python's own, if 64 bits won't do."""
        raise self.refusal("cannot be compared")

    def ranks(self) -> Any:
        """Machine numbers that are equal and ordered as the values are."""
        numbers = self.numbers()
        if numbers.dtype.kind != "O":
            return numbers
        codes, distinct = factorized(numbers.tolist())
        return ranks_by(distinct)[codes]

    def passing(self, test: str, operands: list[Any]) -> Any:
        """One boolean a row, and either where missing."""
        numbers = self.numbers()
        kind = numbers.dtype.kind
        if kind == "O":
            wanted = [self.scale.in_steps(operand) for operand in operands]
            if test in COMPARISONS:
                return COMPARISONS[test](numbers, wanted[0])
            return flags(map(set(wanted).__contains__, numbers)) == (test == "in")
        if kind == "f":
            operands = float_operands(operands, numbers.itemsize)
            numbers = numbers.astype(np.promote_types(numbers.dtype, "float64"), copy=False)
        else:
            limits = np.iinfo(numbers.dtype)
            test, operands = self.scale.whole_test(test, operands, limits.min, limits.max)
        held = np.array(operands, numbers.dtype)
        if test in COMPARISONS:
            return COMPARISONS[test](numbers, held[0])
        return np.isin(numbers, held, invert=test == "not_in")

    def pick(self, rows: Any) -> Any:
        return self.values[rows]

    def __len__(self) -> int:
        return len(self.values)

    def take(self: Same, rows: Any) -> Same:
        if rows is None:
            return self
        taken = copy.copy(self)
        taken.values = self.pick(np.asarray(rows, "intp"))
        return taken

    def cells(self, limit: int) -> list[Any]:
        numbers = self.numbers()
        # NumPy's own scalars know how few digits a narrow float has.
        items = numbers if numbers.dtype.kind == "f" else numbers.tolist()
        return [None if gap else self.scale.cell(x) for x, gap in zip(items, self.missing())]

    def texts(self) -> list[str]:
        return [str(shown) for shown in self.cells(sys.maxsize)]

    def matching(self, test: str, operands: list[Any]) -> Any:
        missing = self.missing()
        if test in ("is_missing", "not_missing"):
            return np.flatnonzero(missing if test == "is_missing" else ~missing)
        return np.flatnonzero(self.passing(test, operands) & ~missing)

    def present(self) -> Vector:
        missing = self.missing()
        return self.take(np.flatnonzero(~missing)) if missing.any() else self

    def tally(self) -> tuple[Values, Values]:
        ids, count = dense(self.ranks())
        return self.take(members_of(ids, count)), Numbers(np.bincount(ids), Scale("integer"))

    def statistic(self, figure: str) -> Any:
        if figure in ("min", "max"):
            is_numeric = self.kind not in ("string", "object")
            order = self.numbers() if is_numeric else self.ranks()
            return self.take([order.argmin() if figure == "min" else order.argmax()]).cells(100)[0]
        start, size = np.array([0]), np.array([len(self)])
        if figure == "sd":
            return self.scale.figure(deviations(self.numbers(), start, size).tolist()[0])
        return self.scale.figure(exact(sums(self.numbers(), start).tolist()[0]) / len(self))

    def ranked(self, ranks: list[int]) -> list[Any]:
        numbers = self.numbers()
        if numbers.dtype.kind == "O":
            ascending = sorted(numbers.tolist())
            return [ascending[rank] for rank in ranks]
        picked = np.partition(numbers, ranks)[ranks]
        return (
            [float(str(x)) for x in picked] if picked.dtype.kind == "f" else list(picked.tolist())
        )


class Numbers(Vector):
    """A NumPy array of booleans, numbers or times."""

    def __init__(self, values: Any, scale: Scale, mask: Any = None, unit: str = "") -> None:
        super().__init__(values, scale)
        self.mask = mask
        self.unit = unit

    def facts(self) -> dict[str, Any]:
        return {**super().facts(), **({"unit": self.unit} if self.unit else {})}

    def take(self, rows: Any) -> Numbers:
        taken = super().take(rows)
        if rows is not None and self.mask is not None:
            taken.mask = self.mask[np.asarray(rows, "intp")]
        return taken

    def missing(self) -> Any:
        if self.values.dtype.kind not in "fmM":
            return np.zeros(len(self), bool) if self.mask is None else self.mask
        return np.isnan(self.values) if self.mask is None else np.isnan(self.values) | self.mask

    def numbers(self) -> Any:
        stored = {"b": "uint8", "m": "int64", "M": "int64"}.get(self.values.dtype.kind)
        return self.values.view(stored) if stored else self.values


class Coded(Vector):
    """Each row is a position in `levels`, or -1 where it is missing."""

    def __init__(self, codes: Any, levels: Vector) -> None:
        super().__init__(codes, levels.scale)
        self.levels = levels
        self.class_name = levels.class_name

    def codes(self) -> Any:
        return self.values

    def spread(self, by_level: Any, filler: Any = 0) -> Any:
        return np.concatenate([by_level, np.full(1, filler, by_level.dtype)])[self.codes()]

    def facts(self) -> dict[str, Any]:
        return self.levels.facts()

    def missing(self) -> Any:
        return self.spread(self.levels.missing(), True)

    def numbers(self) -> Any:
        return self.spread(self.levels.numbers())

    def ranks(self) -> Any:
        return self.spread(self.levels.ranks())

    def passing(self, test: str, operands: list[Any]) -> Any:
        return self.spread(self.levels.passing(test, operands))

    def cells(self, limit: int) -> list[Any]:
        codes = self.codes()
        shown = iter(self.levels.take(codes[codes >= 0]).cells(limit))
        return [next(shown) if code >= 0 else None for code in codes]


class Categories(Coded):
    """Levels that have no order, or another than their own, count as text."""

    def __init__(self, codes: Any, levels: Vector, is_ordered: bool) -> None:
        super().__init__(codes, levels)
        self.is_ordered = is_ordered
        if levels.kind not in ("string", "object") and is_ordered:
            ranks = levels.ranks()
            if (ranks[1:] < ranks[:-1]).any():
                self.scale = Scale("string")
        elif levels.kind == "object":
            self.scale = Scale("string")

    def facts(self) -> dict[str, Any]:
        first = self.levels.take(range(min(len(self.levels), MOST_LEVELS))).cells(100)
        return {**Vector.facts(self), **level_facts(first, len(self.levels), self.is_ordered)}

    def ranks(self) -> Any:
        if self.is_ordered:
            return self.codes()
        if self.kind == self.levels.kind:
            return super().ranks()
        texts = self.levels.texts()
        return self.spread(ranks_by(texts))

    def passing(self, test: str, operands: list[Any]) -> Any:
        if self.kind == "string" and self.is_ordered and test in COMPARISONS:
            return COMPARISONS[test](self.codes(), level_rank(self.levels.texts(), operands[0]))
        if self.kind == self.levels.kind:
            return super().passing(test, operands)
        return self.spread(texts_passing(self.levels.texts(), test, operands))


class Opaque(Vector):
    """Nested or mixed values, which can be shown, counted and tested for being missing."""

    def __init__(self, count: int, item: Callable[[int], Any], gaps: Callable[[], Any]) -> None:
        super().__init__(range(count), Scale("object"))
        self.item = item
        self.gaps = gaps

    def pick(self, rows: Any) -> Any:
        return rows if isinstance(self.values, range) else self.values[rows]

    def missing(self) -> Any:
        return self.gaps() if isinstance(self.values, range) else self.gaps()[self.values]

    def ranks(self) -> Any:
        """In no order, so only for counting."""
        try:
            return factorized([self.item(int(row)) for row in self.values])[0]
        except TypeError:
            raise Failure("FAILED", "Its values cannot be hashed, so none are tallied.") from None

    def cells(self, limit: int) -> list[Any]:
        rows = zip(self.values, self.missing())
        return [None if gap else cell(self.item(int(row)), limit) for row, gap in rows]


def flags(answers: Any) -> Any:
    return np.fromiter(answers, bool)


def texts_passing(texts: list[str], test: str, operands: list[str]) -> Any:
    if test == "contains":
        return flags(operands[0] in text for text in texts)
    if test in COMPARISONS:
        return flags(COMPARISONS[test](text, operands[0]) for text in texts)
    return flags(map(set(operands).__contains__, texts)) == (test == "in")


def factorized(items: list[Any]) -> tuple[Any, list[Any]]:
    """Each item's position among the distinct ones, by Python's own equality, and those."""
    codes = {item: code for code, item in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(codes.__getitem__, items), "intp", len(items)), list(codes)


def ranks_of(ascending: Any) -> Any:
    """Turns the positions in sorted order into each position's place in that order."""
    ranks = np.zeros(len(ascending), "intp")
    ranks[np.asarray(ascending, "intp")] = np.arange(len(ascending))
    return ranks


def ranks_by(keys: Any) -> Any:
    """Each key's place in the order that Python sorts them in."""
    return ranks_of(sorted(range(len(keys)), key=keys.__getitem__))


def dense(ranks: Any) -> tuple[Any, int]:
    """The same order in the numbers from 0, with none left out, and how many those are."""
    if len(ranks) and ranks.dtype.kind in "iu":
        low, high = int(ranks.min()), int(ranks.max())
        if high - low <= len(ranks) and high < 2**63:
            offsets = np.subtract(ranks, low, dtype="int64", casting="unsafe")
            is_used = np.bincount(offsets) > 0
            places = offsets if is_used.all() else (np.cumsum(is_used) - 1)[offsets]
            return places, int(is_used.sum())
    distinct, ids = np.unique(ranks, return_inverse=True)
    return ids, len(distinct)


def members_of(ids: Any, count: int) -> Any:
    """The first row of each group."""
    members = np.zeros(count, "intp")
    members[ids[::-1]] = np.arange(len(ids) - 1, -1, -1)
    return members


def sums(numbers: Any, starts: Any) -> Any:
    """Of the stretches that begin at `starts`: exact, or for floats in the widest precision."""

    def add(terms: Any, dtype: Any) -> Any:
        if len(starts) == 1:
            return np.add.reduce(terms, dtype=dtype, keepdims=True)
        return np.add.reduceat(terms, starts, dtype=dtype)

    if numbers.dtype.kind == "f":
        return add(numbers, np.longdouble).astype("float64")
    if numbers.dtype.kind == "O":
        return add(numbers, object)
    if magnitude(numbers) * len(numbers) < 2**63:
        return add(numbers, "int64")
    high, low = (add(half, "int64").astype(object) for half in np.divmod(numbers, 2**32))
    return high * 2**32 + low


def exact_sums(column: Vector, numbers: Any, starts: Any) -> Any:
    context = decimal.getcontext()
    context.clear_flags()
    totals = sums(numbers, starts)
    if context.flags[decimal.Inexact]:
        raise column.refusal(f"has no exact sum within {MOST_DIGITS} digits")
    return totals


def deviations(numbers: Any, starts: Any, sizes: Any) -> Any:
    """The standard deviation of each stretch."""
    if numbers.dtype.kind == "O" or (numbers.dtype.kind != "f" and magnitude(numbers) > 2**53):
        # Large numbers may differ only in digits that a float lacks.
        numbers = numbers.astype(object) - np.repeat(numbers[starts].astype(object), sizes)
    floats = numbers.astype("float64")
    floats -= np.repeat(sums(floats, starts) / sizes, sizes)
    return np.sqrt(sums(floats * floats, starts) / (sizes - 1))


def magnitude(integers: Any) -> int:
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0)))


def object_array(items: Any) -> Any:
    """`np.array` would look inside the items."""
    items = list(items)
    array = np.empty(len(items), object)
    for position, item in enumerate(items):
        array[position] = item
    return array
