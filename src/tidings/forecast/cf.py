"""Forecasts and observations as CF netCDF: maps for a gridded model, and series for the others."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from tidings import files
from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.predictands import Predictand
from tidings.concepts.units import Unit
from tidings.errors import InputError
from tidings.forecast.site_forecast import DECILES
from tidings.geography import grid
from tidings.geography.domains import Domain, Grid

_CHANCES = {
    "p_warm": "probability of a period above the baseline: warmer, or wetter",
    "p_below": "probability of the lower tercile of the normal",
    "p_near": "probability of the middle tercile of the normal",
    "p_above": "probability of the upper tercile of the normal",
}
# In the predictand's units, with temperatures as differences.
_VALUES = {
    "departure": "departure of the forecast's median from the normal",
    "sd": "from the forecast's median up to its 84th percentile: for temperature, the standard deviation",
    "trend": "departure of the baseline from the normal",
    "trend_sd": "as sd, of the baseline",
    "normal_sd": "as sd, of the normal",
    "ocean": "part of the departure from the baseline that comes from SST",
    "land": "part of the departure from the baseline that comes from recent observations",
    "observed": "what was observed",
    "baseline": "median of the forecast that uses no predictor",
    "baseline_sd": "as sd, of the baseline",
    "normal_value": "median of the normal",
    "lower_tercile": "upper edge of the lowest third of the normal",
    "upper_tercile": "lower edge of the highest third of the normal",
    **{name: f"{name[1:]}th percentile of the forecast" for name in DECILES},
}
_ON_THE_RECORDS_SCALE = {
    "recent": "monthly observations, on the scale of their source",
    "mean": "mean of the forecast, on the scale of the observed record",
}
_OTHERS = {
    **{name: (text, "1") for name, text in _CHANCES.items()},
    "opportunity": ("confidence exceeds the calibrated threshold", "1"),
    "dry_season": ("the period is normally too dry for chances to mean anything", "1"),
    "skilled": ("the signal has been skilful here, at this time of year", "1"),
    "percent_of_normal": ("median of the forecast, as a share of that of the normal", "percent"),
    "delay": ("months by which the observations stop short of the SST month; 2 where none were used", "1"),
    "temperature": ("expected temperature", "degC"),
    "sst": ("monthly mean sea-surface temperature", "degC"),
}
ISSUED = "forecast_reference_time"
_TIMES = {"sst_month": ISSUED, "centre": "time"}
_DAYS = {"units": "days since 1970-01-01", "calendar": "standard"}
_LEAD = {"long_name": "months from the SST month to the centre of the period", "units": "months"}
_VALID_TIME = {"standard_name": "time", "long_name": "first day of the month at the centre of the period"}
ATTRIBUTES = {"Conventions": "CF-1.8", "source": "Tidings", "history": "Made by Tidings"}
# Beside a grid's maps, the same variable for its countries has this before its name.
COUNTRY = "country_"


def difference_units(predictand: Predictand) -> str:
    return "K" if predictand.units == "°C" else predictand.units


def stamps(months: np.ndarray | int) -> np.ndarray:
    return (np.asarray(months) - Month.of(1970, 1)).astype("datetime64[M]").astype("datetime64[ns]")


def months_of(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[M]").astype(int) + Month.of(1970, 1)


def _described(name: str, predictand: Predictand, unit: Unit | None) -> dict[str, str]:
    if name in _OTHERS:
        long_name, label = _OTHERS[name]
    elif unit or name in _ON_THE_RECORDS_SCALE:
        long_name = (_VALUES | _ON_THE_RECORDS_SCALE)[name]
        label = (unit or units.named(predictand.units)).label
    else:
        long_name, label = _VALUES[name], difference_units(predictand)
    return {"long_name": long_name, "units": label}


def longitudes(lon: np.ndarray) -> dict[str, Any]:
    """The attributes of an axis. They state its range, since the nearest value outside that is far away."""
    text = f"Longitudes run from {lon[0]:g} to {lon[-1]:g} degrees east."
    text += " Add 360 to a western one: 122 W is 238." if lon[0] >= 0 and lon[-1] > 180 else ""
    return {**grid.COORDINATES["lon"][2], "actual_range": lon[[0, -1]], "comment": text}


OCEAN_AXES = {"lat": grid.COORDINATES["lat"], "lon": ("lon", grid.LON, longitudes(grid.LON))}


def _places(domain: Domain) -> dict[str, Any]:
    if isinstance(domain, Grid):
        lat, lon = domain.axes
        names = [domain.names[at] for at in domain.countries.values()]
        axes = {"lat": ("lat", lat, grid.COORDINATES["lat"][2]), "lon": ("lon", lon, longitudes(lon))}
        return axes | ({"country_name": ("country", names, {"long_name": "country"})} if names else {})
    positions = {
        "site_lat": (domain.lat, "degrees_north"),
        "site_lon": ((domain.lon + 180) % 360 - 180, "degrees_east"),
    }
    return {"site": ("site", list(domain.names), {"long_name": "site"})} | {
        name: (
            "site",
            values,
            {"standard_name": grid.COORDINATES[name[-3:]][2]["standard_name"], "units": label},
        )
        for name, (values, label) in positions.items()
        if np.isfinite(values).any()
    }


def in_cf_order(dataset: xr.Dataset) -> xr.Dataset:
    """CF recommends that other dimensions come before time, latitude and longitude."""
    return dataset.transpose(..., ISSUED, "lat", "lon", missing_dims="ignore")


def as_cf(
    by_site: xr.Dataset, domain: Domain, quantity: Predictand, unit: Unit | None = None, /, **attributes: str
) -> xr.Dataset:
    """Name and describe the variables, and spread a grid's cells over its map.

    With `unit`, all values are in it and on the observed record's scale.
    """
    variables = {}
    for name, values in by_site.data_vars.variables.items():
        values = values.transpose(..., "site")
        leading = [_TIMES.get(str(dim), dim) for dim in values.dims[:-1]]
        data, described = values.values.astype(np.float32), _described(str(name), quantity, unit)
        if not isinstance(domain, Grid):
            variables[name] = ([*leading, "site"], data, described)
            continue
        variables[name] = ([*leading, "lat", "lon"], domain.to_map(data), described)
        if domain.countries:
            variables[f"{COUNTRY}{name}"] = ([*leading, "country"], data[..., domain.is_country], described)

    coordinates = _places(domain)
    for ours, standard in _TIMES.items():
        if ours in by_site.coords:
            months = by_site.variables[ours].values
            coordinates[standard] = ((standard,) * months.ndim, stamps(months), {"standard_name": standard})
    if "lead" in by_site.coords:
        leads, issued = by_site["lead"].values, by_site.variables["sst_month"].values
        coordinates["lead"] = ("lead", leads.astype(np.int32), _LEAD)
        dims = (*(ISSUED,) * issued.ndim, "lead")
        coordinates["time"] = (dims, stamps(np.add.outer(issued, leads)), _VALID_TIME)
    return xr.Dataset(variables, coordinates, ATTRIBUTES | attributes)


def with_sst(dataset: xr.Dataset, sst: np.ndarray, domain: Domain) -> xr.Dataset:
    """Add the 4° SST of one month or of several.

    Beside a user's own grid its axes are `sst_lat` and `sst_lon`.
    """
    prefix = "sst_" if isinstance(domain, Grid) and not domain.is_world else ""
    axes = {prefix + name: (prefix + name, *rest) for name, (_, *rest) in OCEAN_AXES.items()}
    dims = (ISSUED, *axes) if sst.ndim == 3 else tuple(axes)
    long_name, label = _OTHERS["sst"]
    return dataset.assign_coords(axes).assign(sst=(dims, sst, {"long_name": long_name, "units": label}))


def with_usual_longitudes(dataset: xr.Dataset) -> xr.Dataset:
    """A grid that runs from the west past 180°, such as −150 to 200, is put between −180 and 180."""
    if "lon" not in dataset.dims or not dataset["lon"][0] < 0 or dataset["lon"][-1] <= 180:
        return dataset
    wrapped = dataset.assign_coords(lon=(dataset["lon"] + 180) % 360 - 180).sortby("lon")
    return wrapped.assign_coords(lon=("lon", wrapped["lon"].values, longitudes(wrapped["lon"].values)))


def at_sites(stored: xr.Dataset, name: str, domain: Domain) -> np.ndarray:
    """The reverse of `as_cf` for one variable: (…, site), in the order of the domain's sites."""
    values = stored.variables[name].values
    if not isinstance(domain, Grid):
        return values
    countries = [stored.variables[COUNTRY + name].values] if domain.countries else []
    return np.concatenate([domain.from_map(values), *countries], -1)


def encode(dataset: xr.Dataset, plain: Collection[str] = ()) -> bytes:
    """Made in memory, so that a full disk is an ordinary write error and not one inside the library.

    Large variables are compressed, but for those in `plain`. All are defined before any is written, which
    xarray's own writer does not do: the library rewrites its index at every switch, and takes twice as long.
    """
    with files.NETCDF_LOCK:
        file = netCDF4.Dataset("memory", "w", memory=1)
        file.setncatts(dataset.attrs)
        for dimension, size in dataset.sizes.items():
            file.createDimension(str(dimension), size)
        for stored, values in [
            _define(file, dataset, str(name), name in plain) for name in dataset.variables
        ]:
            stored[...] = values
        return bytes(file.close())


def _define(file: netCDF4.Dataset, dataset: xr.Dataset, name: str, is_plain: bool) -> tuple[Any, np.ndarray]:
    variable, is_data = dataset.variables[name], name not in dataset.coords
    values, attributes, dims = variable.values, dict(variable.attrs), tuple(map(str, variable.dims))
    if values.dtype.kind == "M":
        values, attributes = values.astype("datetime64[D]").astype(np.int32), attributes | _DAYS
    elif values.dtype.kind == "b":
        values, attributes = values.astype(np.int8), attributes | {"dtype": "bool"}
    elif values.dtype.kind in "OU":  # as rows of characters, which every CF tool reads
        values = np.char.encode(values.astype(str), "utf-8")
        length = file.createDimension(f"{name}_length", values.itemsize)
        values, dims = values.view("S1").reshape(*values.shape, -1), (*dims, length.name)
        attributes["_Encoding"] = "utf-8"
    if is_data and not is_plain:
        labels = (str(one) for one in dataset.coords if one not in dataset.dims)
        if own := [label for label in labels if set(dataset.variables[label].dims) <= set(dims)]:
            attributes["coordinates"] = " ".join(own)
    is_compressed = is_data and not is_plain and values.size > 5000
    fill = np.nan if is_data and values.dtype.kind == "f" else None
    stored = file.createVariable(
        name, values.dtype, dims, zlib=is_compressed, complevel=1, shuffle=False, fill_value=fill
    )
    stored.setncatts(attributes)
    stored.set_auto_maskandscale(False)
    stored.set_auto_chartostring(False)
    if is_compressed:  # without a cache it compresses as it writes, when other threads can run
        stored.set_var_chunk_cache(size=1)
    return stored, values


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with files.NETCDF_LOCK:
            yield
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged. Restore it from a backup.") from error


def load(path: Path) -> xr.Dataset:
    with _reading(path):
        return xr.load_dataset(path, engine=xr.backends.NetCDF4BackendEntrypoint)


def load_numbers(path: Path, only: str | None = None) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The variables of floats and the file's attributes, in a fifth of the time that `load` takes."""
    with _reading(path), netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        wanted = {name: one for name, one in file.variables.items() if only in (None, name)}
        return {name: one[...] for name, one in wanted.items() if one.dtype == np.float32}, vars(file)
