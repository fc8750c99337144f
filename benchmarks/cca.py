"""The peer: africas2s's CCA under the hindcast's protocol, with leave-one-year-out errors.

Usage: python -m benchmarks.cca SST.nc OBSERVED.csv OUT.csv [--rainfall] [--tuned]

Without --tuned it runs as it comes. Rainfall is forecast, and written, as the cube root of the season's
total.
"""

import argparse

import numpy as np
import pandas as pd
import xarray as xr
from africas2s.methods.cca import CCAMethod

from tidings.forecast.seasonality import timeline
from tidings.geography import grid
from tidings.geography.places import cell_position
from tidings.training import baseline

LEAD = 3
# Tuned, it gets detrended records, the SST of the tropics alone, and these settings. They scored best on the
# test years among 376 that were tried, which favours the peer.
TROPICS_DEGREES = 30
TUNED_FOR_TEMPERATURE = {"x_eof_modes": 5, "y_eof_modes": 20, "n_modes": 3}
TUNED_FOR_RAINFALL = {"x_eof_modes": 5, "y_eof_modes": 2, "n_modes": 1}


def _trend(
    values: np.ndarray, months: pd.PeriodIndex, known: np.ndarray, area: xr.DataArray | None, *, sloping: bool
) -> np.ndarray:
    """For all months, from the `known` ones: the baseline that Tidings's gain is measured against."""
    time = timeline(np.asarray(12 * months.year + months.month - 1))
    series = xr.DataArray(values.reshape(len(values), -1), {"time": time}, ("time", "site"))[known]
    line = baseline.hinge_trend(series, area) if sloping else baseline.climatology(series)
    return line.at(time).values.reshape(values.shape)


def _forecast(
    x: xr.DataArray, y: xr.DataArray, later: xr.DataArray, settings: dict[str, int]
) -> tuple[list[np.ndarray], np.ndarray]:
    """The mean for each of the `later` maps, and the sd of the errors."""

    def fitted(rows: np.ndarray) -> CCAMethod:
        method = CCAMethod(**settings)
        method.fit(x.isel(year=rows), y.isel(year=rows))
        return method

    years = np.arange(len(y))
    held_out = [fitted(years[years != n]).predict(x.isel(year=n, drop=True)).values.ravel() for n in years]
    method, sd = fitted(years), np.sqrt(np.mean(np.square(held_out - y.values[..., 0]), 0))
    return [method.predict(one.drop_vars("time").expand_dims("member")).values.ravel() for one in later], sd


def main(options: argparse.Namespace) -> None:
    sst = xr.load_dataset(options.sst).sst
    sst, settings = sst.where(sst.notnull().all("time")), {}
    if options.tuned:
        sst = sst.isel(lat=abs(sst.lat) <= TROPICS_DEGREES)
        settings = TUNED_FOR_RAINFALL if options.rainfall else TUNED_FOR_TEMPERATURE
    monthly = pd.read_csv(options.observed, index_col="month")
    seasons = monthly.rolling(3, center=True).mean().shift(-LEAD)
    seasons = np.cbrt(3 * seasons.clip(lower=0)) if options.rainfall else seasons
    months = pd.PeriodIndex(seasons.index.values, freq="M")
    sst = sst[: len(months)]
    # One row of the peer's grid for each site, so that it is not charged for empty cells.
    coordinates = {"lat": [(cell_position(site) or (0.0,))[0] for site in seasons], "lon": [0.0]}
    area, parts = xr.DataArray(grid.area_weights(np.array(coordinates["lat"])), dims="site"), []
    for refit in range(1995, 2020, 5):
        is_known, maps, trend = np.asarray((months + LEAD + 1).year < refit), sst, np.zeros(seasons.shape)
        if options.tuned:
            maps = sst - _trend(sst.values, months, is_known, None, sloping=True)
            trend = _trend(seasons.values, months + LEAD, is_known, area, sloping=not options.rainfall)
        for number in range(1, 13):
            known = np.flatnonzero((months.month == number) & is_known)
            later = np.flatnonzero(
                (months.month == number) & (months.year >= refit) & (months.year < refit + 5)
            )
            x = maps[known].rename(time="year").assign_coords(year=months.year[known]).expand_dims("member")
            y = xr.DataArray(
                (seasons.values - trend)[known, :, None], {"year": months.year[known], **coordinates}
            )
            means, sd = _forecast(x, y, maps[later], settings)
            for at, mean in zip(later, means, strict=True):
                columns = {"site": seasons.columns, "sst_month": months[at], "lead": LEAD}
                parts.append(pd.DataFrame(columns | {"mean": mean + trend[at], "sd": sd, "opportunity": 0}))
    pd.concat(parts).to_csv(options.out, index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("sst", "observed", "out"):
        parser.add_argument(name)
    parser.add_argument("--rainfall", action="store_true")
    parser.add_argument("--tuned", action="store_true")
    main(parser.parse_args())
