"""Changes attributes for the length of an evaluation, and leaves none of ours behind."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from .bindings import namespace


class StandIns(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._is_over = False
        self._replaced: dict[int, tuple[object, object]] = {}
        self.callback(self._hand_back)

    def put(self, owner: object, name: str, stand_in: object) -> None:
        if name in vars(owner):
            self.callback(setattr, owner, name, getattr(owner, name))
        else:
            self.callback(vars(owner).pop, name, None)
        if type(stand_in).__module__.startswith(__package__):
            self._replaced[id(stand_in)] = stand_in, getattr(owner, name, stand_in)
        setattr(owner, name, stand_in)

    def divert(self, owner: object, name: str, function: Callable[..., Any]) -> None:
        """Calls go to `function`. Whoever keeps the stand-in reaches the real one afterwards."""
        self.put(owner, name, _Diversion(self, owner, name, function))

    def _hand_back(self) -> None:
        """The code may have assigned a stand-in, as `from getpass import getpass` does."""
        self._is_over = True
        variables = namespace()
        for name, value in list(variables.items()):
            if id(value) in self._replaced:
                variables[name] = self._replaced[id(value)][1]
        self._replaced.clear()


class _Diversion:
    def __init__(self, stand_ins: StandIns, owner: object, name: str, function: Callable[..., Any]):
        self._stand_ins, self._owner, self._name, self._function = stand_ins, owner, name, function
        self.__wrapped__ = getattr(owner, name)
        self.__doc__ = self.__wrapped__.__doc__

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        function = self._function
        if self._stand_ins._is_over:
            current = getattr(self._owner, self._name)
            function = self.__wrapped__ if current is self else current
        return function(*arguments, **keywords)
