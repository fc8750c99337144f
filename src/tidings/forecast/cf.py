"""Forecasts and observations as CF netCDF: maps for a gridded model, and series for the others."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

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
from tidings.ingest.netcdf import DECODERS

_CHANCES = {
    "p_warm": "probability of a period above the baseline: warmer, or wetter",
    "p_below": "probability of the lower tercile of the normal",
    "p_near": "probability of the middle tercile of the normal",
    "p_above": "probability of the upper tercile of the normal",
    **{
        f"{prefix}chance_{side}": f"probability of a period {side} the threshold{whose}"
        for side in ("above", "below")
        for prefix, whose in (
            ("", ""),
            ("usual_", ", in the normal's years"),
            ("baseline_", ", by the baseline"),
        )
    },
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
    "guidance": "part of the departure from the baseline that comes from dynamical models",
    "observed": "what was observed",
    "baseline": "median of the forecast that uses no predictor",
    "baseline_sd": "as sd, of the baseline",
    **dict.fromkeys(("above", "below"), "the threshold, on the scale of the deciles"),
    "normal_value": "median of the normal",
    "lower_tercile": "upper edge of the lowest third of the normal",
    "upper_tercile": "lower edge of the highest third of the normal",
    **{name: f"{name[1:]}th percentile of the forecast" for name in DECILES},
}
_ON_THE_RECORDS_SCALE = {
    "recent": "monthly observations, on the scale of their source",
    "mean": "mean of the forecast, on the scale of the observed record",
    **dict.fromkeys(("above_actual", "below_actual"), "the threshold, as a total or a temperature"),
}
_OTHERS = {
    **{name: (text, "1") for name, text in _CHANCES.items()},
    "opportunity": ("confidence exceeds the calibrated threshold", "1"),
    "dry_season": ("the period is normally too dry for chances to mean anything", "1"),
    "skilled": ("the signal has been skilful here, at this time of year", "1"),
    "percent_of_normal": ("median of the forecast, as a share of that of the normal", "percent"),
    "delay": ("months by which the observations stop short of the SST month; 2 where none were used", "1"),
    "guidance_set": ("the dynamical models that are used, as listed in guidance_sets; 0 for none", "1"),
    "temperature": ("expected temperature", "degC"),
    "sst": ("monthly mean sea-surface temperature", "degC"),
}
ISSUED = "forecast_reference_time"
_TIMES = {"sst_month": ISSUED, "centre": "time"}
FEWEST_COMPRESSED = 5000
_COMPRESSED = {"zlib": True, "complevel": 1, "shuffle": False}
_LEAD = {"long_name": "months from the SST month to the centre of the period", "units": "months"}
_VALID_TIME = {"standard_name": "time", "long_name": "first day of the month at the centre of the period"}
ATTRIBUTES = {"Conventions": "CF-1.8", "source": "Tidings", "history": "Made by Tidings"}
# Beside a grid's maps, the same variable for its countries, regions and groups has this before its name.
COUNTRY = "country_"


def difference_units(predictand: Predictand) -> str:
    return "K" if predictand.units == "°C" else predictand.units


def stamps(months: np.ndarray | int) -> np.ndarray:
    return (np.asarray(months) - Month.of(1970, 1)).astype("datetime64[M]").astype("datetime64[ns]")


def months_of(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[M]").astype(int) + Month.of(1970, 1)


def described(name: str, predictand: Predictand, unit: Unit | None = None) -> dict[str, str]:
    if name in _OTHERS:
        long_name, label = _OTHERS[name]
    elif unit or name in _ON_THE_RECORDS_SCALE:
        long_name = (_VALUES | _ON_THE_RECORDS_SCALE)[name]
        label = (unit or units.named(predictand.units)).label
    else:
        long_name = _VALUES[name]
        label = difference_units(predictand)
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
        names = [domain.names[at] for at in np.flatnonzero(domain.is_area)]
        axes = {"lat": ("lat", lat, grid.COORDINATES["lat"][2]), "lon": ("lon", lon, longitudes(lon))}
        return axes | (
            {"country_name": ("country", names, {"long_name": "country, region or group"})} if names else {}
        )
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
        data = values.values.astype(np.float32)
        about = described(str(name), quantity, unit)
        if not isinstance(domain, Grid):
            variables[name] = ([*leading, "site"], data, about)
            continue
        variables[name] = ([*leading, "lat", "lon"], domain.to_map(data), about)
        if domain.areas:
            variables[f"{COUNTRY}{name}"] = ([*leading, "country"], data[..., domain.is_area], about)

    coordinates = _places(domain)
    for ours, standard in _TIMES.items():
        if ours in by_site.coords:
            months = by_site.variables[ours].values
            coordinates[standard] = ((standard,) * months.ndim, stamps(months), {"standard_name": standard})
    if "lead" in by_site.coords:
        leads = by_site["lead"].values
        issued = by_site.variables["sst_month"].values
        coordinates["lead"] = ("lead", leads.astype(np.int32), _LEAD)
        dims = (*(ISSUED,) * issued.ndim, "lead")
        coordinates["time"] = (dims, stamps(np.add.outer(issued, leads)), _VALID_TIME)
    return xr.Dataset(variables, coordinates, ATTRIBUTES | attributes)


def with_sst(dataset: xr.Dataset, sst: np.ndarray, domain: Domain) -> xr.Dataset:
    variable, axes = sst_and_axes(sst, domain)
    return dataset.assign_coords(axes).assign(sst=variable)


def sst_and_axes(sst: np.ndarray, domain: Domain) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The 4° SST of one or more months. Beside a user's own grid its axes are `sst_lat` and `sst_lon`."""
    prefix = "sst_" if isinstance(domain, Grid) and not domain.is_world else ""
    axes = {prefix + name: (prefix + name, *rest) for name, (_, *rest) in OCEAN_AXES.items()}
    dims = (ISSUED, *axes) if sst.ndim == 3 else tuple(axes)
    long_name, label = _OTHERS["sst"]
    return (dims, sst, {"long_name": long_name, "units": label}), axes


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
    countries = [stored.variables[COUNTRY + name].values] if domain.areas else []
    return np.concatenate([domain.from_map(values), *countries], -1)


def encode(dataset: xr.Dataset, *, is_classic: bool = False) -> bytes:
    """Made in memory, so that a full disk is an ordinary write error and not one inside the library.

    The classic format has no compression, and is written and read about five times as fast.
    """

    def encoding(name: Hashable, variable: xr.Variable) -> dict[str, Any]:
        if variable.dtype.kind == "M":
            return {"units": "days since 1970-01-01", "calendar": "standard", "dtype": "int32"}
        if variable.dtype.kind in "OU":  # as rows of characters, which every CF tool reads
            return {"dtype": "S1", "char_dim_name": f"{name}_length"}
        if name in dataset.coords:
            return {"_FillValue": None}
        return ({} if is_classic or variable.size < FEWEST_COMPRESSED else _COMPRESSED) | variable.encoding

    encodings = {name: encoding(name, variable) for name, variable in dataset.variables.items()}
    with files.NETCDF_LOCK:
        return bytes(dataset.to_netcdf(engine="scipy" if is_classic else "netcdf4", encoding=encodings))


def load(path: Path, *, decode: bool = True) -> xr.Dataset:
    """Without `decode`, times stay numbers and text stays characters, which takes half the time."""
    options: dict[str, Any] = dict.fromkeys(() if decode else (*DECODERS, "create_default_indexes"), False)
    try:
        with path.open("rb") as file:
            # The netCDF library would read zeros where a classic file is cut short. scipy refuses it.
            is_classic = file.read(3) == b"CDF"
        engine = xr.backends.ScipyBackendEntrypoint if is_classic else xr.backends.NetCDF4BackendEntrypoint
        with files.NETCDF_LOCK:
            return xr.load_dataset(path, engine=engine, **options)
    except (OSError, RuntimeError, ValueError, TypeError, LookupError) as error:
        raise InputError(f"{path} is missing or damaged. Restore it from a backup.") from error
