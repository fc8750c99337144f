"""Where a model forecasts: the cells of a grid or a set of stations, and whole areas beside either.

A domain finds the series that stands for a place, and lays values out for a map. It is separate from the 4°
grid of the SST, even where the two coincide.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, SupportsIndex

import numpy as np

from tidings.errors import InputError
from tidings.geography import countries, grid, land, outlines, towns
from tidings.geography.areas import Area, Kind
from tidings.geography.places import Place, cell_position, describe_point, name_key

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
    `areas` holds, by the name of their series, the countries, regions and groups.
    """

    names: tuple[str, ...]
    lat: np.ndarray
    lon: np.ndarray
    is_sea: np.ndarray
    steps: tuple[float, float] = (grid.STEP, grid.STEP)
    land_only: bool = False
    areas: Mapping[str, Area] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.names)

    def only(self, positions: np.ndarray) -> Self:
        names = tuple(self.names[at] for at in positions)
        return replace(
            self,
            names=names,
            lat=self.lat[positions],
            lon=self.lon[positions],
            is_sea=self.is_sea[positions],
            areas={name: self.areas[name] for name in names if name in self.areas},
        )

    def kept_beside(self, areas: Sequence[Area]) -> np.ndarray:
        """The positions of the series that `with_areas` keeps."""
        taken = {name_key(area.name) for area in areas}
        names = (self.areas[name].id if self.is_country[at] else name for at, name in enumerate(self.names))
        return np.flatnonzero([name_key(name) not in taken for name in names])

    def with_areas(self, areas: Sequence[Area]) -> Self:
        """Its series, and then these. Each replaces its namesake, but a country takes its code instead."""
        kept = self.only(self.kept_beside(areas))
        taken = {name_key(area.name) for area in areas}
        renamed = {name: kept.areas[name].id if name_key(name) in taken else name for name in kept.names}
        lat, lon = np.reshape([area.point or (np.nan, np.nan) for area in areas], (-1, 2)).T
        return replace(
            kept,
            names=(*renamed.values(), *(area.name for area in areas)),
            lat=np.append(kept.lat, lat),
            lon=np.append(kept.lon, lon % 360),
            is_sea=np.append(kept.is_sea, np.zeros(len(areas), bool)),
            areas={renamed[name]: area for name, area in kept.areas.items()}
            | {one.name: one for one in areas},
        )

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name_key(name): at for at, name in enumerate(self.names)} | {
            name: at for at, name in enumerate(self.names)
        }

    def position_of(self, name: str) -> int | None:
        return self._by_name.get(name, self._by_name.get(name_key(name)))

    def are(self, *kinds: Kind) -> np.ndarray:
        """Whether each series is a country, region or group of one of these kinds."""
        return np.array([name in self.areas and self.areas[name].kind in kinds for name in self.names], bool)

    @cached_property
    def is_area(self) -> np.ndarray:
        return self.are(*Kind)

    @cached_property
    def is_country(self) -> np.ndarray:
        return self.are(Kind.COUNTRY)

    @cached_property
    def is_region(self) -> np.ndarray:
        return self.are(Kind.REGION)

    @cached_property
    def is_users(self) -> np.ndarray:
        """The regions and groups, which a user has asked for by name."""
        return self.are(Kind.REGION, Kind.GROUP)

    @cached_property
    def countries(self) -> dict[str, int]:
        """The position of each country's series, by its code."""
        return {self.area(at).id: at for at in np.flatnonzero(self.is_country).tolist()}

    def area(self, position: SupportsIndex) -> Area:
        name = self.names[position]
        return self.areas.get(name) or self._point_area(name)

    def rings(self, chosen: np.ndarray, detail: outlines.Detail = "fine") -> outlines.Rings:
        """Those of the chosen series, owned by their positions."""
        return outlines.Rings.of(
            {at: self.area(at).outline(detail) for at in np.flatnonzero(chosen).tolist()}
        )

    @cached_property
    def region_outlines(self) -> outlines.Rings:
        return self.rings(self.is_region)

    @property
    def lists_its_series(self) -> bool:
        """Whether its series are themselves the sites to report. Otherwise people name places within it."""
        return False

    @property
    def spans_the_world(self) -> bool:
        return len(self.countries) > MOST_COUNTRIES_LISTED

    def place_of(self, position: int) -> Place:
        """A country has its own name, whatever code or spelling its series has."""
        area = self.area(position)
        return Place(area.name, None, area.id if area.kind == Kind.COUNTRY else None)

    def find(self, place: Place) -> int | None:
        """The place's country, if it is one. Or else the series that has its name."""
        named = self.position_of(place.name)
        if named is None or self.is_country[named] or place.country in self.countries:
            return self.countries.get(str(place.country))
        return named

    def _is_near(self, position: int, point: tuple[float, float] | None) -> bool:
        """Whether a series may stand for a place of its name. One that has no position does."""
        if not (point and grid.kilometres(*point, self.lat[position], self.lon[position]) > REACH_KM):
            return True
        return bool(self.is_country[position] or self.region_outlines.owner_at(*point) == position)

    def _area_around(self, place: Place) -> int | None:
        """Its region, or else its country.

        A town's own country counts first, because the outlines are too coarse for one on a border.
        """
        if not place.point:
            return None
        region: int | None = self.region_outlines.owner_at(*place.point)
        if region is not None or not self.countries:
            return region
        town = towns.at(*place.point)
        own = self.countries.get(town.country) if town else None
        return self.countries.get(str(outlines.country_at(*place.point))) if own is None else own

    @property
    def area_weights(self) -> np.ndarray:
        """A whole area has no one latitude, so each weighs the same."""
        return np.where(self.is_area, 1.0, grid.area_weights(self.lat))

    def distances(self, point: tuple[float, float]) -> np.ndarray:
        """NaN for a whole area, or a series with no position."""
        return np.where(self.is_area, np.nan, grid.kilometres(*point, self.lat, self.lon))

    @abstractmethod
    def locate(self, place: Place, model: str) -> int:
        """The position of the series that stands for a place. `model` names the owner, for an error."""

    @abstractmethod
    def _point_area(self, name: str) -> Area: ...

    def title(self, position: int) -> str:
        """'Kenya', or 'the 4° cell around 2°S 38°E'."""
        area = self.area(position)
        if area.kind not in (Kind.CELL, Kind.BOX) or np.isnan(self.lat[position]):
            return area.name
        size = " × ".join(dict.fromkeys(f"{step:.3g}°" for step in self.steps))
        return f"the {f'{size} cell' if area.kind == Kind.CELL else 'area'} around {self._centre(position)}"

    def _centre(self, position: int) -> str:
        return describe_point(float(self.lat[position]), float(self.lon[position]))

    def describe(self, position: int, place: Place) -> str:
        """The series in words, as a bulletin gives it."""
        area = self.area(position)
        if area.kind == Kind.GROUP:
            return f"the group {area.name}, a weighted mean of its sites"
        if area.kind in (Kind.COUNTRY, Kind.REGION):
            words = f"{area.in_a_sentence} as a whole"
            return words + (", not this place alone" if place.point and place.name not in words else "")
        if np.isnan(self.lat[position]):
            return f"the series {area.name}"
        if area.kind == Kind.SERIES:
            words = f"the series {area.name}, at {self._centre(position)}"
        else:
            words = self.title(position)
        centre = self.lat[position], self.lon[position]
        if place.point and (distance := float(grid.kilometres(*place.point, *centre))) >= 5:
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
        areas = {place.name: Area.country(place.country) for place in places if place.country}
        points = [areas.get(place.name, place).point or (np.nan, np.nan) for place in places]
        lat, lon = np.reshape(points, (-1, 2)).astype(float).T
        names = tuple(place.name for place in places)
        return cls(
            names,
            lat,
            lon % 360,
            np.zeros(len(places), bool),
            land_only=land_only,
            are_boxes=are_boxes,
            areas=areas,
        )

    @property
    def lists_its_series(self) -> bool:
        return not self.spans_the_world

    def _point_area(self, name: str) -> Area:
        return Area(Kind.BOX if self.are_boxes else Kind.SERIES, name, name)

    def locate(self, place: Place, model: str) -> int:
        distances = self.distances(place.point or (np.nan, np.nan))
        named = self.find(place)
        if named is not None and self._is_near(named, place.point):
            return named
        if (distances <= REACH_KM).any():
            return int(np.nanargmin(distances))
        if (around := self._area_around(place)) is not None:
            return around
        if not self.lists_its_series:
            towns.located(place)  # says why, if it has no position and no one town has the name
            raise InputError(
                f"There is no forecast for {place.name}: the model {model} has no record for "
                f"{'that country' if place.country else 'its country, and no station near it has a normal'}."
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
        return self.with_areas(list(map(Area.country, countries.by_code())))

    @property
    def area_weights(self) -> np.ndarray:
        """The cells already count the land of the whole areas."""
        return np.where(self.is_area, 1e-6, grid.area_weights(self.lat))

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Ascending latitudes and longitudes that hold every cell. The longitudes may run past 180°."""
        if self.is_world:
            return grid.LAT, grid.LON
        lat = self.lat[~self.is_area]
        lon = self.lon[~self.is_area]
        starts = lat.min(), (grid.westmost(lon) + 180) % 360 - 180
        spans = np.ptp(lat), ((lon - starts[1] + 1e-3) % 360).max()
        lat, lon = (
            start + step * np.arange(round(span / step) + 1)
            for start, span, step in zip(starts, spans, self.steps, strict=True)
        )
        return lat.round(5), lon.round(5)

    def _flat_index(self, lat: np.ndarray | float, lon: np.ndarray | float) -> np.ndarray:
        """Into the map, or -1 outside it. An edge belongs to the cell north or east of it."""
        lats, lons = self.axes
        lat_step, lon_step = self.steps
        row = np.floor_divide(np.minimum(lat, 89.999) - lats[0] + lat_step / 2, lat_step).astype(np.int32)
        column = np.floor_divide((lon - lons[0] + lon_step / 2) % 360, lon_step).astype(np.int32)
        return np.where((row >= 0) & (row < lats.size) & (column < lons.size), row * lons.size + column, -1)

    @cached_property
    def _cells(self) -> np.ndarray:
        """The whole areas follow the cells, and have no place among them."""
        return self._flat_index(self.lat[~self.is_area], self.lon[~self.is_area])

    def positions_at(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Of the cells that hold these points, or −1."""
        positions = np.full(self.axes[0].size * self.axes[1].size + 1, -1, np.int32)
        positions[self._cells] = np.arange(self._cells.size)
        return positions[self._flat_index(lat, lon)]

    @property
    def takes_land_cells(self) -> bool:
        """Whether a place on a mainland coast takes a cell of land. A world model of 0.1.0 knows none."""
        return self.land_only or not self.is_world

    def to_map(self, values: np.ndarray) -> np.ndarray:
        """(…, series) to (…, lat, lon), with NaN elsewhere."""
        shape = tuple(axis.size for axis in self.axes)
        spread = np.full((*values.shape[:-1], shape[0] * shape[1]), np.nan, np.float32)
        spread[..., self._cells] = values[..., : self._cells.size]
        return spread.reshape(*values.shape[:-1], *shape)

    def from_map(self, maps: np.ndarray) -> np.ndarray:
        """(…, lat, lon) to (…, cell)."""
        return maps.reshape(*maps.shape[:-2], -1)[..., self._cells]

    def _point_area(self, name: str) -> Area:
        return Area(Kind.CELL, f"{name} {self.steps}", name)

    def locate(self, place: Place, model: str) -> int:
        """The place's own cell. On a mainland coast whose cell is sea or empty, the nearest cell of land.

        Where there is none, its region or country. A place that has the name of its region is that region.
        """
        named = self.find(place)
        if named is not None and (
            not place.point or (self.is_users[named] and self._is_near(named, place.point))
        ):
            return named
        if place.point is None:
            if place.country:
                raise InputError(
                    f"The model {model} has no forecast for {place.name} as a whole. Choose a place in it."
                )
            if cell_position(place.name):
                raise InputError(
                    f"The model {model} has no cell {place.name}. One of its cells is {self.names[0]}."
                )
            towns.located(place)  # says why, if no one town has the name
            raise InputError(
                f"Where is {place.name}? It has no position, and the model {model} has no series "
                "of that name."
            )
        own = np.flatnonzero(self._cells == self._flat_index(*place.point))
        if own.size and not self.is_sea[own[0]]:
            return int(own[0])
        if self.takes_land_cells and land.is_mainland(*place.point):
            distances = np.where(self.is_sea | self.is_area, np.inf, self.distances(place.point))
            if distances.min() <= KM_A_DEGREE * max(self.steps):
                return int(distances.argmin())
        if own.size:
            return int(own[0])
        if (around := self._area_around(place)) is not None:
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
