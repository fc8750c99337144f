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


def kilometres(lat: ArrayLike, lon: ArrayLike, to_lat: ArrayLike, to_lon: ArrayLike) -> np.ndarray:
    """Great-circle distances, by the haversine formula; NaN where a position is unknown."""
    lat1, lon1, lat2, lon2 = (np.deg2rad(np.asarray(angle, float)) for angle in (lat, lon, to_lat, to_lon))
    haversine = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return np.asarray(2 * 6371 * np.arcsin(np.sqrt(haversine.clip(max=1))))


def westmost(lon: np.ndarray) -> float:
    """The longitude east of the widest gap, so that a region across 0° or 180° stays in one piece."""
    ordered = np.unique(lon % 360)
    gaps = np.diff(ordered, prepend=ordered[-1] - 360)
    is_all_round = ordered.size > 2 and gaps.max() < 1.5 * gaps.min()
    return float(ordered[np.searchsorted(ordered, 180) % ordered.size if is_all_round else gaps.argmax()])


def steps(lat: np.ndarray, lon: np.ndarray) -> tuple[float, float]:
    """The spacing of a regular grid. An axis of one point takes the other's, or else 4°."""
    spans = np.ptp(lat), ((lon - westmost(lon) + 1e-3) % 360).max() - 1e-3
    found = [
        float(span / (axis.size - 1)) for span, axis in zip(spans, (lat, lon), strict=True) if axis.size > 1
    ]
    return (round(found[0], 6), round(found[-1], 6)) if found else (STEP, STEP)


def _overlap(low: np.ndarray, high: np.ndarray, to_low: np.ndarray, to_high: np.ndarray) -> np.ndarray:
    shared = np.minimum(high, to_high[:, None]) - np.maximum(low, to_low[:, None])
    # Rounded coordinates make slivers of overlap between cells that only touch.
    return np.where(shared > 0.01 * np.minimum(high - low, (to_high - to_low)[:, None]), shared, 0.0)


class AreaMean:
    """Means over boxes of maps on a regular grid, weighted by the area that they share.

    The boxes are the cells of the 4° grid, unless other centres and sizes are given. `rows` and `columns`
    hold what each box shares with each row and column of the maps.
    """

    def __init__(
        self,
        lat: np.ndarray,
        lon: np.ndarray,
        to_lat: np.ndarray = LAT,
        to_lon: np.ndarray = LON,
        to_steps: tuple[float, float] = (STEP, STEP),
    ) -> None:
        (height, width), (to_height, to_width) = np.divide([steps(lat, lon), to_steps], 2)
        bands = (lat - height, lat + height, to_lat - to_height, to_lat + to_height)
        self.rows = _overlap(*(np.sin(np.deg2rad(edge.astype(float).clip(-90, 90))) for edge in bands))
        self.columns = np.sum(
            [
                _overlap(lon - width + turn, lon + width + turn, to_lon - to_width, to_lon + to_width)
                for turn in (-360, 0, 360)
            ],
            axis=0,
        )

    def __call__(self, maps: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(…, lat, lon) to (…, to_lat, to_lon), over the values present; NaN where there are none."""
        present = np.isfinite(maps)
        values = np.where(present, maps, 0)
        if weights is not None:
            values = values * weights
            present = present * weights
        with np.errstate(invalid="ignore"):
            return self._sum(values) / self._sum(present)

    def _sum(self, maps: np.ndarray) -> np.ndarray:
        return self.rows @ maps.astype(float) @ self.columns.T
