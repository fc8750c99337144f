"""A hindcast as CSV or netCDF, with what was observed and the baseline, so that it can be scored by itself.

Temperatures are on the scale and in the units of the observed file. Totals are in mm.
"""

import csv
import io
from math import isnan
from pathlib import Path

import xarray as xr

from tidings import files
from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.windows import Window
from tidings.forecast import cf
from tidings.forecast.distribution import THIRDS, Distribution, Normal
from tidings.forecast.seasonality import timeline
from tidings.forecast.site_forecast import DECILES
from tidings.ingest.records import Observed
from tidings.text import spreadsheet_text

NUMBER = "%.6f"
_SPREADS = ("sd", "baseline_sd")


def write(forecasts: xr.Dataset, observed: Observed, window: Window, path: Path) -> None:
    observed, predictand = observed.only(forecasts["site"].values), observed.predictand
    unit = units.named(predictand.units) if predictand.is_total else observed.unit
    table = _table(forecasts, observed, window).rename(time="sst_month")
    for name in table.keys() - {"opportunity"}:
        table[name] = (unit.for_differences if name in _SPREADS else unit).from_base(table[name])
    if path.suffix.lower() == ".nc":
        dataset = cf.as_cf(table, observed.domain, predictand, unit, title=f"Hindcast of {observed.title}")
        files.write(path, cf.encode(cf.in_cf_order(dataset)))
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
    """A month at a time, so that the memory does not grow with the file. Only `observed` can be blank."""
    leads = table["lead"].values.tolist()
    keys = [(name, lead) for name in map(_quoted, sites) for lead in leads]
    forms = {"opportunity": "%d", "observed": "%s"}
    form = ",".join(forms.get(str(name), NUMBER) for name in table)
    with files.replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(f"site,sst_month,lead,{','.join(map(str, table))},units\n")
        for at, month in enumerate(map(str, map(Month, table["sst_month"].values))):
            columns = {
                name: one.values[at].ravel().tolist() for name, one in table.data_vars.variables.items()
            }
            columns["observed"] = ["" if isnan(value) else NUMBER % value for value in columns["observed"]]
            rows = zip(keys, columns["mean"], zip(*columns.values(), strict=True), strict=True)
            file.writelines(
                f"{site},{month},{lead},{form % row},{unit}\n"
                for (site, lead), mean, row in rows
                if not isnan(mean)
            )


def _quoted(site: str) -> str:
    field = io.StringIO()
    csv.writer(field).writerow([spreadsheet_text(site)])
    return field.getvalue().removesuffix("\r\n")
