"""Forecasts and observations as CF netCDF: maps for a gridded model, and series for the others."""

from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from tidings import files
from tidings.errors import InputError
from tidings.geography import grid
from tidings.months import Month

_DESCRIPTIONS = {
    "p_warm": ("probability of a season warmer than the baseline", "1"),
    "opportunity": ("confidence exceeds the calibrated threshold", "1"),
    "p_below": ("probability of the lower tercile of the normal", "1"),
    "p_near": ("probability of the middle tercile of the normal", "1"),
    "p_above": ("probability of the upper tercile of the normal", "1"),
    "departure": ("expected departure from the normal", "K"),
    "sd": ("standard deviation of the forecast; the 80% interval is 1.28 of it either way", "K"),
    "trend": ("departure of the baseline from the normal", "K"),
    "ocean": ("ocean signal: departure of the forecast from the baseline", "K"),
    "mean": ("forecast on the scale of the observed record", "K"),
    "temperature": ("expected temperature", "degC"),
    "observed": ("observed departure from the normal", "K"),
    "sst": ("monthly mean sea-surface temperature", "degC"),
}
_TIMES = {"sst_month": "forecast_reference_time", "centre": "time"}
_DAYS = {"units": "days since 1970-01-01", "calendar": "standard"}
_LEAD = {"long_name": "months from the SST month to the centre of the three-month season"}


def stamps(months: np.ndarray | int) -> np.ndarray:
    return (np.asarray(months) - Month.of(1970, 1)).astype("datetime64[M]").astype("datetime64[ns]")


def months_of(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[M]").astype(int) + Month.of(1970, 1)


def cells(statistics: xr.Dataset) -> np.ndarray:
    """The flat grid index of each site of a gridded model."""
    return grid.cells_at(statistics.variables["site_lat"].values, statistics.variables["site_lon"].values)


def on_map(values: np.ndarray, on_cells: np.ndarray) -> np.ndarray:
    """(…, site) to (…, lat, lon), with NaN elsewhere."""
    spread = np.full((*values.shape[:-1], grid.CELL_LAT.size), np.nan, np.float32)
    spread[..., on_cells] = values
    return spread.reshape(*values.shape[:-1], *grid.SHAPE)


def as_cf(by_site: xr.Dataset, on_cells: np.ndarray | None, **attributes: str) -> xr.Dataset:
    """Name and describe the variables; with `on_cells`, spread the sites over the map."""
    variables = {}
    for name, values in by_site.data_vars.variables.items():
        dims, data = values.dims, values.values.astype(np.float32)
        if "site" in dims:
            dims, data = (
                (*(dim for dim in dims if dim != "site"), "site"),
                np.moveaxis(data, dims.index("site"), -1),
            )
        if "site" in dims and on_cells is not None:
            dims, data = (*dims[:-1], "lat", "lon"), on_map(data, on_cells)
        long_name, units = _DESCRIPTIONS[str(name)]
        variables[name] = (
            [_TIMES.get(str(dim), dim) for dim in dims],
            data,
            {"long_name": long_name, "units": units},
        )
    coordinates: dict[str, object] = (
        dict(grid.COORDINATES) if on_cells is not None or "sst" in variables else {}
    )
    if on_cells is None:
        coordinates["site"] = by_site["site"].values
    if "lead" in by_site.coords:
        coordinates["lead"] = ("lead", by_site["lead"].values.astype(np.int32), _LEAD)
    for ours, standard in _TIMES.items():
        if ours in by_site.coords:
            months = by_site.variables[ours].values
            coordinates[standard] = ((standard,) * months.ndim, stamps(months), {"standard_name": standard})
    return xr.Dataset(variables, coordinates, {"Conventions": "CF-1.8", "source": "Tidings", **attributes})


def at_sites(values: xr.Variable, statistics: xr.Dataset) -> np.ndarray:
    """The reverse of `as_cf` for one variable: (…, site), in the order of the model's sites."""
    if "site" in values.dims:
        return values.values
    return values.values.reshape(*values.shape[:-2], -1)[..., cells(statistics)]


def encode(dataset: xr.Dataset) -> bytes:
    """Made in memory, so that a full disk is an ordinary write error and not one inside the library.

    xarray's own writer takes 60% longer, and writing grids is most of a backfill.
    """
    scalars = " ".join(str(name) for name, values in dataset.coords.items() if not values.ndim)
    with files.NETCDF_LOCK:
        file = netCDF4.Dataset("memory", "w", memory=1)
        file.setncatts(dataset.attrs)
        for dimension, size in dataset.sizes.items():
            file.createDimension(str(dimension), size)
        for name, variable in dataset.variables.items():
            values, attributes = variable.values, dict(variable.attrs)
            if values.dtype.kind == "M":
                values, attributes = values.astype("datetime64[D]").astype(np.int32), attributes | _DAYS
            elif values.dtype.kind == "b":
                values, attributes = values.astype(np.int8), attributes | {"dtype": "bool"}
            is_data = name in dataset.data_vars
            fill = np.nan if is_data and values.dtype.kind == "f" else None
            kind: Any = str if values.dtype.kind in "OU" else values.dtype
            dimensions = tuple(map(str, variable.dims))
            stored = file.createVariable(
                str(name), kind, dimensions, zlib=is_data, complevel=1, shuffle=False, fill_value=fill
            )
            stored.setncatts(attributes | ({"coordinates": scalars} if is_data and scalars else {}))
            stored[...] = values
        return bytes(file.close())


def load(path: Path) -> xr.Dataset:
    try:
        with files.NETCDF_LOCK:
            return xr.load_dataset(path, engine="netcdf4")
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged. Restore it from a backup.") from error
