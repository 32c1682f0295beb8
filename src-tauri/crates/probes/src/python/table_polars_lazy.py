"""A polars LazyFrame as a table. A query becomes the end of its plan, which polars streams."""

from __future__ import annotations

import concurrent.futures
import threading
from typing import Any

from . import Failure
from .table import Column, Library, Page, Query, Table
from .table_lazy import check_not_running, lazy_total, thread_name
from .table_polars import Grouping, PolarsColumn

pl = Library("polars")


class LazyPolarsTable(Table):
    def __init__(self, name: str, frame: Any) -> None:
        self.frame = frame
        self.schema = frame.collect_schema()
        super().__init__(name, self.schema.names())

    def column_at(self, position: int) -> Column:
        return PolarsColumn(pl.Series(dtype=self.schema.dtypes()[position]))

    def page(self, query: Query) -> Page:
        check_not_running(self.frame, "polars")
        steps = self.frame.explain(optimized=False)
        if any(step.strip() == "OPAQUE_PYTHON" for step in steps.splitlines()):
            raise Failure(
                "NOT_A_TABLE",
                f"`{self.name}` is lazy, and its plan hands all rows to a Python function, so no "
                "limit can be applied. Collect the part that you need with positron_evaluate.",
            )
        # polars counts the rows of a bare file without reading a column.
        is_bare = "SCAN" in steps.partition("\n")[0]
        labels = query.sources() or self.labels[: not is_bare]
        held: dict[str, Any] = {label: self.column(label) for label in labels}
        names = {label: f"source{at}" for at, label in enumerate(held)}
        frame, brake = self.frame, _Brake(thread_name(self.frame))
        if held:
            frame = frame.select(pl.nth(self.positions[each]).alias(names[each]) for each in held)
            # A source that is written in Python would be handed our function to pickle.
            frame = frame if "PYTHON" in steps else brake.near_source(frame, "source0")
        for each in query.filters:
            column, values = held[each["column"]], pl.col(names[each["column"]])
            frame = frame.filter(column.passes(values, each["test"], each["operands"]))
        frame = brake.at_end(frame) if held else frame

        if query.is_grouped:
            keys = [held[label] for label in query.group_by]
            aggregates = [(held.get(each["column"]), each["fn"]) for each in query.aggregates]
            grouping = Grouping(keys, aggregates)
            inputs = (pl.col(names[each.label]).alias(at) for at, each in grouping.inputs.items())
            frame = grouping.applied(frame.with_columns(inputs))
            by = [pl.col(list(grouping.scales)[each["column"]]) for each in query.sort]
        else:
            by = [held[each["column"]].plain(pl.col(names[each["column"]])) for each in query.sort]
        if by:
            descending = [each["descending"] for each in query.sort] + [False]
            frame = frame.with_row_index("row")
            frame = frame.sort([*by, "row"], descending=descending, nulls_last=True)

        rows = brake.collect(frame.slice(query.offset, query.limit + 1))
        total, rows = lazy_total(query, len(rows)), rows.head(query.limit)
        if query.is_grouped:
            grouped = grouping.columns(rows)
            return Page([grouped[position] for position in query.columns], total)
        return Page([held[label].holding(rows[names[label]]) for label in query.columns], total)


class _Brake:
    """In a kernel polars hears no interrupt. So the plan gets steps that fail once told to stop."""

    def __init__(self, name: str) -> None:
        self.thread_name = name
        self.stop = threading.Event()

    def passed_on(self, batch: Any) -> Any:
        if self.stop.is_set():
            raise InterruptedError
        return batch

    def near_source(self, frame: Any, name: str) -> Any:
        """A filter that keeps every row, which polars moves as early as it can."""

        def keep_all(flags: Any) -> Any:
            return self.passed_on(flags | ~flags)

        is_null = pl.col(name).is_null()
        return frame.filter(is_null.map_batches(keep_all, pl.Boolean, is_elementwise=True))

    def at_end(self, frame: Any) -> Any:
        return frame.map_batches(self.passed_on, slice_pushdown=True, streamable=True)

    def collect(self, frame: Any) -> Any:
        """On a thread of its own, so that an interrupt frees the session whatever polars does."""
        rows: concurrent.futures.Future[Any] = concurrent.futures.Future()

        def run() -> None:
            try:
                rows.set_result(frame.collect(engine="streaming"))
            except BaseException as error:
                rows.set_exception(error)

        thread = threading.Thread(target=run, name=self.thread_name, daemon=True)
        thread.start()
        try:
            # On Windows, a wait without end cannot be interrupted.
            while not concurrent.futures.wait([rows], 0.1).done:
                pass
        finally:
            self.stop.set()
            thread.join(1)
        return rows.result()
