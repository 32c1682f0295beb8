"""Records of what is held outside Python's objects: arrays, tables and other native state."""

from __future__ import annotations

import sys
import zlib
from typing import Any

from .bindings import is_a
from .records import Record, are_identical, is_same_value

# A copy is safer than pandas' copy-on-write, which a write to the raw array gets round.
ALWAYS_COPIED_BYTES = 2**20
# Where a table keeps its data, and what pandas 2 puts by about it.
PANDAS_ATTRIBUTES = ("_mgr", "_item_cache", "_cacher", "_is_copy", "_flags", "_attrs")
POLARS_ATTRIBUTES = ("_df", "_s")
MOST_PICKLED_ITEMS = 100_000


def plain(array: Any) -> Any:
    """A view that has none of a subclass's code."""
    ndarray = sys.modules["numpy"].ndarray
    if type(array) is ndarray:
        return array
    return ndarray.view(array, type=ndarray)


def is_mapped(array: Any) -> bool:
    while issubclass(type(array), sys.modules["numpy"].ndarray):
        array = array.base
    if array is None:
        return False
    return is_a(array.obj if type(array) is memoryview else array, "mmap", "mmap")


def _cells(array: Any) -> list[Any]:
    """The Python objects in an array, in groups."""
    if array.dtype.names and array.dtype.hasobject:
        return [group for name in array.dtype.names for group in _cells(array[name])]
    return [array.ravel("K")] if array.dtype.kind == "O" else []


def are_same_arrays(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if type(one) is not type(other) or one.shape != other.shape or one.dtype != other.dtype:
        return False
    if not isinstance(one, sys.modules["numpy"].ndarray):
        return _are_same_extension_arrays(one, other)
    if one.dtype.names:
        return all(are_same_arrays(one[name], other[name]) for name in one.dtype.names)
    if one.dtype.kind == "T":
        return bool(one.tolist() == other.tolist())
    # Bit for bit, so that NaN equals NaN; for objects the bits are their addresses.
    if one.nbytes < 2**16 or one.dtype.hasobject or one.itemsize not in (1, 2, 4, 8):
        return bool(one.tobytes() == other.tobytes())
    if one.__array_interface__ == other.__array_interface__:
        return True
    return bool((one.view(f"u{one.itemsize}") == other.view(f"u{one.itemsize}")).all())


def _are_same_extension_arrays(one: Any, other: Any) -> bool:
    if is_a(one, "pandas", "Categorical") and not one.categories.equals(other.categories):
        return False
    if hasattr(one, "_ndarray"):
        return are_same_arrays(one._ndarray, other._ndarray)
    return getattr(one, "_pa_array", one) is getattr(other, "_pa_array", other) or one.equals(other)


class Array(Record):
    def __init__(self, subject: Any) -> None:
        self.subject, self.saved = subject, plain(subject).copy(order="K")
        self.is_writeable = plain(subject).flags.writeable
        self.parts, self.size = _cells(self.saved), self.saved.nbytes

    def is_unchanged(self) -> bool:
        now = plain(self.subject)
        return now.flags.writeable == self.is_writeable and are_same_arrays(now, self.saved)

    def restore(self) -> None:
        ndarray, subject, saved = type(self.saved), self.subject, self.saved
        if plain(subject).dtype != saved.dtype:
            ndarray.dtype.__set__(subject, saved.dtype)
        if plain(subject).shape != saved.shape:
            ndarray.shape.__set__(subject, saved.shape)
        if not are_same_arrays(plain(subject), saved):
            ndarray.setflags(subject, write=True)
            plain(subject)[...] = saved
        ndarray.setflags(subject, write=self.is_writeable)


class HashedArray(Record):
    """Sees a change in an array that is too large to copy."""

    can_restore = False

    def __init__(self, subject: Any) -> None:
        self.subject = subject
        self.digest = self.read()

    def read(self) -> tuple[Any, ...]:
        array = plain(self.subject)
        return array.shape, array.dtype, zlib.crc32(array.ravel("K").view("u1"))

    def is_unchanged(self) -> bool:
        return self.read() == self.digest


class Labels(Record):
    """A pandas index. Its values count as constant unless they are few."""

    def __init__(self, subject: Any) -> None:
        self.subject = subject
        self.names, self.freq = list(subject.names), self.read_freq()
        self.values = (
            vars(subject).get("_data") if len(subject) * 8 <= ALWAYS_COPIED_BYTES else None
        )
        self.saved = None if self.values is None else self.values.copy()
        self.size = 0 if self.values is None else 8 * len(subject)

    def read_freq(self) -> Any:
        return self.subject.freq if hasattr(type(self.subject), "freq") else None

    def has_same_values(self) -> bool:
        return self.values is None or are_same_arrays(self.values, self.saved)

    def is_unchanged(self) -> bool:
        has_same_names = all(map(is_same_value, self.subject.names, self.names))
        return has_same_names and self.read_freq() == self.freq and self.has_same_values()

    def restore(self) -> None:
        if self.values is not None and not self.has_same_values():
            self.values[:] = self.saved
        self.subject.names = self.names
        if self.read_freq() != self.freq:
            self.subject.freq = self.freq
        self.subject._reset_cache()


def arrays_of(manager: Any) -> list[Any]:
    return [block.values for block in manager.blocks]


def copies_on_write() -> bool:
    pandas = sys.modules["pandas"]
    return int(pandas.__version__.split(".")[0]) >= 3 or (
        getattr(pandas.options.mode, "copy_on_write", False) is True
    )


class PandasOutline(Record):
    """Sees rows and columns come and go in a table that is too large to copy."""

    can_restore = sees_all = False

    def __init__(self, subject: Any) -> None:
        self.subject, self.axes = subject, list(subject._mgr.axes)
        self.parts = [self.axes]

    def is_unchanged(self) -> bool:
        return all(map(_are_same_axes, self.subject._mgr.axes, self.axes))


class Pandas(Record):
    """Works on the table's manager, below any code of a subclass."""

    def __init__(self, subject: Any, copied_bytes: int | None) -> None:
        self.subject, manager = subject, subject._mgr
        self.saved = manager.apply("copy", deep=copied_bytes is not None)
        self.saved.axes = list(manager.axes)
        self.size = copied_bytes or 0
        # While a shallow copy lives, pandas replaces an array instead of writing to it.
        self.arrays = arrays_of(manager) if copied_bytes is None else None
        self.attrs, self.allows_duplicates = dict(subject._attrs), self.read_flag()
        arrays = arrays_of(self.saved)
        cells = [each.ravel("K") for each in arrays if each.dtype.kind == "O" and _is_numpy(each)]
        self.parts = [self.saved.axes, self.attrs.values(), *cells]

    def read_flag(self) -> Any:
        return self.subject._flags._allows_duplicate_labels

    def is_unchanged(self) -> bool:
        now, then, attrs = self.subject._mgr, self.saved, self.subject._attrs
        if not (
            all(map(_are_same_axes, now.axes, then.axes))
            and list(attrs) == list(self.attrs)
            and are_identical(attrs.values(), self.attrs.values())
            and self.read_flag() == self.allows_duplicates
        ):
            return False
        if _places(now) != _places(then):
            columns = range(len(now.axes[0]))
            return all(are_same_arrays(now.iget_values(at), then.iget_values(at)) for at in columns)
        arrays = arrays_of(now)
        return are_identical(arrays, self.arrays or ()) or all(
            map(are_same_arrays, arrays, arrays_of(then))
        )

    def restore(self) -> None:
        # In place, so that every other name for the table sees it too.
        namespace = vars(self.subject)
        namespace.get("_item_cache", {}).clear()
        namespace.update(_mgr=self.saved, _attrs=dict(self.attrs))
        self.subject._flags._allows_duplicate_labels = self.allows_duplicates


def _is_numpy(array: Any) -> bool:
    return type(array) is sys.modules["numpy"].ndarray


def _places(manager: Any) -> list[bytes]:
    """Which columns each block holds."""
    return [block.mgr_locs.as_array.tobytes() for block in manager.blocks if manager.ndim > 1]


def _are_same_axes(one: Any, other: Any) -> bool:
    return one is other or bool(
        one.names == other.names
        and one.dtype == other.dtype
        and getattr(one, "freq", None) == getattr(other, "freq", None)
        and one.equals(other)
    )


class Polars(Record):
    def __init__(self, subject: Any) -> None:
        self.subject, self.handle = subject, "_df" if is_a(subject, "polars", "DataFrame") else "_s"
        self.saved = vars(subject)[self.handle].clone()
        self.sees_all = not any("Object" in str(each.dtype) for each in self.columns(self.saved))

    def columns(self, native: Any) -> list[Any]:
        wrap = sys.modules["polars"].Series._from_pyseries
        return list(map(wrap, native.get_columns() if self.handle == "_df" else [native]))

    def cells_to_compare(self) -> int:
        return sum(len(each) for each in self.columns(self.saved) if not _is_one_buffer(each))

    def is_unchanged(self) -> bool:
        now, then = self.columns(vars(self.subject)[self.handle]), self.columns(self.saved)
        return len(now) == len(then) and all(map(_are_same_series, now, then))

    def restore(self) -> None:
        vars(self.subject)[self.handle] = self.saved.clone()


def _is_one_buffer(series: Any) -> bool:
    return bool(series.dtype.is_numeric() and series.n_chunks() == 1)


def _are_same_series(one: Any, other: Any) -> bool:
    facts = [(each.name, each.dtype, len(each), each.null_count()) for each in (one, other)]
    if facts[0] != facts[1] or "Object" in str(one.dtype):
        return facts[0] == facts[1]
    is_one_buffer = _is_one_buffer(one) and _is_one_buffer(other)
    try:
        if is_one_buffer and one._get_buffer_info() == other._get_buffer_info():
            return True
    except Exception:
        pass  # The shortcut is private to polars, and not there for every type.
    return bool(one.equals(other))


class Pickled(Record):
    """What an object gives to pickle. Raises if that is over `most_bytes`, or never the same."""

    def __init__(self, subject: Any, most_bytes: int) -> None:
        self.subject, self.most_bytes = subject, most_bytes
        self.held: list[Any] = []
        self.items = 0
        self.saved = self.copy(pickled_state(subject))
        self.parts = [list(self.held)]
        self.can_restore = hasattr(type(subject), "__setstate__") and len(self.saved) > 1
        if not self.is_unchanged():
            raise ValueError("Its state is made of new objects each time.")

    def copy(self, value: Any) -> Any:
        """Pickle's own containers and arrays may be made for the occasion, or be views."""
        kind = type(value)
        self.items += 1
        self.size += value.nbytes if is_a(value, "numpy", "ndarray") else 16
        self.size += len(value) if kind in (bytes, bytearray, str) else 0
        if self.size > self.most_bytes or self.items > MOST_PICKLED_ITEMS:
            raise MemoryError
        if kind is dict:
            return {key: self.copy(item) for key, item in value.items()}
        if kind in (tuple, list):
            return kind(map(self.copy, value))
        if is_a(value, "numpy", "ndarray") and _is_numpy(value):
            self.held += (cell for group in _cells(value) for cell in group)
            return value.copy(order="K")
        self.held.append(value)
        return value

    def is_unchanged(self) -> bool:
        return is_same_state(pickled_state(self.subject), self.saved)

    def restore(self) -> None:
        self.size = self.items = 0
        self.subject.__setstate__(self.copy(self.saved[1]))


def pickled_state(value: Any) -> Any:
    """The arguments that make it, then its state."""
    reduced = value.__reduce_ex__(2)
    if type(reduced) is str:
        return ()
    return (*reduced[1:3], *(list(items) for items in reduced[3:5] if items is not None))


def is_same_state(one: Any, other: Any) -> bool:
    kind = type(one)
    if one is other or kind is not type(other):
        return one is other
    if kind is dict:
        return list(one) == list(other) and all(map(is_same_state, one.values(), other.values()))
    if kind in (tuple, list):
        return len(one) == len(other) and all(map(is_same_state, one, other))
    if is_a(one, "numpy", "ndarray") and _is_numpy(one):
        return are_same_arrays(one, other)
    if is_a(one, "numpy", "generic"):
        return bool(one.tobytes() == other.tobytes())
    return bool(one == other) if is_a(one, "numpy", "dtype") else is_same_value(one, other)
