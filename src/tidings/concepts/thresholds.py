"""A value that a period may come in above or below. Light to import."""

import re
from typing import Literal, NamedTuple

from tidings.concepts import units
from tidings.concepts.predictands import DEGREE_DAYS, Predictand
from tidings.concepts.units import Unit
from tidings.errors import InputError

type Side = Literal["above", "below"]
# In °C. A larger number with no sign may as well be meant as a temperature.
LARGEST_WITHOUT_A_SIGN = 4
# No period departs further from its normal.
LARGEST_DEPARTURE = 10


class AmbiguousThresholdError(InputError):
    """It could be a temperature, or a departure from the normal."""


class Threshold(NamedTuple):
    """`value` is in the predictand's units, and `unit` is the one that was typed.

    It `is_departure` from the normal, or else a temperature or a total itself.
    """

    side: Side
    value: float
    predictand: Predictand
    unit: Unit
    is_departure: bool

    def both_ways(self, normal: float | None) -> tuple[float | None, float | None]:
        """As a departure and as itself. The other way is unknown where the `normal` is."""
        if self.is_departure:
            return self.value, None if normal is None else normal + self.value
        return None if normal is None else self.value - normal, self.value

    def in_words(self, normal: float | None) -> str:
        """'below 15 °F, which is 12.3 °F under the normal'."""
        departure, actual = self.both_ways(normal)
        ways = []
        if actual is not None:
            scale = self.unit.for_differences if self.predictand.is_total else self.unit
            ways.append(self._written(scale.from_base(actual)))
        if departure is not None:
            size = self._written(abs(departure) * self.unit.factor)
            ways.append(f"{size} {'under' if departure < 0 else 'over'} the normal")
        first, *other = ways[::-1] if self.is_departure else ways
        opening = f"{self.side} the level that is" if self.is_departure else self.side
        if other:
            return f"{opening} {first}, which is {other[0]}"
        return f"{opening} {first} (the normal is not known as a temperature)"

    def _written(self, number: float) -> str:
        symbol = {"C": "°C", "F": "°F"}.get(self.unit.name, self.unit.name)
        days = " days" if self.predictand.name in DEGREE_DAYS else ""
        digits = f"{number:z,.2f}" if self.unit.name == "in" else f"{number:z,.1f}"
        return f"{digits.rstrip('0').rstrip('.').replace('-', '−')} {symbol}{days}"


def parse(side: Side, typed: str, predictand: Predictand, is_actual: bool | None, shown: str) -> Threshold:
    """`is_actual` says whether a temperature is meant as itself. None is for when that was not said.

    `shown` is the setting `units`.
    """
    base = predictand.units.removesuffix(" days")
    plain = re.sub(r"[\s-]*days?$", "", typed) if predictand.name in DEGREE_DAYS else typed
    number, unit = units.amount(plain, base)
    if unit.base != base or unit.is_rate:
        raise InputError(f"{typed!r} is not an amount of {predictand.name}. Give it in {predictand.units}.")
    is_in_degrees = predictand.name in DEGREE_DAYS or (is_actual and not predictand.is_total)
    if is_in_degrees and shown == "F" and not re.search(r"[^\W\d]", plain):
        raise InputError(f"Is {typed.strip()} in °F or in °C? Write {plain.strip()}F or {plain.strip()}C.")
    if is_actual and not predictand.is_total:
        value = unit.to_base(number)
        if not predictand.limits.lowest <= value <= predictand.limits.highest:
            raise InputError(f"No place has a mean of {value:.0f} °C. Give the unit, as in {number:g}F.")
        return Threshold(side, value, predictand, unit, is_departure=False)
    value = unit.for_differences.to_base(number)
    if predictand.is_total:
        if value < 0:
            raise InputError(
                f"{typed!r} is negative. Give the period's total, not its departure from normal."
            )
        return Threshold(side, value, predictand, unit, is_departure=False)
    has_sign = typed.strip().startswith(("+", "-", "−"))
    if is_actual is None and not has_sign and value > LARGEST_WITHOUT_A_SIGN:
        raise AmbiguousThresholdError(
            f"{typed!r} could be a temperature, or that much over the normal.",
            "For a temperature, add --actual (actual=True in Python). For a departure, write "
            f"+{typed.strip()}.",
        )
    if abs(value) > LARGEST_DEPARTURE:
        raise InputError(
            f"No period is {typed!r} from its normal.",
            "For a temperature, add --actual (actual=True in Python).",
        )
    return Threshold(side, value, predictand, unit, is_departure=True)
