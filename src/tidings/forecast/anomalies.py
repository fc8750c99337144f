"""The first predictor: a map of SST, as its departure from a model's stored climatology and trend."""

import numpy as np
import xarray as xr

from tidings.forecast.seasonality import gaps_as_zero, in_months
from tidings.forecast.statistics import Ocean
from tidings.geography import grid
from tidings.geography.oceans import OPEN_OCEAN, OPEN_OCEAN_WEIGHTS

MEAN_MARGIN = 0.7
SPREAD_FACTOR = 1.5


def as_maps(values: np.ndarray, months: np.ndarray) -> xr.DataArray:
    """(month, lat, lon) SST as a labelled array over (time, cell)."""
    return xr.DataArray(values.reshape(len(months), -1), {"time": months}, ("time", "cell"))


def anomalies(ocean: Ocean, sst: xr.DataArray) -> xr.DataArray:
    """NaN for land and gaps."""
    return sst - ocean.trend.at(sst["time"])


def predictor(ocean: Ocean, sst: xr.DataArray) -> xr.DataArray:
    """What the network sees: the anomalies, or relative SST for a model that has the ocean's `mean`.

    Relative SST keeps its trend, and loses the open ocean's mean. Rain follows where the sea is warmer than
    elsewhere, and has no trend of its own to carry slow changes in that.
    """
    if ocean.mean is None:
        return anomalies(ocean, sst)
    maps = sst - in_months(ocean.mean, sst["time"])
    if ocean.keeps_warming:
        return maps
    return maps - (gaps_as_zero(maps.values) @ OPEN_OCEAN_WEIGHTS)[:, None]


def without_warming(ocean: Ocean, maps: xr.DataArray) -> xr.DataArray:
    """The maps less whatever looks like more, or less, warming than the trend expects.

    x′ = x − Σₖ (dₖ · x) pₖ, where the detector dₖ measures the pattern pₖ. The result is the same after
    adding any uniform warming, or any multiple of the pattern of the trend.
    """
    return maps - gaps_as_zero(maps.values) @ ocean.warming_detector.values.T @ ocean.warming_pattern.values


def extent(maps: xr.DataArray) -> xr.DataArray:
    """How unusual each map is: the size of the open ocean's mean, and the root mean square about
    that mean.
    """
    ocean = maps.values.compress(OPEN_OCEAN, 1)
    weights = OPEN_OCEAN_WEIGHTS[OPEN_OCEAN]
    mean = gaps_as_zero(ocean) @ weights
    spread = np.sqrt(gaps_as_zero(ocean - mean[:, None]) ** 2 @ weights)
    return xr.DataArray(np.column_stack([abs(mean), spread]), dims=("time", "measure"))


def is_outside(extents: xr.DataArray, largest: xr.DataArray) -> np.ndarray:
    """Whether each map lies outside a training range, of which `largest` is the extent.

    The mean has a wide margin, since the ocean warms in jumps and the warming guard discounts it.
    """
    mean, spread = largest.values
    return np.asarray((extents.values > [mean + MEAN_MARGIN, SPREAD_FACTOR * spread]).any(-1))


def from_normal(ocean: Ocean, sst: np.ndarray, month: int) -> np.ndarray:
    """One (lat, lon) map's departure from the normal, with the trend left in: what people call the
    anomaly.
    """
    return sst - ocean.normal.values[month % 12].reshape(grid.SHAPE)


def nino34(anomaly: np.ndarray) -> float:
    """The mean of a (lat, lon) map over 5°S–5°N and 170–120°W."""
    rows, columns = (
        (np.minimum(axis + grid.STEP / 2, high) - np.maximum(axis - grid.STEP / 2, low)).clip(0)
        for axis, low, high in ((grid.LAT, -5, 5), (grid.LON, 190, 240))
    )
    weights = np.outer(rows, columns) * np.isfinite(anomaly)
    return float(np.nansum(anomaly * weights) / weights.sum()) if weights.any() else np.nan
