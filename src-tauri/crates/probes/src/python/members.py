"""Follows a dotted name through objects, without calling a property or a method of theirs."""

from __future__ import annotations

import functools
import inspect
import re
import sys
import types
from typing import Any, get_origin

from .bindings import attributes_of, is_users

ABSENT = object()
MOST_WRAPPERS = 10


def follow(found: Any, parts: list[str]) -> tuple[Any, list[str]]:
    """The last object that the parts lead to, and the parts that are left."""
    for position, part in enumerate(parts):
        member = _member(found, part)
        if member is ABSENT:
            return found, parts[position:]
        found = member
    return found, []


def _member(found: Any, name: str) -> Any:
    for owner in owners_behind(found):
        member = inspect.getattr_static(owner, name, ABSENT)
        if member is not ABSENT:
            return unwrapped(member)
    return ABSENT


def owners_behind(found: Any) -> list[Any]:
    """What a name after `found` may belong to: it, what it says that it gives, or what it wraps."""
    if (given := _class_given_by(found)) is not None:
        return [given, found]
    kind = type(found)
    passes_on = any(
        type(vars(each).get(hook)) is types.FunctionType
        for each in kind.__mro__
        for hook in ("__getattr__", "__getattribute__")
    )
    if not passes_on or issubclass(kind, (type, types.ModuleType)):
        return [found]
    # A wrapper is made of the library or the code that it wraps; its dicts and texts are not that.
    held = [part for part in attributes_of(found).values() if _package(type(part)) != "builtins"]
    return [found, *(it for it in held if is_users(kind) or _package(type(it)) == _package(kind))]


def unwrapped(member: Any) -> Any:
    if type(member) in (staticmethod, classmethod, types.MethodType):
        return member.__func__
    # pandas and xarray reach `.str`, `.dt` and `.plot` through these.
    if type(member).__name__.endswith("Accessor") and hasattr(type(member), "__get__"):
        accessor = attributes_of(member).get("_accessor", member)
        return get_origin(accessor) or accessor
    return member


def function_in(found: Any) -> types.FunctionType | None:
    """The function that was written, inside any property or decorator."""
    function = None
    for _ in range(MOST_WRAPPERS):
        if type(found) is types.FunctionType:
            function = found
        if issubclass(type(found), property):
            found = vars(property)["fget"].__get__(found)
        elif issubclass(type(found), (functools.cached_property, functools.partial)):
            found = found.func
        elif not issubclass(type(found), (type, types.ModuleType)):
            found = attributes_of(found).get("__wrapped__")
    return function


def _class_given_by(found: Any) -> type | None:
    """By its annotation, whose names are often imported only for type checkers."""
    function = function_in(found)
    given = function.__annotations__.get("return") if function else None
    if function is None or type(given) is not str:
        return given if issubclass(type(given), type) else None
    name = re.split(r"[\[ |]", given.strip("'\""))[0].rpartition(".")[2]
    if name == "Self":
        name = function.__qualname__.partition(".")[0]
    package = _package(function)
    modules = (
        module for key, module in sys.modules.copy().items() if key.partition(".")[0] == package
    )
    scopes = (function.__globals__, *(attributes_of(module) for module in modules))
    return next((scope[name] for scope in scopes if issubclass(type(scope.get(name)), type)), None)


def _package(defined: Any) -> str:
    return str(defined.__module__).partition(".")[0]
