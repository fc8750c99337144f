"""Statistics by calendar month, and the trend, on labelled arrays.

A series runs along `time`, whose coordinate is `12 * year + month - 1`. A table of calendar months runs along
`month`, January first.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr

# Months between two calendar months, the short way round.
MONTHS_APART = abs((np.arange(12)[:, None] - np.arange(12) + 6) % 12 - 6)
NEARBY = (MONTHS_APART <= 1).astype(np.float32)
SMOOTH = np.exp(np.cos(MONTHS_APART * np.pi / 6) - 1).astype(np.float32)


def timeline(months: np.ndarray) -> xr.DataArray:
    return xr.DataArray(months, {"time": months}, "time")


def gaps_as_zero(values: np.ndarray) -> np.ndarray:
    """As np.nan_to_num, which takes three times as long because it also looks for infinities."""
    return np.where(np.isnan(values), 0, values)


def _along(weights: np.ndarray, values: xr.DataArray, dimension: str) -> xr.DataArray:
    """A (12, dimension) matrix times the values."""
    ordered = values.variable.transpose(dimension, ...)
    return xr.DataArray(np.tensordot(weights, ordered.values, 1), dims=("month", *ordered.dims[1:]))


def monthly_sums(values: xr.DataArray) -> xr.DataArray:
    """NaN adds nothing."""
    kind = np.result_type(values.dtype, np.float32)
    members = np.eye(12, dtype=kind)[values["time"].values % 12].T
    return _along(
        members,
        values.copy(False, gaps_as_zero(values.values)) if values.dtype.kind == "f" else values,
        "time",
    )


def monthly_means(values: xr.DataArray) -> xr.DataArray:
    return monthly_sums(values) / monthly_sums(values.notnull())


def monthly_sds(values: xr.DataArray) -> xr.DataArray:
    squares = (values - in_months(monthly_means(values), values["time"])) ** 2
    return (monthly_sums(squares) / (monthly_sums(values.notnull()) - 1).clip(1)) ** 0.5


def blend_months(table: xr.DataArray, weights: np.ndarray) -> xr.DataArray:
    """For each calendar month, the sum over all of them with a row of (12, 12) weights."""
    return _along(weights, table, "month")


def in_months(table: xr.DataArray, months: xr.DataArray) -> xr.DataArray:
    """The entries of a table for these months."""
    picked = table.variable.isel(month=months.variable % 12)
    return xr.DataArray(picked, {name: months[name] for name in months.dims if name in months.coords})


def years_since(start: float, months: xr.DataArray) -> xr.DataArray:
    return ((months + 1) / 12 - start).clip(0)


class Trend(NamedTuple):
    """y(t) = level(month of t) + slope × max(t − start, 0), with t in years.

    The slope may vary by month too.
    """

    level: xr.DataArray
    slope: xr.DataArray
    start: float

    def at(self, months: xr.DataArray) -> xr.DataArray:
        slope = in_months(self.slope, months) if "month" in self.slope.dims else self.slope
        level = in_months(self.level, months)
        years = years_since(self.start, months)
        return xr.DataArray(level.variable + years.variable * slope.variable, level.coords)
