"""Forecasts and observations as CF netCDF: maps for a gridded model, and series for the others."""

from pathlib import Path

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
    "trend_sd": ("standard deviation of seasons about the baseline", "K"),
    "normal_sd": ("standard deviation of the seasons of the normal", "K"),
    "mean": ("forecast on the scale of the observed record", "K"),
    "temperature": ("expected temperature", "degC"),
    "observed": ("observed departure from the normal", "K"),
    "sst": ("monthly mean sea-surface temperature", "degC"),
}
_LEAD = {"long_name": "months from the SST month to the centre of the three-month season"}


def stamps(months: np.ndarray | int) -> np.ndarray:
    return (np.asarray(months) - Month.of(1970, 1)).astype("datetime64[M]").astype("datetime64[ns]")


def months_of(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[M]").astype(int) + Month.of(1970, 1)


def cells(statistics: xr.Dataset) -> np.ndarray:
    """The flat grid index of each site of a gridded model."""
    return grid.cells_at(statistics["site_lat"].values, statistics["site_lon"].values)


def on_map(values: np.ndarray, on_cells: np.ndarray) -> np.ndarray:
    """(…, site) to (…, lat, lon), with NaN elsewhere."""
    spread = np.full((*values.shape[:-1], grid.CELL_LAT.size), np.nan, np.float32)
    spread[..., on_cells] = values
    return spread.reshape(*values.shape[:-1], *grid.SHAPE)


def as_cf(by_site: xr.Dataset, on_cells: np.ndarray | None, **attributes: str) -> xr.Dataset:
    """Name and describe the variables; with `on_cells`, spread the sites over the map."""
    variables = {}
    for name, values in by_site.data_vars.items():
        dims, data = values.dims, values.values.astype(np.float32)
        if "site" in dims:
            dims, data = (
                (*(dim for dim in dims if dim != "site"), "site"),
                np.moveaxis(data, dims.index("site"), -1),
            )
        if "site" in dims and on_cells is not None:
            dims, data = (*dims[:-1], "lat", "lon"), on_map(data, on_cells)
        long_name, units = _DESCRIPTIONS[str(name)]
        variables[name] = (dims, data, {"long_name": long_name, "units": units})
    dataset = xr.Dataset(variables, attrs={"Conventions": "CF-1.8", "source": "Tidings", **attributes})
    coordinates: dict[str, object] = dict(grid.COORDINATES) if "lat" in dataset.dims else {}
    if "site" in dataset.dims:
        coordinates["site"] = by_site["site"].values
    if "lead" in by_site.coords:
        coordinates["lead"] = (by_site["lead"].dims, by_site["lead"].values.astype(np.int32), _LEAD)
    for ours, standard in (("sst_month", "forecast_reference_time"), ("centre", "time")):
        if ours in by_site.coords:
            dims = (standard,) * by_site[ours].ndim
            dataset = dataset.rename_dims({ours: standard}) if dims else dataset
            coordinates[standard] = (dims, stamps(by_site[ours].values), {"standard_name": standard})
    return dataset.assign_coords(coordinates)


def at_sites(values: xr.DataArray, statistics: xr.Dataset) -> np.ndarray:
    """The reverse of `as_cf` for one variable: (…, site), in the order of the model's sites."""
    if "site" in values.dims:
        return values.values
    return values.values.reshape(*values.shape[:-2], -1)[..., cells(statistics)]


def encode(dataset: xr.Dataset) -> bytes:
    """Made in memory, so that a full disk is an ordinary write error and not one inside the library."""
    encoding: dict[object, dict[str, object]] = {
        name: {"zlib": True, "complevel": 1}
        for name, values in dataset.data_vars.items()
        if values.dtype.kind in "fiub"
    }
    for name, values in dataset.coords.items():
        if values.dtype.kind == "M":
            encoding[name] = {"units": "days since 1800-01-01", "calendar": "standard", "dtype": "int32"}
        elif values.dtype.kind == "f":
            encoding[name] = {"_FillValue": None}
    with files.NETCDF_LOCK:
        return bytes(dataset.to_netcdf(engine="netcdf4", encoding=encoding))


def load(path: Path) -> xr.Dataset:
    try:
        with files.NETCDF_LOCK:
            return xr.load_dataset(path, engine="netcdf4")
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged. Restore it from a backup.") from error
