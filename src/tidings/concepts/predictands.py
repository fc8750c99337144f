"""What can be forecast. A predictand is one entry in the table here. Light to import."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tidings.concepts import units
from tidings.errors import InputError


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


class Tuning(NamedTuple):
    """The settings of training that depend on the predictand. docs/method.md says how they were chosen."""

    # Of the variance of the SST patterns.
    tropical_share: float = 0.5
    # Of the prior variance of each weight, in its mean, annual and semi-annual parts.
    seasonal_shares: tuple[float, float, float] = (0.69, 0.23, 0.08)
    # In cases: how far each site's calibration slope is shrunk to that of all sites.
    slope_prior: float = 300.0
    # The most that a recipe may ask its flags to get right.
    flag_hit_rate: float = 1.0
    # The share of the fitted signal that is kept, since later years bear out less of it than held-out ones.
    signal_kept: float = 1.0
    # The forecast's sd, over that of the held-out errors.
    sd_inflation: float = 1.05


@dataclass(frozen=True)
class Predictand:
    """A quantity to forecast.

    `aliases` are what files call it, and `cpt_field` is its name in a CPT file. `sides` are the words for
    less and for more. `colours` and `signal_colours` are
    diverging colour maps from less to more, for the outlook and for the signal.

    The network forecasts the `root`th root of the value. A total is given as itself, and anything else as
    its departure from the normal. A period is dry if its normal is under `dry_below` a month.
    """

    name: str
    title: str
    units: str
    aliases: tuple[str, ...]
    cpt_field: str
    sides: tuple[str, str]
    colours: str
    signal_colours: str
    limits: Limits
    is_total: bool = False
    root: int = 1
    has_trend: bool = True
    dry_below: float = -math.inf
    tuning: Tuning = field(default_factory=Tuning)

    @property
    def baseline(self) -> str:
        """What is expected without any predictor, in a word."""
        return "trend" if self.has_trend else "normal"

    def combine[Values: Any](self, months: Sequence[Values]) -> Values:
        """A period's value from those of its months, which may be numbers or arrays."""
        total = sum(months[1:], months[0])
        return total if self.is_total else total / len(months)

    def transform[Values: Any](self, values: Values) -> Values:
        return values if self.root == 1 else _at_least_zero(values) ** (1 / self.root)

    def untransform[Values: Any](self, roots: Values) -> Values:
        """A negative root stands for no rain: the distribution is censored at zero."""
        return roots if self.root == 1 else _at_least_zero(roots) ** self.root

    def slope(self, start: Any, end: Any) -> Any:
        """The change of the value for each unit of its root, between two roots: (bⁿ − aⁿ) / (b − a)."""
        return sum(start**power * end ** (self.root - 1 - power) for power in range(self.root))

    def is_dry(self, normal: Any, months: Any) -> Any:
        """`normal` is transformed."""
        return self.untransform(normal) < self.dry_below * months


def _at_least_zero[Values: Any](values: Values) -> Values:
    """For numbers and arrays alike."""
    return (values + abs(values)) / 2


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
    cpt_field="temperature",
    sides=("cooler", "warmer"),
    colours="RdBu_r",
    signal_colours="PuOr_r",
    limits=Limits(-90, 60, 50, largest_sd=8, suspect_departure=2, impossible_departure=6),
)
RAINFALL = Predictand(
    name="rainfall",
    title="Rainfall",
    units="mm",
    aliases=(
        "rainfall",
        "rain",
        "precipitation",
        "precip",
        "prcp",
        "pcpn",
        "pre",
        "pr",
        "rr",
        "ppt",
        "tp",
        "prectot",
        "prectotcorr",
    ),
    cpt_field="prcp",
    sides=("drier", "wetter"),
    colours="BrBG",
    signal_colours="BrBG",
    # The wettest month on record had 9,300 mm. A desert storm can be many sds from the median, and still be
    # real.
    limits=Limits(0, 10_000, 4_000, largest_sd=1_500, suspect_departure=500, impossible_departure=3_000),
    is_total=True,
    root=3,
    has_trend=False,
    dry_below=10.0,
    tuning=Tuning(
        tropical_share=0.8,
        seasonal_shares=(0.3, 0.45, 0.25),
        slope_prior=10,
        flag_hit_rate=0.80,
        signal_kept=0.85,
        sd_inflation=1.02,
    ),
)
PREDICTANDS = {
    one.name: one
    for one in (
        TEMPERATURE,
        RAINFALL,
        replace(
            TEMPERATURE,
            name="tmax",
            cpt_field="tmax",
            title="Daily maximum temperature",
            aliases=("tmax", "tasmax", "tmx", "tx", "mx2t"),
        ),
        replace(
            TEMPERATURE,
            name="tmin",
            cpt_field="tmin",
            title="Daily minimum temperature",
            aliases=("tmin", "tasmin", "tmn", "tn", "mn2t"),
        ),
    )
}


HEATING = replace(
    TEMPERATURE,
    name="hdd",
    title="Heating degree days",
    units="°C days",
    cpt_field="hdd",
    sides=("lower", "higher"),
    is_total=True,
)
COOLING = replace(HEATING, name="cdd", title="Cooling degree days", cpt_field="cdd")
# These have no model. They are worked out from a town's temperature when it is read.
DEGREE_DAYS = {one.name: one for one in (HEATING, COOLING)}
READABLE = PREDICTANDS | DEGREE_DAYS
USUAL_BASE = "65F"
BASES_CELSIUS = (0, 35)


class DegreeDays(NamedTuple):
    """`base` is in °C."""

    predictand: Predictand
    base: float


def base_of(typed: str, usual_unit: str) -> float:
    """In °C, from '18C', '65 °F', or a number in the usual unit."""
    number, unit = units.amount(typed, usual_unit)
    base = float(unit.to_base(number))
    if unit.base != TEMPERATURE.units or not BASES_CELSIUS[0] <= base <= BASES_CELSIUS[1]:
        raise InputError(
            f"{number:g} {unit.name} cannot be the base of degree days. Give one from 0 to 35 °C with its "
            "unit, such as 18C or 65F."
        )
    return base


def readable(name: str) -> Predictand:
    """One that has a model, or degree days."""
    if predictand := READABLE.get(name.strip().lower()):
        return predictand
    raise InputError(f"There is no predictand {name!r}. Choose from {', '.join(READABLE)}.")


def named(name: str) -> Predictand:
    """One that has a model."""
    if (predictand := readable(name)).name in DEGREE_DAYS:
        raise InputError(
            f"{predictand.title} have no model or map of their own: they follow from a town's temperature. "
            "Use temperature here.",
            f"`tidings forecasts --predictand {predictand.name}` gives them.",
        )
    return predictand


def stored_as(name: str) -> Predictand:
    """The predictand whose stored forecasts answer for this one."""
    return TEMPERATURE if (predictand := readable(name)).name in DEGREE_DAYS else predictand
