"""An Arrow dataset as a table. It is read in batches, and only what the answer needs is kept."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import Failure
from .table import COMPARISONS, Column, Library, Page, Query, Table
from .table_arrow import ArrowTable, read_arrow, take_rows
from .table_groups import COUNTS, Groups, Stretches, means
from .table_lazy import lazy_total
from .table_scale import integer_range
from .table_vectors import Numbers

np = Library("numpy")
pa = Library("pyarrow")
pc = Library("pyarrow.compute")
BATCH_ROWS = 1 << 17
MOST_BYTES_HELD = 256 << 20


class Held(NamedTuple):
    """Some of the rows read so far. `totals` stand for all of them, by column and function."""

    rows: Any
    totals: dict[tuple[Any, str], Numbers]


class DatasetTable(Table):
    def __init__(self, name: str, dataset: Any) -> None:
        self.dataset = dataset
        super().__init__(name, dataset.schema.names)

    def column_at(self, position: int) -> Column:
        held = self.dataset.schema.types[position]
        # A dictionary's levels are in the files.
        plain = held.value_type if pa.types.is_dictionary(held) else held
        column = read_arrow(pa.chunked_array([], plain))
        column.type_name = str(held)
        return column

    def page(self, query: Query) -> Page:
        end = query.offset + query.limit + 1
        parts: list[Held] = []
        count, size, room = 0, 0, end + BATCH_ROWS
        for rows in self.batches(query):
            parts.append(Held(rows, self.totals(query, rows)))
            count, size = count + len(rows), size + rows.nbytes
            if not (query.is_grouped or query.sort) and count >= end:
                break
            if count > room or size > MOST_BYTES_HELD:
                parts = [self.reduced(query, _joined(parts), end)]
                count, size = len(parts[0].rows), parts[0].rows.nbytes
                room = 2 * count + BATCH_ROWS
                if size > MOST_BYTES_HELD // 2:
                    raise self.too_large()
        held = _joined(parts)
        table = ArrowTable(self.name, held.rows)
        if query.is_grouped:
            columns = self.grouped(query, table, held)
            return table.paged(query, columns.__getitem__, None, len(columns[0]))
        fetched = max(0, min(len(held.rows), end) - query.offset)
        return Page(table.page(query._replace(filters=[])).columns, lazy_total(query, fetched))

    def batches(self, query: Query) -> Iterator[Any]:
        """The rows that pass the filters, after a table of none."""
        labels = query.sources() or self.labels[:1]
        names = self.dataset.schema.names
        fields = {label: pc.field(names[self.positions[label]]) for label in labels}
        tests = [self.pushed(fields[each["column"]], each) for each in query.filters]
        tests = [test for test in tests if test is not None]
        scanner = self.dataset.scanner(
            columns=fields,
            filter=functools.reduce(operator.and_, tests) if tests else None,
            batch_size=BATCH_ROWS,
            batch_readahead=1,
            fragment_readahead=1,
        )
        yield pa.Table.from_batches([], scanner.projected_schema)
        for batch in scanner.to_batches():
            rows = pa.Table.from_batches([batch])
            passed = ArrowTable(self.name, rows).matching(query.filters)
            if len(rows if passed is None else passed):
                yield rows if passed is None else _taken(rows, passed)

    def pushed(self, field: Any, each: dict[str, Any]) -> Any:
        """A filter by which Arrow can skip files, where it means just what ours does."""
        column, test, operands = self.column(each["column"]), each["test"], each["operands"]
        held = self.dataset.schema.types[self.positions[each["column"]]]
        with contextlib.suppress(pa.ArrowException, ValueError):
            if test == "in" and str(held) in ("string", "large_string"):
                return field.isin(pa.array(operands, held))
            is_whole = column.kind in ("integer", "date", "datetime")
            if is_whole and operands and not pa.types.is_dictionary(held):
                limits = integer_range(held.bit_width, pa.types.is_unsigned_integer(held))
                test, ticks = column.scale.whole_test(test, operands, *limits)
                wanted = pa.array(ticks, held)
                if test in COMPARISONS:
                    return COMPARISONS[test](field, wanted[0])
                return field.isin(wanted) if test == "in" else None
        return None

    def totals(self, query: Query, rows: Any) -> dict[tuple[Any, str], Numbers]:
        """What each row adds to the counts and sums."""
        table, totals = ArrowTable(self.name, rows), {}
        for label, function in ((each["column"], each["fn"]) for each in query.aggregates):
            if label is None:
                totals[label, "count"] = Numbers(np.ones(len(rows), "int64"), COUNTS)
            elif function in ("count", "sum", "mean"):
                column: Any = table.values(label)
                totals[label, "count"] = Numbers((~column.missing()).astype("int64"), COUNTS)
                if function != "count":
                    numbers = column.numbers()
                    # Joined to signed ones, these would become floats.
                    numbers = numbers.astype(object) if numbers.dtype == "uint64" else numbers
                    totals[label, "sum"] = Numbers(numbers, column.scale, column.missing())
        return totals

    def reduced(self, query: Query, held: Held, end: int) -> Held:
        """Fewer rows, for which the query has the same answer."""
        table = ArrowTable(self.name, held.rows)
        if not query.is_grouped:
            by = [(table.values(each["column"]), each["descending"]) for each in query.sort]
            return Held(_taken(held.rows, np.sort(table.ordered(by, end))), {}) if by else held
        if any(each["fn"] in ("median", "sd") for each in query.aggregates):
            return held
        groups = _groups(query, table)
        kept = [groups.members]
        for each in query.aggregates:
            if each["fn"] in ("min", "max", "distinct"):
                column: Any = table.values(each["column"])
                values = Stretches(groups, column)
                is_extreme = each["fn"] != "distinct"
                kept.append(
                    values.extreme_rows(each["fn"]) if is_extreme else values.distinct_rows()
                )
        rows = np.concatenate(kept)
        extra = len(rows) - groups.count
        totals = {
            key: _padded(Stretches(groups, terms).sum(), extra)
            for key, terms in held.totals.items()
        }
        return Held(_taken(held.rows, rows), totals)

    def grouped(self, query: Query, table: ArrowTable, held: Held) -> list[Any]:
        groups = _groups(query, table)
        sums = {key: Stretches(groups, terms).sum() for key, terms in held.totals.items()}

        def figure(label: Any, function: str) -> Any:
            if function == "count":
                return Numbers(sums[label, "count"].numbers(), COUNTS)
            if function in ("sum", "mean"):
                total, counts = sums[label, "sum"], sums[label, "count"].numbers()
                return total if function == "sum" else means(total, counts)
            column: Any = table.values(label)
            return groups.aggregate(column, function)

        return groups.keys() + [figure(each["column"], each["fn"]) for each in query.aggregates]

    def too_large(self) -> Failure:
        return Failure(
            "INVALID_ARGUMENT",
            f"`{self.name}` is a dataset, and this query would hold too much of it in memory. "
            "Add filters, or do without median, sd, a large offset or very many groups.",
        )


def _groups(query: Query, table: ArrowTable) -> Groups:
    keys: list[Any] = [table.values(label) for label in query.group_by]
    return Groups(keys, table.num_rows)


def _taken(rows: Any, positions: Any) -> Any:
    columns = [take_rows(column, positions) for column in rows.columns]
    return pa.Table.from_arrays(columns, schema=rows.schema)


def _joined(parts: list[Held]) -> Held:
    def total(terms: list[Numbers]) -> Numbers:
        missing = np.concatenate([each.missing() for each in terms])
        return Numbers(np.concatenate([each.values for each in terms]), terms[-1].scale, missing)

    totals = {key: total([part.totals[key] for part in parts]) for key in parts[0].totals}
    return Held(pa.concat_tables([part.rows for part in parts]), totals)


def _padded(total: Numbers, extra: int) -> Numbers:
    values = np.concatenate([total.values, np.zeros(extra, total.values.dtype)])
    return Numbers(values, total.scale, np.concatenate([total.missing(), np.ones(extra, bool)]))
