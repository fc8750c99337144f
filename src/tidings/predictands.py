"""What can be forecast. A predictand is one entry in the table here. Light to import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from tidings.errors import InputError

Values = TypeVar("Values", bound=Any)


class Limits(NamedTuple):
    """What monthly values can be, in the predictand's units.

    No value lies outside `lowest` to `highest`. No place has a calendar month whose median is above
    `highest_usual`, or an sd above `largest_sd`. A departure from that median is never suspect below
    `suspect_departure`, nor left out below `impossible_departure`.
    """

    lowest: float
    highest: float
    highest_usual: float
    largest_sd: float
    suspect_departure: float
    impossible_departure: float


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
    limits: Limits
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
    limits=Limits(-90, 60, 50, largest_sd=8, suspect_departure=2, impossible_departure=6),
)
RAINFALL = Predictand(
    name="rainfall",
    title="Rainfall",
    units="mm",
    aliases=("rainfall", "rain", "precipitation", "precip", "prcp", "pcpn", "pre", "pr", "rr", "ppt", "tp"),
    sides=("drier", "wetter"),
    colours="BrBG",
    # The wettest month on record had 9,300 mm. A desert's one storm is many sds, and is no slip.
    limits=Limits(0, 10_000, 4_000, largest_sd=1_500, suspect_departure=500, impossible_departure=3_000),
    is_total=True,
    power=1 / 3,
    has_trend=False,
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
# What the readers know. Rainfall is read and checked, and is not forecast yet.
QUANTITIES = PREDICTANDS | {RAINFALL.name: RAINFALL}


def named(name: str, among: Mapping[str, Predictand] = PREDICTANDS) -> Predictand:
    key = name.strip().lower()
    if key in among:
        return among[key]
    if key in QUANTITIES:
        raise InputError(f"Tidings does not forecast {key} yet. `tidings inspect` can read and check it.")
    raise InputError(f"There is no predictand {name!r}. Choose from {', '.join(among)}.")
