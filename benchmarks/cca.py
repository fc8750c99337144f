"""The peer: africas2s's CCA as it comes, under the hindcast's protocol, with leave-one-year-out errors.

Usage: python -m benchmarks.cca SST.nc globe.csv OUT.csv
"""

import sys

import numpy as np
import pandas as pd
import xarray as xr
from africas2s.methods.cca import CCAMethod

from tidings.geography.places import parse_point

LEAD = 3


def main(sst_path: str, observed_path: str, out: str) -> None:
    sst = xr.load_dataset(sst_path).sst
    sst = sst.where(sst.notnull().all("time"))
    seasons = pd.read_csv(observed_path, index_col="month").rolling(3, center=True).mean().shift(-LEAD)
    months = pd.PeriodIndex(seasons.index.values, freq="M")
    # One row of the peer's grid for each site, so that it is not charged for empty cells.
    coordinates = {"lat": [parse_point(site)[0] for site in seasons], "lon": [0.0]}
    parts = []
    for refit in range(1995, 2020, 5):
        for number in range(1, 13):
            known = np.flatnonzero((months.month == number) & ((months + LEAD + 1).year < refit))
            x = sst[known].rename(time="year").assign_coords(year=months.year[known]).expand_dims("member")
            y = xr.DataArray(seasons.values[known, :, None], {"year": months.year[known], **coordinates})

            def fitted(rows: np.ndarray, x: xr.DataArray = x, y: xr.DataArray = y) -> CCAMethod:
                method = CCAMethod()
                method.fit(x.isel(year=rows), y.isel(year=rows))
                return method

            years = np.arange(known.size)
            errors = [
                fitted(years[years != n]).predict(x.isel(year=n, drop=True)).values.ravel()
                - y.values[n, :, 0]
                for n in years
            ]
            method, sd = fitted(years), np.sqrt(np.mean(np.square(errors), 0))
            for at in np.flatnonzero(
                (months.month == number) & (months.year >= refit) & (months.year < refit + 5)
            ):
                mean = method.predict(sst[at].drop_vars("time").expand_dims("member")).values.ravel()
                parts.append(
                    pd.DataFrame(
                        {
                            "site": seasons.columns,
                            "sst_month": months[at],
                            "lead": LEAD,
                            "mean": mean,
                            "sd": sd,
                            "opportunity": 0,
                        }
                    )
                )
    pd.concat(parts).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
