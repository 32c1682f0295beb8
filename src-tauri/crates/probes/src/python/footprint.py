"""What holding some values would keep alive."""

from __future__ import annotations

import collections
import contextlib
import gc
import itertools
import sys
import types
from collections.abc import Collection
from typing import Any, NamedTuple

from .array_records import pickled_state, plain
from .bindings import is_a
from .layouts import SHARED_NAMES, Layout, layout_of
from .recorder import CONTAINERS, DICTS, is_quick_to_pickle

LARGEST_SAMPLE = 1000
LEAVES = frozenset(map(id, (str, bytes, int, float, bool, type(None))))


class Footprint(NamedTuple):
    size: int
    # Something that is flushed, closed or unlocked only when its last reference goes.
    has_resource: bool
    # What was counted, by address. It is kept alive so that the addresses stay true.
    counted: dict[int, Any]


def footprint(
    values: list[Any], most_objects: int, but: Collection[int] = (), weighs: bool = True
) -> Footprint:
    """Of a long container it weighs a sample, and beyond `most_objects` it goes no deeper."""
    size, has_resource = 0.0, False
    counted: dict[int, Any] = {}
    waiting = collections.deque((value, 1.0) for value in values)
    while waiting:
        item, weight = waiting.popleft()
        if id(item) in counted or id(item) in but:
            continue
        counted[id(item)] = item
        if id(type(item)) in LEAVES:
            size += weight * sys.getsizeof(item)
            continue
        with contextlib.suppress(Exception):
            if _lives_anyway(item):
                continue
            has_resource = has_resource or layout_of(type(item)).is_resource
            size += weight * _own_size(item) if weighs else 0
            if most_objects > 0:
                count = min(max(most_objects // (len(waiting) + 2), 8), LARGEST_SAMPLE)
                parts, share = _parts(item, count, weighs)
                waiting += _weighted(parts, weight, share)
                most_objects -= sum(id(type(part)) not in LEAVES for part in parts)
    return Footprint(int(size), has_resource, counted)


def _weighted(parts: list[Any], weight: float, share: float) -> list[tuple[Any, float]]:
    if share == 1:
        return [(part, weight) for part in parts]
    # What a sample holds twice stands for itself alone.
    times = collections.Counter(map(id, parts))
    return [(part, weight * (share if times[id(part)] == 1 else 1)) for part in parts]


def _lives_anyway(item: Any) -> bool:
    kind = type(item)
    if kind is dict:
        return "__builtins__" in item
    if issubclass(kind, (type, types.ModuleType, types.CodeType, Layout)):
        return True
    return not layout_of(kind).names.isdisjoint(SHARED_NAMES)


def _own_size(item: Any) -> int:
    kind = type(item)
    names = layout_of(kind).names
    if "numpy.ndarray" in names:
        is_borrowed = is_a(item.base, "numpy", "ndarray") or type(item.base) in (bytes, bytearray)
        return 128 + (0 if is_borrowed or is_a(item.base, "mmap", "mmap") else int(item.nbytes))
    if kind.__name__ in ("PyDataFrame", "PySeries"):
        return int(item.estimated_size())
    # Only what is written in C is asked, so none of the user's code runs.
    size = kind.__basicsize__
    if isinstance(getattr(kind, "nbytes", None), types.GetSetDescriptorType):
        size = int(item.nbytes)
    if isinstance(kind.__sizeof__, types.MethodDescriptorType):
        size = max(size, sys.getsizeof(item))
    return size


def _parts(item: Any, count: int, weighs: bool) -> tuple[list[Any], float]:
    """Some of what it refers to, and how many each of them stands for."""
    kind = type(item)
    layout = layout_of(kind)
    base: Any = layout.base
    if "numpy.ndarray" in layout.names:
        array = plain(item)
        if array.dtype.kind != "O" or is_a(item.base, "numpy", "ndarray"):
            return [item.base, *gc.get_referents(item)], 1
        step = _step(array.size, count)
        return list(array.ravel("K")[::step]), step
    if kind is types.FunctionType:
        return [item.__closure__, item.__defaults__, item.__kwdefaults__, item.__dict__], 1
    length = base.__len__(item) if base in CONTAINERS else 0
    if length > max(count, 200):
        # Stepping through millions would be slow, so the first stand for the rest.
        looked_at = min(length, 200_000)
        step = _step(looked_at, count)
        groups: list[Any]
        groups = [dict.keys(item), dict.values(item)] if base in DICTS else [base.__iter__(item)]
        sample = [each for group in groups for each in itertools.islice(group, 0, looked_at, step)]
        return sample, length * len(groups) / len(sample)
    parts = gc.get_referents(item)
    # A native object that shows the collector nothing may still show pickle its arrays.
    if weighs and base is kind and not gc.is_tracked(item) and is_quick_to_pickle(item):
        parts.append(pickled_state(item))
    return parts, 1


def _step(length: int, count: int) -> int:
    """Odd, so that it does not keep to one column of a table."""
    return (length // count) | 1
