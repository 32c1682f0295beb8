"""A DuckDB relation as a table. A query becomes a relation on top of it, with a limit.

Neither a name nor a text is put into SQL: columns go by position, and texts in hexadecimal.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import threading
import uuid
from typing import Any

from .bindings import attributes_of, is_a, user_variables
from .notation import DAY, iso, shortest_float
from .table import MOST_LEVELS, Column, Library, Page, Query, Table, level_facts, level_rank
from .table_lazy import check_not_running, lazy_total, thread_name
from .table_scale import MICROSECOND, Scale, decimal_scale, float_operands, integer_range
from .values import cell

duckdb = Library("duckdb")
OPERATORS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64, "hugeint": 128}
ZONED = "timestamp with time zone"
SCALES = {
    "boolean": Scale("boolean"),
    "float": Scale("floating"),
    "double": Scale("floating"),
    "varchar": Scale("string"),
    "enum": Scale("string"),
    "date": Scale("date", DAY),
    "time": Scale("time", MICROSECOND),
    "interval": Scale("interval", MICROSECOND),
    "timestamp": Scale("datetime", MICROSECOND),
    "timestamp_s": Scale("datetime", 10**9),
    "timestamp_ms": Scale("datetime", 10**6),
    "timestamp_ns": Scale("datetime", 1),
    ZONED: Scale("datetime", MICROSECOND),
}
FUNCTIONS = {"mean": "avg", "median": "median", "sd": "stddev_samp", "sum": "fsum"}


class DuckDBTable(Table):
    def __init__(self, name: str, relation: Any) -> None:
        check_not_running(relation, "DuckDB")
        self.relation = relation
        super().__init__(name, relation.columns)

    @functools.cached_property
    def zone(self) -> str:
        """The connection's. With a limit of 0, none of the relation is run."""
        asked = self.relation.limit(0).aggregate("count(*), current_setting('TimeZone')")
        return str(asked.fetchall()[0][1])

    def column_at(self, position: int) -> Column:
        held = self.relation.types[position]
        return Expression(f"c{position}", held, self.zone if held.id == ZONED else None)

    def page(self, query: Query) -> Page:
        held: dict[str, Any] = {label: self.column(label) for label in query.sources()}
        renamed = [f"#{self.positions[label] + 1} AS {held[label].sql}" for label in held]
        relation = self.relation.project(", ".join(renamed) or "1")
        for each in query.filters:
            relation = relation.filter(held[each["column"]].passes(each["test"], each["operands"]))

        outputs: Any = held
        if query.is_grouped:
            keys = [held[label].named(held[label].plain()) for label in query.group_by]
            outputs = keys + [_figure(held.get(x["column"]), x["fn"]) for x in query.aggregates]
            selected = ", ".join(f"{output.sql} AS g{at}" for at, output in enumerate(outputs))
            relation = relation.aggregate(selected, ", ".join(key.sql for key in keys))
            outputs = [output.named(f"g{at}") for at, output in enumerate(outputs)]
            ties = [f"g{at}" for at in range(len(keys))]
        elif query.sort:
            relation, ties = relation.project("*, row_number() OVER () AS place"), ["place"]
        else:
            ties = []
        order = [(outputs[each["column"]].plain(), each["descending"]) for each in query.sort]
        order += [(tie, False) for tie in ties]
        if order:
            terms = (f"{sql} {'DESC' if down else 'ASC'} NULLS LAST" for sql, down in order)
            relation = relation.order(", ".join(terms))

        shown = [copy.copy(outputs[address]) for address in query.columns]
        relation = relation.limit(query.limit + 1, query.offset)
        rows = self.fetch(relation.project(", ".join(each.fetched() for each in shown)))
        for at, column in enumerate(shown):
            column.items = [row[at] for row in rows[: query.limit]]
        return Page(shown, lazy_total(query, len(rows)))

    def fetch(self, relation: Any) -> list[Any]:
        try:
            return list(relation.fetchall())
        except RuntimeError as error:
            if not isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
                raise
        # DuckDB's threads go on until the connection is told, and its next query waits for them.
        if connection := _connection_of(self.relation):
            connection.interrupt()
        name, following = thread_name(self.relation), [self.relation.limit(0)]
        waiter = threading.Thread(target=_run_quietly, args=following, name=name, daemon=True)
        waiter.start()
        waiter.join(2)
        raise KeyboardInterrupt


def _run_quietly(relation: Any) -> None:
    with contextlib.suppress(Exception):
        relation.fetchall()


def _connection_of(relation: Any) -> Any:
    """A relation does not tell. Its connection is the default one, or one that a variable holds."""
    variables = list(user_variables().values())
    inside = (
        dict.values(held) if issubclass(type(held), dict) else attributes_of(held).values()
        for held in variables
    )
    nearby = (item for items in inside for item in itertools.islice(items, 1000))
    for candidate in itertools.chain(variables, nearby, [duckdb.connect(":default:")]):
        if is_a(candidate, "duckdb", "DuckDBPyConnection") and _are_joined(relation, candidate):
            return candidate
    return None


def _are_joined(relation: Any, connection: Any) -> bool:
    """Only relations of one connection can be combined. Nothing is run to find that out."""
    try:
        relation.project("1").union(connection.values([1]))
    except duckdb.Error:
        return False
    return True


class Expression(Column):
    """A column as SQL, and in the end its fetched `items`."""

    def __init__(self, sql: str, held: Any, zone: str | None = None) -> None:
        self.sql, self.type_id = sql, getattr(held, "id", held)
        self.items: list[Any] = []
        self.type_name = "ENUM" if self.type_id == "enum" else str(held)
        self.details = dict(held.children) if self.type_id in ("enum", "decimal") else {}
        self.scale = SCALES.get(self.type_id, Scale("object"))._replace(zone=zone)
        if self.type_id == "decimal":
            self.scale = decimal_scale(self.details["scale"])
        elif self.type_id.removeprefix("u") in INTEGER_BITS:
            self.scale = Scale("integer")

    def named(self, sql: str) -> Expression:
        other = copy.copy(self)
        other.sql = sql
        return other

    def facts(self) -> dict[str, Any]:
        if self.type_id == "enum":
            levels = self.details["values"]
            return level_facts([cell(x, 100) for x in levels[:MOST_LEVELS]], len(levels), True)
        is_uuid = self.type_id == "uuid"
        return {"class": "UUID", "formatted": True, "ordered": True} if is_uuid else {}

    def plain(self) -> str:
        is_float = self.kind == "floating"
        return f"CASE WHEN NOT isnan({self.sql}) THEN {self.sql} END" if is_float else self.sql

    def passes(self, test: str, operands: list[Any]) -> str:
        values = self.plain()
        if test in ("is_missing", "not_missing"):
            return f"({values}) IS {'NOT ' if test == 'not_missing' else ''}NULL"
        if self.type_id == "enum" and test in OPERATORS:
            rank = level_rank(self.details["values"], operands[0])
            return f"enum_code({values}) {OPERATORS[test]} {rank}"
        if self.kind in ("string", "object"):
            if self.type_id == "uuid" and test != "contains":
                operands = [_as_uuid(operand) for operand in operands]
            values = values if self.type_name == "VARCHAR" else f"{values}::VARCHAR"
            wanted = [f"decode(unhex('{operand.encode().hex()}'))" for operand in operands]
        elif self.kind == "floating":
            floats = float_operands(operands, 4 if self.type_id == "float" else 8)
            wanted = [f"'{number!r}'::DOUBLE" for number in floats]
        else:
            test, ticks = self.scale.whole_test(test, operands, *self.limits())
            wanted = [self.literal(tick) for tick in ticks]
            if self.type_id == ZONED:
                # To hand a plain test of it to an Arrow source, DuckDB would need pytz.
                values = f"CASE WHEN {values} IS NOT NULL THEN {values} END"
        if test == "contains":
            return f"contains({values}, {wanted[0]})"
        if test in OPERATORS:
            return f"{values} {OPERATORS[test]} {wanted[0]}"
        if not wanted:
            return "false" if test == "in" else f"({values}) IS NOT NULL"
        return f"{values} {'IN' if test == 'in' else 'NOT IN'} ({', '.join(wanted)})"

    def limits(self) -> tuple[int, int]:
        if self.kind == "decimal":
            return 1 - 10 ** self.details["precision"], 10 ** self.details["precision"] - 1
        if self.kind == "boolean":
            return 0, 1
        bits = INTEGER_BITS.get(self.type_id.removeprefix("u"), 64)
        return integer_range(bits, self.type_id.startswith("u"))

    def literal(self, tick: int) -> str:
        amount = tick * self.scale.step
        if self.kind == "interval":
            return f"to_microseconds('{tick}'::BIGINT)"
        if self.kind in ("date", "datetime", "time"):
            text = iso(self.kind, amount, self.scale.zone and "+00:00")
        else:
            text = format(amount, "f") if self.kind == "decimal" else str(amount)
        return f"'{text}'::{self.type_name}"

    def fetched(self) -> str:
        """Times come as numbers: DuckDB's own conversion drops nanoseconds, and needs pytz."""
        sql = self.sql
        if self.kind in ("date", "datetime"):
            ticks = f"epoch_ns({sql})" if self.scale.step == 1 else f"epoch_us({sql})"
            return f"CASE WHEN isfinite({sql}) THEN {ticks}::VARCHAR ELSE {sql}::VARCHAR END"
        if self.kind == "interval":
            is_fixed = f"datepart('year', {sql}) = 0 AND datepart('month', {sql}) = 0"
            return f"CASE WHEN {is_fixed} THEN epoch_us({sql})::VARCHAR ELSE {sql}::VARCHAR END"
        if self.kind == "time":
            return f"epoch_us({sql})::VARCHAR"
        return f"{sql}::VARCHAR" if "TIME ZONE" in self.type_name else sql

    def __len__(self) -> int:
        return len(self.items)

    def cells(self, limit: int) -> list[Any]:
        return [None if item is None else self.cell(item, limit) for item in self.items]

    def cell(self, item: Any, limit: int) -> Any:
        if self.kind in ("date", "datetime", "time", "interval") and item.lstrip("-").isdigit():
            step = 1 if self.scale.step == 1 else MICROSECOND
            return iso(self.kind, int(item) * step, self.scale.zone)
        return cell(shortest_float(item, "f") if self.type_id == "float" else item, limit)


def _figure(column: Expression | None, function: str) -> Expression:
    if column is None:
        return Expression("count(*)", "bigint")
    values, kind = column.plain(), column.kind
    if function in ("count", "distinct"):
        return Expression(f"count({'DISTINCT ' * (function == 'distinct')}{values})", "bigint")
    if function in ("min", "max"):
        return column.named(f"{function}({values})")
    if kind == "interval":
        name = "sum" if function == "sum" else FUNCTIONS[function]
        return column.named(f"to_microseconds({name}(epoch_us({values}))::BIGINT)")
    if function == "sd" and (kind == "decimal" or column.type_id.endswith("hugeint")):
        # Large numbers may differ only in digits that a float lacks.
        offsets = f"[(each - min({values}))::DOUBLE FOR each IN list({values})]"
        return Expression(f"list_aggregate({offsets}, 'stddev_samp')", "double")
    if kind == "decimal":
        if function == "sum":
            return column.named(f"sum({values})")
        if function == "median":
            # DuckDB's own is rounded to the column's scale.
            wide = f"{values}::DECIMAL(38, {column.details['scale']})"
            return column.named(f"(quantile_disc({wide}, 0.5) + quantile_disc({wide}, -0.5)) * 0.5")
    elif function == "sum" and kind != "floating":
        return Expression(f"sum({values}::HUGEINT)", "hugeint")
    else:
        values = f"({values})::DOUBLE"
    return Expression(f"{FUNCTIONS[function]}({values})", "double")


def _as_uuid(text: str) -> str:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        return text
