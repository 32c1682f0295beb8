"""What the tables that are not in memory have in common."""

from __future__ import annotations

import threading

from . import Failure
from .table import Query


def lazy_total(query: Query, fetched: int) -> int | None:
    """How many rows there are, if that shows from asking for one more than the page holds."""
    is_known = fetched <= query.limit and (fetched > 0 or query.offset == 0)
    return query.offset + fetched if is_known else None


def thread_name(table: object) -> str:
    """Of the thread that waits for a library to end its query of that table."""
    return f"positron-codex query of {id(table)}"


def check_not_running(table: object, library: str) -> None:
    if any(thread.name == thread_name(table) for thread in threading.enumerate()):
        raise Failure(
            "FAILED",
            f"{library} is still at work on the interrupted query of this table, which it could "
            "not stop midway. Try again later.",
        )
