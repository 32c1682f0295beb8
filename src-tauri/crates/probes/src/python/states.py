"""The state of some variables: a record of each mutable object that they lead to."""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterable
from typing import Any

from .footprint import footprint
from .layouts import CONSTANT_TYPES, layout_of
from .recorder import Recorder, TooMuchWork, cpu_seconds
from .records import Entries, Instance, Record

# The work of each turn that a variable gets. The last is repeated, and allows one object any size.
TURNS = (300, 3000, 3000)
OBJECTS_BEHIND_A_NATIVE = 50
# There would be no time for more.
MOST_PARTS = 20_000
# Of a container with more, which is unchecked in any case.
FIRST_PARTS = 2000
CONSTANTS = frozenset(map(id, CONSTANT_TYPES))


class State:
    """Objects are known by address. The records keep them alive, so no address is used twice."""

    def __init__(self, records: dict[int, Record]) -> None:
        self.records = records
        self._within: dict[frozenset[int], set[int]] = {}

    @functools.cached_property
    def parents(self) -> dict[int, list[int]]:
        found = collections.defaultdict(list)
        for key, record in self.records.items():
            for child in record.children:
                found[child].append(key)
        return found

    @functools.cached_property
    def blind(self) -> set[int]:
        """Objects that could change, or hold something that could, without our seeing it."""
        unknown = self.parents.keys() - self.records.keys()
        partial = {key for key, record in self.records.items() if not record.sees_all}
        return partial.union(*map(self.parents.__getitem__, unknown))

    def leading_to(self, keys: Iterable[int], but: Collection[int] = ()) -> set[int]:
        found: set[int] = set()
        while level := {key for key in keys if key not in found and key not in but}:
            found |= level
            keys = [parent for key in level for parent in self.parents.get(key, ())]
        return found

    def within(self, keys: Iterable[int]) -> set[int]:
        records = self.records
        keys = first = frozenset(keys)
        if first not in self._within:
            found: set[int] = set()
            while level := set(filter(records.__contains__, keys)) - found:
                found |= level
                keys = [child for key in level for child in records[key].children]
            self._within[first] = found
        return self._within[first]

    def only(self, keys: Iterable[int]) -> State:
        kept = self.within(keys)
        return State({key: record for key, record in self.records.items() if key in kept})

    def differing(self) -> set[int]:
        return {key for key, record in self.records.items() if not holds(record.is_unchanged)}

    def changed(self, differing: set[int]) -> set[int]:
        return {key for key in differing if not holds(self.records[key].is_only_read)}


def holds(test: Callable[[], bool]) -> bool:
    try:
        return test()
    except Exception:
        return False


def is_constant(value: Any) -> bool:
    return id(type(value)) in CONSTANTS or holds(lambda: layout_of(type(value)).is_constant)


class Walk:
    """Through one variable, nearest objects first."""

    def __init__(self, *values: Any) -> None:
        self.waiting = collections.deque(value for value in values if not is_constant(value))
        self.turns = 0
        self.made: list[int] = []


class Survey:
    """Makes one record for each object, for as long as time and memory allow."""

    def __init__(self, seconds: float) -> None:
        self.deadline = cpu_seconds() + seconds
        self.recorder = Recorder()
        self.records: dict[int, Record] = {}
        # What has no record, kept alive so that its address stays its own.
        self.refused: dict[int, Any] = {}
        self.resources: set[int] = set()
        self.locks: set[int] = set()
        self.caches: set[int] = set()

    def share_out(self, walks: list[Walk], more: Callable[[list[int]], list[Walk]]) -> None:
        """Walks take turns, so a large variable never costs a small one its record.

        `more` gives the walks that newly made records call for.
        """
        while walks := [walk for walk in walks if walk.waiting]:
            fewest = min(walk.turns for walk in walks)
            for walk in [walk for walk in walks if walk.turns == fewest]:
                # A first turn is short, and may run a little late.
                deadline = self.deadline + (0.04 if fewest == 0 else 0)
                if cpu_seconds() > deadline:
                    return
                known = len(walk.made)
                self.take_turn(walk, TURNS[min(fewest, len(TURNS) - 1)], deadline)
                walks += more(walk.made[known:])

    def note_each(self, values: list[Any]) -> None:
        """These objects themselves, however late it is."""
        self.recorder.work = math.inf
        for value in values:
            self.visit(value, Walk())

    def glance(self, value: Any, work: float) -> tuple[bool, float]:
        """Records all of a value or none of it. Gives whether it did, and the work that it took."""
        walk = Walk(value)
        self.recorder.is_thorough = False
        self.take_turn(walk, work, math.inf, stops_early=True)
        for key in walk.made if walk.waiting else ():
            del self.records[key]
        return not walk.waiting, work - self.recorder.work

    def take_turn(
        self, walk: Walk, work: float, deadline: float, stops_early: bool = False
    ) -> None:
        recorder, waiting, put_off = self.recorder, walk.waiting, []
        recorder.work = work
        walk.turns += 1
        if walk.turns >= len(TURNS) and waiting:
            recorder.work = math.inf
            self.visit(waiting.popleft(), walk)
            recorder.work = work
        visits = 0
        while waiting and recorder.work >= 1:
            if (visits := visits + 1) % 16 == 1 and cpu_seconds() > deadline:
                break
            value = waiting.popleft()
            try:
                self.visit(value, walk)
            except TooMuchWork:
                put_off.append(value)
                if stops_early or walk.turns >= len(TURNS):
                    break
        waiting.extendleft(reversed(put_off))

    def visit(self, value: Any, walk: Walk) -> None:
        key = id(value)
        if key in self.records or key in self.refused:
            return
        try:
            record = self.recorder.record(value)
            parts = self.parts_of(record) if record else {}
        except TooMuchWork:
            raise
        except Exception:
            # A library whose insides have changed is one that we do not know.
            record = None
        if record is None:
            self.refuse(value)
            return
        record.children = list(parts)
        self.records[key] = record
        walk.made.append(key)
        walk.waiting.extend(parts.values())

    def parts_of(self, record: Record) -> dict[int, Any]:
        parts: dict[int, Any] = {}
        for group in record.parts:
            kinds = set(map(type, group)) - CONSTANT_TYPES
            mutable = {kind for kind in kinds if not layout_of(kind).is_constant}
            if mutable:
                chosen = itertools.compress(group, map(mutable.__contains__, map(type, group)))
                found = list(itertools.islice(chosen, MOST_PARTS))
                if len(found) == MOST_PARTS:
                    record.sees_all, found = False, found[:FIRST_PARTS]
                parts.update(zip(map(id, found), found))
        if type(record) is Instance:
            if record.layout.is_users:
                parts[id(record.kind)] = record.kind
            elif "_cache" in record.saved:
                self.caches.add(id(record.saved["_cache"]))
        elif type(record) is Entries:
            record.is_cache = id(record.subject) in self.caches
        return parts

    def refuse(self, value: Any) -> None:
        self.refused[id(value)] = value
        with contextlib.suppress(Exception):
            if layout_of(type(value)).is_lock:
                self.locks.add(id(value))
            elif footprint([value], OBJECTS_BEHIND_A_NATIVE, weighs=False).has_resource:
                self.resources.add(id(value))
        self.recorder.work -= 5

    def conclude(self) -> tuple[State, set[int]]:
        """Also gives the objects that lead to a file or a connection, and must not be held."""
        state = State(self.records)
        if not self.resources and not self.locks:
            return state, set()

        def holders(keys: set[int]) -> list[int]:
            return [key for key, each in self.records.items() if not keys.isdisjoint(each.children)]

        released = state.leading_to(holders(self.resources)) | self.resources
        # A library's object that has a lock talks to a thread or a server, which we cannot rewind.
        live = {
            key
            for key in state.leading_to(holders(self.locks))
            if isinstance(record := self.records[key], Instance) and not record.layout.is_users
        }
        dropped = released | live
        kept = {key: record for key, record in self.records.items() if key not in dropped}
        return State(kept), released
