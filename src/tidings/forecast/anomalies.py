"""From a map of SST to the network's input, by a model's stored climatology and trend."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.geography import grid
from tidings.geography.oceans import OPEN_OCEAN_WEIGHTS

MEAN_MARGIN, SPREAD_FACTOR = 0.7, 1.5


class Trend(NamedTuple):
    """A level for each calendar month, and a slope a year from the year `start` on."""

    level: np.ndarray
    slope: np.ndarray
    start: float

    def at(self, months: np.ndarray) -> np.ndarray:
        return self.level[months % 12] + self.slope * years_since(self.start, months)[..., None]

    @classmethod
    def stored(cls, statistics: xr.Dataset, prefix: str) -> "Trend":
        level, slope = (statistics[f"{prefix}_{part}"].values for part in ("level", "slope"))
        return cls(level.reshape(12, -1), slope.ravel(), float(statistics.attrs["trend_start"]))


def years_since(start: float, months: np.ndarray) -> np.ndarray:
    return np.maximum((months + 1) / 12 - start, 0)


def anomalies(statistics: xr.Dataset, sst: np.ndarray, months: np.ndarray) -> np.ndarray:
    """(month, lat, lon) °C to (month, cell) departures from climatology and trend; NaN for land and gaps."""
    return sst.reshape(len(months), -1) - Trend.stored(statistics, "sst").at(months)


def without_warming(statistics: xr.Dataset, maps: np.ndarray) -> np.ndarray:
    """The maps less whatever looks like more, or less, warming than the trend expects.

    The result is the same after adding any uniform warming, or any multiple of the pattern of the trend.
    """
    detectors, patterns = (
        statistics[f"warming_{part}"].values.reshape(2, -1) for part in ("detector", "pattern")
    )
    return maps - np.nan_to_num(maps) @ detectors.T @ patterns


def extent(maps: np.ndarray) -> np.ndarray:
    """How unusual each map is, as (month, [size of the open ocean's mean, root mean square about that mean])."""
    mean = np.nan_to_num(maps) @ OPEN_OCEAN_WEIGHTS
    return np.column_stack(
        [abs(mean), np.sqrt(np.nan_to_num(maps - mean[:, None]) ** 2 @ OPEN_OCEAN_WEIGHTS)]
    )


def is_outside(extents: np.ndarray, largest: np.ndarray) -> np.ndarray:
    """Whether each map lies outside a training range, of which `largest` is the extent.

    The mean has a wide margin, since the ocean warms in jumps and the warming guard discounts it.
    """
    return np.asarray((extents > [largest[0] + MEAN_MARGIN, SPREAD_FACTOR * largest[1]]).any(-1))


def from_normal(statistics: xr.Dataset, sst: np.ndarray, month: int) -> np.ndarray:
    """One map's departure from the 30-year normal, with the trend left in: what people call the anomaly."""
    return sst - statistics["sst_normal"].values[month % 12]


def nino34(anomaly: np.ndarray) -> float:
    """The mean of a (lat, lon) map over 5°S–5°N and 170–120°W."""
    rows, columns = (
        (np.minimum(axis + grid.STEP / 2, high) - np.maximum(axis - grid.STEP / 2, low)).clip(0)
        for axis, low, high in ((grid.LAT, -5, 5), (grid.LON, 190, 240))
    )
    weights = np.outer(rows, columns) * np.isfinite(anomaly)
    return float(np.nansum(anomaly * weights) / weights.sum()) if weights.any() else np.nan
