"""Observations from netCDF files of stations, as CF lays them out, or of a single point."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from tidings.errors import InputError
from tidings.geography.places import clean_name
from tidings.ingest import netcdf
from tidings.ingest.observed import seasons
from tidings.ingest.readings import Readings, Request


def read(dataset: xr.Dataset, path: Path, request: Request) -> Readings:
    import cf_xarray  # noqa: F401  it adds the accessor `cf`

    axes = netcdf.axes_of(dataset)
    if "time" not in axes:
        raise InputError(f"{path.name} has no time coordinate, so the date of its values is unknown.")
    time = dataset[axes["time"]]
    roles = dataset.cf.cf_roles
    aside = {*axes.values(), *(name for names in dataset.cf.bounds.values() for name in names)}
    linking = {
        name: values
        for name, values in dataset.variables.items()
        if {"instance_dimension", "sample_dimension"} & values.attrs.keys()
    }
    series = {
        str(name): values
        for name, values in dataset.data_vars.items()
        if time.dims[-1] in values.dims and name not in {*aside, *linking} and values.dtype.kind in "fiu"
    }
    values, title = netcdf.choose(series, request, path.name)
    values = values.squeeze([dim for dim in values.dims if values.sizes[dim] == 1 and dim not in time.dims])
    if values.ndim > 2:
        raise InputError(
            f"{path.name} has no variable on a regular latitude-longitude grid, nor one by time and station."
        )
    days = pd.DatetimeIndex(
        [
            f"{date.year:04d}-{date.month:02d}-{min(date.day, 28 if date.calendar == '360_day' else 31):02d}"
            for date in netcdf.dates_of(dataset, time, path.name).ravel()
        ]
    )
    periods = netcdf.periods_of(dataset, time, path.name)
    link = next(iter(linking.values()), None)
    if link is None and time.ndim == 1:
        table = pd.DataFrame(values.transpose(*time.dims, ...).values.reshape(days.size, -1), days)
    else:  # each value has its own time: in rows by station, in one list with counts, or in one with indices
        if link is None:
            station = np.arange(len(time)).repeat(time.shape[1])
        else:
            station = (
                link.values
                if "instance_dimension" in link.attrs
                else np.arange(link.size).repeat(link.values)
            )
        table = pd.Series(values.values.ravel(), [days, station.astype(int)]).dropna().unstack()
    if table.index.has_duplicates:
        raise InputError(f"{path.name} has several values for one day. Give daily or monthly means.")
    length = None
    if periods:
        by_day = dict(zip(days, periods, strict=True))
        table, length = seasons.by_centre(table, [by_day[day] for day in table.index], path.name)
    labels = [
        *roles.get("timeseries_id", []),
        *(name for name, one in dataset.variables.items() if one.dtype.kind in "OSU" and one.ndim < 2),
    ]

    def by_station(variable: Hashable) -> np.ndarray:
        return np.ravel(dataset[variable].values)[table.columns]

    if labels:
        names = [clean_name(name) for name in by_station(labels[0]).astype(str).tolist()]
    else:
        names = (
            [f"Station {at + 1}" for at in table.columns] if table.shape[1] > 1 else [clean_name(path.stem)]
        )
    points = []
    if {"lat", "lon"} <= axes.keys():
        points = list(zip(by_station(axes["lat"]).tolist(), by_station(axes["lon"]).tolist(), strict=True))
    return Readings(
        table.set_axis(names, axis=1).sort_index(),
        "netCDF stations",
        title.unit,
        netcdf.description_of(values),
        dict(zip(names, points, strict=False)),
        period_months=length,
        longer_period=netcdf.longer_period(dataset, values),
    )
