"""Keeps running code out of the user's sight: its output, its plots and its prompts."""

from __future__ import annotations

import builtins
import contextlib
import functools
import getpass
import io
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from .bindings import shell
from .capture import Ends, capture
from .panes import leave_panes_alone
from .stand_ins import StandIns

PLOT_NOTE = "[The plot was not shown. Draw it with positron_execute to see it.]\n"


class InputRequested(BaseException):
    """Not an `Exception`, so that a loop that asks until it gets an answer ends too."""


class _NoInput(io.TextIOBase):
    """Whoever still holds it after the evaluation reads the session's own input."""

    def read(self, size: int | None = -1) -> str:
        return _refuse() if sys.stdin is self else str(sys.stdin.read(size or 0))

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        return _refuse() if sys.stdin is self else str(sys.stdin.readline(size))


@contextlib.contextmanager
def offstage(output: Ends) -> Iterator[None]:
    with StandIns() as stand_ins:
        stand_ins.callback(sys.settrace, sys.gettrace())
        capture(output, stand_ins)
        stand_ins.put(sys, "stdin", _NoInput())
        stand_ins.divert(sys, "breakpointhook", _refuse)
        stand_ins.divert(builtins, "input", _refuse)
        stand_ins.divert(getpass, "getpass", _refuse)
        if shell():
            # The code may put a stream in `sys` that itself displays, as rich's progress bars do.
            publish = functools.partial(_display_as_text, sys.stdout)
            stand_ins.divert(shell().display_pub, "publish", publish)
            stand_ins.divert(shell().display_pub, "clear_output", output.clear)
        leave_panes_alone(stand_ins)
        stand_ins.enter_context(_hidden_figures())
        yield


def _refuse(*arguments: object, **keywords: object) -> NoReturn:
    raise InputRequested


def _display_as_text(
    stream: Any, data: dict[str, Any], *arguments: object, **keywords: object
) -> None:
    is_plot = any(kind.startswith("image/") for kind in data)
    text = str(data.get("text/plain", "")).removesuffix("\n")
    stream.write(PLOT_NOTE if is_plot else f"{text}\n")


@contextlib.contextmanager
def _hidden_figures() -> Iterator[None]:
    """Sets the user's figures aside, and closes new ones before the next cell can show them."""
    shown = dict(_open_figures())
    _open_figures().clear()
    try:
        yield
    finally:
        figures = _open_figures()
        try:
            for number in [key for key, figure in figures.items() if figure not in shown.values()]:
                sys.modules["matplotlib._pylab_helpers"].Gcf.destroy(number)
                sys.stdout.write(PLOT_NOTE)
        finally:
            figures.update(shown)


def _open_figures() -> dict[int, Any]:
    registry = getattr(sys.modules.get("matplotlib._pylab_helpers"), "Gcf", None)
    return getattr(registry, "figs", {})
