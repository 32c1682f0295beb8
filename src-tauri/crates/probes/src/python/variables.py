"""Lists variables and their children. It calls no property and no `repr` of the user's."""

from __future__ import annotations

import types
from collections.abc import Sequence
from typing import Any

from . import Failure
from .bindings import is_a, is_users, rough_size, user_variables, variable
from .children import as_library_type, children_of, of_mapping, shape_of
from .previews import LONGEST_TEXT, preview
from .reprs import Discretion, sequence_base

SHORT_PREVIEW = 200
WITHHELD = "<not shown by the repr of its owner>"


def variables(
    path: list[str],
    pattern: str,
    offset: int,
    limit: int,
    positions: list[int] | None = None,
    scope: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """`positions` take the place of a pattern that the app has matched; `scope`, of the globals."""
    parent = discretion = None
    if path:
        value = resolve(path, scope)
        parent = _describe(path[-1], value, LONGEST_TEXT)
        keys, child_at = children_of(value)
        discretion = None if shape_of(value) else Discretion(value)
    else:
        named = user_variables() if scope is None else scope
        roots = sorted(named.items(), key=lambda root: not _is_table(root[1]))
        keys, child_at = of_mapping({name: root for name, root in roots if not _is_module(root)})
    matching: Sequence[int] = range(len(keys))
    if positions is not None:
        matching = positions
    elif pattern and isinstance(keys, range) and keys.start >= 0 and keys.step == 1:
        return {"numbered": {"template": "#", "first": keys.start, "count": len(keys)}}
    elif pattern:
        pattern = pattern.lower()
        matching = [at for at, key in enumerate(keys) if pattern in _name(key).lower()]
    page = []
    for at in matching[offset : offset + limit]:
        name, child = _name(keys[at]), child_at(at)
        page.append(_describe(name, child, SHORT_PREVIEW))
        if discretion and discretion.hides(name, child):
            page[-1].update(display_value=WITHHELD, length=0, size=0)
    return {"parent": parent, "variables": page, "total": len(matching)}


def resolve(path: list[str], scope: dict[str, Any] | None = None) -> Any:
    """The value at a variable's name and the names of children below it."""
    value = variable(path[0]) if scope is None else scope[path[0]]
    for above, name in zip(path, path[1:]):
        value = _child_named(value, above, name)
    return value


def _is_table(value: Any) -> bool:
    return (
        is_a(value, "pandas", "DataFrame")
        or is_a(value, "polars", "DataFrame")
        or is_a(value, "pyarrow", "Table")
    )


def _is_module(value: Any) -> bool:
    return issubclass(type(value), types.ModuleType)


def _child_named(parent: Any, parent_name: str, name: str) -> Any:
    keys, child_at = children_of(parent)
    if not isinstance(keys, range):
        for position, key in enumerate(keys):
            if _name(key) == name:
                return child_at(position)
    elif name.removeprefix("-").isdecimal() and int(name) in keys:
        return child_at(keys.index(int(name)))
    message = f"`{parent_name}` has no child `{name}`."
    raise Failure("VARIABLE_NOT_FOUND", message, name, map(_name, keys))


def _name(key: Any) -> str:
    if type(key) is str or (type(key) is int and key.bit_length() <= 64):
        return str(key)
    return str(key.item()) if is_a(key, "numpy", "str_") else preview(key, depth=1)


def _describe(name: str, value: Any, room: int) -> dict[str, Any]:
    kind = type(value)
    facts = {"access_key": name, "display_name": name, "display_type": kind.__name__}
    try:
        shape = shape_of(value)
        count = dict.__len__(value) if issubclass(kind, dict) else len(children_of(value)[0])
        if is_a(value, "xarray", "DataArray") or is_a(value, "scipy.sparse", "spmatrix", "sparray"):
            shape = () if is_users(kind) else value.shape
        if not shape and (issubclass(kind, dict) or sequence_base(kind)):
            shape = (count,)
        module = "" if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}."
        text = preview(value, depth=2)
        return {
            **facts,
            "display_type": kind.__name__ + (f" [{'x'.join(map(str, shape))}]" if shape else ""),
            "type_info": module + kind.__qualname__,
            "display_value": text[:room] + ("\u2026" if len(text) > room else ""),
            "length": len(value) if kind in (str, bytes) else count,
            "size": rough_size(as_library_type(value), effort=100),
            "has_children": count > 0,
        }
    except Exception:
        # One odd object must not cost the whole list.
        return facts
