"""The user's last error, which Python forgets when a run of ours fails."""

from __future__ import annotations

import sys
import types
from typing import Optional

# The user's error hangs on ours, so it is freed just when it would have been: at their next one.
EARLIER = "__positron_codex_earlier__"

Raised = Optional[tuple[BaseException, Optional[types.TracebackType]]]


def users_error() -> Raised:
    error, traceback = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
    if not isinstance(error, BaseException):
        return None
    ours, earlier = vars(error).get(EARLIER, (False, None))
    # The user may raise the same object again.
    return earlier if ours is traceback else (error, traceback)


def disown_last_error(earlier: Raised) -> None:
    """Says that the last error, if it is new, is an agent's."""
    last = users_error()
    if last and not (earlier and earlier[0] is last[0] and earlier[1] is last[1]):
        vars(last[0])[EARLIER] = (last[1], earlier)
