"""Where a model forecasts: the cells of a grid, or a set of stations.

A domain turns maps of observations into its own series, finds the series that stands for a place, and lays
values out for a map. It is separate from the 4° grid of the SST, even where the two coincide.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tidings.errors import InputError
from tidings.geography import grid, land
from tidings.geography.places import Place, describe_point, name_key

# A point of an observed grid holds air temperature if it is at least this much land. GISTEMP has SST
# elsewhere.
MOSTLY_LAND = 0.5
# A station stands for a place up to the diagonal of half a 4° cell away, which is also what that grid allows.
REACH_KM = 320
KM_A_DEGREE = 111.2
Aggregate = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Domain(ABC):
    """One entry for each series. `lat` and `lon` (0 to 360) are NaN where unknown.

    `steps` is the size in degrees of the box that a series averages, if it comes from a grid. With
    `land_only` the average is over the points that are mostly land; `is_sea` marks the boxes that have none.
    """

    names: tuple[str, ...]
    lat: np.ndarray
    lon: np.ndarray
    is_sea: np.ndarray
    steps: tuple[float, float] = (grid.STEP, grid.STEP)
    land_only: bool = False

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

    @property
    def area_weights(self) -> np.ndarray:
        return grid.area_weights(self.lat)

    def distances(self, point: tuple[float, float]) -> np.ndarray:
        return grid.kilometres(*point, self.lat, self.lon)

    def aggregator(self, lat: np.ndarray, lon: np.ndarray) -> tuple[Aggregate, np.ndarray]:
        """A function from (time, lat, lon) maps to ([mean, share covered], time, series), and `is_sea` for
        it.
        """
        (to_lat, row), (to_lon, column) = (
            np.unique(np.nan_to_num(axis), return_inverse=True) for axis in (self.lat, self.lon)
        )
        area_mean, placed = grid.AreaMean(lat, lon, to_lat, to_lon, self.steps), np.isfinite(self.lat)

        def over_boxes(maps: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            return np.where(placed, area_mean(maps, weights)[..., row, column], np.nan)

        def everywhere(maps: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            return np.stack([over_boxes(maps, weights), over_boxes(np.isfinite(maps), weights)])

        if not self.land_only:
            return everywhere, np.zeros(len(self), bool)
        share = land.share_of_cells(lat, lon)
        on_land = np.where(share >= MOSTLY_LAND, share, 0)
        is_sea = over_boxes(on_land) == 0
        return lambda maps: np.where(is_sea, everywhere(maps), everywhere(maps, on_land)), is_sea

    @abstractmethod
    def locate(self, place: Place, model: str) -> int:
        """The position of the series that stands for a place. `model` names the owner, for an error."""

    @abstractmethod
    def _noun(self, position: int) -> str: ...

    def describe(self, position: int, place: Place) -> str:
        """The series in words, as a bulletin gives it."""
        if np.isnan(self.lat[position]):
            return f"the series {self.names[position]}"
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
        lat, lon = np.array([place.point or (np.nan, np.nan) for place in places], float).T
        names = tuple(place.name for place in places)
        return cls(
            names, lat, lon % 360, np.zeros(len(places), bool), land_only=land_only, are_boxes=are_boxes
        )

    def _noun(self, position: int) -> str:
        return "area around" if self.are_boxes else f"series {self.names[position]}, at"

    def locate(self, place: Place, model: str) -> int:
        distances = self.distances(place.point or (np.nan, np.nan))
        named = self.position_of(place.name)
        if named is not None and not distances[named] > REACH_KM:
            return named
        if (distances <= REACH_KM).any():
            return int(np.nanargmin(distances))
        held = ", ".join([*self.names[:8], "…"] if len(self) > 8 else self.names)
        raise InputError(f"There is no forecast for {place.name}: the model {model} covers only {held}.")


@dataclass(frozen=True, eq=False)
class Grid(Domain):
    """Cells of a regular grid. `is_world` marks those of the 4° grid, which maps and files show whole."""

    is_world: bool = False

    @classmethod
    def of_cells(cls, lat: np.ndarray, lon: np.ndarray, steps: tuple[float, float]) -> Self:
        return cls(tuple(map(grid.cell_name, lat, lon)), lat, lon % 360, np.zeros(lat.size, bool), steps)

    @classmethod
    def world(cls) -> Self:
        cells = land.land_cells()
        plain = cls.of_cells(grid.CELL_LAT[cells], grid.CELL_LON[cells], (grid.STEP, grid.STEP))
        return replace(plain, land_only=True, is_world=True)

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Ascending latitudes and longitudes that hold every cell. The longitudes may run past 180°."""
        if self.is_world:
            return grid.LAT, grid.LON
        starts = self.lat.min(), (grid.westmost(self.lon) + 180) % 360 - 180
        spans = np.ptp(self.lat), ((self.lon - starts[1] + 1e-3) % 360).max()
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
        return self._flat_index(self.lat, self.lon)

    def to_map(self, values: np.ndarray) -> np.ndarray:
        """(…, series) to (…, lat, lon), with NaN elsewhere."""
        shape = tuple(axis.size for axis in self.axes)
        spread = np.full((*values.shape[:-1], shape[0] * shape[1]), np.nan, np.float32)
        spread[..., self._cells] = values
        return spread.reshape(*values.shape[:-1], *shape)

    def from_map(self, maps: np.ndarray) -> np.ndarray:
        return maps.reshape(*maps.shape[:-2], -1)[..., self._cells]

    def _noun(self, position: int) -> str:
        sizes = dict.fromkeys(f"{step:.3g}°" for step in self.steps)
        return f"{' × '.join(sizes)} cell around"

    def locate(self, place: Place, model: str) -> int:
        """The place's own cell. On a mainland coast whose cell is sea or empty, the nearest cell of land."""
        if place.point is None:
            if (named := self.position_of(place.name)) is None:
                raise InputError(f"Where is {place.name}? Give it as '{place.name}=LAT,LON'.")
            return named
        own = np.flatnonzero(self._cells == self._flat_index(*place.point))
        if own.size and not self.is_sea[own[0]]:
            return int(own[0])
        if (self.land_only or not self.is_world) and land.is_mainland(*place.point):
            distances = np.where(self.is_sea, np.inf, self.distances(place.point))
            if distances.min() <= KM_A_DEGREE * max(self.steps):
                return int(distances.argmin())
        if own.size:
            return int(own[0])
        where = " at ".join(dict.fromkeys([place.name, describe_point(*place.point)]))
        raise InputError(f"There is no forecast for {where}: {self._why_not(place.point, model)}.")

    def _why_not(self, point: tuple[float, float], model: str) -> str:
        if self.is_world and point[0] < land.SOUTHERN_LIMIT:
            return "it is south of 60°S"
        if not land.land_share().flat[grid.cells_at(*point)]:
            return (
                "its 4° cell has no land. If you typed it: latitude comes first, "
                "and south and west are negative"
            )
        return f"the model {model} was trained on no record there"
