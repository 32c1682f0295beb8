"""What queries, summaries and copies need from a table, whichever library it comes from.

NaN counts as missing, text is ordered by code point, and a category stands for its label.
An ordered category, or an enum type, is ordered as its levels are.
"""

from __future__ import annotations

import abc
import importlib
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from . import Failure
from .table_scale import Scale

COMPARISONS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
MOST_NAMES_LISTED = 20
MOST_LEVELS = 100
Read = TypeVar("Read")


class Library:
    """Stands for a module that is not touched until one of its own objects is read."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, member: str) -> Any:
        return getattr(importlib.import_module(self._name), member)


class Query(NamedTuple):
    """In a query that groups, `sort` and `columns` give positions in the grouped table."""

    filters: list[dict[str, Any]]
    group_by: list[str]
    aggregates: list[dict[str, Any]]
    sort: list[dict[str, Any]]
    columns: list[Any]
    offset: int
    limit: int

    @property
    def is_grouped(self) -> bool:
        return bool(self.group_by or self.aggregates)

    def sources(self) -> list[str]:
        """The table's columns that it reads."""
        labels = [each["column"] for each in self.filters + self.aggregates] + self.group_by
        if not self.is_grouped:
            labels += [each["column"] for each in self.sort] + self.columns
        return [label for label in dict.fromkeys(labels) if label is not None]


class Page(NamedTuple):
    """`total` is `None` where the rows were not read to their end."""

    columns: Sequence[Column]
    total: int | None


class Column(abc.ABC):
    label = ""
    type_name = ""
    # Named where the kind does not tell it.
    class_name = ""
    scale = Scale("object")

    @property
    def kind(self) -> str:
        """One of Positron's display types."""
        return self.scale.kind

    def facts(self) -> dict[str, Any]:
        """What a schema says beside the kind and the type."""
        return {"class": self.class_name} if self.class_name else {}

    def refusal(self, problem: str) -> Failure:
        named = f"`{self.label}`" + (f" ({self.class_name})" if self.class_name else "")
        return Failure("INVALID_ARGUMENT", f"{named} {problem}. Use positron_evaluate.")

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def cells(self, limit: int) -> list[Any]: ...


class Values(Column):
    """A column in memory. Rows are named by position."""

    @abc.abstractmethod
    def take(self, rows: Any) -> Values:
        """`None` means all of them."""

    @abc.abstractmethod
    def matching(self, test: str, operands: list[Any]) -> Any:
        """The positions that pass the test."""

    @abc.abstractmethod
    def present(self) -> Values:
        """The values that are not missing. The methods below are for such a column."""

    @abc.abstractmethod
    def tally(self) -> tuple[Values, Values]:
        """The distinct values and their counts, in any order."""

    @abc.abstractmethod
    def statistic(self, figure: str) -> Any:
        """`min`, `max`, `mean` or `sd`, as a cell."""

    @abc.abstractmethod
    def ranked(self, ranks: list[int]) -> list[Any]:
        """The numbers that stand at these places once sorted."""


class Unreadable(Column):
    """Stands in for a column whose class failed, so that the rest of the table can be read."""

    def __init__(self, error: BaseException, label: str, length: int) -> None:
        self.error = described(error)
        self.label = label
        self.length = length

    def facts(self) -> dict[str, Any]:
        return {"error": self.error}

    def __len__(self) -> int:
        return self.length

    def cells(self, limit: int) -> list[Any]:
        return [None] * self.length


class Table(abc.ABC):
    num_rows: int | None = None

    def __init__(
        self, name: str, columns: Sequence[str], index: Sequence[str] = (), shows_index: bool = True
    ) -> None:
        named = [label or f"V{number}" for number, label in enumerate([*columns, *index], 1)]
        labels = _made_unique(named)
        self.name = name
        self.labels = labels[: len(columns)]
        self.index_labels = labels[len(columns) :] if shows_index else []
        self.positions = {label: position for position, label in enumerate(labels)}

    def position(self, label: str) -> int:
        if label not in self.positions:
            known = listed(self.index_labels + self.labels)
            message = f"`{self.name}` has no column `{label}`. Its columns: {known}."
            raise Failure("COLUMN_NOT_FOUND", message, label, self.positions)
        return self.positions[label]

    def column(self, label: str) -> Column:
        position = self.position(label)
        column = or_unreadable(lambda: self.column_at(position))
        column.label = label
        return column

    @abc.abstractmethod
    def column_at(self, position: int) -> Column:
        """The levels of the index come after the columns. A lazy table's column has no rows."""

    @abc.abstractmethod
    def page(self, query: Query) -> Page: ...


class MemoryTable(Table):
    num_rows: int

    @abc.abstractmethod
    def grouped(self, keys: list[Any], aggregates: list[tuple[Any, str]], count: int) -> list[Any]:
        """The keys in ascending order, then the aggregates, of columns of `count` rows.

        Without keys there is one group. An aggregate of no column counts rows.
        """

    @abc.abstractmethod
    def ordered(self, keys: list[tuple[Any, bool]], count: int) -> Any:
        """The first positions of a stable sort, with missing values last. True is descending."""

    def values(self, label: str) -> Values:
        column = self.column(label)
        if not isinstance(column, Values):
            raise Failure("FAILED", column.facts()["error"])
        return column

    def matching(self, filters: list[dict[str, Any]]) -> Any:
        rows = None
        for each in filters:
            tested = self.values(each["column"]).take(rows)
            rows = _among(rows, tested.matching(each["test"], each["operands"]))
        return rows

    def page(self, query: Query) -> Page:
        rows = self.matching(query.filters)
        count = self.num_rows if rows is None else len(rows)
        if not query.is_grouped:
            return self.paged(query, self.values, rows, count)
        keys = [self.values(label).take(rows) for label in query.group_by]
        inputs = [
            (None if label is None else self.values(label).take(rows), function)
            for label, function in ((each["column"], each["fn"]) for each in query.aggregates)
        ]
        grouped = self.grouped(keys, inputs, count)
        return self.paged(query, grouped.__getitem__, None, len(grouped[0]))

    def paged(self, query: Query, find: Callable[[Any], Values], rows: Any, total: int) -> Page:
        start, end = query.offset, min(query.offset + query.limit, total)
        if end <= start:
            return Page([], total)
        by = [(find(each["column"]).take(rows), each["descending"]) for each in query.sort]
        page = _among(rows, self.ordered(by, end)[start:] if by else list(range(start, end)))

        def shown(address: Any) -> Column:
            return or_unreadable(lambda: find(address).take(page), str(address), len(page))

        return Page([shown(address) for address in query.columns], total)


def or_unreadable(read: Callable[[], Read], label: str = "", length: int = 0) -> Read | Unreadable:
    try:
        return read()
    except KeyboardInterrupt:
        raise
    # A panic in a library that is written in Rust is no `Exception`.
    except BaseException as error:
        return Unreadable(error, label, length)


def described(error: BaseException) -> str:
    if isinstance(error, Failure):
        return str(error.details["message"])[:200]
    return f"{type(error).__name__}: {error}"[:200]


def level_facts(first: list[Any], count: int, is_ordered: bool) -> dict[str, Any]:
    return {"levels": first[:MOST_LEVELS], "num_levels": count, "ordered": is_ordered}


def level_rank(levels: list[str], wanted: str) -> int:
    if wanted not in levels:
        message = f"`{wanted}` is not a level of the ordered column. Its levels: {listed(levels)}."
        raise Failure("INVALID_ARGUMENT", message)
    return levels.index(wanted)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"`{name[:60]}`" for name in names[:MOST_NAMES_LISTED]) or "none"
    more = len(names) - MOST_NAMES_LISTED
    return f"{shown} and {more} more" if more > 0 else shown


def _among(rows: Any, positions: Any) -> Any:
    return positions if rows is None else rows[positions]


def _made_unique(names: list[str]) -> list[str]:
    """A repeated name gets .1, .2 and so on, as R's `make.unique` gives it."""
    taken = set(names)
    repeats: dict[str, int] = {}
    labels = []
    for name in names:
        label = name
        if name in repeats:
            while label in taken:
                repeats[name] += 1
                label = f"{name}.{repeats[name]}"
            taken.add(label)
        repeats.setdefault(name, 0)
        labels.append(label)
    return labels
