"""Where a model forecasts: the cells of a grid or a set of stations, and whole countries beside either.

A domain finds the series that stands for a place, and lays values out for a map. It is separate from the 4°
grid of the SST, even where the two coincide.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from tidings.errors import InputError
from tidings.geography import countries, grid, land, outlines, towns
from tidings.geography.places import Place, describe_point, name_key

# A station stands for a place up to the diagonal of half a 4° cell away, which is also what that grid allows.
REACH_KM = 320
KM_A_DEGREE = 111.2
# With more countries than this, a table is a map of the world and not a list of sites.
MOST_COUNTRIES_LISTED = 30


@dataclass(frozen=True, eq=False)
class Domain(ABC):
    """One entry for each series. `lat` and `lon` (0 to 360) are NaN where unknown.

    `steps` is the size in degrees of the box that a series averages, if it comes from a grid. With
    `land_only` the average is over the points that are mostly land; `is_sea` marks the boxes that have none.
    `country_codes` holds, by name, the series that are means over whole countries.
    """

    names: tuple[str, ...]
    lat: np.ndarray
    lon: np.ndarray
    is_sea: np.ndarray
    steps: tuple[float, float] = (grid.STEP, grid.STEP)
    land_only: bool = False
    country_codes: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.names)

    def only(self, positions: np.ndarray) -> Self:
        names = tuple(self.names[at] for at in positions)
        return replace(
            self, names=names, lat=self.lat[positions], lon=self.lon[positions], is_sea=self.is_sea[positions]
        )

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name_key(name): at for at, name in enumerate(self.names)} | {
            name: at for at, name in enumerate(self.names)
        }

    def position_of(self, name: str) -> int | None:
        return self._by_name.get(name, self._by_name.get(name_key(name)))

    @cached_property
    def is_country(self) -> np.ndarray:
        return np.array([name in self.country_codes for name in self.names], bool)

    @cached_property
    def countries(self) -> dict[str, int]:
        """The position of each country's series, by its code."""
        return {self.country_codes[self.names[at]]: int(at) for at in np.flatnonzero(self.is_country)}

    @property
    def lists_its_series(self) -> bool:
        """Whether its series are themselves the sites to report. Otherwise people name places within it."""
        return False

    def place_of(self, position: int) -> Place:
        """A country has its own name, whatever code or spelling its series has."""
        name = self.names[position]
        code = self.country_codes.get(name)
        return Place(countries.by_code()[code].name if code else name, None, code)

    def find(self, place: Place) -> int | None:
        """The series that has the place's name, or else is its country."""
        named = self.position_of(place.name)
        if named is None or self.is_country[named]:
            return self.countries.get(str(place.country))
        return named

    def _country_around(self, place: Place) -> int | None:
        """A town's own country counts first, because the outlines are too coarse for one on a border."""
        if not (place.point and self.countries):
            return None
        town = towns.at(*place.point)
        own = self.countries.get(town.country) if town else None
        return self.countries.get(str(outlines.country_at(*place.point))) if own is None else own

    @property
    def area_weights(self) -> np.ndarray:
        """A country has no one latitude, so each weighs the same."""
        return np.where(self.is_country, 1.0, grid.area_weights(self.lat))

    def distances(self, point: tuple[float, float]) -> np.ndarray:
        """NaN for a country, or a series with no position."""
        return np.where(self.is_country, np.nan, grid.kilometres(*point, self.lat, self.lon))

    @abstractmethod
    def locate(self, place: Place, model: str) -> int:
        """The position of the series that stands for a place. `model` names the owner, for an error."""

    @abstractmethod
    def _noun(self, position: int) -> str: ...

    def country_name(self, position: int) -> str:
        return countries.by_code()[self.country_codes[self.names[position]]].in_a_sentence

    def describe(self, position: int, place: Place) -> str:
        """The series in words, as a bulletin gives it."""
        if self.is_country[position]:
            words = f"{self.country_name(position)} as a whole"
            words += ", not this place alone" if place.point and place.name not in words else ""
        elif np.isnan(self.lat[position]):
            return f"the series {self.names[position]}"
        else:
            centre = describe_point(float(self.lat[position]), float(self.lon[position]))
            words = f"the {self._noun(position)} {centre}"
        if place.point and (distance := self.distances(place.point)[position]) >= 5:
            words += f", centred {5 * round(distance / 5)} km away"
        if self.is_sea[position]:
            words += ". It is mostly sea, so this is the sea's surface temperature more than the air's"
        return words


@dataclass(frozen=True, eq=False)
class Stations(Domain):
    """Series of any kind, with or without positions.

    `are_boxes` marks those that were averaged from a grid.
    """

    are_boxes: bool = False

    @classmethod
    def at(cls, places: Sequence[Place], *, are_boxes: bool = False, land_only: bool = False) -> Self:
        codes = {place.name: place.country for place in places if place.country}
        points = [countries.by_code()[one.country].point if one.country else one.point for one in places]
        lat, lon = np.array([point or (np.nan, np.nan) for point in points], float).T
        names = tuple(place.name for place in places)
        return cls(
            names,
            lat,
            lon % 360,
            np.zeros(len(places), bool),
            land_only=land_only,
            are_boxes=are_boxes,
            country_codes=codes,
        )

    @property
    def lists_its_series(self) -> bool:
        return len(self.countries) <= MOST_COUNTRIES_LISTED

    def _noun(self, position: int) -> str:
        return "area around" if self.are_boxes else f"series {self.names[position]}, at"

    def locate(self, place: Place, model: str) -> int:
        distances = self.distances(place.point or (np.nan, np.nan))
        named = self.find(place)
        if named is not None and not distances[named] > REACH_KM:
            return named
        if (distances <= REACH_KM).any():
            return int(np.nanargmin(distances))
        if (around := self._country_around(place)) is not None:
            return around
        if not self.lists_its_series:
            towns.located(place)  # says why, if it has no position and no one town has the name
            raise InputError(
                f"There is no forecast for {place.name}: it is in none of the countries of the model {model}."
            )
        held = ", ".join([*self.names[:8], "…"] if len(self) > 8 else self.names)
        raise InputError(f"There is no forecast for {place.name}: the model {model} covers only {held}.")


@dataclass(frozen=True, eq=False)
class Grid(Domain):
    """Cells of a regular grid. `is_world` marks those of the 4° grid, which maps and files show whole."""

    is_world: bool = False

    @classmethod
    def of_cells(cls, lat: np.ndarray, lon: np.ndarray, steps: tuple[float, float]) -> Self:
        return cls(
            tuple(map(grid.cell_name, lat, lon, strict=True)),
            lat,
            lon % 360,
            np.zeros(lat.size, bool),
            steps,
        )

    @classmethod
    def world(cls) -> Self:
        cells = land.land_cells()
        plain = cls.of_cells(grid.CELL_LAT[cells], grid.CELL_LON[cells], (grid.STEP, grid.STEP))
        return replace(plain, land_only=True, is_world=True)

    def with_countries(self) -> Self:
        """The cells, and then every country."""
        added = Stations.at([Place(one.name, None, one.code) for one in countries.by_code().values()])
        joined = {
            part: np.append(getattr(self, part), getattr(added, part)) for part in ("lat", "lon", "is_sea")
        }
        return replace(self, names=self.names + added.names, country_codes=added.country_codes, **joined)  # type: ignore[arg-type]

    @property
    def area_weights(self) -> np.ndarray:
        """The cells already count the countries' land."""
        return np.where(self.is_country, 1e-6, grid.area_weights(self.lat))

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Ascending latitudes and longitudes that hold every cell. The longitudes may run past 180°."""
        if self.is_world:
            return grid.LAT, grid.LON
        lat, lon = self.lat[~self.is_country], self.lon[~self.is_country]
        starts = lat.min(), (grid.westmost(lon) + 180) % 360 - 180
        spans = np.ptp(lat), ((lon - starts[1] + 1e-3) % 360).max()
        lat, lon = (
            start + step * np.arange(round(span / step) + 1)
            for start, span, step in zip(starts, spans, self.steps, strict=True)
        )
        return lat.round(5), lon.round(5)

    def _flat_index(self, lat: np.ndarray | float, lon: np.ndarray | float) -> np.ndarray:
        """Into the map, or -1 outside it. An edge belongs to the cell north or east of it."""
        (lats, lons), (lat_step, lon_step) = self.axes, self.steps
        row = np.floor_divide(np.minimum(lat, 89.999) - lats[0] + lat_step / 2, lat_step)
        column = np.floor_divide((lon - lons[0] + lon_step / 2) % 360, lon_step)
        return np.where(
            (row >= 0) & (row < lats.size) & (column < lons.size), row * lons.size + column, -1
        ).astype(int)

    @cached_property
    def _cells(self) -> np.ndarray:
        """The countries follow the cells, and have no place on the map."""
        return self._flat_index(self.lat[~self.is_country], self.lon[~self.is_country])

    def to_map(self, values: np.ndarray) -> np.ndarray:
        """(…, series) to (…, lat, lon), with NaN elsewhere."""
        shape = tuple(axis.size for axis in self.axes)
        spread = np.full((*values.shape[:-1], shape[0] * shape[1]), np.nan, np.float32)
        spread[..., self._cells] = values[..., : self._cells.size]
        return spread.reshape(*values.shape[:-1], *shape)

    def from_map(self, maps: np.ndarray) -> np.ndarray:
        """(…, lat, lon) to (…, cell)."""
        return maps.reshape(*maps.shape[:-2], -1)[..., self._cells]

    def _noun(self, position: int) -> str:
        sizes = dict.fromkeys(f"{step:.3g}°" for step in self.steps)
        return f"{' × '.join(sizes)} cell around"

    def locate(self, place: Place, model: str) -> int:
        """The place's own cell. On a mainland coast whose cell is sea or empty, the nearest cell of land.

        Where there is none, its country.
        """
        if place.point is None:
            if (named := self.find(place)) is not None:
                return named
            if place.country:
                raise InputError(
                    f"The model {model} has no forecast for {place.name} as a whole. Choose a place in it."
                )
            towns.located(place)  # says why, if no one town has the name
            raise InputError(
                f"Where is {place.name}? It has no position, and the model {model} has no series "
                "of that name."
            )
        own = np.flatnonzero(self._cells == self._flat_index(*place.point))
        if own.size and not self.is_sea[own[0]]:
            return int(own[0])
        if (self.land_only or not self.is_world) and land.is_mainland(*place.point):
            distances = np.where(self.is_sea | self.is_country, np.inf, self.distances(place.point))
            if distances.min() <= KM_A_DEGREE * max(self.steps):
                return int(distances.argmin())
        if own.size:
            return int(own[0])
        if (around := self._country_around(place)) is not None:
            return around
        where = " at ".join(dict.fromkeys([place.name, describe_point(*place.point)]))
        raise InputError(f"There is no forecast for {where}: {self._why_not(place.point, model)}.")

    def _why_not(self, point: tuple[float, float], model: str) -> str:
        if self.is_world and point[0] < land.SOUTHERN_LIMIT:
            return "it is south of 60°S, where observations are too few"
        if not land.land_share().flat[grid.cells_at(*point)]:
            return (
                "its 4° cell has no land. If you typed it: latitude comes first, "
                "and south and west are negative"
            )
        return f"the model {model} was trained on no record there"
