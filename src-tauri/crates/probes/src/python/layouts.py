"""What a class says about its instances: where they keep their state, and if it is ours to copy."""

from __future__ import annotations

import datetime
import sys
import types
import weakref
from typing import Any

# Modules count as constant, and a weak reference does not own what it refers to.
CONSTANT_TYPES = frozenset(
    {type(None), bool, int, float, complex, str, bytes, range, slice, type(...), object}
    | {datetime.date, datetime.datetime, datetime.time, datetime.timedelta, weakref.ref}
    | {types.GetSetDescriptorType, types.MemberDescriptorType, types.CodeType}
    | {types.MethodDescriptorType, types.WrapperDescriptorType}
    | {property, staticmethod, classmethod}
)
CONSTANT_NAMES = frozenset(
    "builtins.module functools.cached_property collections._tuplegetter _collections._tuplegetter "
    "decimal.Decimal fractions.Fraction pathlib.PurePath re.Pattern uuid.UUID enum.Enum "
    "datetime.date datetime.timedelta datetime.tzinfo weakref.ReferenceType builtins.weakref "
    "numpy.number numpy.bool numpy.bool_ numpy.character numpy.datetime64 numpy.dtype numpy.ufunc "
    "numpy._ArrayFunctionDispatcher pandas.NAType pandas.Period pandas.Interval pandas.BaseOffset "
    "pandas.ExtensionDtype polars.DataType pyarrow._Tabular pyarrow.Table pyarrow.Array "
    "pyarrow.ChunkedArray pyarrow.Schema pyarrow.DataType pyarrow.Scalar".split()
)
# These are views of the whole process, which no variable owns.
SHARED_NAMES = frozenset(
    "logging.Logger os._Environ matplotlib.RcParams IPython.InteractiveShell".split()
)
LOCK_NAMES = frozenset({"_thread.lock", "_thread.RLock", "threading.Thread"})
PICKLE_HOOKS = frozenset({"__reduce__", "__reduce_ex__", "__getstate__"})
LAZY_METHODS = frozenset({"collect", "compute", "execute", "__await__"})
WORD_BYTES = 8 if sys.maxsize > 2**32 else 4
HAS_MANAGED_DICT = 1 << 4


class Layout:
    def __init__(self, kind: type) -> None:
        lineage = kind.__mro__[:-1]
        members = [vars(owner) for owner in lineage]
        written = [each for each in members if each.get("__module__") == "__main__"]
        self.names = {
            f"{str(owner.__module__).split('.')[0]}.{owner.__name__}" for owner in lineage
        }

        def defines(*names: str) -> bool:
            return any(name in each for each in members for name in names)

        # The nearest class that is written in C and has storage of its own.
        self.base = kind
        while self.base.__base__ and not _adds_native_storage(self.base):
            self.base = self.base.__base__
        is_native = self.base is not object
        # The user, not a library, decides what attributes it has.
        self.is_users = bool(written) or kind is types.SimpleNamespace
        self.dict_reader: Any = next(
            filter(_is_reader, (each.get("__dict__") for each in members)), None
        )
        self.slots = [slot for each in members if "__slots__" in each for slot in _slots(each)]
        self.members = members
        self.is_constant = kind in CONSTANT_TYPES or (
            not self.names.isdisjoint(CONSTANT_NAMES) and (not written or "enum.Enum" in self.names)
        )
        self.is_lock = not self.names.isdisjoint(LOCK_NAMES)
        # Flushed, closed or unlocked only when its last reference goes.
        self.is_resource = (
            defines("close")
            and (is_native or defines("__del__", "fileno"))
            and self.names.isdisjoint({"_io.StringIO", "_io.BytesIO", "builtins.generator"})
        )
        is_stream_or_handle = defines("__next__", "__del__", "fileno") and not written
        self.is_external = (
            self.is_lock
            or self.is_resource
            or is_stream_or_handle
            or not self.names.isdisjoint(SHARED_NAMES)
        )
        self.describes_itself = defines(*PICKLE_HOOKS) and not (written or defines(*LAZY_METHODS))
        self.has_own_reduce = self.describes_itself and defines("__reduce__")

    def is_computed(self, name: str) -> bool:
        """Whether an attribute is one that reading fills in, as a cached property is."""
        for members in self.members:
            if name in members:
                kind = type(members[name])
                return hasattr(kind, "__get__") and "cache" in kind.__name__.lower()
        return not self.is_users and name.startswith("_") and "cache" in name


def _is_reader(member: Any) -> bool:
    return type(member) in (types.GetSetDescriptorType, types.MemberDescriptorType)


def _slots(members: Any) -> list[Any]:
    return [each for each in members.values() if type(each) is types.MemberDescriptorType]


def _adds_native_storage(kind: Any) -> bool:
    """The test by which pickle knows that attributes and slots are all there is."""
    base = kind.__base__
    words = len(_slots(vars(kind))) if "__slots__" in vars(kind) else 0
    words += kind.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    has_new_dict = kind.__dictoffset__ and not base.__dictoffset__
    words += bool(has_new_dict and not kind.__flags__ & HAS_MANAGED_DICT)
    return bool(kind.__basicsize__ > base.__basicsize__ + words * WORD_BYTES) or (
        kind.__itemsize__ != base.__itemsize__
    )


# By the class's address, since hashing a class can run its metaclass. It must not keep one alive.
_layouts: dict[int, Layout] = {}
_library_layouts: dict[int, tuple[type, Layout]] = {}


def layout_of(kind: type) -> Layout:
    layout = _layouts.get(id(kind))
    if layout is None:
        layout = _layouts[id(kind)] = Layout(kind)
        if not layout.is_users and "<locals>" not in kind.__qualname__:
            _library_layouts[id(kind)] = (kind, layout)
    return layout


def forget_users_classes() -> None:
    """They may change between calls, and would be kept alive with all that they hold."""
    _layouts.clear()
    _layouts.update((key, layout) for key, (_, layout) in _library_layouts.items())
