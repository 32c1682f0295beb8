"""What one mutable object held at some moment: to see a change in place, and to take it back."""

from __future__ import annotations

import collections
import contextlib
import operator
import types
from collections.abc import Callable, Collection, Iterable
from typing import Any

from .layouts import Layout

ABSENT = object()
FUNCTION_PARTS = ("__code__", "__defaults__", "__kwdefaults__", "__name__", "__doc__", "__dict__")


class Record:
    can_restore = True
    sees_all = True
    # The bytes that were copied to make it.
    size = 0
    # The objects that the subject holds, in groups.
    parts: Iterable[Collection[Any]] = ()
    # The addresses of those that are mutable. The survey fills this in.
    children: Collection[int] = ()

    def __init__(self, subject: Any) -> None:
        self.subject = subject

    def is_unchanged(self) -> bool:
        return True

    def is_only_read(self) -> bool:
        """Whether all that differs is what a library has computed and put by."""
        return False

    def may_be_only_read(self) -> bool:
        """The same, where it is enough that this is likely."""
        return self.is_only_read()

    def restore(self) -> None:
        pass


def are_identical(one: Collection[Any], other: Collection[Any]) -> bool:
    return len(one) == len(other) and all(map(operator.is_, one, other))


def is_same_value(one: Any, other: Any) -> bool:
    kind = type(one)
    if one is other or kind is not type(other):
        return one is other
    if kind is float:
        return bool(one.hex() == other.hex())
    return (kind is int or kind is str or kind is bytes) and bool(one == other)


class Fixed(Record):
    def __init__(self, subject: Any, parts: Collection[Any]) -> None:
        self.subject, self.parts = subject, [parts]


class Items(Record):
    """A list, set or deque. `base` is its built-in class, so that no override is called."""

    def __init__(self, subject: Any, base: Any) -> None:
        self.subject, self.base = subject, base
        self.saved = list(base.__iter__(subject))
        self.parts, self.size = [self.saved], 8 * len(self.saved)

    def is_unchanged(self) -> bool:
        if self.base.__len__(self.subject) != len(self.saved):
            return False
        now = self.base.__iter__(self.subject)
        if self.base is set:
            return set(map(id, now)) == set(map(id, self.saved))
        return all(map(operator.is_, now, self.saved))

    def restore(self) -> None:
        self.base.clear(self.subject)
        (set.update if self.base is set else self.base.extend)(self.subject, self.saved)


class Entries(Record):
    """A dict of any built-in kind."""

    is_cache = False

    def __init__(self, subject: Any, base: Any) -> None:
        self.subject, self.base = subject, base
        self.keys, self.values = list(base.keys(subject)), list(base.values(subject))
        self.factory = self.read_factory()
        self.parts, self.size = [self.keys, self.values], 16 * len(self.keys)

    def read_factory(self) -> Any:
        return _FACTORY.__get__(self.subject) if self.base is collections.defaultdict else None

    def is_unchanged(self) -> bool:
        return dict.__len__(self.subject) == len(self.keys) and self.starts_as_saved()

    def starts_as_saved(self) -> bool:
        return (
            all(map(operator.is_, self.base.values(self.subject), self.values))
            and all(map(operator.is_, self.base.keys(self.subject), self.keys))
            and self.read_factory() is self.factory
        )

    def is_only_read(self) -> bool:
        has_grown = dict.__len__(self.subject) > len(self.keys)
        return self.is_cache and has_grown and self.starts_as_saved()

    def restore(self) -> None:
        self.base.clear(self.subject)
        for key, value in zip(self.keys, self.values):
            self.base.__setitem__(self.subject, key, value)
        if self.base is collections.defaultdict:
            _FACTORY.__set__(self.subject, self.factory)


_FACTORY = vars(collections.defaultdict)["default_factory"]
_CLASS = vars(object)["__class__"]


class Length(Record):
    """Sees a container grow or shrink that is too large to copy."""

    can_restore = sees_all = False

    def __init__(self, subject: Any, base: Any) -> None:
        self.subject, self.base, self.length = subject, base, base.__len__(subject)

    def is_unchanged(self) -> bool:
        return bool(self.base.__len__(self.subject) == self.length)


class Bytes(Record):
    def __init__(self, subject: bytearray) -> None:
        self.subject, self.saved = subject, bytearray.copy(subject)
        self.size = len(self.saved)

    def is_unchanged(self) -> bool:
        return bytearray.__eq__(self.subject, self.saved)

    def restore(self) -> None:
        bytearray.__setitem__(self.subject, slice(None), self.saved)


class Instance(Record):
    """An object's class, attributes and slots. `contents` has what its native base holds."""

    def __init__(
        self, subject: Any, layout: Layout, contents: Record | None, skipped: Collection[str] = ()
    ) -> None:
        self.subject, self.layout, self.kind = subject, layout, type(subject)
        self.contents, self.skipped = contents, skipped
        self.namespace = self.read_namespace()
        self.saved, self.slots = self.read_attributes(), self.read_slots()
        self.parts = [self.saved.values(), self.slots] if self.slots else [self.saved.values()]
        self.size = 200 + 40 * len(self.saved)
        if contents:
            self.parts += contents.parts
            self.size += contents.size
            self.sees_all = contents.sees_all

    def read_namespace(self) -> Any:
        reader = self.layout.dict_reader
        return reader.__get__(self.subject) if reader else None

    def read_attributes(self) -> dict[str, Any]:
        found = {} if self.namespace is None else dict(dict.items(self.namespace))
        for name in self.skipped:
            found.pop(name, None)
        return found

    def read_slots(self) -> list[Any]:
        return [_read(slot, self.subject) for slot in self.layout.slots]

    @property
    def can_restore(self) -> bool:  # type: ignore[override]
        return not self.contents or self.contents.can_restore or self.contents.is_unchanged()

    def has_same_frame(self) -> bool:
        return (
            type(self.subject) is self.kind
            and self.read_namespace() is self.namespace
            and (not self.contents or self.contents.is_unchanged())
        )

    def is_unchanged(self) -> bool:
        now = self.read_attributes()
        return (
            are_identical(now.values(), self.saved.values())
            and are_identical(now, self.saved)
            and (not self.slots or are_identical(self.read_slots(), self.slots))
            and self.has_same_frame()
        )

    def filled_in(self, is_same: Callable[[Any, Any], bool] = is_same_value) -> list[str] | None:
        """The attributes that have been given a first value, or None if anything else differs."""
        now, then = self.read_attributes(), dict(self.saved)
        names = [slot.__name__ for slot in self.layout.slots]
        now.update(zip(names, self.read_slots()))
        then.update(zip(names, self.slots))
        kept = [name for name, value in then.items() if value is not ABSENT]
        differing = [name for name in kept if not is_same(now.get(name, ABSENT), then[name])]
        if any(then[name] is not None or "cache" not in name for name in differing):
            return None
        added = [name for name in now.keys() - kept if now[name] is not ABSENT]
        return differing + added if self.has_same_frame() else None

    def is_only_read(self) -> bool:
        names = self.filled_in()
        return names is not None and all(map(self.layout.is_computed, names))

    def may_be_only_read(self) -> bool:
        names, layout = self.filled_in(), self.layout
        return names is not None and all(
            layout.is_computed(name) or (name.startswith("_") and not layout.is_users)
            for name in names
        )

    def restore(self) -> None:
        subject = self.subject
        if type(subject) is not self.kind:
            _CLASS.__set__(subject, self.kind)
        if self.contents and not self.contents.is_unchanged():
            self.contents.restore()
        if self.read_namespace() is not self.namespace:
            self.layout.dict_reader.__set__(subject, self.namespace)
        if self.namespace is not None:
            others = {name: self.namespace[name] for name in self.skipped if name in self.namespace}
            dict.clear(self.namespace)
            dict.update(self.namespace, self.saved)
            dict.update(self.namespace, others)
        for slot, value in zip(self.layout.slots, self.slots):
            _write(slot, subject, value)


def _read(slot: Any, subject: Any) -> Any:
    try:
        return slot.__get__(subject)
    except (AttributeError, ValueError):
        return ABSENT


def _write(slot: Any, subject: Any, value: Any) -> None:
    if value is not ABSENT:
        slot.__set__(subject, value)
        return
    with contextlib.suppress(AttributeError):
        slot.__delete__(subject)


class Fields(Record):
    """The writable fields of a function, or of a variable that a closure has captured."""

    def __init__(self, subject: Any, names: Iterable[str], *fixed: Any) -> None:
        self.subject = subject
        self.fields = [vars(type(subject))[name] for name in names]
        self.saved = self.read()
        self.parts = [self.saved, fixed]

    def read(self) -> list[Any]:
        return [_read(field, self.subject) for field in self.fields]

    def is_unchanged(self) -> bool:
        return are_identical(self.read(), self.saved)

    def restore(self) -> None:
        for field, value in zip(self.fields, self.saved):
            _write(field, self.subject, value)


class Class(Record):
    def __init__(self, subject: type) -> None:
        self.subject, self.saved, self.bases = subject, _members(subject), subject.__bases__
        wrapped = [each for member in self.saved.values() for each in _wrapped_functions(member)]
        self.parts = [self.saved.values(), self.bases, wrapped]

    def is_unchanged(self) -> bool:
        now = _members(self.subject)
        return (
            self.subject.__bases__ == self.bases
            and now.keys() == self.saved.keys()
            and all(now[name] is self.saved[name] for name in now)
        )

    def restore(self) -> None:
        if self.subject.__bases__ != self.bases:
            type.__setattr__(self.subject, "__bases__", self.bases)
        for name in _members(self.subject).keys() - self.saved.keys():
            type.__delattr__(self.subject, name)
        for name, member in self.saved.items():
            type.__setattr__(self.subject, name, member)


def _members(kind: type) -> dict[str, Any]:
    """Without Python's own bookkeeping, some of which it adds at first use."""
    return {
        name: member
        for name, member in vars(kind).items()
        if type(member) is types.FunctionType or not name.startswith(("__", "_abc_"))
    }


def _wrapped_functions(member: Any) -> list[Any]:
    if type(member) is property:
        return [member.fget, member.fset, member.fdel]
    return [member.__func__] if type(member) in (staticmethod, classmethod) else []
