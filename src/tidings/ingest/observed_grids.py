"""Observed temperature from netCDF grids: GISTEMP, Berkeley Earth, or any that follows CF."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from tidings.errors import InputError
from tidings.geography import grid, land
from tidings.ingest.netcdf import Field, open_field
from tidings.ingest.records import Observed
from tidings.ingest.series import BERKELEY_TERMS, are_temperatures
from tidings.months import Month
from tidings.units import Units, to_celsius

GISTEMP = "GISTEMP v4"
VARIABLES = ("tempanomaly", "temperature", "tas", "t2m", "air", "tmp", "tavg", "tg", "temp", "tas_mean")
POINTS_AT_ONCE = 4_000_000


def read(
    paths: list[Path],
    name: str,
    first: Month,
    places: Mapping[str, tuple[float, float]] | None,
    variable: str | None,
) -> Observed:
    if places:
        sites, (lat, lon) = tuple(places), np.transpose(list(places.values()))
    else:
        lat, lon = grid.CELL_LAT[land.land_cells()], grid.CELL_LON[land.land_cells()]
        sites = tuple(map(grid.cell_name, lat, lon))
    lon = lon % 360
    rows: dict[int, np.ndarray] = {}
    for path in paths:
        with open_field(path, [variable] if variable else VARIABLES) as field:
            if variable and field.variable.name.lower() != variable.lower():
                raise InputError(f"{path.name} has no map called {variable!r}.")
            if field.is_climatology:
                raise InputError(f"{path.name} is a climatology (long-term means), not a series of months.")
            if twice := rows.keys() & set(field.months):
                raise InputError(f"{name} has {Month(min(twice))} in two files. Remove one of them.")
            at_sites = _site_means(field, lat, lon)
            rows |= _read_months(field, at_sites, first)
            product, title, terms = _identify(field, name)
            stated = str(field.attrs.get("units", "")).lower()
            berkeley = "climatology" in field.dataset.variables
            normals = at_sites(_berkeley_normals(field))[0] if berkeley else np.nan
    if not rows:
        raise InputError(f"{name} has no temperatures from {first} on.")
    months = np.arange(min(rows), max(rows) + 1)
    values, cover = np.stack(
        [rows.get(month, np.full((2, len(sites)), np.nan)) for month in months.tolist()], 1
    )
    if np.isnan(values).all():
        raise InputError(f"{name} has no values {'at ' + ', '.join(sites) if places else 'over land'}.")
    if not re.fullmatch(r"[kcf]?|.*(deg|kelvin|celsius|fahrenheit|°).*", stated):
        raise InputError(f"{name} is in {stated!r}, which is not a temperature. Choose one with --variable.")
    # GISTEMP labels its anomalies 'K', so only the values tell whether to subtract 273.15.
    units: Units = "K" if np.nanmedian(values) > 150 else "F" if stated.endswith(("f", "fahrenheit")) else "C"
    typical = np.ma.median(np.ma.masked_invalid(values), 1).filled(np.nan)
    if are_temperatures(months, typical):
        # A box's mean temperature jumps when a mountain or a coast drops out of it.
        values, normals = np.where(cover > 0.99 * np.fmax.reduce(cover), values, np.nan), 0.0
    observed = Observed(
        months=months, values=to_celsius(values, units), sites=sites, lat=lat, lon=lon, gridded=not places,
        offset=np.broadcast_to(normals, (12, len(sites))), units=units, product=product, title=title,
        terms=terms,
    )  # fmt: skip
    return observed if places else observed.only(np.flatnonzero(np.isfinite(values).any(0)))


def _site_means(field: Field, lat: np.ndarray, lon: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from (time, lat, lon) to ([mean, share covered], time, site)."""
    (to_lat, row), (to_lon, column) = (np.unique(axis, return_inverse=True) for axis in (lat, lon))
    area_mean = grid.AreaMean(field.lat, field.lon, to_lat, to_lon)

    def at_sites(maps: np.ndarray) -> np.ndarray:
        maps = np.where((maps > -99) & (maps < 400), maps, np.nan)  # undeclared fill values
        return np.stack([area_mean(maps), area_mean(np.isfinite(maps))])[..., row, column]

    return at_sites


def _read_months(
    field: Field, at_sites: Callable[[np.ndarray], np.ndarray], first: Month
) -> dict[int, np.ndarray]:
    rows: dict[int, np.ndarray] = {}
    size = max(POINTS_AT_ONCE // (field.lat.size * field.lon.size), 1)
    for start in range(0, len(field.months), size):
        months = field.months[start : start + size]
        if max(months) >= first:
            means = at_sites(field.read(slice(start, start + size))).swapaxes(0, 1)
            rows |= {month: mean for month, mean in zip(months, means, strict=True) if month >= first}
    return rows


def _berkeley_normals(field: Field) -> np.ndarray:
    normals = Field(field.dataset, ["climatology"], field.name)
    dimensions = normals.variable.dimensions
    return np.concatenate([normals.read(slice(None), {dimensions[0]: month}) for month in range(12)])


def _identify(field: Field, name: str) -> tuple[str, str, str]:
    """Product, title and terms."""
    said = field.description
    if "gistemp" in said.lower() or field.variable.name == "tempanomaly":
        title = f"{GISTEMP}, recovered from map images and clipped at ±5 K" if "clipped" in said else GISTEMP
        return GISTEMP, title, "GISTEMP v4: NASA Goddard Institute for Space Studies, public domain."
    if "berkeley" in said.lower() or {"climatology", "land_mask"} <= field.dataset.variables.keys():
        return "Berkeley Earth grid", "Berkeley Earth", BERKELEY_TERMS
    return "own grid", name, str(vars(field.dataset).get("license", ""))
