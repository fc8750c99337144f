"""Where the land is. README.md in this folder credits the data."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from tidings.geography import grid

SOUTHERN_LIMIT = -60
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


def land_cells() -> np.ndarray:
    """Flat indices of the cells that have land and reach north of 60°S."""
    return np.flatnonzero((land_share().ravel() > 0) & (grid.CELL_LAT >= SOUTHERN_LIMIT))


@cache
def coastlines() -> list[np.ndarray]:
    """Closed outlines of the land, each (point, [lon, lat]), with longitudes from -180 to 180."""
    return [np.array(outline) for outline in json.loads((_HERE / "coastlines.json").read_bytes())]
