"""Make the table of weather stations that tidings.geography ships. docs/method.md has the method.

Usage: python -m tools.make_stations STATIONS_FOLDER GISTEMP_FILE

The folder holds WMO's normals and DWD's CLIMAT reports. GISTEMP brings the reports to WMO's years.
"""

import sys
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tidings.forecast.seasonality import MONTHS_APART
from tidings.geography import grid, stations
from tidings.ingest.observed import station_checks
from tools import station_lists

# A station needs this many reports of each calendar month on average, and of every one at least.
FEWEST_YEARS = 4
FEWEST_OF_A_MONTH = 2
# A report that is this many robust sds from its calendar month's median is taken for a slip.
WILD_SDS = 5
# The stations around count as much as this many years of a station's own spread.
NEIGHBOURS_YEARS = 10
NEXT_MONTHS = np.select([MONTHS_APART == 0, MONTHS_APART == 1], [1, 0.4])
# A station's reports say nothing of how WMO's years differ if they are this many times as wet, or as dry.
UNLIKE_FACTOR = 1.35
# A station with no reports takes this share of the offset of the stations around.
FOLLOWS_NEIGHBOURS = 0.7
# In °C: the least sd of a normal's level, and that of a station's month about its region's.
OWN_LEVEL_SD = 0.1
SD_OF_ONE_YEAR = 0.5
MEAN_OVER_MEDIAN = 1.25
# Outside deserts, a wet year does not have this many times the rain of a dry one.
WIDEST_RANGE_OF_YEARS = 3.5
DESERT_MM = 200
FARTHEST_KM = 20_000


class Reports(NamedTuple):
    """`values` are (year, month, station), for the stations at these `rows` of the table."""

    years: np.ndarray
    values: np.ndarray
    rows: np.ndarray

    @classmethod
    def read(cls, path: Path, ids: pd.Index, held_out: Collection[str], last_year: int) -> Reports:
        table = pd.read_csv(path, index_col="month").drop(columns=list(held_out))
        years = np.arange(int(table.index[0][:4]), last_year + 1)
        table = table.reindex([f"{year}-{month:02d}" for year in years for month in range(1, 13)])
        values = table.to_numpy().reshape(years.size, 12, -1)
        return cls(years, values, ids.get_indexer(table.columns)).long_enough()

    def long_enough(self) -> Reports:
        years = np.isfinite(self.values).sum(0)
        is_long = (years.mean(0) >= FEWEST_YEARS) & (years.min(0) >= FEWEST_OF_A_MONTH)
        return Reports(self.years, self.values[..., is_long], self.rows[is_long])


def nearby(table: pd.DataFrame, rows: np.ndarray, *, metres_a_km: float = 5) -> np.ndarray:
    """Weights of 1 / (km + 100)⁴, as (station, other), that each station gives to the others at `rows`."""
    lat, lon, height = (table[name].to_numpy() for name in ("lat", "lon", "height"))
    km = grid.kilometres(lat[:, None], lon[:, None], lat[rows], lon[rows])
    km += np.nan_to_num(abs(height[:, None] - height[rows])) / metres_a_km
    km[rows, np.arange(rows.size)] = FARTHEST_KM
    weights = (km + 100) ** -4.0
    return weights / weights.sum(1, keepdims=True)


def blended(own: np.ndarray, years: np.ndarray | int, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For every station, its neighbours' value, moved towards its `own` if it has years of reports."""
    values = own @ weights.T
    values[..., rows] += (own - values[..., rows]) * years / (years + NEIGHBOURS_YEARS)
    return values


def without_slips(values: np.ndarray, least_sd: float) -> np.ndarray:
    departures = abs(values - np.nanmedian(values, 0))
    sd = NEXT_MONTHS @ (np.nanmedian(departures, 0) / 0.6745) / NEXT_MONTHS.sum(1, keepdims=True)
    return np.where(departures > WILD_SDS * np.maximum(sd, least_sd), np.nan, values)


def variances(departures: np.ndarray) -> np.ndarray:
    """By calendar month, with some weight on the months beside it."""
    degrees_of_freedom = np.isfinite(departures).sum(0) - 1
    return NEXT_MONTHS @ np.nansum(departures**2, 0) / (NEXT_MONTHS @ degrees_of_freedom)


def persistence(standardised: np.ndarray) -> np.ndarray:
    """The p for which the mean of n months has n^(p − 1) times the variance of one, from n = 3."""
    series = standardised.reshape(-1, standardised.shape[-1])
    seasons = (series[:-2] + series[1:-1] + series[2:]) / 3
    exponent = 1 + np.log(np.nanvar(seasons, 0) / np.nanvar(series, 0)) / np.log(3)
    return np.nan_to_num(exponent).clip(-0.2, 0.9)  # NaN where it never rains


def regional_anomalies(gistemp: Path, table: pd.DataFrame, reports: Reports) -> np.ndarray:
    """How much warmer than in WMO's years each report's month was around its station."""
    places = {name: xr.DataArray(table[name].to_numpy()[reports.rows]) for name in ("lat", "lon")}
    series = xr.load_dataset(gistemp)["tempanomaly"].sel(places, method="nearest")

    def of(years: Collection[int]) -> np.ndarray:
        return series.sel(time=series["time.year"].isin(years)).to_numpy().reshape(len(years), 12, -1)

    return np.nan_to_num(of(reports.years) - np.nanmean(of(stations.NORMAL_YEARS), 0))


def temperature(
    table: pd.DataFrame, published: np.ndarray, reports: Reports, anomalies: np.ndarray
) -> dict[str, np.ndarray]:
    rows = reports.rows
    values = without_slips(reports.values, least_sd=0.5)
    weights = nearby(table, rows)
    years = np.isfinite(values).sum(0).mean(0)
    reported = np.nanmean(values - anomalies, 0)

    # A country may take the daily mean in another way for its normals than for its reports.
    offsets = (reported - published[:, rows]).mean(0)
    has_both = np.isfinite(offsets)
    comparable = nearby(table, rows[has_both])
    limited = offsets[has_both].clip(-1, 1)
    expected = FOLLOWS_NEIGHBOURS * comparable @ limited
    normal = published + expected
    normal[:, rows] = np.where(abs(offsets) < 1, published[:, rows] + offsets, reported)
    misses = (limited - expected[rows[has_both]]) ** 2
    level_sd = np.sqrt((comparable @ misses + misses.mean()) / 2)
    level_sd[rows] = np.maximum(OWN_LEVEL_SD, np.where(has_both, 0, SD_OF_ONE_YEAR / np.sqrt(years)))

    warming = np.polyfit(reports.years, anomalies.mean(1), 1)[0] * reports.years[:, None, None]
    departures = values - warming - np.nanmean(values - warming, 0)
    sd = np.sqrt(variances(departures))
    return {
        "normal": normal.round(1),
        "sd": np.exp(blended(np.log(sd), years, rows, weights)),
        "persistence": blended(persistence(departures / sd), years / 2, rows, weights),
        "level_sd": level_sd,
    }


def without_tenths(reports: Reports, published: np.ndarray) -> Reports:
    """Slips only ever add a zero. So where WMO has no normal, the drier years tell what is usual."""
    values = reports.values
    shape = np.nanmedian(values, 0)
    yearly = np.nansum(values, 1) / np.where(np.isnan(values), 0, shape).sum(1)
    yearly[np.isfinite(values).sum(1) < 4] = np.nan
    dry, wet = np.nanquantile(yearly.clip(0, 100), [0.2, 0.9], 0)
    has_two_scales = (wet > WIDEST_RANGE_OF_YEARS * dry) & (dry * shape.sum(0) > DESERT_MM)
    values = np.where((has_two_scales & (yearly > 2 * dry))[:, None], np.nan, values)
    usual = np.where(np.isnan(published), MEAN_OVER_MEDIAN * np.nanmedian(values, 0), published)
    usual = np.tile(usual, (len(values), 1))
    is_slip = station_checks.in_tenths(values.reshape(usual.shape), usual).reshape(values.shape)
    return reports._replace(values=np.where(is_slip, np.nan, values)).long_enough()


def rainfall(table: pd.DataFrame, published: np.ndarray, reports: Reports) -> dict[str, np.ndarray]:
    """The sd is in mm. Neighbours lend their sd of cube roots, which depends little on how wet they are."""
    reports = without_tenths(reports, published[:, reports.rows])
    rows = reports.rows
    roots = without_slips(np.cbrt(reports.values), least_sd=0.7)
    weights = nearby(table, rows)
    years = np.isfinite(roots).sum(0).mean(0)
    reported = np.nanmean(roots**3, 0)

    ratios = np.log((published[:, rows].sum(0) + 20) / (reported.sum(0) + 20))
    is_alike = abs(ratios) < np.log(UNLIKE_FACTOR)
    to_normal_years = np.exp(nearby(table, rows[is_alike])[rows] @ ratios[is_alike] / 2)
    normal = published.copy()
    normal[:, rows] = np.where(np.isnan(ratios), reported * to_normal_years, published[:, rows])
    behind_normal = np.full(len(table), float(len(stations.NORMAL_YEARS)))
    behind_normal[rows[np.isnan(ratios)]] = years[np.isnan(ratios)]

    departures = roots - np.nanmean(roots, 0)
    sd = np.sqrt(variances(departures)).clip(0.1)
    root_sd = np.exp(blended(np.log(sd), years, rows, weights))
    return {
        "normal": normal.round(1),
        "sd": (3 * root_sd * normal ** (2 / 3)).round(1),
        "persistence": blended(persistence(departures / sd), years / 2, rows, weights),
        "years": behind_normal,
    }


def daily_sd(table: pd.DataFrame, path: Path, held_out: Collection[str]) -> np.ndarray:
    own = pd.read_csv(path, index_col="name").drop(index=list(held_out), errors="ignore")
    own = own[((own > 0) & (own < 10)).all(axis=1)]
    rows = table.index.get_indexer(own.index)
    return np.exp(blended(np.log(own.to_numpy().T), 3 * NEIGHBOURS_YEARS, rows, nearby(table, rows))).round(1)


def build(
    folder: Path, gistemp: Path, *, held_out: Collection[str] = (), last_year: int = 2020
) -> dict[str, np.ndarray]:
    """The columns of the table. It learns nothing from the reports of `held_out`, or of later years."""
    table, published = station_lists.read(folder)
    files = {"temperature": "stations_temperature.csv", "rainfall": "stations_rain.csv"}
    reports = {
        name: Reports.read(folder / file, table.index, held_out, last_year) for name, file in files.items()
    }
    normals = {name: normal.reindex(table.index).to_numpy().T for name, normal in published.items()}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # means of gaps
        anomalies = regional_anomalies(gistemp, table, reports["temperature"])
        climates = {
            "temperature": temperature(table, normals["temperature"], reports["temperature"], anomalies),
            "rainfall": rainfall(table, normals["rainfall"], reports["rainfall"]),
        }
    climates["temperature"]["daily_sd"] = daily_sd(table, folder / "stations_daily_sd.csv", held_out)
    columns = {"id": table.index.to_numpy(str), "name": table["name"].to_numpy(str)}
    columns |= {name: table[name].to_numpy(np.float32) for name in ("lat", "lon", "height")}
    columns["last_year"] = np.full(len(table), last_year, np.int16)
    for predictand, climate in climates.items():
        columns[f"{predictand}_reports"] = np.isin(np.arange(len(table)), reports[predictand].rows)
        for name, values in climate.items():
            columns[f"{predictand}_{name}"] = values.T.round(2).astype(np.float32)
    is_usable = np.isfinite(columns["temperature_normal"][:, 0]) | np.isfinite(
        columns["rainfall_normal"][:, 0]
    )
    return {name: column[is_usable] for name, column in columns.items()}


if __name__ == "__main__":
    made = build(*map(Path, sys.argv[1:]))
    np.savez_compressed(stations.FILE, **made)
    print(f"{made['id'].size:,} stations")
