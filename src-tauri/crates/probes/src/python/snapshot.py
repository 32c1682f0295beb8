"""The variables before a run, and how they differ after it."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

from .bindings import rough_size, user_variables
from .footprint import footprint
from .layouts import layout_of
from .reach import Reach
from .recorder import cpu_seconds
from .records import is_same_value
from .states import State, Survey, Walk, is_constant

GONE = object()
LOOKING_SECONDS = 0.07
# Bystanders are the variables that the code does not reach. Their share is counted in work.
BYSTANDERS_WORK = 1200
ONE_BYSTANDERS_WORK = 300
BYSTANDERS_SECONDS = 0.03
# With undo off, holding more than this during a run would cost memory for nothing.
LARGEST_WATCHED = 16 * 2**20
MOST_SHAPES = 10

# The bystanders that were too much for a glance last time, with their addresses.
_heavy: dict[str, int] = {}


class Held:
    """A variable's value. Dropping the last name for a file or a connection is what closes it."""

    def __init__(self, value: Any, is_weak: bool = False) -> None:
        self.key, self.kind, self.is_constant = id(value), type(value), is_constant(value)
        self._value, self.is_weak = value, False
        if is_weak:
            self.loosen()

    @property
    def value(self) -> Any:
        """`GONE` if it is not held, and is no more or cannot be found."""
        if not self.is_weak:
            return self._value
        alive = self._value and self._value()
        return GONE if alive is None else alive

    def loosen(self) -> None:
        value, self._value, self.is_weak = self.value, None, True
        with contextlib.suppress(TypeError):
            self._value = weakref.ref(value)

    def is_value(self, other: Any) -> bool:
        if self.is_weak and self._value is None:
            # Another object may have come to the same address, but hardly such a one.
            is_alike = self.key == id(other) and self.kind is type(other)
            return is_alike and footprint([other], 5000, weighs=False).has_resource
        return is_same_value(self.value, other)

    def is_among(self, keys: set[int]) -> bool:
        return not self.is_weak and self.key in keys

    def is_opaque(self, state: State, blind: set[int]) -> bool:
        is_recorded = not self.is_weak and self.key in state.records
        return not self.is_constant and (not is_recorded or self.key in blind)


class Snapshot:
    def __init__(self, reach: Reach, holds_large: bool) -> None:
        variables = user_variables()
        self.reach, self.names = reach, set(variables)
        self.shapes = {name: shape for name, each in variables.items() if (shape := _shape(each))}
        if not holds_large:
            variables = {name: each for name, each in variables.items() if _is_small(each)}
        self.state, released = _survey(variables, reach)
        self.held = {name: Held(each, id(each) in released) for name, each in variables.items()}

    def compare(self) -> Difference:
        return Difference(self)


def _survey(variables: dict[str, Any], reach: Reach) -> tuple[State, set[int]]:
    survey, unwalked = Survey(LOOKING_SECONDS), dict(variables)

    def walks(names: Any) -> list[Walk]:
        found = [name for name in names if name in unwalked]
        for name in found:
            _heavy.pop(name, None)
        return [Walk(unwalked.pop(name)) for name in dict.fromkeys(found)]

    def through_functions(keys: list[int]) -> list[Walk]:
        return walks(name for key in keys for name in reach.follow(survey.records[key].subject))

    survey.share_out(walks([*reach.names, *reach.words]), through_functions)
    if reach.is_indirect:
        survey.share_out(walks(list(unwalked)), lambda _: [])
    _glance_at(unwalked, survey)
    return survey.conclude()


def _glance_at(bystanders: dict[str, Any], survey: Survey) -> None:
    work: float = BYSTANDERS_WORK
    deadline = cpu_seconds() + BYSTANDERS_SECONDS
    for name in _heavy.keys() - bystanders.keys():
        del _heavy[name]
    for name, value in bystanders.items():
        if is_constant(value) or _heavy.get(name) == id(value):
            continue
        if work <= 0 or cpu_seconds() > deadline:
            return
        is_recorded, spent = survey.glance(value, ONE_BYSTANDERS_WORK)
        work -= spent
        if not is_recorded:
            _heavy[name] = id(value)


def _is_small(value: Any) -> bool:
    try:
        return rough_size(value) <= LARGEST_WATCHED
    except Exception:
        return True


def _shape(value: Any) -> list[int] | None:
    """The rows and columns of a table that is in memory."""
    with contextlib.suppress(Exception):
        names = layout_of(type(value)).names
        if "pandas.DataFrame" in names:
            return [len(axis) for axis in reversed(value._mgr.axes)]
        if "polars.DataFrame" in names:
            return list(value._df.shape())
        if "pyarrow.Table" in names or ("numpy.ndarray" in names and value.ndim == 2):
            return list(value.shape)
    return None


class Difference:
    def __init__(self, before: Snapshot) -> None:
        self.before, self.now = before, user_variables()
        state, now = before.state, self.now
        # The objects that differ at all, and those that the run did more to than read.
        self.stirred = state.differing()
        self.altered = state.changed(self.stirred)
        touched, blind = state.leading_to(self.altered), state.leading_to(state.blind)
        self.added = sorted(now.keys() - before.names)
        self.removed = sorted(before.names - now.keys())
        self.changed, unchecked = [], []
        for name in sorted(before.names & now.keys()):
            old = before.held.get(name)
            if old and (not old.is_value(now[name]) or old.is_among(touched)):
                self.changed.append(name)
            elif not old or old.is_opaque(state, blind):
                unchecked.append(name)
        self.reached_unchecked = [name for name in unchecked if name in before.reach.names]
        others = [name for name in unchecked if name not in before.reach.names]
        self.unchecked = self.reached_unchecked + others

    def report(self) -> dict[str, Any]:
        names = ("added", "changed", "removed", "unchecked")
        shapes = [
            (name, {"before": self.before.shapes.get(name), "after": after})
            for name in self.changed + self.added
            if (after := _shape(self.now[name]))
        ]
        shapes.sort(key=lambda pair: pair[1]["before"] == pair[1]["after"])
        return {
            "changes": {name: getattr(self, name) for name in names},
            "shapes": dict(shapes[:MOST_SHAPES]),
        }
