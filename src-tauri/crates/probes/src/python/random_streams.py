"""Evaluations draw on random streams of their own, forked from the user's whenever that has moved.

Code that itself sets a seed sets the user's.
"""

from __future__ import annotations

import contextlib
import functools
import pickle
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

from .bindings import namespace, shell
from .stand_ins import StandIns

SEEDING = re.compile(r"seed|set_?state")
READING = re.compile(r"get_?state")


class _Stream:
    """The global stream of one module."""

    def __init__(self, module: str, getter: str, setter: str, **getter_keywords: object) -> None:
        self.module, self.getter, self.setter = module, getter, setter
        self.getter_keywords = getter_keywords
        self.own: Any = None
        self.forked_from = b""
        self.is_seeded = False

    def enter(self, stand_ins: StandIns, must_fork: bool, may_seed: bool) -> None:
        module = sys.modules.get(self.module)
        if module is None:
            return
        get = functools.partial(getattr(module, self.getter), **self.getter_keywords)
        put = getattr(module, self.setter)
        users = get()
        if not must_fork and _fingerprint(users) == self.forked_from:
            put(self.own)
        self.is_seeded = False

        def leave() -> None:
            self.own = get()
            kept = self.own if self.is_seeded else users
            # The code may have installed another kind of generator.
            with contextlib.suppress(ValueError):
                put(kept)
            self.forked_from = _fingerprint(kept)

        stand_ins.callback(leave)
        if may_seed:
            for name in ("seed", self.setter):
                self._watch(stand_ins, module, name)

    def _watch(self, stand_ins: StandIns, module: object, name: str) -> None:
        original = getattr(module, name)

        def seed(*arguments: object, **keywords: object) -> Any:
            self.is_seeded = True
            return original(*arguments, **keywords)

        stand_ins.divert(module, name, seed)
        variables = namespace()
        for imported in [key for key, value in list(variables.items()) if value is original]:
            variables[imported] = getattr(module, name)


STREAMS = (
    _Stream("random", "getstate", "setstate"),
    _Stream("numpy.random", "get_state", "set_state", legacy=False),
)
_cells_seen = 0


@contextlib.contextmanager
def own_streams(code: str) -> Iterator[None]:
    global _cells_seen
    cells = getattr(getattr(shell(), "history_manager", None), "input_hist_raw", [])
    # Setting the same seed again is a move too, which only the user's code shows.
    must_fork = any(map(SEEDING.search, cells[_cells_seen:])) or bool(READING.search(code))
    _cells_seen = len(cells)
    may_seed = any(map(SEEDING.search, _names_reached(code)))
    with StandIns() as stand_ins:
        for stream in STREAMS:
            stream.enter(stand_ins, must_fork, may_seed)
        yield


def _names_reached(code: str) -> set[str]:
    """The names in the code and in the user's functions that it may call.

    Libraries set seeds for draws of their own, so a seed counts only if one of these speaks of it.
    """
    names: set[str] = set()
    waiting = re.findall(r"\w+", code)
    variables = namespace()
    while waiting:
        if (name := waiting.pop()) not in names:
            names.add(name)
            value = variables.get(name)
            if type(value) is types.FunctionType:
                waiting += value.__code__.co_names
                waiting += [value.__name__]
            elif type(value) is types.MethodType:
                waiting += [getattr(value.__func__, "__name__", "")]
    return names


def _fingerprint(state: object) -> bytes:
    return pickle.dumps(state)
