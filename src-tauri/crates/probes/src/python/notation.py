"""Writes times and narrow floats exactly, from the numbers in which libraries keep them."""

from __future__ import annotations

import datetime
import math
import struct
import sys
import zoneinfo
from typing import Any

from .bindings import is_a

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DAY = 86_400 * 10**9
EPOCH = datetime.datetime(1970, 1, 1)
# The calendar repeats after 400 years.
CALENDAR_CYCLE = 146_097 * DAY


def numpy_step(dtype: Any) -> int | None:
    """The nanoseconds that a datetime64 or timedelta64 counts in, if that is a whole number."""
    unit, count = sys.modules["numpy"].datetime_data(dtype)
    steps = {"W": 7 * DAY, "D": DAY, "h": DAY // 24, "m": DAY // 1440, **NANOSECONDS}
    return steps[unit] * int(count) if unit in steps else None


def polars_clock(dtype: Any) -> tuple[str, int, str | None]:
    """A temporal type's kind, the nanoseconds that it counts in, and its zone."""
    kinds = {"Date": "date", "Datetime": "datetime", "Time": "time", "Duration": "interval"}
    kind = kinds[dtype.base_type().__name__]
    step = DAY if kind == "date" else NANOSECONDS[getattr(dtype, "time_unit", "ns")]
    return kind, step, getattr(dtype, "time_zone", None)


def nanoseconds_of(duration: Any) -> int:
    if is_a(duration, "pandas", "Timedelta"):
        held = duration.to_timedelta64()
        return int(held.astype("int64")) * (numpy_step(held.dtype) or 1)
    return int((duration.days * 86_400 + duration.seconds) * 10**9 + duration.microseconds * 1000)


def shortest_float(number: float, code: str) -> float:
    """The shortest number that a narrow float stands for. `code` is its format in `struct`."""
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next((short for short in candidates if narrowed(short, code) == number), number)


def narrowed(number: float, code: str) -> float:
    try:
        rounded: float = struct.unpack(code, struct.pack(code, number))[0]
    except OverflowError:
        return number
    return rounded if math.isfinite(rounded) else number


def iso(kind: str, nanoseconds: int, zone: Any = None) -> str:
    """A `date`, `datetime`, `time` or `interval` as Python writes it, for any year or precision."""
    if kind == "interval":
        seconds, rest = divmod(abs(nanoseconds), 10**9)
        amount = f"{seconds}.{rest:09}".rstrip("0").rstrip(".")
        return f"{'-' if nanoseconds < 0 else ''}PT{amount}S"
    if kind == "time" and nanoseconds == DAY:
        return "24:00:00"
    cycles = nanoseconds // CALENDAR_CYCLE
    cycles -= max(-4, min(cycles, 19))
    microseconds, rest = divmod(nanoseconds - cycles * CALENDAR_CYCLE, 1000)
    moment = EPOCH + datetime.timedelta(microseconds=microseconds)
    if zone is not None:
        moment = moment.replace(tzinfo=datetime.timezone.utc).astimezone(_tzinfo(zone))
    text = moment.isoformat(timespec="microseconds" if rest else "auto")
    if rest:
        text = f"{text[:26]}{rest:03}{text[26:]}"
    year = moment.year + 400 * cycles
    day = (f"{year:04}" if 0 <= year <= 9999 else f"{year:+07}") + text[4:10]
    return {"date": day, "time": text[11:]}.get(kind, day + text[10:])


def _tzinfo(zone: Any) -> Any:
    """UTC stands in for a zone that this machine does not know: the instant is still right."""
    if not isinstance(zone, str):
        return zone
    try:
        if zone.startswith(("+", "-")):
            return datetime.datetime.strptime(zone, "%z").tzinfo
        return zoneinfo.ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        return datetime.timezone.utc
