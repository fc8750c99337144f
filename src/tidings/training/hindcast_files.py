"""A hindcast as CSV or netCDF, with what was observed and the baseline, so that it can be scored by itself.

Temperatures are on the scale and in the units of the observed file. Totals are in mm.
"""

import csv
import io
from pathlib import Path

import numpy as np
import orjson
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

DECIMALS = 6
_NO_MEAN_OR_SD = b","  # a row that begins with two blanks is no forecast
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
    """Each name passes through the CSV writer once, and not once a row.

    The numbers are written by orjson, which is ten times as fast as Python's formatting.
    """
    names = io.StringIO()
    csv.writer(names, lineterminator="\n").writerows([spreadsheet_text(site)] for site in sites)
    keys = [
        (site, b"%d" % lead)
        for site in names.getvalue().encode().splitlines()
        for lead in table["lead"].values
    ]
    columns = [column.values.reshape(-1, len(keys)) for column in table.values()]
    flag, label = list(table).index("opportunity"), unit.encode()
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        file.write(f"site,sst_month,lead,{','.join(map(str, table))},units\n".encode())
        for at, number in enumerate(table["sst_month"].values):
            numbers, month = (
                np.stack([column[at] for column in columns], -1).round(DECIMALS),
                str(Month(number)).encode(),
            )
            rows = zip(
                keys,
                _fields(numbers[:, :flag]),
                numbers[:, flag].tolist(),
                _fields(numbers[:, flag + 1 :]),
                strict=True,
            )
            file.writelines(
                b"%s,%s,%s,%s,%d,%s,%s\n" % (site, month, lead, before, is_flagged, after, label)
                for (site, lead), before, is_flagged, after in rows
                if before != _NO_MEAN_OR_SD
            )


def _fields(numbers: np.ndarray) -> list[bytes]:
    """Each row of a table as CSV, with blanks for NaN."""
    text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").split(b"],[")
