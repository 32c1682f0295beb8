"""Positron's panes: keeps its variables true after a silent change, and the others as they are."""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
import importlib.machinery
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .bindings import namespace, shell
from .stand_ins import StandIns

PAGE_NOTE = "[The page was not shown. Open it with positron_execute to see it.]\n"


@contextlib.contextmanager
def variables_reported() -> Iterator[None]:
    """Positron sends its Variables pane and its grids only what differs across one cell."""
    service: Any = getattr(getattr(shell(), "kernel", None), "variables_service", None)
    with contextlib.suppress(Exception):
        service.snapshot_user_ns()
    try:
        yield
    finally:
        with contextlib.suppress(Exception):
            service.poll_variables()


def leave_panes_alone(stand_ins: StandIns) -> None:
    variables = namespace()
    # Positron's own `help` opens its Help pane, and prints nothing.
    hidden = getattr(shell(), "user_ns_hidden", {})
    if "help" in hidden and variables.get("help") is hidden["help"]:
        variables["help"] = builtins.help
        stand_ins.callback(_put_back_help, variables, hidden["help"])
    hiders: dict[str, Callable[[Any], None]] = {
        "matplotlib.pyplot": functools.partial(_hide_figures, stand_ins),
        "webbrowser": lambda module: stand_ins.divert(module, "open", _decline_page),
    }
    for name in hiders.keys() & sys.modules.keys():
        hiders.pop(name)(sys.modules[name])
    if hiders:
        stand_ins.enter_context(_AfterImport(hiders))


def _put_back_help(variables: dict[str, Any], positrons: Any) -> None:
    if variables.get("help") is builtins.help:
        variables["help"] = positrons


def _decline_page(*arguments: object, **keywords: object) -> bool:
    sys.stdout.write(PAGE_NOTE)
    return True


def _hide_figures(stand_ins: StandIns, pyplot: Any) -> None:
    """The session's backend may show a figure as it is made. A switch could close the user's."""

    def new_manager(*arguments: object, **keywords: object) -> Any:
        # This loads the session's backend, which in older versions closes every figure.
        pyplot.draw_if_interactive()
        agg = importlib.import_module("matplotlib.backends.backend_agg")
        manager = agg.new_figure_manager(*arguments, **keywords)
        manager.show = lambda: None
        return manager

    if hasattr(pyplot, "new_figure_manager"):
        stand_ins.divert(pyplot, "new_figure_manager", new_manager)


class _AfterImport:
    """Hands each named module to its function, if the code itself imports it."""

    def __init__(self, functions: dict[str, Callable[[Any], None]]) -> None:
        self._functions = functions

    def __enter__(self) -> None:
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ValueError):
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._functions:
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return None
        loader: Any = spec.loader

        def exec_module(module: Any) -> None:
            del loader.exec_module
            loader.exec_module(module)
            if self in sys.meta_path:
                self._functions[name](module)

        loader.exec_module = exec_module
        return spec
