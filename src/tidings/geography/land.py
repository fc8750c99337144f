"""Where the land is. README.md in this folder credits the data."""

import json
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from tidings.geography import grid

SOUTHERN_LIMIT = -60
FINE_STEP = 0.25
FINE_LAT, FINE_LON = (
    np.arange(start + FINE_STEP / 2, end, FINE_STEP) for start, end in ((-90, 90), (0, 360))
)
_HERE = Path(__file__).parent


@cache
def land_share() -> np.ndarray:
    """The share of each 4° cell that is land, as (lat, lon). An atoll is enough to make it positive."""
    with np.load(_HERE / "masks.npz") as masks:
        return masks["land_share"]


@cache
def ocean() -> np.ndarray:
    """The 3,055 cells in which COBE-SST2 has some ocean, as (lat, lon)."""
    with np.load(_HERE / "masks.npz") as masks:
        return masks["ocean"]


@cache
def fine(name: str) -> np.ndarray:
    """By FINE_LAT and FINE_LON: the `percent` that is land, or whether it is `mainland`."""
    with np.load(_HERE / "land.npz") as masks:
        return masks[name]


def share_of_cells(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """The share of each cell of a regular grid that is land, to a quarter of a degree."""
    return _share_of_cells(tuple(lat), tuple(lon))


@lru_cache(maxsize=2)
def _share_of_cells(lats: tuple[float, ...], lons: tuple[float, ...]) -> np.ndarray:
    lat = np.array(lats)
    lon = np.array(lons)
    return grid.AreaMean(FINE_LAT, FINE_LON, lat, lon % 360, grid.steps(lat, lon))(fine("percent")) / 100


def is_mainland(lat: float, lon: float) -> bool:
    """Whether a point is on, or within about 50 km of, a landmass of 20,000 km² or more."""
    row = min(int((lat + 90) / FINE_STEP), FINE_LAT.size - 1)
    column = int(lon % 360 / FINE_STEP)
    return bool(fine("mainland")[row, column % FINE_LON.size])


def land_cells() -> np.ndarray:
    """Flat indices of the cells that have land and reach north of 60°S."""
    return np.flatnonzero((land_share().ravel() > 0) & (grid.CELL_LAT >= SOUTHERN_LIMIT))


@cache
def coastlines() -> list[np.ndarray]:
    """Closed outlines of the land, each (point, [lon, lat]), with longitudes from -180 to 180."""
    return [np.array(outline) for outline in json.loads((_HERE / "coastlines.json").read_bytes())]
