"""A value that a period may come in above or below, and a chance of that. Light to import."""

import re
from enum import Enum, auto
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
LARGEST_PERCENT_OF_NORMAL = 1000
# What a threshold adds to a table, with its side in the braces.
COLUMNS = ("{}", "chance_{}", "{}_actual", "{}_in_words", "usual_chance_{}", "baseline_chance_{}")
_NUMBER = r"([-+]?\d+(?:[.,]\d+)?)"
_PERCENT = r"\s*(?:%|per ?cent)"


class AmbiguousThresholdError(InputError):
    """It could be a temperature, or a departure from the normal."""


class Kind(Enum):
    ACTUAL = auto()
    DEPARTURE = auto()
    PERCENTILE = auto()
    PERCENT_OF_NORMAL = auto()


class Threshold(NamedTuple):
    """`value` is in per cent, or else in the predictand's units. `unit` is the one to write amounts in."""

    side: Side
    kind: Kind
    value: float
    predictand: Predictand
    unit: Unit

    @property
    def is_relative(self) -> bool:
        """Whether it takes its size from the climate of the place and the time of year."""
        return self.kind in (Kind.PERCENTILE, Kind.PERCENT_OF_NORMAL)

    def is_passed(self, observed: float, value: float) -> bool:
        """`value` is what it comes to for one place and period, on the scale of what was `observed`."""
        return observed > value if self.side == "above" else observed < value

    def __str__(self) -> str:
        """'below the 20th percentile'."""
        match self.kind:
            case Kind.PERCENTILE:
                return f"{self.side} the {_ordinal(self.value)} percentile"
            case Kind.PERCENT_OF_NORMAL:
                return f"{self.side} {self.value:g}% of normal"
            case Kind.DEPARTURE:
                return f"{self.side} the level that is {self._as_departure(self.value)}"
            case Kind.ACTUAL:
                return f"{self.side} {self._as_actual(self.value)}"

    def in_words(self, departure: float | None, actual: float | None) -> str:
        """For one place and period: 'below 15 °F, which is 12.3 °F under the normal'."""
        if self.kind != Kind.ACTUAL and actual is not None:
            return f"{self}, which is {self._as_actual(actual)}"
        if self.kind != Kind.DEPARTURE and departure is not None:
            return f"{self}, which is {self._as_departure(departure)}"
        if self.predictand.is_total:
            return f"{self} (the normal is too small to give that)"
        return f"{self} (the normal is not known as a temperature)"

    def _as_actual(self, value: float) -> str:
        scale = self.unit.for_differences if self.predictand.is_total else self.unit
        return self._written(scale.from_base(value))

    def _as_departure(self, value: float) -> str:
        return f"{self._written(abs(value) * self.unit.factor)} {'under' if value < 0 else 'over'} the normal"

    def _written(self, number: float) -> str:
        symbol = {"C": "°C", "F": "°F"}.get(self.unit.name, self.unit.name)
        days = " days" if self.predictand.name in DEGREE_DAYS else ""
        digits = f"{number:z,.2f}" if self.unit.name == "in" else f"{number:z,.1f}"
        return f"{digits.rstrip('0').rstrip('.').replace('-', '−')} {symbol}{days}"


class Typed(NamedTuple):
    """The options of a command, a page or a trigger. `actual` is None if that was not said."""

    above: str | None = None
    below: str | None = None
    actual: bool | None = None

    def parsed(self, predictand: Predictand, shown: str) -> list[Threshold]:
        """`shown` is the setting `units`."""
        sides: dict[Side, str | None] = {"above": self.above, "below": self.below}
        return [
            _relative(side, text, predictand, shown) or _amount(side, text, predictand, self.actual, shown)
            for side, text in sides.items()
            if text is not None
        ]

    def only(self, predictand: Predictand, shown: str) -> Threshold:
        if (self.above is None) == (self.below is None):
            raise InputError("Give one threshold, as either above or below.")
        return self.parsed(predictand, shown)[0]


def _ordinal(number: float) -> str:
    ending = "th" if 10 < number < 14 else {1: "st", 2: "nd", 3: "rd"}.get(int(f"{number:g}"[-1]), "th")
    return f"{number:g}{ending}"


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _base(predictand: Predictand) -> str:
    return predictand.units.removesuffix(" days")


def _relative(side: Side, typed: str, predictand: Predictand, shown: str) -> Threshold | None:
    text = typed.strip().lower().replace("−", "-")
    unit = units.named({"°C": "F", "mm": "in"}[_base(predictand)] if shown == "F" else _base(predictand))
    if match := re.fullmatch(rf"p\s*{_NUMBER}|{_NUMBER}\s*(?:st|nd|rd|th)?\s*percentile", text):
        if not 1 <= (percentile := _number(match[1] or match[2])) <= 99:
            raise InputError(f"{typed!r} is not a percentile from p1 to p99. One year in five is below p20.")
        return Threshold(side, Kind.PERCENTILE, percentile, predictand, unit)
    if not (match := re.fullmatch(rf"{_NUMBER}{_PERCENT}(?: of (?:the )?normal)?", text)):
        return None
    if not predictand.is_total:
        raise InputError(
            "A percentage of a temperature has no meaning, because it depends on where the scale has its "
            "zero. Give a percentile such as p80, or degrees such as +1C."
        )
    if match[1][0] in "+-" or not 1 <= (percent := _number(match[1])) <= LARGEST_PERCENT_OF_NORMAL:
        raise InputError(
            f"{typed!r} is not a percentage of normal from 1% to {LARGEST_PERCENT_OF_NORMAL:,}%. "
            "A fifth less than normal is 80%."
        )
    return Threshold(side, Kind.PERCENT_OF_NORMAL, percent, predictand, unit)


def _amount(side: Side, typed: str, predictand: Predictand, is_actual: bool | None, shown: str) -> Threshold:
    base = _base(predictand)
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
        return Threshold(side, Kind.ACTUAL, value, predictand, unit)
    value = unit.for_differences.to_base(number)
    if predictand.is_total:
        if value < 0:
            raise InputError(
                f"{typed!r} is negative. Give the period's total, not its departure from normal."
            )
        return Threshold(side, Kind.ACTUAL, value, predictand, unit)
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
    return Threshold(side, Kind.DEPARTURE, value, predictand, unit)


def parse_chance(typed: str) -> float:
    """From 0 to 1, for '30%', '30' or '0.3'."""
    if match := re.fullmatch(rf"{_NUMBER}({_PERCENT})?", typed.strip().lower()):
        number = _number(match[1])
        share = number / 100 if match[2] or number > 1 else number
        if 0.01 <= share <= 0.99:
            return round(share, 6)
    raise InputError(f"{typed!r} is not a chance from 1% to 99%. Write it as 30%.")
