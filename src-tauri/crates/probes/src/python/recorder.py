"""Chooses the record for an object, within the bytes that may be copied."""

from __future__ import annotations

import collections
import time
import types
from typing import Any

from . import array_records as arrays
from .bindings import attributes_of, is_a
from .layouts import Layout, layout_of
from .records import (
    FUNCTION_PARTS,
    Bytes,
    Class,
    Entries,
    Fields,
    Fixed,
    Instance,
    Items,
    Length,
    Record,
)

# Some builds for macOS have no clock for a thread.
cpu_seconds = getattr(time, "thread_time", time.process_time)

DICTS = (dict, collections.OrderedDict, collections.defaultdict)
CONTAINERS = frozenset({*DICTS, list, set, collections.deque, tuple, frozenset})
# These have no state beyond their attributes.
VALUES = frozenset({object, int, float, str, bytes, types.SimpleNamespace})
MOST_ITEMS = 1_000_000
MOST_BLOCKS = 2000
# A unit of work is a few microseconds: one small object, or this many items or bytes.
ITEMS_PER_UNIT = 50
BYTES_PER_UNIT = 8000
CELLS_PER_UNIT = 2000
SLOW_PICKLE_SECONDS = 0.03
# Their native objects answer pickle at once.
QUICK_LIBRARIES = frozenset({"numpy", "pandas", "random", "functools"})

_slow_to_pickle: set[str] = set()


class TooMuchWork(Exception):
    """Nothing was copied. The object can be tried again with more."""


class Recorder:
    def __init__(self) -> None:
        self.copy_bytes = 64 * 2**20
        self.hash_bytes = 96 * 2**20
        # The units that the present turn may still use.
        self.work = 0.0
        # Whether a library may be asked for a state of unknown size.
        self.is_thorough = True

    def record(self, value: Any) -> Record | None:
        """None for what is lazy, external, unknown or too large."""
        self.charge(1)
        record = self.choose(value)
        if record:
            self.copy_bytes -= record.size
        return record

    def charge(self, units: float) -> None:
        if units > self.work:
            raise TooMuchWork
        self.work -= units

    def choose(self, value: Any) -> Record | None:
        kind = type(value)
        if issubclass(kind, type):
            return Class(value) if vars(value).get("__module__") == "__main__" else Record(value)
        layout = layout_of(kind)
        if layout.is_external:
            return None
        if layout.base is kind and kind in CONTAINERS:
            return self.container(value, kind)
        if kind is types.FunctionType:
            is_made_here = value.__globals__.get("__name__") == "__main__" or (
                "<locals>" in value.__qualname__ or value.__module__ == "__main__"
            )
            return (
                Fields(value, FUNCTION_PARTS, value.__closure__) if is_made_here else Record(value)
            )
        if kind is types.CellType:
            return Fields(value, ["cell_contents"])
        if kind is types.MethodType:
            return Fixed(value, [value.__self__, value.__func__])
        if kind is types.BuiltinFunctionType:
            return Fixed(value, [value.__self__])
        return self.instance(value, layout)

    def instance(self, value: Any, layout: Layout) -> Record | None:
        base, names = layout.base, layout.names
        skipped: tuple[str, ...] = ()
        contents: Record | None
        if "pandas.Index" in names:
            self.charge(2 + min(len(value) * 8, arrays.ALWAYS_COPIED_BYTES) / BYTES_PER_UNIT)
            return arrays.Labels(value)
        if "pandas.NDFrame" in names:
            contents, skipped = self.pandas(value), arrays.PANDAS_ATTRIBUTES
        elif "polars.DataFrame" in names or "polars.Series" in names:
            contents, skipped = self.polars(value), arrays.POLARS_ATTRIBUTES
        elif base in VALUES:
            return self.with_attributes(value, layout, None, ())
        elif base in CONTAINERS:
            contents = self.container(value, base)
        elif base is bytearray:
            contents = Bytes(value) if self.may_copy(bytearray.__len__(value)) else None
        elif "numpy.ndarray" in names:
            contents = self.array(value)
        else:
            contents = self.pickled(value)
        if contents is None or not (layout.dict_reader or layout.slots):
            return contents
        return self.with_attributes(value, layout, contents, skipped)

    def with_attributes(
        self, value: Any, layout: Layout, contents: Record | None, skipped: tuple[str, ...]
    ) -> Record:
        record = Instance(value, layout, contents, skipped)
        self.work -= 1 + len(record.saved) / 10
        return record

    def may_copy(self, size: int) -> bool:
        if size <= self.copy_bytes:
            self.charge(size / BYTES_PER_UNIT)
        return size <= self.copy_bytes

    def container(self, value: Any, base: Any) -> Record | None:
        items = base.__len__(value) * (2 if base in DICTS else 1)
        if base.__len__(value) > MOST_ITEMS or 8 * items > self.copy_bytes:
            return Length(value, base)
        self.charge(items / ITEMS_PER_UNIT)
        if base in DICTS:
            # The globals of a module, or of the session itself.
            return None if dict.__contains__(value, "__builtins__") else Entries(value, base)
        if base in (tuple, frozenset):
            return Fixed(value, list(base.__iter__(value)))
        return Items(value, base)

    def array(self, value: Any) -> Record | None:
        array = arrays.plain(value)
        cells = array.size if array.dtype.hasobject else 0
        if cells > MOST_ITEMS or arrays.is_mapped(array):
            return None
        self.charge(1 + cells / ITEMS_PER_UNIT)
        if self.may_copy(array.nbytes):
            return arrays.Array(value)
        if cells or not array.flags.forc or array.nbytes > self.hash_bytes:
            return None
        self.charge(array.nbytes / BYTES_PER_UNIT)
        self.hash_bytes -= array.nbytes
        return arrays.HashedArray(value)

    def pandas(self, table: Any) -> Record | None:
        blocks = arrays.arrays_of(table._mgr)
        plain = [block for block in blocks if is_a(block, "numpy", "ndarray")]
        cells = sum(block.size for block in plain if block.dtype.hasobject)
        if any(map(arrays.is_mapped, plain)):
            return None
        if cells > MOST_ITEMS or len(blocks) > MOST_BLOCKS:
            return arrays.PandasOutline(table)
        self.charge(8 + 3 * len(blocks) + cells / ITEMS_PER_UNIT)
        size, is_guarded = sum(int(block.nbytes) for block in blocks), arrays.copies_on_write()
        is_small = size <= arrays.ALWAYS_COPIED_BYTES and size <= self.work * BYTES_PER_UNIT
        if (is_small or not is_guarded) and self.may_copy(size):
            return arrays.Pandas(table, size)
        return arrays.Pandas(table, None) if is_guarded else arrays.PandasOutline(table)

    def polars(self, table: Any) -> Record:
        self.charge(8 * (vars(table)["_df"].width() if "_df" in vars(table) else 1))
        record = arrays.Polars(table)
        # Noting it is free, but the comparison after the run is not.
        if not self.is_thorough:
            self.charge(record.cells_to_compare() / CELLS_PER_UNIT)
        return record

    def pickled(self, value: Any) -> Record | None:
        library = type(value).__module__.split(".")[0]
        if not (self.is_thorough or library in QUICK_LIBRARIES):
            return None
        self.charge(10)
        # Some make their `__dict__` when it is first read, and pickle shows that.
        attributes_of(value)
        if not is_quick_to_pickle(value):
            return None
        most_bytes = int(min(self.copy_bytes, self.work * BYTES_PER_UNIT))
        try:
            record = arrays.Pickled(value, most_bytes)
        except MemoryError:
            if most_bytes < self.copy_bytes:
                raise TooMuchWork from None
            return None
        self.work -= record.items / 2 + record.size / BYTES_PER_UNIT
        return record


def is_quick_to_pickle(value: Any) -> bool:
    """Asking cannot be stopped half way, so a class that was slow once is not asked again."""
    kind = type(value)
    layout, name = layout_of(kind), f"{kind.__module__}.{kind.__name__}"
    if not layout.describes_itself or layout.is_external or layout.is_constant:
        return False
    if name not in _slow_to_pickle:
        began = cpu_seconds()
        arrays.pickled_state(value)
        if cpu_seconds() - began > SLOW_PICKLE_SECONDS:
            _slow_to_pickle.add(name)
    return name not in _slow_to_pickle
