"""A polars frame as a table. Columns are renamed, as `pl.col` reads some names as patterns."""

from __future__ import annotations

import copy
from fractions import Fraction
from typing import Any

from .notation import polars_clock
from .table import (
    COMPARISONS,
    MOST_LEVELS,
    Column,
    Library,
    MemoryTable,
    Values,
    level_facts,
    level_rank,
)
from .table_scale import Scale, decimal_scale, float_operands, integer_range
from .values import LARGEST_EXACT_INTEGER, cell, polars_items

pl = Library("polars")
KINDS = {
    "Boolean": "boolean",
    "String": "string",
    "Categorical": "string",
    "Enum": "string",
    "Null": "string",
}


class PolarsTable(MemoryTable):
    def __init__(self, name: str, held: Any) -> None:
        self.frame = held.to_frame() if isinstance(held, pl.Series) else held
        self.num_rows = self.frame.height
        super().__init__(name, self.frame.columns)

    def column_at(self, position: int) -> Column:
        return PolarsColumn(self.frame.to_series(position))

    def grouped(self, keys: list[Any], aggregates: list[tuple[Any, str]], count: int) -> list[Any]:
        grouping = Grouping(keys, aggregates)
        inputs = {name: column.plain(column.values) for name, column in grouping.inputs.items()}
        if not inputs:
            return [PolarsColumn(pl.Series([count]))] * len(aggregates)
        return grouping.columns(grouping.of_plain(pl.DataFrame(inputs)))

    def ordered(self, keys: list[tuple[Any, bool]], count: int) -> Any:
        by = {f"key{at}": key.plain(key.values).to_physical() for at, (key, _) in enumerate(keys)}
        descending = [descending for _, descending in keys]
        rows = pl.DataFrame(by).with_row_index("row")
        # Only the rows that lead by the first key need sorting.
        first = by["key0"].drop_nulls()
        if len(first) > count:
            last = (first.top_k(count) if descending[0] else first.bottom_k(count)).sort()
            rows = rows.filter(by["key0"] >= last[:1] if descending[0] else by["key0"] <= last[-1:])
        rows = rows.sort([*by, "row"], descending=[*descending, False], nulls_last=True)
        return rows["row"].head(count)


class PolarsColumn(Values):
    """With a `scale`, the values are computed ones on that scale."""

    def __init__(self, values: Any, scale: Scale | None = None) -> None:
        self.values = values.alias("values")
        self.dtype = values.dtype
        self.type_name = str(self.dtype).partition("(categories")[0]
        self.scale = scale or _scale_of(self.dtype)

    def facts(self) -> dict[str, Any]:
        if self.dtype != pl.Enum:
            return {}
        levels = self.dtype.categories
        return level_facts([cell(each, 100) for each in levels[:MOST_LEVELS]], len(levels), True)

    def __len__(self) -> int:
        return len(self.values)

    def holding(self, values: Any) -> PolarsColumn:
        other = copy.copy(self)
        other.values, other.dtype = values, values.dtype
        return other

    def take(self, rows: Any) -> PolarsColumn:
        return self if rows is None else self.holding(self.values.gather(rows))

    def cells(self, limit: int) -> list[Any]:
        if self.kind in ("decimal", "interval"):
            return [self.scale.cell(number) for number in self.values.to_physical()]
        return [cell(value, limit) for value in polars_items(self.values)]

    def may_exceed_floats(self) -> bool:
        if "Int128" in self.type_name or self.kind != "integer":
            return self.kind == "integer"
        return max(self.values.max() or 0, -(self.values.min() or 0)) > LARGEST_EXACT_INTEGER

    def plain(self, values: Any) -> Any:
        """A series or an expression of this column, as it is compared."""
        if self.kind == "string":
            return values if self.dtype == pl.Enum else values.cast(pl.String)
        if self.kind == "decimal":
            return values.to_physical()
        if self.kind != "floating":
            return values
        is_clean = isinstance(values, pl.Series) and not values.is_nan().any()
        return values if is_clean else values.fill_nan(None)

    def passes(self, held: Any, test: str, operands: list[Any]) -> Any:
        """An expression for the rows that pass."""
        values, dtype = self.plain(held), self.dtype
        if test in ("is_missing", "not_missing"):
            return values.is_null() if test == "is_missing" else values.is_not_null()
        if dtype == pl.Enum and test in COMPARISONS:
            rank = level_rank(dtype.categories.to_list(), operands[0])
            return COMPARISONS[test](values.to_physical(), rank)
        if self.kind == "string":
            values, wanted = values.cast(pl.String), pl.Series(operands, dtype=pl.String)
        elif self.kind == "floating":
            floats = float_operands(operands, _bits(dtype) // 8)
            values, wanted = values.cast(pl.Float64), pl.Series(floats, dtype=pl.Float64)
        else:
            stored = pl.UInt8 if self.kind == "boolean" else self.values[:0].to_physical().dtype
            limits = integer_range(_bits(stored), stored.is_unsigned_integer())
            test, operands = self.scale.whole_test(test, operands, *limits)
            wanted = pl.Series(operands, dtype=stored)
            # A column that is left as it is lets a scan skip the parts that cannot match.
            values, wanted = (
                (values, wanted.cast(dtype))
                if dtype.is_temporal()
                else (values.cast(stored), wanted)
            )
        if test == "contains":
            return values.str.contains(operands[0], literal=True)
        if test in COMPARISONS:
            return COMPARISONS[test](values, pl.lit(wanted).first())
        found = values.is_in(wanted)
        return (found if test == "in" else ~found) & values.is_not_null()

    def matching(self, test: str, operands: list[Any]) -> Any:
        passes = self.passes(pl.col("values"), test, operands)
        return self.values.to_frame().select(passes).to_series().arg_true()

    def present(self) -> PolarsColumn:
        return self.holding(self.plain(self.values).drop_nulls())

    def tally(self) -> tuple[Values, Values]:
        distinct, counts = self.values.value_counts().get_columns()
        return self.holding(distinct), PolarsColumn(counts)

    def statistic(self, figure: str) -> Any:
        numbers = self.values.to_physical()
        if figure in ("min", "max"):
            extreme = pl.Series([getattr(numbers, figure)()], dtype=numbers.dtype)
            return self.holding(extreme.cast(self.dtype)).cells(100)[0]
        if self.kind == "floating":
            return self.scale.figure(_figure_of(numbers.cast(pl.Float64), figure))
        # Large numbers may differ only in digits that a float lacks.
        origin = max(numbers.min(), min(numbers.max(), 0))
        offsets = numbers - pl.Series([origin], dtype=numbers.dtype) if origin else numbers
        number = Fraction(_figure_of(offsets.cast(pl.Float64), figure))
        return self.scale.figure(number + origin if figure == "mean" else number)

    def ranked(self, ranks: list[int]) -> list[Any]:
        return list(polars_items(self.values.to_physical().sort().gather(ranks)))


class Grouping:
    """Groups a frame, lazy or not, whose columns are named as in `inputs`."""

    def __init__(self, keys: list[PolarsColumn], aggregates: list[tuple[Any, str]]) -> None:
        self.inputs = {f"column{at}": key for at, key in enumerate(keys)}
        self.by = list(self.inputs)
        self.scales = {name: key.scale for name, key in self.inputs.items()}
        self.figures = []
        self.floats: list[str] = []
        self.guards: dict[str, Any] = {}
        for at, (column, function) in enumerate(aggregates, len(keys)):
            name = f"column{at}"
            figure, self.scales[name] = pl.len(), Scale("integer")
            if column is not None:
                self.inputs[name] = column
                figure, self.scales[name] = self.figure(name, column, function)
            self.figures.append(figure.alias(name))

    def figure(self, name: str, column: PolarsColumn, function: str) -> tuple[Any, Scale]:
        values, scale = pl.col(name), column.scale
        if function in ("count", "distinct"):
            counted = values.count() if function == "count" else values.drop_nulls().n_unique()
            return counted, Scale("integer")
        if function in ("min", "max"):
            if column.dtype == pl.Enum:
                return values.sort(descending=function == "max", nulls_last=True).first(), scale
            return getattr(values, function)(), scale
        numbers = values.to_physical()
        floats = numbers.cast(pl.Float64)
        if function == "sum" and scale.kind != "floating":
            total = self.exact(name, numbers, floats.abs().sum()).sum()
            scale = Scale("integer") if scale.kind == "boolean" else scale
            return pl.when(values.count() > 0).then(total), scale
        if function == "median" and scale.kind == "decimal":
            ascending = self.exact(name, numbers, floats.abs().max() * 2).drop_nulls().sort()
            count = values.count().cast(pl.Int64)
            low, high = (ascending.slice(at, 1).first() for at in ((count - 1) // 2, count // 2))
            return low + high, Scale("decimal", scale.step / 2)
        if function == "sd" and (scale.kind == "decimal" or column.may_exceed_floats()):
            # Large numbers may differ only in digits that a float lacks.
            wide = self.exact(name, numbers, floats.abs().max() * 2)
            floats = (wide - wide.min()).cast(pl.Float64)
        if function == "mean" and scale.kind == "decimal":
            figure = floats.sum() / (values.count() * float(1 / scale.step))
        else:
            figure = _figure_of(floats, function)
            figure = figure * float(scale.step) if scale.kind == "decimal" else figure
        if function == "sum":
            figure = pl.when(values.count() > 0).then(figure)
        if scale.kind != "interval":
            self.floats.append(name)
            return figure, Scale("floating")
        ticks = (figure.fill_nan(None) * (scale.step // scale.figure_step)).round().cast(_widest())
        return ticks, Scale("interval", scale.figure_step)

    def exact(self, name: str, numbers: Any, size: Any) -> Any:
        """polars wraps around in silence, so the `size` of what is computed is checked after."""
        self.guards[name] = size.alias(f"size of {name}")
        return numbers.cast(_widest(), strict=False)

    def applied(self, frame: Any) -> Any:
        """The groups in the order of their keys."""
        plain = [column.plain(pl.col(name)).alias(name) for name, column in self.inputs.items()]
        return self.of_plain(frame.select(plain) if plain else frame)

    def of_plain(self, frame: Any) -> Any:
        figures = [*self.figures, *self.guards.values()]
        frame = frame.group_by(self.by).agg(figures) if self.by else frame.select(figures)
        frame = frame.with_columns(
            *(pl.col(f"size of {name}").max() for name in self.guards),
            *(pl.col(name).fill_nan(None) for name in self.floats),
        )
        return frame.sort(self.by, nulls_last=True) if self.by else frame

    def columns(self, grouped: Any) -> list[PolarsColumn]:
        for name in self.guards:
            if (grouped[f"size of {name}"].max() or 0) > 0.999 * 2 ** (_bits(_widest()) - 1):
                raise self.inputs[name].refusal("holds numbers too large to add up exactly")
        return [PolarsColumn(grouped[name], scale) for name, scale in self.scales.items()]


def _scale_of(dtype: Any) -> Scale:
    if dtype.is_integer() or dtype.is_float():
        return Scale("integer" if dtype.is_integer() else "floating")
    if dtype.is_temporal():
        return Scale(*polars_clock(dtype))
    if dtype == pl.Decimal:
        return decimal_scale(dtype.scale)
    return Scale(KINDS.get(dtype.base_type().__name__, "object"))


def _figure_of(floats: Any, function: str) -> Any:
    return getattr(floats, "std" if function == "sd" else function)()


def _bits(dtype: Any) -> int:
    return int("".join(filter(str.isdigit, str(dtype))))


def _widest() -> Any:
    return getattr(pl, "Int128", pl.Int64)
