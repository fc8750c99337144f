"""Invented dynamical models, which know something of October–December's weather that the ocean does not."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

from tests import world
from tidings.concepts.months import Month

LAT, LON = np.arange(-12.0, 13, 2), np.arange(26.0, 51, 2)
YEARS = range(1985, 2021)


@cache
def weather(year):
    """Its strength in the west and in the east."""
    return np.random.default_rng([5, year]).normal(0, 1, 2)


def anomaly(year, lon):
    return np.interp(lon, [34, 41], weather(year))


def observed(last="2023-12", *, is_rain=True):
    """Every month, on another grid than the models'."""
    land = world.national_grid("1985-01", last, lat=(-4.5, 3), lon=(34.5, 41), step=1)
    months = world.span("1985-01", last)
    signal = np.array([anomaly(month.year, land.lon) * (month.number >= 10) for month in months])[:, None]
    if not is_rain:
        return land.assign(tmean=land.tmean + signal.astype("f4"))
    noise = np.random.default_rng(4).normal(0, 1, land.tmean.shape)
    totals = 100 * (1 + 0.1 * (signal + noise)) ** 3
    return xr.Dataset({"precip": (land.tmean.dims, totals.astype("f4"), {"units": "mm"})}, land.coords)


def members(year, seed, skill):
    """As (member, lat, lon), in sds."""
    errors = np.random.default_rng([seed, year]).normal(0, 0.5, (3, LAT.size, LON.size))
    return skill * anomaly(year, LON) + errors


def iri(years=YEARS, *, seed=1, skill=1.0, start=9, is_rain=True):
    """A season's mean rate, laid out as IRI's Data Library serves it."""
    values = np.array([members(year, seed, skill) for year in years])[:, :, None]
    name, level, units = ("prec", 6, "mm/day") if is_rain else ("tref", 295, "Kelvin_scale")
    starts = [float(Month.of(year, start) - Month.of(1960, 1)) for year in years]
    return xr.Dataset(
        {name: (("S", "M", "L", "Y", "X"), (level + values).astype("f4"), {"units": units})},
        {
            "S": ("S", starts, {"units": "months since 1960-01-01", "calendar": "360"}),
            "M": [1.0, 2.0, 3.0],
            "L": ("L", [11.5 - start], {"units": "months", "pointwidth": 3.0}),
            "Y": ("Y", LAT, {"units": "degree_north"}),
            "X": ("X", LON, {"units": "degree_east"}),
        },
    )


def write(path, dataset):
    dataset.to_netcdf(path)
    return path


def write_cpt(path, years=YEARS, period="10/12", start="09-01", seed=1, days=1):
    """The ensemble mean of `iri`. With no `start`, and summed over `days`, it can stand for observations."""
    text = "xmlns:cpt=http://iri.columbia.edu/CPT/v10/\ncpt:nfields=1\n"
    for year in years:
        started = f"cpt:S={year}-{start}T00:00, " if start else ""
        text += (
            f"cpt:field=prec, {started}cpt:T={year}-{period}, cpt:nrow={LAT.size}, "
            f"cpt:ncol={LON.size}, cpt:row=Y, cpt:col=X, cpt:units=mm/day, cpt:missing=-999\n"
        )
        text += pd.DataFrame(days * (6 + members(year, seed, 1).mean(0)), LAT, LON)[::-1].to_csv(sep="\t")
    path.write_text(text)
    return path
