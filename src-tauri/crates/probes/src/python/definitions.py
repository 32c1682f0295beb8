"""Pickles the session's own functions and classes whole. A plain pickle holds only their names."""

from __future__ import annotations

import abc
import contextlib
import enum
import functools
import importlib
import linecache
import marshal
import pickle
import sys
import types
from typing import Any

from .bindings import namespace

# Saved files name the `make_` and `fill_` functions below, so those keep their names.

FUNCTION_FIELDS = ("__defaults__", "__kwdefaults__", "__qualname__", "__module__", "__doc__")
MADE_WITH_THE_CLASS = (types.GetSetDescriptorType, types.MemberDescriptorType)
CACHED_FUNCTION = type(functools.lru_cache(len))


def reduction(value: Any) -> Any:
    """As a pickler's `reducer_override`."""
    kind = type(value)
    if kind is types.FunctionType and not is_importable(value):
        return _function(value)
    if isinstance(value, type):
        return _class(value) if _is_defined_here(value) else NotImplemented
    if kind is types.CellType:
        return _cell(value)
    if isinstance(value, types.ModuleType) and sys.modules.get(value.__name__) is value:
        start = value.__name__ + "."
        parts = [name for name in list(sys.modules) if name.startswith(start) and "._" not in name]
        return make_module, (value.__name__, parts)
    if kind in (staticmethod, classmethod):
        return kind, (value.__func__,)
    if kind is property:
        return property, (value.fget, value.fset, value.fdel, value.__doc__)
    if kind is functools.cached_property:
        return kind, (value.func,), {"attrname": value.attrname}
    if kind is types.MappingProxyType:
        return make_mapping_proxy, (dict(value),)
    if kind is CACHED_FUNCTION and not is_importable(value):
        return make_cached, (value.__wrapped__, value.cache_parameters())
    if kind.__module__ == "dataclasses":
        # Its markers are compared by identity.
        module = sys.modules["dataclasses"]
        names = [name for name, marker in vars(module).items() if marker is value]
        return (getattr, (module, names[0])) if names else NotImplemented
    return NotImplemented


def is_importable(value: Any) -> bool:
    found: Any = None if value.__module__ == "__main__" else sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _is_defined_here(kind: type) -> bool:
    return kind.__module__ == "__main__" or "<locals>" in kind.__qualname__


def make_module(name: str, parts: list[str]) -> Any:
    """A package has a submodule only once that has been imported."""
    module = importlib.import_module(name)
    for part in parts:
        with contextlib.suppress(ImportError):
            importlib.import_module(part)
    return module


def _function(function: types.FunctionType) -> Any:
    code, scope = function.__code__, function.__globals__
    module = scope.get("__name__")
    is_modules = scope is getattr(sys.modules.get(module or ""), "__dict__", None)
    fields = {name: getattr(function, name) for name in FUNCTION_FIELDS}
    fields.update(function.__dict__, __annotations__=function.__annotations__)
    # Generated code, such as a named tuple's, has globals of its own.
    own = {} if is_modules else {name: scope[name] for name in code.co_names if name in scope}
    # IPython keeps a cell's lines here, for tracebacks and `inspect`.
    lines = linecache.getlines(code.co_filename) if scope is namespace() else []
    compiled = (sys.implementation.cache_tag, marshal.dumps(code))
    arguments = (compiled, module if is_modules else None, function.__closure__, lines)
    return make_function, arguments, (fields, own), None, None, fill_function


def make_function(
    compiled: tuple[str, bytes], module: str | None, closure: Any, lines: list[str]
) -> Any:
    if compiled[0] != sys.implementation.cache_tag:
        raise pickle.UnpicklingError(f"its code runs only in {compiled[0]}")
    code = marshal.loads(compiled[1])
    if lines:
        linecache.cache.setdefault(code.co_filename, (0, None, lines, code.co_filename))
    scope = vars(importlib.import_module(module)) if module else {"__builtins__": __builtins__}
    return types.FunctionType(code, scope, code.co_name, None, closure)


def fill_function(function: Any, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    fill_attributes(function, state[0])
    function.__globals__.update(state[1])


def _cell(cell: Any) -> Any:
    try:
        contents = {"cell_contents": cell.cell_contents}
    except ValueError:
        contents = {}
    return make_cell, (), contents, None, None, fill_attributes


def make_cell() -> Any:
    return types.CellType()


def _class(kind: Any) -> Any:
    """It is made empty and then filled, since its methods may refer to it."""
    members = {name: it.value for name, it in kind.__members__.items()} if _is_enum(kind) else {}
    at_creation = ("__module__", "__qualname__", "__doc__", "__slots__", "__orig_bases__")
    body = {name: vars(kind)[name] for name in at_creation if name in vars(kind)}
    rest = {
        name: value
        for name, value in vars(kind).items()
        if name not in (*body, *members, "_abc_impl") and not isinstance(value, MADE_WITH_THE_CLASS)
    }
    if _is_enum(kind):
        body.update(members, **{name: rest[name] for name in ("__init__",) if name in rest})
        rest = {name: it for name, it in rest.items() if name[0] != "_" or _is_sessions(it)}
    elif type(kind) not in (type, abc.ABCMeta) and not _is_defined_here(type(kind)):
        maker = type(kind).__name__
        raise pickle.PicklingError(f"the class {kind.__name__} was built by {maker}")
    arguments = (type(kind), kind.__name__, kind.__qualname__, kind.__bases__, body)
    return make_class, arguments, rest, None, None, fill_attributes


def _is_enum(kind: type) -> bool:
    return issubclass(kind, enum.Enum)


def _is_sessions(value: Any) -> bool:
    return getattr(value, "__globals__", None) is namespace()


def make_class(
    maker: type, name: str, qualified: str, bases: tuple[type, ...], body: dict[str, Any]
) -> Any:
    def run_body(scope: dict[str, Any]) -> None:
        for key, value in {**body, "__qualname__": qualified}.items():
            scope[key] = value

    return types.new_class(name, bases, {"metaclass": maker}, run_body)


def fill_attributes(value: Any, attributes: dict[str, Any]) -> None:
    for name, item in attributes.items():
        setattr(value, name, item)


def make_mapping_proxy(items: dict[Any, Any]) -> Any:
    return types.MappingProxyType(items)


def make_cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
