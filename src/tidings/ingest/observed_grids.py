"""Observations from netCDF grids: GISTEMP, Berkeley Earth, or any that follows CF."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from tidings.errors import InputError
from tidings.geography import grid, land
from tidings.geography.domains import Aggregate, Domain, Grid
from tidings.ingest.addresses import GISTEMP
from tidings.ingest.netcdf import Field, open_field
from tidings.ingest.records import Observed
from tidings.ingest.series import BERKELEY_TERMS, are_temperatures
from tidings.months import Month
from tidings.predictands import TEMPERATURE, Predictand
from tidings.units import Units, to_celsius

OWN_GRID = "own grid"
POINTS_AT_ONCE = 4_000_000
MAX_CELLS = 25_000


def read(
    paths: list[Path],
    name: str,
    first: Month,
    predictand: Predictand,
    domain: Domain | None,
    variable: str | None,
) -> Observed:
    rows: dict[int, np.ndarray] = {}
    is_given = domain is not None
    for path in paths:
        with open_field(path, [variable] if variable else predictand.aliases) as field:
            if variable and field.variable.name.lower() != variable.lower():
                raise InputError(f"{path.name} has no map called {variable!r}.")
            if field.is_climatology:
                raise InputError(f"{path.name} is a climatology (long-term means), not a series of months.")
            if twice := rows.keys() & set(field.months):
                raise InputError(f"{name} has {Month(min(twice))} in two files. Remove one of them.")
            product, title, terms = _identify(field, name)
            if product == GISTEMP and predictand != TEMPERATURE:
                raise InputError(
                    f"{title} holds mean temperature, not {predictand.name}. Name other observations."
                )
            domain = domain or _domain_of(field, product)
            aggregate, is_sea = domain.aggregator(field.lat, field.lon)
            rows |= _read_months(field, aggregate, first)
            stated = str(field.attrs.get("units", "")).lower()
            berkeley = "climatology" in field.dataset.variables
            normals = aggregate(_berkeley_normals(field))[0] if berkeley else np.nan
    if not rows or domain is None:
        raise InputError(f"{name} has no temperatures from {first} on.")
    months = np.arange(min(rows), max(rows) + 1)
    values, cover = np.stack(
        [rows.get(month, np.full((2, len(domain)), np.nan)) for month in months.tolist()], 1
    )
    if np.isnan(values).all():
        raise InputError(
            f"{name} has no values {'at ' + ', '.join(domain.names[:8]) if is_given else 'over land'}."
        )
    if not re.fullmatch(r"[kcf]?|.*(deg|kelvin|celsius|fahrenheit|°).*", stated):
        raise InputError(f"{name} is in {stated!r}, which is not a temperature. Choose one with --variable.")
    # GISTEMP labels its anomalies 'K', so only the values tell whether to subtract 273.15.
    units: Units = "K" if np.nanmedian(values) > 150 else "F" if stated.endswith(("f", "fahrenheit")) else "C"
    typical = np.ma.median(np.ma.masked_invalid(values), 1).filled(np.nan)
    if are_temperatures(months, typical):
        # A box's mean temperature jumps when a mountain or a coast drops out of it.
        values, normals = np.where(cover > 0.99 * np.fmax.reduce(cover), values, np.nan), 0.0
    observed = Observed(
        predictand=predictand,
        months=months,
        values=to_celsius(values, units),
        domain=replace(domain, is_sea=is_sea),
        offset=np.broadcast_to(normals, (12, len(domain))),
        units=units,
        product=product,
        title=title,
        terms=terms,
    )
    return observed if is_given else observed.only(np.flatnonzero(np.isfinite(values).any(0)))


def _domain_of(field: Field, product: str) -> Grid:
    """A user's grid keeps its own cells that have land.

    The providers' grids, and finer global ones, become 4°.
    """
    if product != OWN_GRID:
        return Grid.world()
    has_land = land.share_of_cells(field.lat, field.lon) > 0
    if field.is_global:
        has_land &= field.lat[:, None] >= land.SOUTHERN_LIMIT
    if has_land.sum() > MAX_CELLS:  # a national grid is often empty beyond the border
        has_land &= np.isfinite(
            np.concatenate([field.read(ends) for ends in (slice(1), slice(-1, None))])
        ).any(0)
    if has_land.sum() > MAX_CELLS and field.is_global:
        return Grid.world()
    if has_land.sum() > MAX_CELLS:
        raise InputError(
            f"{field.name} has {has_land.sum():,} cells of land, and the limit is {MAX_CELLS:,}. "
            "Crop or coarsen it, or name places with --site."
        )
    if not has_land.any():
        raise InputError(f"{field.name} has no values over land.")
    rows, columns = np.nonzero(has_land)
    return Grid.of_cells(
        field.lat[rows].astype(float).round(4),
        field.lon[columns].astype(float),
        grid.steps(field.lat, field.lon),
    )


def _read_months(field: Field, aggregate: Aggregate, first: Month) -> dict[int, np.ndarray]:
    rows: dict[int, np.ndarray] = {}
    size = max(POINTS_AT_ONCE // (field.lat.size * field.lon.size), 1)
    for start in range(0, len(field.months), size):
        months = field.months[start : start + size]
        if max(months) >= first:
            maps = field.read(slice(start, start + size))
            means = aggregate(np.where((maps > -99) & (maps < 400), maps, np.nan)).swapaxes(
                0, 1
            )  # undeclared fills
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
    return OWN_GRID, name, str(vars(field.dataset).get("license", ""))
