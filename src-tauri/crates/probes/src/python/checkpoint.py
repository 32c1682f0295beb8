"""What a run changed in the session, and taking it back."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from . import Failure
from .bindings import shell, user_variables
from .kept import Kept
from .last_error import disown_last_error, users_error
from .layouts import forget_users_classes
from .panes import variables_reported
from .reach import Reach
from .session_state import Change, SessionState, put_back, quietly
from .snapshot import Snapshot

# The store would hide the session's warning filters, which are part of its state.
RUNS_USER_CODE = True
MOST_VARIABLES = 20_000
MOST_RUNS = 100


class Pending:
    """A checkpoint whose run has not been finished.

    The app may never come back for it, so it lets go of the values once the user runs code.
    """

    def __init__(self, run_id: str, code: str, memory_mb: int) -> None:
        self.run_id, self.code = run_id, code.strip()
        self.session_state = SessionState()
        with quietly():
            self.reach = Reach(code)
            self.before: Snapshot | None = Snapshot(self.reach, holds_large=memory_mb > 0)
        self.settled: dict[str, Any] | None = None
        self.depth = self.cells = 0
        self.has_run = False
        self.users_error = users_error()
        self.hooks = {"pre_run_cell": self.cell_begins, "post_run_cell": self.cell_ends}
        for event, hook in self.hooks.items() if shell() else ():
            shell().events.register(event, hook)

    def cell_begins(self, *_: Any) -> None:
        self.depth += 1

    def cell_ends(self, result: Any) -> None:
        self.depth = max(self.depth - 1, 0)
        if result is not None and _is_remark(result.info.raw_cell or ""):
            return
        self.cells += self.depth == 0
        if self.depth > 0 or result is None:
            return
        if not self.has_run and self.code in (result.info.raw_cell or ""):
            self.has_run = True
            disown_last_error(self.users_error)
        self.users_error = users_error()
        if self.cells > 1:
            with contextlib.suppress(Exception), _undisturbed(), quietly():
                if self.before and self.has_run:
                    self.settled = self.before.compare().report()
            self.release()

    def release(self) -> None:
        self.before = self.users_error = None
        for event, hook in self.hooks.items():
            with contextlib.suppress(Exception):
                shell().events.unregister(event, hook)
        self.hooks = {}


def _is_remark(cell: str) -> bool:
    """Such as the line that names the agent in the console. It changes nothing."""
    return cell.startswith("#") and len(cell.splitlines()) == 1


class Run:
    def __init__(self, variables: Kept | None, state: dict[str, Change]) -> None:
        self.variables, self.state = variables, state


_pending: dict[str, Pending] = {}
_runs: dict[str, Run] = {}
# The last answer of `finish`, which is asked for again if it was lost on the way.
_finished: dict[str, dict[str, Any]] = {}


@contextlib.contextmanager
def _undisturbed() -> Iterator[None]:
    """A garbage collection that falls due would use up our time, and cost the run its undo."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        forget_users_classes()
        if was_enabled:
            gc.enable()


@_undisturbed()
def take(run_id: str, code: str, memory_mb: int) -> str | None:
    for earlier in list(_pending):
        abandon(earlier)
    _trim_runs(memory_mb)
    if len(user_variables()) > MOST_VARIABLES:
        return "The session has too many variables for a checkpoint."
    _pending[run_id] = Pending(run_id, code, memory_mb)
    return None


def abandon(run_id: str) -> None:
    if run_id in _pending:
        _pending.pop(run_id).release()


@_undisturbed()
def finish(run_id: str, memory_mb: int) -> dict[str, Any]:
    if run_id not in _finished:
        pending = _pending.get(run_id)
        try:
            answer = _finish(pending, memory_mb) if pending else None
        finally:
            abandon(run_id)
        if answer is None:
            raise Failure("FAILED", "Other code ran in between.")
        _finished.clear()
        _finished[run_id] = answer
    return _finished[run_id]


def _finish(pending: Pending, memory_mb: int) -> dict[str, Any] | None:
    if pending.before is None:
        return pending.settled
    state = pending.session_state.changes(pending.reach)
    with quietly():
        difference = pending.before.compare()
        kept = Kept(difference, memory_mb * 2**20) if memory_mb > 0 else None
    if kept and (kept.entries or state):
        _runs[pending.run_id] = Run(kept, state)
    dropped = _trim_runs(memory_mb)
    return {
        **difference.report(),
        "state_changes": list(state),
        "undoable": pending.run_id in _runs,
        "held_bytes": kept.sizes[0] if kept else 0,
        "dropped": dropped,
    }


def _trim_runs(memory_mb: int) -> list[str]:
    def is_over() -> bool:
        totals = map(sum, zip(*(run.variables.sizes for run in _runs.values() if run.variables)))
        is_too_large = max(totals, default=0) > memory_mb * 2**20
        return memory_mb == 0 or len(_runs) > MOST_RUNS or is_too_large

    dropped = []
    while _runs and is_over():
        dropped.append(next(iter(_runs)))
        del _runs[dropped[-1]]
    return dropped


def forget(run_id: str) -> None:
    _runs.pop(run_id, None)
    # What is part of a cycle is freed only by a collection.
    gc.collect()


@variables_reported()
@_undisturbed()
def undo(run_id: str, state: bool) -> dict[str, Any]:
    if run_id not in _runs:
        message = "Its old values are gone: later runs took their room, or the session restarted."
        raise Failure("NOTHING_TO_UNDO", message)
    run = _runs[run_id]
    later = list(_runs.values())[list(_runs).index(run_id) + 1 :]
    of_later_runs = {name for each in later if each.variables for name in each.variables.entries}
    variables, run.variables = run.variables, None
    with quietly():
        undone = variables.undo(of_later_runs) if variables else {}
    if variables and variables.entries:
        run.variables = variables
    reasons = {name: put_back(change) for name, change in run.state.items()} if state else {}
    if state:
        run.state = {}
    if not (run.variables or run.state):
        del _runs[run_id]
    left = [{"name": name, "reason": why} for name, why in reasons.items() if why]
    return {
        **undone,
        "not_restored": undone.get("not_restored", []) + left,
        "state_restored": [name for name, why in reasons.items() if not why],
        "state_left": list(run.state),
        "waits": run.variables is not None,
    }
