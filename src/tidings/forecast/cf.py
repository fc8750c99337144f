"""Forecasts and observations as CF netCDF: maps for a gridded model, and series for the others."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from tidings import files
from tidings.errors import InputError
from tidings.geography import grid
from tidings.geography.domains import Domain, Grid
from tidings.months import Month

_DESCRIPTIONS = {
    "p_warm": ("probability of a period warmer than the baseline", "1"),
    "opportunity": ("confidence exceeds the calibrated threshold", "1"),
    "p_below": ("probability of the lower tercile of the normal", "1"),
    "p_near": ("probability of the middle tercile of the normal", "1"),
    "p_above": ("probability of the upper tercile of the normal", "1"),
    "departure": ("expected departure from the normal", "K"),
    "sd": ("standard deviation of the forecast; the 80% interval is 1.28 of it either way", "K"),
    "trend": ("departure of the baseline from the normal", "K"),
    "ocean": ("part of the departure from the baseline that comes from SST", "K"),
    "land": ("part of the departure from the baseline that comes from recent observations", "K"),
    "delay": ("months by which the observations stop short of the SST month; 2 where none were used", "1"),
    "recent": ("monthly observations, on the scale of their source", "K"),
    "mean": ("forecast on the scale of the observed record", "K"),
    "temperature": ("expected temperature", "degC"),
    "observed": ("observed departure from the normal", "K"),
    "sst": ("monthly mean sea-surface temperature", "degC"),
}
_TIMES = {"sst_month": "forecast_reference_time", "centre": "time"}
_DAYS = {"units": "days since 1970-01-01", "calendar": "standard"}
_LEAD = {"long_name": "months from the SST month to the centre of the period"}


def stamps(months: np.ndarray | int) -> np.ndarray:
    return (np.asarray(months) - Month.of(1970, 1)).astype("datetime64[M]").astype("datetime64[ns]")


def months_of(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[M]").astype(int) + Month.of(1970, 1)


def as_cf(by_site: xr.Dataset, domain: Domain, **attributes: str) -> xr.Dataset:
    """Name and describe the variables. The sites of a grid are spread over its map."""
    variables = {}
    for name, values in by_site.data_vars.variables.items():
        values = values.transpose(..., "site", missing_dims="ignore")
        dims, data = values.dims, values.values.astype(np.float32)
        if "site" in dims and isinstance(domain, Grid):
            dims, data = (*dims[:-1], "lat", "lon"), domain.to_map(data)
        long_name, units = _DESCRIPTIONS[str(name)]
        variables[name] = (
            [_TIMES.get(str(dim), dim) for dim in dims],
            data,
            {"long_name": long_name, "units": units},
        )
    coordinates: dict[str, object] = {"site": list(domain.names)}
    if isinstance(domain, Grid):
        coordinates = {
            name: (name, axis, grid.COORDINATES[name][2])
            for name, axis in zip(("lat", "lon"), domain.axes, strict=True)
        }
    if "lead" in by_site.coords:
        coordinates["lead"] = ("lead", by_site["lead"].values.astype(np.int32), _LEAD)
    for ours, standard in _TIMES.items():
        if ours in by_site.coords:
            months = by_site.variables[ours].values
            coordinates[standard] = ((standard,) * months.ndim, stamps(months), {"standard_name": standard})
    return xr.Dataset(variables, coordinates, {"Conventions": "CF-1.8", "source": "Tidings", **attributes})


def with_sst(dataset: xr.Dataset, sst: np.ndarray, domain: Domain) -> xr.Dataset:
    """Add the 4° SST. Beside a user's own grid its axes are called `sst_lat` and `sst_lon`."""
    prefix = "sst_" if isinstance(domain, Grid) and not domain.is_world else ""
    axes = {prefix + name: (prefix + name, *rest) for name, (_, *rest) in grid.COORDINATES.items()}
    long_name, units = _DESCRIPTIONS["sst"]
    return dataset.assign_coords(axes).assign(
        sst=(tuple(axes), sst, {"long_name": long_name, "units": units})
    )


def at_sites(values: xr.Variable, domain: Domain) -> np.ndarray:
    """The reverse of `as_cf` for one variable: (…, site), in the order of the domain's sites."""
    return domain.from_map(values.values) if isinstance(domain, Grid) else values.values


def encode(dataset: xr.Dataset, groups: Mapping[str, xr.Dataset] | None = None) -> bytes:
    """Made in memory, so that a full disk is an ordinary write error and not one inside the library.

    xarray's own writer takes 60% longer, and writing grids is most of a backfill.
    """
    with files.NETCDF_LOCK:
        file = netCDF4.Dataset("memory", "w", memory=1)
        _write(dataset, file)
        for name, group in (groups or {}).items():
            _write(group, file.createGroup(name))
        return bytes(file.close())


def _write(dataset: xr.Dataset, file: netCDF4.Dataset) -> None:
    scalars = " ".join(str(name) for name, values in dataset.coords.items() if not values.ndim)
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


def load(path: Path, group: str | None = None) -> xr.Dataset:
    try:
        with files.NETCDF_LOCK:
            return xr.load_dataset(path, engine="netcdf4", group=group)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged. Restore it from a backup.") from error
