"""A digest of all that an object holds, which is the same in any process for an equal object."""

from __future__ import annotations

import copyreg
import hashlib
import io
import os
import sys
import types
from collections import ChainMap
from collections.abc import MutableMapping
from typing import Any

from .bindings import is_a, user_variables

PLAIN = (type(None), bool, float, complex, str, type(...), type(NotImplemented), range)
# Python fills these in as it goes, or from where the text stood.
NOT_OF_A_CLASS = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}
# Their text holds an address, or they are made from the rest.
NOT_OF_A_CLASS |= {"__doc__", "__dataclass_fields__", "__dataclass_params__", "__annotate_func__"}


def describe_setting() -> dict[str, Any]:
    return {
        "program": sys.executable,
        "folder": os.getcwd(),
        "libraries": [it for it in sys.path if isinstance(it, str)],
        "environment": dict(os.environ),
    }


def fingerprints(names: list[str]) -> list[dict[str, str]]:
    variables = user_variables()
    return [_fingerprint(variables[it]) if it in variables else {"kind": "absent"} for it in names]


def _fingerprint(value: object) -> dict[str, str]:
    try:
        seen: dict[int, tuple[int, object]] = {}
        text = _Digest(seen).of(value).hex()
        functions = [it for _, it in seen.values() if type(it) is types.FunctionType]
        is_code = any(it.__module__ == "__main__" for it in functions)
        return {"kind": "code" if is_code else "digest", "text": text}
    except Exception as error:
        return {"kind": "unknown", "text": f"{type(error).__name__}: {error}"[:200]}


class _Digest:
    def __init__(self, seen: MutableMapping[int, tuple[int, object]]) -> None:
        self.hash = hashlib.sha256()
        # The order in which objects were met. Each is held, so that no other gets its id.
        self.seen, self.count = seen, 0

    def of(self, value: object) -> bytes:
        self.add(value)
        return self.hash.digest()

    def put(self, tag: str, data: Any = b"") -> None:
        self.hash.update(f"{tag} {len(data)}:".encode())
        self.hash.update(data)

    def add(self, *values: Any) -> None:
        for value in values:
            kind = type(value)
            if kind in PLAIN or kind is int:
                text = hex(value) if kind is int else repr(value)
                self.put("plain", text.encode("utf-8", "surrogatepass"))
            elif kind in (bytes, bytearray):
                self.put(kind.__name__, value)
            elif id(value) in self.seen:
                self.put(f"again {self.seen[id(value)][0]}")
            else:
                # Whether two equal tuples are one object is up to the compiler.
                if kind not in (tuple, frozenset):
                    self.count += 1
                    self.seen[id(value)] = self.count, value
                self.put(f"{kind.__module__}.{kind.__qualname__}")
                self.add(*self.parts_of(value))
                self.put("end")

    def parts_of(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return value
        if kind in (dict, types.MappingProxyType):
            return [part for pair in value.items() for part in pair]
        if kind in (set, frozenset):
            return sorted(_Digest(ChainMap({}, self.seen)).of(item) for item in value)
        if isinstance(value, (io.IOBase, types.GeneratorType)):
            raise TypeError(f"a {kind.__name__} has no value to compare")
        for parts in (_code_parts(value), self.table_parts(value)):
            if parts is not None:
                return parts
        reduce = copyreg.dispatch_table.get(kind)
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        return [list(it) if at > 2 and it else it for at, it in enumerate(reduced[:5])]

    def table_parts(self, value: Any) -> Any:
        """Their pickles differ with how their memory is laid out."""
        if is_a(value, "numpy", "ndarray") and not is_a(value, "numpy.ma", "MaskedArray"):
            if value.dtype.kind not in "biufcmMSU":
                return [str(value.dtype), value.shape, value.tolist()]
            flat = sys.modules["numpy"].ascontiguousarray(value).reshape(-1)
            self.put("array", flat.view("uint8").data)
            return [str(value.dtype), value.shape]
        if is_a(value, "pandas", "DataFrame"):
            columns = [value.iloc[:, at].array for at in range(value.shape[1])]
            return [value.columns, value.index, value.attrs, *columns]
        if is_a(value, "pandas", "Series"):
            return [value.name, value.index, value.array]
        if is_a(value, "pandas", "Index"):
            is_multiple = value.nlevels > 1
            return [list(value.names), value.tolist() if is_multiple else value.array]
        if is_a(value, "pandas", "Categorical"):
            return [value.categories, value.ordered, value.codes]
        if is_a(value, "pandas.api.extensions", "ExtensionArray"):
            held = getattr(value, "_ndarray", None)
            return [str(value.dtype), value.to_numpy(object) if held is None else held]
        if is_a(value, "polars", "DataFrame"):
            return value.get_columns()
        if is_a(value, "polars", "Series"):
            return [value.name, str(value.dtype), value.to_list(), value.to_physical().to_list()]
        if is_a(value, "pyarrow", "Table"):
            return [value.column_names, *value.columns]
        if is_a(value, "pyarrow", "Array", "ChunkedArray"):
            return [str(value.type), value.to_pylist()]
        return None


def _code_parts(value: Any) -> Any:
    """A library's function or class is known by its name, and the session's by its code."""
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, (staticmethod, classmethod)):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset, value.fdel]
    if isinstance(value, types.FunctionType):
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        if value.__module__ != "__main__":
            return [value.__module__, value.__qualname__, closure]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, vars(value)]
    if isinstance(value, type):
        if value.__module__ != "__main__":
            return [value.__module__, value.__qualname__]
        own = {name: it for name, it in vars(value).items() if name not in NOT_OF_A_CLASS}
        return [value.__qualname__, value.__bases__, own]
    return None
