"""The units of files, and their conversion to those that Tidings works in: °C, and mm a month.

Light to import.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from tidings.errors import InputError


@dataclass(frozen=True, order=True)
class Unit:
    """A reading is `zero` + `factor` × the value in `base` units. A rate is per day, and not per month.

    A total that `is_per_month` is the same unit for a month. For a season, it is the mean of its months.
    """

    name: str
    base: str
    pattern: str
    factor: float = 1.0
    zero: float = 0.0
    is_rate: bool = False
    is_per_month: bool = field(default=False, compare=False)

    def to_base[Values: Any](self, readings: Values) -> Values:
        return (readings - self.zero) / self.factor

    def from_base[Values: Any](self, values: Values) -> Values:
        return values * self.factor + self.zero

    @property
    def label(self) -> str:
        """As CF writes it. It has no sign that a spreadsheet could garble."""
        return {"C": "degC", "F": "degF", "0.1C": "0.1 degC", "0.01C": "0.01 degC"}.get(self.name, self.name)

    @property
    def for_differences(self) -> Unit:
        return replace(self, zero=0.0)


_DEGREES = r"(?:°|º|&#176;|deg(?:rees?)?[._]?)\s*"
_CELSIUS = rf"(?:{_DEGREES}c|(?:{_DEGREES})?(?:celsius|centigrade))"
_OF = r"\s*(?:of )?(?:an? )?"
# Each pattern is tried in this order, so that '0.1 °C' is not taken for '°C', nor 'mm/day' for 'mm'.
UNITS = {
    unit.name: unit
    for unit in (
        Unit(
            "0.01C",
            "°C",
            rf"(?:0[.,]01|1/100|hundredths){_OF}(?:{_CELSIUS}|degrees?|c|k)|{_CELSIUS}\s*[*x×]\s*100",
            100,
        ),
        Unit(
            "0.1C",
            "°C",
            rf"(?:0[.,]1|1/10|tenths){_OF}(?:{_CELSIUS}|degrees?|c|k)|{_CELSIUS}\s*[*x×]\s*10",
            10,
        ),
        Unit("C", "°C", _CELSIUS),
        Unit("F", "°C", rf"{_DEGREES}f|(?:{_DEGREES})?fahrenheit", 1.8, 32.0),
        Unit("K", "°C", rf"{_DEGREES}k|kelvins?", zero=273.15),
        Unit("0.1mm", "mm", rf"(?:0[.,]1|1/10|tenths){_OF}(?:mm|millimet(?:re|er)s?)|mm\s*[*x×]\s*10", 10),
        Unit(
            "0.01in",
            "mm",
            rf"(?:0[.,]01|1/100|hundredths){_OF}inch(?:es)?|inch(?:es)?\s*[*x×]\s*100",
            100 / 25.4,
        ),
        Unit("mm/hour", "mm", r"mm\s*(?:/\s*|per )h(?:r|our)?|mm hr?\^?-1", 1 / 24, is_rate=True),
        Unit("mm/day", "mm", r"mm\s*(?:/\s*|per |a )d(?:ay)?|mm d(?:ay)?\^?-1", is_rate=True),
        Unit("m/day", "mm", r"m\s*/\s*day|m d(?:ay)?\^?-1", 1 / 1000, is_rate=True),
        Unit("m/s", "mm", r"m\s*/\s*s|m s(?:\*\*|\^)?-1", 1 / 86_400_000, is_rate=True),
        Unit("kg/m2/s", "mm", r"kg[ /]m(?:\*\*|\^)?-?2[ /]s(?:(?:\*\*|\^)?-1)?", 1 / 86400, is_rate=True),
        Unit("mm", "mm", r"(?:mm|millimet(?:re|er)s?)(?:\s*(?:/\s*|per |a )mon(?:th)?)?"),
        Unit("cm", "mm", r"cm|centimet(?:re|er)s?", 1 / 10),
        Unit("in", "mm", r"inch(?:es)?", 1 / 25.4),
    )
}
_ANY = re.compile("|".join(rf"(?<![^\W_])({unit.pattern})(?![^\W_])" for unit in UNITS.values()), re.I)


def mentioned(text: str) -> list[Unit]:
    """The units that a sentence names. A bare letter does not count there."""
    found = (list(UNITS.values())[int(match.lastindex or 1) - 1] for match in _ANY.finditer(text))
    return list(dict.fromkeys(found))


def meant_by(label: str) -> Unit | None:
    """The unit that a label stands for, such as 'degC', 'F', or 'mm/day'."""
    word = label.strip(" ()[]")
    by_name = {name.lower(): unit for name, unit in UNITS.items()}
    unit = by_name.get(word.lower()) or (mentioned(word)[0] if _ANY.fullmatch(word) else None)
    return unit and replace(unit, is_per_month=bool(re.search(r"mon(th)?$", word, re.I)))


def choices(base: str) -> str:
    """The names of the units that convert to `base`, for a message."""
    return ", ".join(unit.name for unit in UNITS.values() if unit.base == base)


def named(label: str) -> Unit:
    if unit := meant_by(label):
        return unit
    raise InputError(f"{label!r} is not a unit. Choose from {', '.join(UNITS)}.")


def amount(typed: str, usual_unit: str) -> tuple[float, Unit]:
    """Read a number that may have a unit: '1.5', '2F' or '12 in'."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+(?:[.,]\d*)?|\.\d+))\s*(\D*)", typed.replace("−", "-"))
    if not match or re.fullmatch(r"[1-9]\d*,\d{3}", match[1]):
        raise InputError(f"{typed!r} is not one plain number. Write it as 1.5, or with its unit as 300mm.")
    return float(match[1].replace(",", ".")), named(match[2].strip() or usual_unit)
