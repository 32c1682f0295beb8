"""The variables that a run touched, as it found and as it left them, and putting them back."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

from .array_records import Pickled, is_same_state
from .bindings import namespace, user_variables
from .footprint import footprint
from .layouts import layout_of
from .recorder import cpu_seconds
from .records import Instance, Record
from .snapshot import GONE, Difference, Held
from .states import State, Survey, Walk, holds, is_constant

LOOKING_SECONDS = 0.03
OBJECTS_WEIGHED = 8000
DESCRIBING_SECONDS = 0.02
LARGEST_DESCRIBED = 2**19
RELEASED = "It led to an open file or connection, which keeping it would have left open."
NOT_COPIED = "It was changed in place, and was too large to copy or of a class that we cannot set."
TOO_LARGE = "It is too large for checkpoint_memory_mb."
CHANGED_SINCE = "It has changed since the run, so it was left alone."
LATER_RUN = "A later run changed it too. Undo that run, then this one again."
SHARES = "It is back, but something that it shares with another variable has changed since the run."


class Entry(NamedTuple):
    old: Held | None
    new: Held | None


class Kept:
    def __init__(self, difference: Difference, most_bytes: int) -> None:
        before, now = difference.before, difference.now
        self.altered, self.old_state = difference.altered, before.state
        self.stirred = difference.stirred
        self.unchecked, self.reached = difference.unchecked, difference.reached_unchecked
        self.entries: dict[str, Entry] = {}
        self.refusals: dict[str, str] = {}
        # The limit holds for the old values, and again for the new ones by which we see changes.
        self.sizes = (0, 0)
        names = difference.changed + difference.removed + difference.added
        self.new_state, released = self.survey([now[name] for name in names if name in now])
        records = self.old_state.records
        lost = self.old_state.leading_to(
            key
            for key in self.altered
            if not holds(lambda: records[key].can_restore)  # noqa: B023
        )
        for name in names:
            old = before.held.get(name)
            new = Held(now[name], id(now[name]) in released) if name in now else None
            if old and old.is_among(lost):
                self.refusals[name] = NOT_COPIED
            else:
                self.entries[name] = Entry(old, new)
        self.keep_within(most_bytes)
        self.old_state = self.old_state.only(_keys(old for old, _ in self.entries.values()))
        self.altered = self.altered & self.old_state.records.keys()
        new_keys = _keys(new for _, new in self.entries.values())
        self.new_state = self.new_state.only([*new_keys, *self.altered])
        self.descriptions = _descriptions(self.new_state)

    def survey(self, values: list[Any]) -> tuple[State, set[int]]:
        survey = Survey(LOOKING_SECONDS)
        altered = [self.old_state.records[key].subject for key in self.altered]
        survey.share_out([*map(Walk, values), Walk(*altered)], lambda _: [])
        survey.note_each(altered)
        return survey.conclude()

    def keep_within(self, most_bytes: int) -> None:
        effort = max(OBJECTS_WEIGHED // (len(self.entries) or 1), 100)
        living: dict[int, Any] = {}
        new_sizes = dict.fromkeys(self.entries, 0)
        for name, (_, new) in self.entries.items():
            if new and not new.is_weak:
                weighed = footprint([new.value], effort)
                living.update(weighed.counted)
                if weighed.has_resource and new.key not in self.new_state.records:
                    new.loosen()
                else:
                    new_sizes[name] = weighed.size
        weights = {name: self.weigh(name, effort, living) for name in self.entries}
        for name in sorted(weights, key=lambda name: max(weights[name][0], new_sizes[name])):
            old, (size, counted) = self.entries[name].old, weights[name]
            if self.sizes[0] and not living.keys().isdisjoint(counted):
                size, counted = self.weigh(name, effort, living)
            total = (self.sizes[0] + size, self.sizes[1] + new_sizes[name])
            if old and old.value is GONE:
                self.refusals[name] = RELEASED
            elif max(total) > most_bytes:
                self.refusals[name] = TOO_LARGE
            else:
                self.sizes = total
                living.update(counted)
        for name in self.refusals:
            self.entries.pop(name, None)

    def weigh(self, name: str, effort: int, but: dict[int, Any]) -> tuple[int, dict[int, Any]]:
        """What only we hold for a variable: its old value, and the copies in its records."""
        old, new = self.entries[name]
        found = self.old_state.within(_keys([old]))
        left = self.new_state.within([*_keys([new]), *(found & self.altered)])
        records = [self.old_state.records[key] for key in found - self.altered]
        records += (self.new_state.records[key] for key in left)
        copies = {id(record): record for record in records if id(record) not in but}
        if not old or old.is_weak:
            return sum(record.size for record in copies.values()), copies
        altered = [self.old_state.records[key] for key in found & self.altered]
        weighed = footprint([old.value, *altered], effort, but)
        if weighed.has_resource and old.key not in self.old_state.records:
            old.loosen()
            return 0, {}
        size = weighed.size + sum(record.size for record in copies.values())
        return size, {**weighed.counted, **copies}

    def undo(self, of_later_runs: set[str]) -> dict[str, Any]:
        """Afterwards `entries` has only those that wait for a later run to be undone."""
        # Variables may share an object, so all is judged before anything is put back.
        obstacles, users_edits = self.obstacles()
        waiting = [name for name in of_later_runs if obstacles.get(name) == CHANGED_SINCE]
        reasons = {**self.refusals, **obstacles, **dict.fromkeys(waiting, LATER_RUN)}
        tried = {name: entry for name, entry in self.entries.items() if name not in reasons}
        failures = self.restore_objects(list(tried.values()), users_edits)
        for name, (old, _) in tried.items():
            if old:
                namespace()[name] = old.value
            else:
                del namespace()[name]
        state, unsure = self.old_state, []
        differing, blind = (
            state.leading_to(state.changed(state.differing())),
            state.leading_to(state.blind),
        )
        for name, (old, _) in tried.items():
            if old and old.is_among(differing):
                errors = [failures[key] for key in state.within([old.key]) & failures.keys()]
                reasons[name] = (
                    f"It could not be put back in full: {errors[0]}" if errors else SHARES
                )
            elif old and old.is_opaque(state, blind):
                unsure.append(name)
        self.entries, self.refusals = {name: self.entries[name] for name in waiting}, {}
        reached = sorted(unsure + self.reached)
        return {
            "restored": sorted(tried.keys() - reasons.keys() - set(unsure)),
            "not_restored": [
                {"name": name, "reason": why} for name, why in sorted(reasons.items())
            ],
            "unchecked": reached + self.unchecked[len(self.reached) :],
            "reached": len(reached),
        }

    def obstacles(self) -> tuple[dict[str, str], set[int]]:
        """Also gives the objects that have been changed since the run."""
        state, now = self.new_state, user_variables()
        records = state.records
        read = {key for key, each in self.descriptions.items() if holds(each.is_unchanged)}
        changed = {key for key in state.differing() if not holds(records[key].may_be_only_read)}
        # For each variable that was changed in place, and for each that was given a new object.
        moved = state.leading_to(changed, but=read)
        edits = {key for key in changed if not _is_annotated(records[key])}
        edited = state.leading_to(edits, but=read)
        # Drawing a figure stirs its insides, so a change there says nothing.
        figures = {key for key in edited if _is_drawn(records[key])}
        edited_outside_figures = state.leading_to(edits, but=read | figures)
        inside_read = state.within(read)
        moved_in_old = self.old_state.leading_to((changed & self.altered) - inside_read)
        blind, reasons = state.leading_to(state.blind), {}
        for name, (old, new) in self.entries.items():
            is_as_left = name in now and new.is_value(now[name]) if new else name not in now
            has_moved = bool(old and old.is_among(moved_in_old))
            if new and old and old.key == new.key:
                has_moved |= new.is_among(moved)
            elif new:
                may_be_drawn = new.is_opaque(state, blind) and _is_librarys(new)
                has_moved |= new.is_among(edited_outside_figures if may_be_drawn else edited)
            if not is_as_left or has_moved:
                reasons[name] = CHANGED_SINCE
            elif old and old.value is GONE:
                reasons[name] = RELEASED
        return reasons, edits - inside_read

    def restore_objects(self, entries: list[Entry], users_edits: set[int]) -> dict[int, str]:
        # What was put by since the run was computed from the run's values, and goes with them.
        ours = self.stirred | self.new_state.within(_keys(new for _, new in entries))
        keys = self.old_state.within(_keys(old for old, _ in entries)) & (ours - users_edits)
        records = [each for key, each in self.old_state.records.items() if key in keys]
        failures = {}
        # Innermost first: a native object's state may show an array that has a record of its own.
        for record in reversed(records):
            try:
                if not holds(record.is_unchanged):
                    record.restore()
                    if not holds(record.is_unchanged):
                        failures[id(record.subject)] = "its class has no way to set its state."
            except Exception as error:
                failures[id(record.subject)] = str(error)
        return failures


def _is_annotated(record: Record) -> bool:
    """Whether a library has only added notes to its object, as a model's `summary()` does."""
    if type(record) is not Instance or record.layout.is_users:
        return False
    with contextlib.suppress(Exception):
        names = record.filled_in(is_same_state)
        now = record.read_attributes()
        return names is not None and all(
            name.startswith("_") or record.layout.is_computed(name) or type(now[name]) is dict
            for name in names
        )
    return False


def _is_drawn(record: Record) -> bool:
    return any(name.startswith("matplotlib.") for name in layout_of(type(record.subject)).names)


def _is_librarys(held: Held) -> bool:
    layout = layout_of(held.kind)
    return layout.base is object and not layout.is_users and "pandas.NDFrame" not in layout.names


def _keys(values: Any) -> list[int]:
    return [held.key for held in values if held and not held.is_weak]


def _descriptions(state: State) -> dict[int, Pickled]:
    """Reading a plotly figure, or its like, builds parts of it. Pickle leaves those out."""
    found: dict[int, Pickled] = {}
    tried: set[int] = set()
    deadline = cpu_seconds() + DESCRIBING_SECONDS
    for key, top in state.records.items():
        is_candidate = type(top) is Instance and top.layout.has_own_reduce and not top.contents
        if not is_candidate or key in tried or cpu_seconds() > deadline:
            continue
        inside = state.within([key])
        tried |= inside
        records = [state.records[each] for each in inside]
        is_plain = inside.isdisjoint(state.blind) and not any(
            layout_of(type(record.subject)).is_users for record in records
        )
        if is_plain and sum(record.size for record in records) <= LARGEST_DESCRIBED:
            with contextlib.suppress(Exception):
                described = Pickled(top.subject, 8 * LARGEST_DESCRIBED)
                if all(map(_is_plain_value, described.held)):
                    found[key] = described
    return found


def _is_plain_value(value: Any) -> bool:
    if issubclass(type(value), tuple):
        return all(map(_is_plain_value, value))
    return is_constant(value) or issubclass(type(value), type)
