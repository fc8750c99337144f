"""What can be forecast. A predictand is one entry in the table here. Light to import."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tidings.errors import InputError

Values = TypeVar("Values", bound=Any)


@dataclass(frozen=True)
class Predictand:
    """A quantity to forecast.

    `aliases` are what files call it. `sides` are the words for less and for more, and `colours` is a
    diverging colour map from less to more. The network forecasts the value raised to `power`.
    """

    name: str
    title: str
    units: str
    aliases: tuple[str, ...]
    sides: tuple[str, str]
    colours: str
    is_total: bool = False
    power: float = 1.0
    has_trend: bool = True

    def combine(self, months: Sequence[Values]) -> Values:
        """A period's value from those of its months, which may be numbers or arrays."""
        total = sum(months[1:], months[0])
        return total if self.is_total else total / len(months)

    def transform(self, values: Values) -> Values:
        return values if self.power == 1 else values**self.power


TEMPERATURE = Predictand(
    name="temperature",
    title="Temperature",
    units="°C",
    aliases=(
        "tempanomaly",
        "temperature",
        "tas",
        "t2m",
        "air",
        "tmp",
        "tavg",
        "tg",
        "temp",
        "tas_mean",
        "tmean",
    ),
    sides=("cooler", "warmer"),
    colours="RdBu_r",
)
PREDICTANDS = {
    one.name: one
    for one in (
        TEMPERATURE,
        replace(
            TEMPERATURE,
            name="tmax",
            title="Daily maximum temperature",
            aliases=("tmax", "tasmax", "tmx", "tx", "mx2t"),
        ),
        replace(
            TEMPERATURE,
            name="tmin",
            title="Daily minimum temperature",
            aliases=("tmin", "tasmin", "tmn", "tn", "mn2t"),
        ),
    )
}


def named(name: str) -> Predictand:
    if found := PREDICTANDS.get(name.strip().lower()):
        return found
    raise InputError(f"There is no predictand {name!r}. Choose from {', '.join(PREDICTANDS)}.")
