"""Groups and sorts vectors."""

from __future__ import annotations

import functools
from fractions import Fraction
from typing import Any

from .table import Library, MemoryTable
from .table_scale import Scale, between, exact
from .table_vectors import (
    Coded,
    Numbers,
    Vector,
    dense,
    deviations,
    exact_sums,
    members_of,
    object_array,
)

np = Library("numpy")
COUNTS = Scale("integer")
# Up to so many, sorting each group is quicker than sorting all rows.
FEW_GROUPS = 10_000


class VectorTable(MemoryTable):
    def grouped(self, keys: list[Any], aggregates: list[tuple[Any, str]], count: int) -> list[Any]:
        groups = Groups(keys, count)
        return groups.keys() + [groups.aggregate(*aggregate) for aggregate in aggregates]

    def ordered(self, keys: list[tuple[Any, bool]], count: int) -> Any:
        """Narrows to the leading rows key by key, so that only those need sorting."""
        tied, room = np.arange(len(keys[0][0])), count
        leading: list[Any] = []
        for column, descending in keys:
            if len(tied) <= room:
                break
            ranks, missing = _sortable(column.take(tied if leading else None), descending)
            ahead, level = ~missing, missing
            if ahead.sum() >= room:
                last = np.partition(ranks[ahead], room - 1)[room - 1]
                ahead, level = ahead & (ranks < last), ahead & (ranks == last)
            leading.append(tied[ahead])
            tied, room = tied[level], room - int(ahead.sum())
        rows = np.sort(np.concatenate([*leading, tied[:room]]))
        arrays = []
        for column, descending in reversed(keys):
            ranks, missing = _sortable(column.take(rows), descending)
            arrays += [np.where(missing, 0, ranks), missing]
        return rows[np.lexsort(arrays)]


def _sortable(column: Vector, descending: bool) -> tuple[Any, Any]:
    ranks = column.ranks()
    if descending:
        ranks = -ranks if ranks.dtype.kind == "f" else ~ranks
    return ranks, column.missing()


def _ids_of(key: Vector) -> tuple[Any, int]:
    missing = key.missing()
    if not missing.any():
        return dense(key.ranks())
    places, count = dense(key.ranks()[~missing])
    ids = np.full(len(key), count)
    ids[~missing] = places
    return ids, count + 1


class Groups:
    """The rows that share their keys, in the order of those keys, with missing ones last."""

    def __init__(self, keys: list[Vector], num_rows: int) -> None:
        self.by = keys
        self.ids, self.count = np.zeros(num_rows, "intp"), 1
        for number, key in enumerate(keys):
            ids, count = _ids_of(key)
            self.ids, self.count = dense(self.ids * count + ids) if number else (ids, count)

    @functools.cached_property
    def members(self) -> Any:
        return members_of(self.ids, self.count)

    def keys(self) -> list[Vector]:
        taken = [key.take(self.members) for key in self.by]
        # So that a group of NaN and null is shown as neither.
        return [Coded(np.where(key.missing(), -1, np.arange(self.count)), key) for key in taken]

    def gathered(self, rows: Any) -> Any:
        """The rows group by group, and otherwise in the order given."""
        # NumPy sorts narrow integers in linear time.
        ids = self.ids.astype(np.min_scalar_type(self.count))[rows]
        return rows[np.argsort(ids, kind="stable")]

    def aggregate(self, column: Vector | None, function: str) -> Vector:
        if column is None:
            return Numbers(np.bincount(self.ids, minlength=self.count), COUNTS)
        stretches = Stretches(self, column)
        if function == "count":
            return Numbers(stretches.counts, COUNTS)
        if function == "distinct":
            rows = stretches.distinct_rows()
            return Numbers(np.bincount(self.ids[rows], minlength=self.count), COUNTS)
        if function in ("min", "max"):
            codes = np.where(stretches.is_filled, np.cumsum(stretches.is_filled) - 1, -1)
            return Coded(codes, column.take(stretches.extreme_rows(function)))
        if function == "mean":
            return means(stretches.sum(), stretches.counts)
        return {"sum": stretches.sum, "median": stretches.median, "sd": stretches.sd}[function]()


class Stretches:
    """A column's present values, laid out one group after the other."""

    def __init__(self, groups: Groups, column: Vector) -> None:
        self.groups, self.column = groups, column
        self.is_present = ~column.missing()
        self.ids = self.of_present(groups.ids)
        self.counts = np.bincount(self.ids, minlength=groups.count)
        self.is_filled = self.counts > 0
        self.sizes = self.counts[self.is_filled]
        self.starts = np.cumsum(self.sizes) - self.sizes

    @functools.cached_property
    def rows(self) -> Any:
        return np.flatnonzero(self.is_present)

    def of_present(self, by_row: Any) -> Any:
        return by_row if self.is_present.all() else by_row[self.is_present]

    def ascending(self, ranks: Any) -> Any:
        """The rows group by group, and within each by rank."""
        if len(self.sizes) > FEW_GROUPS:
            return self.groups.gathered(self.rows[np.argsort(ranks[self.rows])])
        rows = self.groups.gathered(self.rows)
        for stretch in np.split(rows, self.starts[1:]):
            stretch[:] = stretch[np.argsort(ranks[stretch])]
        return rows

    def distinct_rows(self) -> Any:
        ranks = self.column.ranks()
        rows = self.ascending(ranks)
        is_new = np.ones(len(rows), bool)
        is_new[1:] = ranks[rows[1:]] != ranks[rows[:-1]]
        is_new[self.starts] = True
        return rows[is_new]

    def extreme_rows(self, function: str) -> Any:
        rows = self.groups.gathered(self.rows)
        ranks = self.column.ranks()[rows]
        extremes = (np.minimum if function == "min" else np.maximum).reduceat(ranks, self.starts)
        hits = np.flatnonzero(ranks == np.repeat(extremes, self.sizes))
        return rows[hits[np.searchsorted(hits, self.starts)]]

    def numbers(self) -> Any:
        return self.column.numbers()[self.groups.gathered(self.rows)]

    def sum(self) -> Numbers:
        scale = COUNTS if self.column.kind == "boolean" else self.column.scale
        if scale.kind == "floating":
            totals = _float_sums(self.of_present(self.column.numbers()), self.ids, len(self.counts))
            return _spread(totals[self.is_filled], scale, self.is_filled)
        return _spread(exact_sums(self.column, self.numbers(), self.starts), scale, self.is_filled)

    def median(self) -> Numbers:
        scale, rows = self.column.scale, self.ascending(self.column.ranks())
        low, high = (
            self.column.take(rows[self.starts + middle]).numbers()
            for middle in ((self.sizes - 1) // 2, self.sizes // 2)
        )
        if scale.kind not in ("decimal", "interval"):
            halves = low.astype("float64") / 2 + high.astype("float64") / 2
            return _spread(halves, Scale("floating"), self.is_filled)
        medians = [between(*pair, Fraction(1, 2)) for pair in zip(low.tolist(), high.tolist())]
        return _spread(object_array(medians), scale, self.is_filled)

    def sd(self) -> Numbers:
        figures = deviations(self.numbers(), self.starts, self.sizes)
        return _figures(figures.tolist(), self.column.scale, self.is_filled)


def _float_sums(numbers: Any, ids: Any, count: int) -> Any:
    """By group, with no sort and in about twice a float's precision.

    Each number is split at the last digit of its group's total, so the high parts add up exactly.
    """
    numbers = numbers.astype("float64", copy=False)
    bounds = 4 * np.bincount(ids, np.abs(numbers), count)
    can_split = np.isfinite(bounds)
    shifts = np.where(can_split, bounds, 0)[ids]
    parts = numbers + shifts
    parts -= shifts
    high = np.bincount(ids, parts, count)
    low = np.bincount(ids, np.subtract(numbers, parts, out=parts), count)
    return high + np.where(can_split, low, 0)


def means(totals: Numbers, counts: Any) -> Numbers:
    is_filled = ~totals.missing()
    numbers, sizes = totals.numbers()[is_filled], counts[is_filled]
    if totals.kind in ("integer", "floating"):
        return _spread((numbers / sizes).astype("float64"), Scale("floating"), is_filled)
    figures = [exact(total) / size for total, size in zip(numbers.tolist(), sizes.tolist())]
    return _figures(figures, totals.scale, is_filled)


def _figures(figures: list[Any], scale: Scale, is_filled: Any) -> Numbers:
    """Computed on the scale of a column, and given as floats or rounded durations."""
    if scale.kind != "interval":
        floats = [float(exact(x) * Fraction(scale.step)) for x in figures]
        return _spread(np.array(floats, "float64"), Scale("floating"), is_filled)
    step = scale.figure_step
    ticks = [round(exact(x) * scale.step / step) if x == x else x for x in figures]
    return _spread(object_array(ticks), Scale("interval", step), is_filled)


def _spread(figures: Any, scale: Scale, is_filled: Any) -> Numbers:
    """A figure for each group, from those of the groups that have values."""
    values = np.zeros(len(is_filled), figures.dtype)
    values[is_filled] = figures
    is_undefined = values != values
    values[is_undefined] = 0
    return Numbers(values, scale, ~is_filled | is_undefined)
