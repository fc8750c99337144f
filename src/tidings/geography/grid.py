"""The 4° grid that everything shares, and area means onto it."""

import numpy as np
from numpy.typing import ArrayLike

STEP = 4.0
LAT = np.arange(-88.0, 90.0, STEP)
LON = np.arange(2.0, 360.0, STEP)
SHAPE = (LAT.size, LON.size)
CELL_LAT = np.repeat(LAT, LON.size)
CELL_LON = np.tile(LON, LAT.size)
COORDINATES = {
    "lat": ("lat", LAT, {"standard_name": "latitude", "units": "degrees_north", "axis": "Y"}),
    "lon": ("lon", LON, {"standard_name": "longitude", "units": "degrees_east", "axis": "X"}),
}


def area_weights(lat: np.ndarray) -> np.ndarray:
    """cos(latitude); a place of unknown latitude weighs 1."""
    return np.nan_to_num(np.cos(np.deg2rad(lat)), nan=1.0)


def cells_at(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Flat indices of the cells that hold these points. An edge belongs to the cell north or east of it."""
    rows = np.minimum(np.add(lat, 90) // STEP, LAT.size - 1)
    return (rows * LON.size + np.floor_divide(lon, STEP) % LON.size).astype(int)


def cell_name(lat: float, lon: float) -> str:
    """'48N_122W'."""
    east = (lon + 180) % 360 - 180
    return f"{abs(lat):g}{'S' if lat < 0 else 'N'}_{abs(east):g}{'W' if east < 0 else 'E'}"


def _edges(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    half = np.median(np.diff(centres)) / 2 if centres.size > 1 else STEP / 2
    return centres - half, centres + half


def _overlap(low: np.ndarray, high: np.ndarray, to_low: np.ndarray, to_high: np.ndarray) -> np.ndarray:
    shared = np.minimum(high, to_high[:, None]) - np.maximum(low, to_low[:, None])
    return np.where(shared > 1e-6, shared, 0.0)


class AreaMean:
    """Means over 4° boxes of maps on a regular grid, weighted by the area that they share.

    `lat` and `lon` ascend. The boxes are the cells of the grid, unless other centres are given.
    """

    def __init__(
        self, lat: np.ndarray, lon: np.ndarray, to_lat: np.ndarray = LAT, to_lon: np.ndarray = LON
    ) -> None:
        bands = (*_edges(lat), to_lat - STEP / 2, to_lat + STEP / 2)
        self._rows = _overlap(*(np.sin(np.deg2rad(edge.clip(-90, 90))) for edge in bands))
        west, east = _edges(lon)
        self._columns = sum(
            _overlap(west + turn, east + turn, to_lon - STEP / 2, to_lon + STEP / 2)
            for turn in (-360, 0, 360)
        )

    def __call__(self, maps: np.ndarray) -> np.ndarray:
        """(…, lat, lon) to (…, to_lat, to_lon), over the values present; NaN where there are none."""
        present = np.isfinite(maps)
        with np.errstate(invalid="ignore"):
            return self._sum(np.where(present, maps, 0)) / self._sum(present)

    def _sum(self, maps: np.ndarray) -> np.ndarray:
        return self._rows @ maps.astype(float) @ np.transpose(self._columns)
