"""The frames of the debugger or of the user's last error. Looking changes none of them."""

from __future__ import annotations

import inspect
import linecache
import sys
import traceback
import types
from typing import Any, NamedTuple

from . import Failure
from .bindings import is_a, is_installed, is_users, namespace, shell, user_variables
from .last_error import users_error
from .previews import preview
from .variables import variables

LONGEST_MESSAGE = 2000
LONGEST_LINE = 200
MOST_CAUSES = 10


class Place(NamedTuple):
    frame: types.FrameType
    line: int | None
    cause: str | None = None


def stack(at_prompt: bool, numbers: list[int], name: str | None, limit: int) -> dict[str, Any]:
    debugger = _debugger() if at_prompt else None
    error = None
    if debugger:
        places = [Place(frame, line) for frame, line in debugger.stack]
    elif not at_prompt and (raised := users_error()):
        error = {"name": type(raised[0]).__name__, "message": _message(raised[0])}
        places = _places_of(*raised)
    else:
        places = []
    # Before the user's first frame are those of the kernel.
    first = next((at for at, place in enumerate(places) if not _is_library(place.frame)), None)
    frames = []
    for number, place in enumerate([] if first is None else places[first:], 1):
        frames.append({"number": number, **_describe(place)})
        if number in numbers:
            scope = _locals(place, debugger)
            if name is not None and name not in scope:
                message = f"Frame {number} has no local `{name}`."
                raise Failure("VARIABLE_NOT_FOUND", message, name, scope)
            path = [] if name is None else [name]
            frames[-1]["locals"] = variables(path, "", 0, limit, scope=scope)
    return {"error": error, "frames": frames}


def _debugger() -> Any:
    for innermost in sys._current_frames().values():
        for frame, _ in traceback.walk_stack(innermost):
            if frame.f_code.co_name == "cmdloop" and is_a(frame.f_locals.get("self"), "bdb", "Bdb"):
                return frame.f_locals["self"]
    return None


def _places_of(error: BaseException, start: types.TracebackType | None) -> list[Place]:
    """With the user's frames of the errors that led to it, where the fault often is."""
    places = [Place(frame, line) for frame, line in traceback.walk_tb(start)]
    for _ in range(MOST_CAUSES):
        cause = error.__cause__ or error.__context__
        if cause is None:
            break
        error, listed = cause, {place.frame for place in places}
        text = f"{type(cause).__name__}: {_message(cause)}"[:LONGEST_LINE]
        for frame, line in traceback.walk_tb(cause.__traceback__):
            if frame not in listed and not _is_library(frame):
                places.append(Place(frame, line, text))
    return places


def _message(error: BaseException) -> str:
    is_own = is_users(next(kind for kind in type(error).__mro__ if "__str__" in vars(kind)))
    return (preview(error.args, depth=2) if is_own else str(error))[:LONGEST_MESSAGE]


def _is_library(frame: types.FrameType) -> bool:
    file = frame.f_code.co_filename
    if frame.f_globals is namespace():
        return False
    # Compiled and generated code names no file of its own, so its module's has to tell.
    return (
        is_installed(file) or is_installed(str(frame.f_globals.get("__file__"))) or file[:1] == "<"
    )


def _describe(place: Place) -> dict[str, Any]:
    code = place.frame.f_code
    call = getattr(code, "co_qualname", code.co_name)
    if code.co_flags & inspect.CO_NEWLOCALS and not code.co_name.startswith("<"):
        names, rest, by_name = inspect.getargs(code)
        starred = [stars + name for stars, name in (("*", rest), ("**", by_name)) if name]
        call += f"({', '.join(names + starred)})"
    name_of_cell = getattr(getattr(shell(), "compile", None), "format_code_name", None)
    cell = name_of_cell and name_of_cell(code.co_filename)
    line = place.line if place.line and place.line > 0 else None
    return {
        "call": call,
        "file": " ".join(cell) if cell else code.co_filename,
        "line": line,
        "code": linecache.getline(code.co_filename, line or 0).strip()[:LONGEST_LINE] or None,
        "is_library": _is_library(place.frame),
        "cause": place.cause,
    }


def _locals(place: Place, debugger: Any) -> dict[str, Any]:
    frame = place.frame
    # Before Python 3.13, reading `f_locals` would undo what the user has assigned at the prompt.
    kept = (
        vars(debugger).get("curframe_locals") if debugger and debugger.curframe is frame else None
    )
    scope = frame.f_locals if kept is None else kept
    if scope is frame.f_globals:
        known = user_variables() if scope is namespace() else scope
        return {
            name: known[name]
            for name in frame.f_code.co_names
            if name in known and type(known[name]) is not types.FunctionType
        }
    return {name: value for name, value in dict(scope).items() if str(name).isidentifier()}
