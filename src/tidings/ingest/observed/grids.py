"""Observations from grids: GISTEMP, Berkeley Earth, PREC/L, CPT's, or any netCDF that follows CF."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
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
from tidings.geography.area_means import LEAST_SPANNED, AreaMeans, is_smaller_than_a_cell
from tidings.geography.areas import Kind
from tidings.geography.domains import Domain, Grid, Stations
from tidings.geography.places import describe_point
from tidings.ingest import netcdf
from tidings.ingest.addresses import GISTEMP, PRECL
from tidings.ingest.netcdf import Field
from tidings.ingest.observed import cpt, gauges, seasons
from tidings.ingest.observed.conversion import are_anomalies, gap_codes
from tidings.ingest.readings import BERKELEY_TERMS, Readings, Request, first_days

OWN_GRID = "own grid"
# Maps are read a few at a time, or more at a time where the file has compressed more of them together.
USUAL_POINTS_AT_ONCE = 500_000
MOST_POINTS_AT_ONCE = 10_000_000
MAX_CELLS = 25_000


def read(paths: list[Path], name: str, request: Request) -> Readings:
    """Each file's maps, averaged over the request's domain, or else over the file's own cells."""
    rows: dict[int, np.ndarray] = {}
    domain: Domain | None = None
    stated = set()
    longer_period = ""
    lengths = set[int | None]()
    for path in paths:
        with _open(path, request) as field:
            if field.is_climatology:
                raise InputError(f"{path.name} is a climatology (long-term means), not a series of months.")
            length, steps = _steps(field)
            if twice := rows.keys() & set(steps.values()):
                raise InputError(f"{name} has {Month(min(twice))} in two files. Give one map for each month.")
            product, title, terms, is_stand_in = _identify(field, name, request.product)
            if product == GISTEMP and request.predictand != TEMPERATURE:
                raise InputError(
                    f"{title} holds mean temperature, not {request.predictand.name}. Name other observations."
                )
            domain = domain or _series_wanted(field, product, request)
            area_means = AreaMeans(domain, field.lat, field.lon)
            stated.add(unit := field.unit)
            lengths.add(length)
            rows |= _read_steps(field, steps, area_means, request, request.unit or unit or UNITS["C"])
            description = netcdf.description_of(field.variable)
            longer_period = longer_period or netcdf.longer_period(field.dataset, field.variable)
            normals = area_means(_berkeley_normals(field))[0] if "climatology" in field.dataset else None
    if not rows or domain is None:
        raise InputError(f"{name} has no values from {request.first} on.")
    if len(stated) > 1:
        raise InputError(f"The files of {name} are in different units. Give them all in one.")
    if len({length or 1 for length in lengths}) > 1:
        raise InputError(f"The files of {name} have periods of different lengths. Give them all in one.")
    months = np.arange(min(rows), max(rows) + 1)
    absent = np.full((2, len(domain)), np.nan)
    values, cover = np.stack([rows.get(month, absent) for month in months.tolist()], 1)
    if np.isnan(values).all() and request.only_regions:
        south_west = describe_point(field.lat[0], grid.westmost(field.lon))
        north_east = describe_point(field.lat[-1], -grid.westmost(-field.lon))
        raise InputError(
            f"None of the regions overlaps {name}, which runs from {south_west} to {north_east}. "
            f"{domain.names[0]} lies at {describe_point(domain.lat[0], domain.lon[0])}. "
            f"The grid must span {LEAST_SPANNED:.0%} of a region, and have values there."
        )
    if np.isnan(values).all():
        raise InputError(
            f"{name} has no values {'at ' + ', '.join(domain.names[:8]) if request.domain else 'over land'}."
        )
    if request.predictand.is_total or not are_anomalies(months, values, description).all():
        # A box's mean jumps when a mountain or a coast drops out of it.
        values = np.where(cover > 0.99 * np.fmax.reduce(cover), values, np.nan)
    if request.gauge_counts:
        values[gauges.are_absent(request.gauge_counts, domain, months)] = np.nan
    kept = np.flatnonzero(np.isfinite(values).any(0) | (bool(request.domain) & ~domain.is_region))
    domain = replace(domain, is_sea=area_means.is_sea).only(kept)
    return Readings(
        pd.DataFrame(values[:, kept], first_days(months), domain.names),
        "IRI CPT v10 grid" if cpt.is_grid(paths[0]) else "netCDF grid",
        unit,
        description,
        domain=domain,
        normals=None if normals is None else normals[:, kept],
        product=product,
        title=title,
        terms=terms,
        is_stand_in=is_stand_in,
        period_months=None if None in lengths else length,
        longer_period=longer_period,
        smaller_than_a_cell=tuple(
            region.name
            for region in request.regions
            if region.name in domain.areas and is_smaller_than_a_cell(region, field.lat, field.lon)
        ),
    )


@contextmanager
def _open(path: Path, request: Request) -> Iterator[Field]:
    if cpt.is_grid(path):
        yield netcdf.field_in(cpt.read_grids(path), request, path.name)
    else:
        with netcdf.open_dataset(path, path.name) as dataset:
            if netcdf.starts_in(dataset) is not None:
                raise InputError(
                    f"{path.name} is a model's forecast. Give it as --guidance, and observations here."
                )
            yield netcdf.field_in(dataset, request, path.name)


def _steps(field: Field) -> tuple[int | None, dict[int, Month]]:
    """The length of its periods, if it says; and by their position, the steps' months or centres."""
    length = seasons.usual_length(field.periods, field.name) if field.periods else None
    if field.periods and length != 1:
        return length, {at: one.centre for at, one in enumerate(field.periods) if one.months == length}
    return length, dict(enumerate(field.months))


def _series_wanted(field: Field, product: str, request: Request) -> Domain:
    if request.only_regions:
        return Stations.at([], land_only=product not in (OWN_GRID, PRECL)).with_areas(request.regions)
    if request.domain:
        return request.domain.only(np.flatnonzero(~request.domain.are(Kind.GROUP))).with_areas(
            request.regions
        )
    cells = _domain_of(field, product)
    return (cells.with_countries() if request.with_countries else cells).with_areas(request.regions)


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
            "Crop or coarsen it, or give --regions or --site."
        )
    if not has_land.any():
        raise InputError(f"{field.name} has no values over land.")
    rows, columns = np.nonzero(has_land)
    return Grid.of_cells(
        field.lat[rows].astype(float).round(4),
        field.lon[columns].astype(float),
        grid.steps(field.lat, field.lon),
    )


def _read_steps(
    field: Field, steps: dict[int, Month], area_means: AreaMeans, request: Request, unit: Unit
) -> dict[int, np.ndarray]:
    """Fill values that the file does not declare are taken out first, since a mean would hide them."""
    rows: dict[int, np.ndarray] = {}
    codes = gap_codes(request.predictand, unit)
    points = field.lat.size * field.lon.size
    size = max(USUAL_POINTS_AT_ONCE // points, min(field.chunk_depth, MOST_POINTS_AT_ONCE // points), 1)
    for start in range(0, max(steps) + 1, size):
        if wanted := [at for at in range(start, start + size) if steps.get(at, -1) >= request.first]:
            maps = field.read(slice(start, start + size))
            large = abs(maps) > 98
            maps[large] = np.where(np.isin(maps[large].astype(float).round(2), codes), np.nan, maps[large])
            means = np.stack(area_means(maps), 1)
            rows |= {steps[at]: means[at - start] for at in wanted}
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
