"""What the numbers of a column stand for, and exact arithmetic on them."""

from __future__ import annotations

import contextlib
import datetime
import decimal
import math
import sys
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from .notation import iso, narrowed
from .values import cell

TEMPORAL_KINDS = ("date", "datetime", "time", "interval")
MOST_DIGITS = 1000
MICROSECOND = 1000
FLOAT_CODES = {2: "e", 4: "f"}


class Scale(NamedTuple):
    """A stored 1 stands for `step`: nanoseconds for a time, or the last digit of a decimal."""

    kind: str
    step: Any = 1
    # A tzinfo, a zone's name, or an offset such as +05:30.
    zone: Any = None

    def cell(self, number: Any) -> Any:
        if number is None:
            return None
        if self.kind == "boolean":
            return bool(number)
        if self.kind in TEMPORAL_KINDS:
            return iso(self.kind, math.floor(number * self.step), self.zone)
        if self.kind != "decimal":
            return cell(number, nan_is_missing=True)
        if isinstance(number, (int, Decimal)):
            return cell(number * self.step, MOST_DIGITS * 2, nan_is_missing=True)
        value = number * Fraction(self.step)
        if isinstance(value, float):
            return cell(value, nan_is_missing=True)
        digits = Decimal(value.numerator) / value.denominator
        return cell(digits, MOST_DIGITS * 2) if digits == value else str(value)

    def figure(self, number: Any) -> Any:
        """A mean or the like, as a cell."""
        if self.kind not in TEMPORAL_KINDS:
            return cell(float(exact(number) * Fraction(self.step)), nan_is_missing=True)
        precision = self.figure_step if self.kind == "interval" else MICROSECOND
        return iso(self.kind, round(exact(number) * self.step / precision) * precision, self.zone)

    @property
    def figure_step(self) -> int:
        """To what a computed duration is rounded."""
        return int(min(self.step, MICROSECOND))

    def quantile(self, low: Any, high: Any, share: Fraction) -> Any:
        """What lies `share` of the way between two neighbours, as a cell."""
        number = between(low, high, share)
        return (
            self.cell(number) if self.kind not in ("integer", "floating") else self.figure(number)
        )

    def in_steps(self, operand: Any) -> Any:
        number: Any = _exact_operand(operand)
        return number / (Fraction(self.step) if isinstance(number, Fraction) else self.step)

    def whole_test(
        self, test: str, operands: list[Any], low: int, high: int
    ) -> tuple[str, list[int]]:
        """The same test on stored integers from `low` to `high`.

        Libraries would compare a mixed pair as floats, which cannot tell large integers apart.
        """
        steps = [_bounded(_exact_operand(operand)) / Fraction(self.step) for operand in operands]
        if test in ("in", "not_in"):
            return test, [int(step) for step in steps if low <= step <= high and step == int(step)]
        if not low <= steps[0] <= high:
            always_passes = (steps[0] > high) == (test in ("lt", "le"))
            return "not_in" if always_passes else "in", []
        return test, [math.ceil(steps[0]) if test in ("lt", "ge") else math.floor(steps[0])]

    @property
    def zone_name(self) -> str | None:
        zone = self.zone
        if zone is None or isinstance(zone, str):
            return zone
        name = getattr(zone, "key", None) or getattr(zone, "zone", None)
        name = name or getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
        offset = zone.utcoffset(None)
        if name or offset is None:
            return str(name or zone)
        return str(datetime.timezone(offset)).replace("UTC", "") or "UTC"


def decimal_scale(places: int) -> Scale:
    return Scale("decimal", Decimal(f"1e{-places}"))


def integer_range(bits: int, is_unsigned: bool) -> tuple[int, int]:
    return (0, 2**bits - 1) if is_unsigned else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def float_operands(operands: list[Any], size: int) -> list[float]:
    """Rounded as a column of `size` bytes a value is, so that a 32-bit 0.1 equals 0.1."""
    return [narrowed(float(operand), FLOAT_CODES.get(size, "d")) for operand in operands]


def _exact_operand(operand: Any) -> Decimal | Fraction:
    return Fraction(operand) if "/" in str(operand) else Decimal(operand)


def exact(number: Any) -> Any:
    """As a fraction, or as a float where no fraction of a sane size can hold it."""
    if isinstance(number, float):
        return Fraction(number) if math.isfinite(number) else number
    is_decimal = isinstance(number, Decimal)
    if is_decimal and not (number.is_finite() and abs(number.adjusted()) < MOST_DIGITS):
        return float(number)
    return Fraction(number)


def between(low: Any, high: Any, share: Fraction) -> Any:
    if share == 0 or low == high:
        return low
    return exact(low) * (1 - share) + exact(high) * share


def _bounded(number: Any) -> Fraction:
    """Anything that no stored integer comes near is as good as any other such number."""
    if not number:
        return Fraction(0)
    size = min(max(abs(number), Fraction(1, 10**200)), 10**200)
    return Fraction(size) * (1 if number > 0 else -1)


@contextlib.contextmanager
def own_arithmetic() -> Iterator[None]:
    """The user's precision and traps neither change our figures nor keep a flag of ours."""
    context = decimal.Context(MOST_DIGITS, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])
    numpy = sys.modules.get("numpy")
    with decimal.localcontext(context):
        with numpy.errstate(all="ignore") if numpy else contextlib.nullcontext():
            yield
