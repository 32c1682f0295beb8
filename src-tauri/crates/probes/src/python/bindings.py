"""The user's variables, and the libraries that the user has imported."""

from __future__ import annotations

import collections
import contextlib
import itertools
import os
import sys
import types
from typing import Any

from . import Failure

STANDARD_LIBRARY = os.path.dirname(contextlib.__file__)


def variable(name: str) -> Any:
    known = user_variables()
    if name not in known:
        raise Failure("VARIABLE_NOT_FOUND", f"There is no variable `{name}`.", name, known)
    return known[name]


def user_variables() -> dict[str, Any]:
    """The namespace without what the interpreter itself put there."""
    hidden = getattr(shell(), "user_ns_hidden", {})
    return {
        name: value
        for name, value in namespace().copy().items()
        if type(name) is str
        and not (name in hidden and hidden[name] is value)
        and not (name == "_" or name.startswith("__") and name.endswith("__"))
    }


def namespace() -> dict[str, Any]:
    ipython = shell()
    found: dict[str, Any] = ipython.user_ns if ipython else vars(sys.modules["__main__"])
    return found


def shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def is_a(value: object, module: str, *classes: str) -> bool:
    """Like `isinstance`, but it imports nothing and does not wake a lazy proxy."""
    library = sys.modules.get(module)
    if library is None:
        return False
    return any(issubclass(type(value), vars(library).get(name, ())) for name in classes)


def is_users(kind: type) -> bool:
    """Whether the class comes from the session or its project, and not from a library."""
    module = sys.modules.get(kind.__module__)
    if module is None or kind.__module__ == "__main__":
        return True
    file = object.__getattribute__(module, "__dict__").get("__file__")
    return isinstance(file, str) and not is_installed(file)


def is_installed(file: str) -> bool:
    return "-packages" in file or file.startswith(STANDARD_LIBRARY)


def repr_of(kind: type) -> tuple[type, Any]:
    """The class that gives `kind` its `__repr__`, and that function."""
    return next((each, vars(each)["__repr__"]) for each in kind.__mro__ if "__repr__" in vars(each))


def attributes_of(value: object) -> dict[str, Any]:
    """What an instance holds in its `__dict__` and slots, read without any of its own code."""
    found = {}
    for owner in type(value).__mro__:
        for name in ("__dict__", *(vars(owner) if "__slots__" in vars(owner) else ())):
            reader = vars(owner).get(name)
            if isinstance(reader, (types.GetSetDescriptorType, types.MemberDescriptorType)):
                with contextlib.suppress(AttributeError):
                    found[name] = reader.__get__(value)
    found.pop("__weakref__", None)
    held = {**found.pop("__dict__", {}), **found}
    return {name: item for name, item in held.items() if type(name) is str}


def rough_size(value: Any, effort: float = 1000) -> int:
    """Roughly the bytes held. The rest of a long container is guessed from its first items."""
    kind = type(value)
    if kind in (str, bytes, bytearray, int, float, bool, type(None)):
        return sys.getsizeof(value)
    if is_a(value, "numpy", "ndarray"):
        return int(value.nbytes) * (8 if value.dtype.hasobject else 1)
    if is_a(value, "pandas", "DataFrame", "Series"):
        return sum(rough_size(array) for array in value._mgr.arrays) + int(value.index.nbytes)
    if is_a(value, "pandas.api.extensions", "ExtensionArray") or is_a(value, "pandas", "Index"):
        return int(value.nbytes)
    if is_a(value, "polars", "DataFrame", "Series"):
        return int(value.estimated_size())
    if is_a(value, "pyarrow", "Table", "Array", "ChunkedArray"):
        return int(value.get_total_buffer_size())
    if issubclass(kind, (type, types.ModuleType)):
        return 64
    items: Any = dict.values(value) if issubclass(kind, dict) else value
    if not issubclass(kind, dict) and kind not in (list, tuple, set, frozenset, collections.deque):
        items = attributes_of(value).values()
    seen = list(itertools.islice(items, max(int(effort), 0)))
    if not seen:
        return 64 + 64 * len(items)
    share = max(0.9 * effort / len(seen) - 1, 5 if effort >= 100 else 0)
    return 64 + len(items) * (8 + sum(rough_size(item, share) for item in seen) // len(seen))
