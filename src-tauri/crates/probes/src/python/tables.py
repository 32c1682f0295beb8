"""Describes, queries and summarises the user's tables. The app has checked each query's types."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from .table import Column, MemoryTable, Query, Table, Unreadable, Values, or_unreadable
from .table_scale import own_arithmetic
from .table_sources import is_part, names_are_values, open_table
from .values import as_json
from .variables import resolve

SHORTEST_CELL_LIMIT = 500
GOLDEN_RATIO = 0.6180339887498949


@own_arithmetic()
def layout(name: str, path: Sequence[str] = ()) -> dict[str, Any]:
    table = open_table(name, path)
    return {
        "num_rows": table.num_rows,
        "columns": table.labels,
        "index_columns": table.index_labels,
        "names_are_values": names_are_values(name, path),
        "is_part": is_part(name, path),
        "library": type(resolve([name, *path])).__module__.partition(".")[0],
    }


@own_arithmetic()
def describe(
    name: str, wanted: list[str], most_columns: int, path: Sequence[str] = ()
) -> dict[str, Any]:
    table = open_table(name, path)
    shown = table.index_labels + table.labels
    return {
        "num_columns": len(shown),
        "leading": [_schema(table, table.column(label)) for label in shown[:most_columns]],
        "wanted": [_schema(table, table.column(label)) for label in dict.fromkeys(wanted)],
    }


@own_arithmetic()
def query(
    name: str, max_characters: int, path: Sequence[str] = (), **clauses: Any
) -> dict[str, Any]:
    columns, total = open_table(name, path).page(Query(**clauses))
    cell_count = sum(map(len, columns))
    limit = max(SHORTEST_CELL_LIMIT, max_characters // (2 * cell_count or 1))
    cells, notes = [], []
    for column in columns:
        shown = or_unreadable(functools.partial(column.cells, limit), column.label, len(column))
        if isinstance(shown, Unreadable):
            column, shown = shown, shown.cells(limit)
        if isinstance(column, Unreadable):
            notes.append(f"`{column.label}` is null here, as it cannot be read: {column.error}")
        cells.append(shown)
    rows = []
    for row in zip(*cells):
        rows.append(list(row))
        max_characters -= len(as_json(row))
        if max_characters < 0:
            break
    return {"rows": rows, "total_rows": total, "notes": notes}


@own_arithmetic()
def summarise(
    name: str,
    columns: list[str],
    offset: int,
    most_columns: int,
    most_commonest: int,
    sampling: dict[str, int],
    path: Sequence[str] = (),
) -> dict[str, Any]:
    table = open_table(name, path)
    for label in columns:
        table.position(label)
    labels = (columns or table.labels)[offset : offset + most_columns]
    count, sample = table.num_rows or 0, None
    is_huge = count > sampling["most_rows"] or count * len(labels) > sampling["most_cells"]
    if is_huge and count > sampling["rows"]:
        sample = _spread(sampling["rows"], count)
    return {
        "num_rows": table.num_rows,
        "num_columns": len(table.labels),
        "index_columns": table.index_labels,
        "sampled_rows": sample and len(sample),
        "columns": [
            _profile(table, table.column(label), sample, most_commonest) for label in labels
        ],
    }


def _schema(table: Table, column: Column) -> dict[str, Any]:
    facts = or_unreadable(column.facts)
    return {
        "name": column.label,
        "position": table.positions[column.label],
        "kind": column.kind,
        "type_name": column.type_name[:100],
        "time_zone": column.scale.zone_name,
        **(facts.facts() if isinstance(facts, Unreadable) else facts),
    }


def _spread(size: int, count: int) -> list[int]:
    """One row from each of `size` stretches, out of step with any cycle and with no random seed."""
    stretch = count / size
    starts = [math.floor(number * stretch) for number in range(size)] + [count]
    return [
        start + math.floor(number * GOLDEN_RATIO % 1 * (starts[number + 1] - start))
        for number, start in enumerate(starts[:-1])
    ]


def _profile(
    table: Table, column: Column, sample: list[int] | None, most_commonest: int
) -> dict[str, Any]:
    profile = _schema(table, column)
    if isinstance(table, MemoryTable) and isinstance(column, Values):
        failed = or_unreadable(lambda: _add_figures(profile, table, column, sample, most_commonest))
        profile.update({} if failed is None else failed.facts())
    return profile


def _add_figures(
    profile: dict[str, Any],
    table: MemoryTable,
    column: Values,
    sample: list[int] | None,
    most_commonest: int,
) -> None:
    present = column.present()
    profile["missing"] = table.num_rows - len(present)
    sampled = present if sample is None else column.take(sample).present()
    distinct, counts = sampled.tally()
    profile["distinct"] = len(distinct)
    if column.kind == "object" and not profile.get("formatted"):
        return
    profile["commonest"] = _commonest(table, distinct, counts, most_commonest)
    if column.kind == "string":
        profile["empty"] = len(sampled.matching("in", [""]))
    elif column.kind == "boolean":
        profile["trues"] = len(present.matching("in", [1]))
    elif column.kind == "object":
        if len(present) and profile["ordered"] and sample is None:
            profile.update(min=distinct.statistic("min"), max=distinct.statistic("max"))
    elif len(present):
        for figure in ("min", "max", "mean"):
            profile[figure] = present.statistic(figure)
        if len(sampled):
            profile["quartiles"] = _quartiles(sampled)
        if len(sampled) > 1 and column.kind in ("integer", "floating", "decimal"):
            profile["stdev"] = sampled.statistic("sd")


def _quartiles(present: Values) -> list[Any]:
    places = [Fraction(quarter * (len(present) - 1), 4) for quarter in (1, 2, 3)]
    numbers = present.ranked([end(place) for end in (math.floor, math.ceil) for place in places])
    neighbours = zip(numbers[:3], numbers[3:], places)
    return [present.scale.quantile(low, high, place % 1) for low, high, place in neighbours]


def _commonest(
    table: MemoryTable, distinct: Values, counts: Values, most: int
) -> list[dict[str, Any]]:
    if len(distinct) > most:
        repeated = counts.matching("gt", [1])
        distinct, counts = distinct.take(repeated), counts.take(repeated)
    top = table.ordered([(counts, True), (distinct, False)], most)
    pairs = zip(*(each.take(top).cells(100) for each in (distinct, counts)))
    return [{"value": value, "count": count} for value, count in pairs]
