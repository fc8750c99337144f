"""The weather stations that stand for towns, with their climates. docs/method.md has the method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from tidings.concepts.predictands import RAINFALL, TEMPERATURE, Predictand
from tidings.errors import NotFoundError
from tidings.geography import grid, surroundings
from tidings.geography.places import NO_STATION, Place

FILE = Path(__file__).with_name("stations.npz")
NORMAL_YEARS = range(1991, 2021)
NORMAL = "1991–2020"
CREDIT = "Stations: WMO normals for 1991–2020, through NOAA NCEI, and CLIMAT reports, collected by DWD."
PREDICTANDS = (TEMPERATURE, RAINFALL)
# A station may stand for a place that is this near, and this close in height.
REACH_KM = 50
REACH_METRES = 300
# In choosing among them, this much height counts as a kilometre.
METRES_A_KM = 10
# A station whose reports could verify a forecast is preferred to one that is nearer by up to this much.
PREFERENCE_KM = 5
# A position has the height of a town, or of a station, that is this near.
TOWN_KM = 20
STATION_KM = 5
# Two stations' seasons correlate as exp(−distance / this).
CORRELATION_KM = {TEMPERATURE.name: 1700, RAINFALL.name: 450}


@dataclass(frozen=True, kw_only=True)
class Station:
    """A station's climate for one predictand, or the weighted mean of several `members`.

    The tables run from January: the `normal` of `normal_years`, the `sd` between years, and for temperature
    the `daily_sd` within a month. The mean of n months has n^(`persistence` − 1) times the variance of one.
    A normal of temperature is sure to `level_sd`, and one of rainfall rests on so many `years`. Nothing after
    `last_year` went into any of it.
    """

    id: str
    name: str = field(compare=False)
    point: tuple[float, float] = field(compare=False)
    height: float = field(compare=False)
    normal: np.ndarray = field(compare=False)
    sd: np.ndarray = field(compare=False)
    daily_sd: np.ndarray = field(compare=False)
    persistence: float = field(compare=False)
    level_sd: float = field(compare=False)
    years: float = field(compare=False)
    last_year: int = field(compare=False)
    members: Sequence[tuple[Station, float]] = field(default=(), compare=False)
    normal_years: range = field(default=NORMAL_YEARS, compare=False)

    @property
    def weighted(self) -> Sequence[tuple[Station, float]]:
        """The real stations behind it."""
        return self.members or [(self, 1.0)]

    def describe(self, seen_from: tuple[float, float] | None) -> str:
        if self.members:
            names = [f"{one.name} ({one.id}, {weight:.0%})" for one, weight in self.members[:6]]
            return f"the weighted mean of the weather stations {', '.join(names)}" + (
                f", and {len(self.members) - 6} more" if self.members[6:] else ""
            )
        details = [self.id]
        if seen_from and (distance := round(float(grid.kilometres(*seen_from, *self.point)))):
            details.append(f"{distance:,} km away")
        if np.isfinite(self.height):
            details.append(f"at a height of {self.height:,.0f} m")
        return f"the weather station {self.name} ({', '.join(details)})"


class Table:
    """The stations that have a normal of one predictand."""

    def __init__(self, columns: Mapping[str, np.ndarray], predictand: Predictand) -> None:
        prefix = f"{predictand.name}_"
        has_normal = np.isfinite(columns[f"{prefix}normal"][:, 0])
        names = [
            "id",
            "name",
            "lat",
            "lon",
            "height",
            "last_year",
            *(name for name in columns if name.startswith(prefix)),
        ]
        self.columns = {name.removeprefix(prefix): columns[name][has_normal] for name in names}
        self.rows = {name: row for row, name in enumerate(self.columns["id"].tolist())}

    def station(self, row: int) -> Station:
        entry = {name: column[row] for name, column in self.columns.items()}
        return Station(
            id=str(entry["id"]),
            name=str(entry["name"]),
            point=(float(entry["lat"]), float(entry["lon"])),
            height=float(entry["height"]),
            normal=entry["normal"].astype(float).round(2),
            sd=entry["sd"].astype(float),
            daily_sd=entry.get("daily_sd", np.full(12, np.nan)).astype(float),
            persistence=float(entry["persistence"]),
            level_sd=float(entry.get("level_sd", np.nan)),
            years=float(entry.get("years", len(NORMAL_YEARS))),
            last_year=int(entry["last_year"]),
        )

    def fitting(self, point: tuple[float, float]) -> Station | None:
        """By distance and height, so that a mountain top does not stand for the city below it."""
        columns = self.columns
        rows = np.flatnonzero(abs(columns["lat"] - point[0]) < 1)
        km = grid.kilometres(*point, columns["lat"][rows], columns["lon"][rows])
        if not (km <= REACH_KM).any():
            return None
        heights = columns["height"][rows]
        climb = np.nan_to_num(abs(heights - _height_at(point, km, heights)), nan=REACH_METRES / 3)
        cost = km + climb / METRES_A_KM + np.where(columns["reports"][rows], 0, np.minimum(km, PREFERENCE_KM))
        cost[(km > REACH_KM) | (climb > REACH_METRES)] = np.inf
        return self.station(rows[cost.argmin()]) if np.isfinite(cost).any() else None


def _height_at(point: tuple[float, float], km: np.ndarray, heights: np.ndarray) -> float:
    """That of the nearest town or station. Failing that the lowest station around, since people live low."""
    is_near = np.isfinite(heights) & (km <= TOWN_KM)
    stations = list(zip(km[is_near].tolist(), heights[is_near].tolist(), strict=True))
    known = [*_heights_of_towns(point), *(station for station in stations if station[0] <= STATION_KM)]
    return min(known)[1] if known else min((height for _, height in stations), default=np.nan)


@lru_cache(maxsize=2000)
def _heights_of_towns(point: tuple[float, float]) -> list[tuple[float, float]]:
    """Each after its distance. A place's stations of temperature and of rainfall both ask."""
    towns = surroundings.towns_around(point, TOWN_KM)
    return [(far, town.height) for town, far in towns if town.height is not None]


@cache
def table(predictand: Predictand) -> Table:
    with np.load(FILE) as columns:
        return Table(columns, predictand)


def id_from(typed: str) -> str:
    """From 'WMO63740', 'wmo 63740' or '63740'."""
    plain = "".join(typed.upper().split())
    number = plain.removeprefix("WMO")
    return f"WMO{number.zfill(5)}" if number.isdecimal() else plain


def known_id(typed: str) -> str:
    name = id_from(typed)
    if not any(name in table(predictand).rows for predictand in PREDICTANDS):
        raise NotFoundError(f"There is no station {typed!r} with normals. Give its WMO number, as WMO63740.")
    return name


@lru_cache(maxsize=4000)
def with_id(name: str, predictand: Predictand) -> Station:
    """The id of a mean spells it out: 'WMO72530*0.75+WMO72537*0.25'."""
    if "*" not in name:
        return table(predictand).station(table(predictand).rows[name])
    terms = (term.split("*") for term in name.split("+"))
    return _mean(name, [(with_id(one, predictand), float(weight)) for one, weight in terms], predictand)


def _mean(name: str, members: Sequence[tuple[Station, float]], predictand: Predictand) -> Station:
    stations = [station for station, _ in members]
    weights = np.array([weight for _, weight in members])
    lat, lon = np.array([station.point for station in stations]).T
    correlation = np.exp(
        -grid.kilometres(lat[:, None], lon[:, None], lat, lon) / CORRELATION_KM[predictand.name]
    )
    spreads = weights[:, None] * [station.sd for station in stations]
    return Station(
        id=name,
        name=stations[0].name,
        point=stations[0].point,
        height=np.nan,
        normal=weights @ [station.normal for station in stations],
        sd=np.sqrt((spreads * (correlation @ spreads)).sum(0)),
        daily_sd=weights @ [station.daily_sd for station in stations],
        persistence=float(weights @ [station.persistence for station in stations]),
        level_sd=float(np.linalg.norm(weights * [station.level_sd for station in stations])),
        years=float(weights @ [station.years for station in stations]),
        last_year=stations[0].last_year,
        members=members,
    )


@lru_cache(maxsize=4000)
def of_place(place: Place, predictand: Predictand) -> Station | None:
    """The one that the place names, if that measures the predictand, or else the one that fits.

    A group has the mean of its members' stations, if each has one.
    """
    if predictand not in PREDICTANDS or place.station == NO_STATION:
        return None
    if place.members:
        weights: dict[str, float] = {}
        whole = sum(weight for _, weight in place.members)
        for member, weight in place.members:
            if not (station := of_place(member, predictand)):
                return None
            weights[station.id] = weights.get(station.id, 0) + weight / whole
        terms = [f"{name}*{weight:.6g}" for name, weight in weights.items()]
        return with_id("+".join(terms if terms[1:] else weights), predictand)
    if place.station in table(predictand).rows:
        return with_id(place.station, predictand)
    return table(predictand).fitting(place.point) if place.point else None
