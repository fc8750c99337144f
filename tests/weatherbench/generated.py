"""Fields with known answers, in the layouts that the benchmark reads."""

import numpy as np
import pandas as pd
import xarray as xr

AMPLITUDE = 1000
PERIOD_HOURS = 12 * 24


def field(values, times, name="z"):
    """`values` on a global grid laid out as WeatherBench's are."""
    rows, columns = values.shape[1:]
    lat, lon = (np.arange(rows) + 0.5) * 180 / rows - 90, np.arange(columns) * 360 / columns
    return xr.DataArray(values.astype("f4"), {"time": times, "lat": lat, "lon": lon}, name=name)


def times(first, last, step):
    return pd.date_range(str(first), str(last + 1), freq=step, inclusive="left")


def wave(first=2015, last=2016, step="6h", shape=(4, 8)):
    """A wave that moves east by a quarter of its length in three days."""
    stamps = times(first, last, step)
    hours = np.asarray((stamps - pd.Timestamp("2000")) / pd.Timedelta("1h"))
    phase = 2 * np.pi * (np.arange(shape[1]) / shape[1] - hours[:, None, None] / PERIOD_HOURS)
    return field(54_000 + AMPLITUDE * np.cos(phase) * np.ones((shape[0], 1)), stamps)


def weather(first=2014, last=2016, step="1D", shape=(4, 8), name="z", seed=0):
    """Red noise on a seasonal cycle."""
    stamps = times(first, last, step)
    values = np.random.default_rng(seed).normal(size=(len(stamps), *shape))
    for now in range(1, len(stamps)):
        values[now] += 0.8 * values[now - 1]
    cycle = np.cos(2 * np.pi * np.asarray(stamps.day_of_year) / 365)[:, None, None]
    return field(280 + values + cycle * np.linspace(-4, 4, shape[0])[:, None], stamps, name)


def save(maps, path, **attrs):
    path.parent.mkdir(parents=True, exist_ok=True)
    (maps if isinstance(maps, xr.Dataset) else maps.to_dataset()).assign_attrs(attrs).to_netcdf(path)
    return path


def save_years(maps, folder, stem="geopotential_500hPa"):
    for year, part in maps.groupby("time.year"):
        save(part, folder / f"{stem}_{year}_5.625deg.nc")
    return folder


def rmse(forecast, observed):
    """By xarray, which lines the two up by their coordinates."""
    squares = (forecast.astype(float) - observed) ** 2
    return float(np.sqrt(squares.weighted(np.cos(np.deg2rad(squares.lat))).mean()))
