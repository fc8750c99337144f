"""Observations from netCDF grids: GISTEMP, Berkeley Earth, PREC/L, or any that follows CF."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tidings.concepts.months import Month
from tidings.concepts.predictands import TEMPERATURE
from tidings.concepts.units import UNITS, Unit
from tidings.errors import InputError
from tidings.geography import grid, land
from tidings.geography.area_means import AreaMeans
from tidings.geography.domains import Grid
from tidings.ingest import netcdf
from tidings.ingest.addresses import GISTEMP, PRECL
from tidings.ingest.netcdf import Field, open_field
from tidings.ingest.observed import checks, gauges
from tidings.ingest.observed.conversion import are_anomalies, gap_codes
from tidings.ingest.readings import BERKELEY_TERMS, Readings, Request, first_days

OWN_GRID = "own grid"
# Maps are read a few at a time, or more at a time where the file has compressed more of them together.
USUAL_POINTS_AT_ONCE, MOST_POINTS_AT_ONCE = 500_000, 10_000_000
MAX_CELLS = 25_000


def read(paths: list[Path], name: str, request: Request) -> Readings:
    """Each file's maps, averaged over the cells or boxes of the request's domain, or else of the
    file's own.
    """
    rows: dict[int, np.ndarray] = {}
    domain, stated = request.domain, set()
    for path in paths:
        with open_field(path, request) as field:
            if field.is_climatology:
                raise InputError(f"{path.name} is a climatology (long-term means), not a series of months.")
            if twice := rows.keys() & set(field.months):
                raise InputError(f"{name} has {Month(min(twice))} in two files. Remove one of them.")
            product, title, terms, is_stand_in = _identify(field, name, request.product)
            if product == GISTEMP and request.predictand != TEMPERATURE:
                raise InputError(
                    f"{title} holds mean temperature, not {request.predictand.name}. Name other observations."
                )
            if domain is None:
                cells = _domain_of(field, product)
                domain = cells.with_countries() if request.with_countries else cells
            area_means = AreaMeans(domain, field.lat, field.lon)
            stated.add(unit := field.unit)
            rows |= _read_months(field, area_means, request, request.unit or unit or UNITS["C"])
            description = netcdf.description_of(field.variable)
            normals = area_means(_berkeley_normals(field))[0] if "climatology" in field.dataset else None
    if not rows or domain is None:
        raise InputError(f"{name} has no values from {request.first} on.")
    if len(stated) > 1:
        raise InputError(f"The files of {name} are in different units. Give them all in one.")
    months, absent = np.arange(min(rows), max(rows) + 1), np.full((2, len(domain)), np.nan)
    values, cover = np.stack([rows.get(month, absent) for month in months.tolist()], 1)
    if np.isnan(values).all():
        raise InputError(
            f"{name} has no values {'at ' + ', '.join(domain.names[:8]) if request.domain else 'over land'}."
        )
    if request.predictand.is_total or not are_anomalies(checks.climate(months, values)[0], description).all():
        # A box's mean jumps when a mountain or a coast drops out of it.
        values = np.where(cover > 0.99 * np.fmax.reduce(cover), values, np.nan)
    if request.gauge_counts:
        values[gauges.are_absent(request.gauge_counts, domain, months)] = np.nan
    kept = np.arange(len(domain)) if request.domain else np.flatnonzero(np.isfinite(values).any(0))
    domain = replace(domain, is_sea=area_means.is_sea).only(kept)
    return Readings(
        pd.DataFrame(values[:, kept], first_days(months), domain.names),
        "netCDF grid",
        unit,
        description,
        domain=domain,
        normals=None if normals is None else normals[:, kept],
        product=product,
        title=title,
        terms=terms,
        is_stand_in=is_stand_in,
    )


def _domain_of(field: Field, product: str) -> Grid:
    """PREC/L and a user's grid keep their own cells that have land.

    GISTEMP, Berkeley Earth, and any global grid with too many cells are averaged to 4°.
    """
    if product not in (OWN_GRID, PRECL):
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


def _read_months(field: Field, area_means: AreaMeans, request: Request, unit: Unit) -> dict[int, np.ndarray]:
    """Fill values that the file does not declare are taken out first, since a mean would hide them."""
    rows: dict[int, np.ndarray] = {}
    codes, points = gap_codes(request.predictand, unit), field.lat.size * field.lon.size
    size = max(USUAL_POINTS_AT_ONCE // points, min(field.chunk_depth, MOST_POINTS_AT_ONCE // points), 1)
    for start in range(0, len(field.months), size):
        months = field.months[start : start + size]
        if max(months) >= request.first:
            maps = field.read(slice(start, start + size))
            large = abs(maps) > 98
            maps[large] = np.where(np.isin(maps[large].astype(float).round(2), codes), np.nan, maps[large])
            means = np.stack(area_means(maps), 1)
            rows |= {month: mean for month, mean in zip(months, means, strict=True) if month >= request.first}
    return rows


def _berkeley_normals(field: Field) -> np.ndarray:
    normals = Field(field.dataset, field.dataset["climatology"], field.name)
    return np.concatenate(
        [normals.read(slice(None), {str(normals.variable.dims[0]): month}) for month in range(12)]
    )


class _Identity(NamedTuple):
    product: str
    title: str
    terms: str
    is_stand_in: bool = False


def _identify(field: Field, name: str, known_as: str | None) -> _Identity:
    said = field.description
    if "gistemp" in said.lower() or field.variable.name == "tempanomaly":
        terms = "GISTEMP v4: NASA Goddard Institute for Space Studies, public domain."
        if "clipped" in said:  # the file's own attributes say so
            title = f"{GISTEMP}, recovered from map images and clipped at ±5 K"
            return _Identity(GISTEMP, title, terms, is_stand_in=True)
        return _Identity(GISTEMP, GISTEMP, terms)
    if "berkeley" in said.lower() or {"climatology", "land_mask"} <= field.dataset.variables.keys():
        return _Identity("Berkeley Earth grid", "Berkeley Earth", BERKELEY_TERMS)
    if known_as == PRECL or re.search(r"prec/l|precipitation reconstruction over land", said, re.I):
        terms = "PREC/L: NOAA Climate Prediction Center (Chen et al. 2002), through NOAA PSL."
        return _Identity(PRECL, PRECL, terms)
    return _Identity(OWN_GRID, name, str(field.dataset.attrs.get("license", "")))
