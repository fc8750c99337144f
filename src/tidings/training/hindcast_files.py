"""A hindcast as CSV or netCDF, with what was observed and the baseline, so that it can be scored by itself.

Temperatures are on the scale and in the units of the observed file. Totals are in mm.
"""

import csv
import io
from pathlib import Path

import numpy as np
import xarray as xr

from tidings import files, units
from tidings.forecast import cf
from tidings.forecast.distribution import THIRDS, Distribution, Normal
from tidings.forecast.record import DECILES
from tidings.forecast.seasonality import timeline
from tidings.ingest.records import Observed
from tidings.months import Month
from tidings.text import spreadsheet_text
from tidings.windows import Window

_SPREADS = ("sd", "baseline_sd")


def write(forecasts: xr.Dataset, observed: Observed, window: Window, path: Path) -> None:
    observed, predictand = observed.only(forecasts["site"].values), observed.predictand
    unit = units.named(predictand.units) if predictand.is_total else observed.unit
    table = _table(forecasts, observed, window).rename(time="sst_month")
    for name in table.keys() - {"opportunity"}:
        table[name] = (unit.for_differences if name in _SPREADS else unit).from_base(table[name])
    if path.suffix.lower() == ".nc":
        dataset = cf.as_cf(table, observed.domain, predictand, unit, title=f"Hindcast of {observed.title}")
        files.write(path, cf.encode(dataset))
    else:
        _write_csv(table, observed.sites, unit.label, path)


def _table(forecasts: xr.Dataset, observed: Observed, window: Window) -> xr.Dataset:
    predictand, normal = observed.predictand, forecasts["mean"] - forecasts["departure"]
    forecast, baseline, climate = (
        Distribution.of(Normal(mean.astype(float), forecasts[sd].astype(float)), predictand)
        for mean, sd in (
            (forecasts["mean"], "sd"),
            (normal + forecasts["trend"], "trend_sd"),
            (normal, "normal_sd"),
        )
    )
    centres = timeline(forecasts["time"].values) + forecasts["lead"]
    columns = {
        "mean": forecast.mean,
        "sd": forecast.sd,
        "opportunity": forecasts["opportunity"],
        "observed": predictand.untransform(observed.periods(window, centres)),
        "baseline": baseline.median,
        "baseline_sd": baseline.sd,
        **{name: forecast.quantile(share) for name, share in DECILES.items()},
        "lower_tercile": climate.quantile(THIRDS[0]),
        "upper_tercile": climate.quantile(THIRDS[1]),
    }
    return xr.Dataset(columns).drop_vars(["site", "refit"]).transpose("time", "site", "lead")


def _write_csv(table: xr.Dataset, sites: tuple[str, ...], unit: str, path: Path) -> None:
    """Only the names need quoting, so each passes through the CSV writer once, and not once a row."""
    names = io.StringIO()
    csv.writer(names, lineterminator="\n").writerows([spreadsheet_text(site)] for site in sites)
    keys = [(site, lead) for site in names.getvalue().splitlines() for lead in table["lead"].values.tolist()]
    numbers = np.stack([column.values for column in table.values()], -1).reshape(-1, len(keys), len(table))
    form = ",%.7g" * len(table)
    with files.replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write(f"site,sst_month,lead,{','.join(map(str, table))},units\n")
        for number, rows in zip(table["sst_month"].values, numbers, strict=True):
            month = str(Month(number))
            file.writelines(
                f"{site},{month},{lead}{(form % tuple(row)).replace('nan', '')},{unit}\n"
                for (site, lead), row in zip(keys, rows.tolist(), strict=True)
                if row[1] >= 0
            )
