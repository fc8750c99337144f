"""A hindcast as CSV or netCDF, with what was observed and the baseline, so that it can be scored by itself.

Temperatures are on the scale and in the units of the observed file. Totals are in mm.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from pathlib import Path

import numpy as np
import xarray as xr

from tidings import files
from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.periods import Window
from tidings.concepts.thresholds import COLUMNS, Threshold
from tidings.forecast import cf
from tidings.forecast.distribution import THIRDS, Distribution, Normal
from tidings.forecast.exceedance import Distributions, Odds
from tidings.forecast.seasonality import timeline
from tidings.forecast.site_forecast import DECILES
from tidings.ingest.records import Observed
from tidings.text import spreadsheet_text
from tidings.training import csv_fields
from tidings.training.hindcast import Hindcast

DECIMALS = 6
ROWS_AT_ONCE = 20_000
_SPREADS = ("sd", "baseline_sd")


def write(
    hindcasts: Sequence[Hindcast], observed: Observed, path: Path, thresholds: Sequence[Threshold] = ()
) -> None:
    """Several named seasons are told apart by one more column, or dimension: `season`."""
    predictand = observed.predictand
    unit = units.named(predictand.units) if predictand.is_total else observed.unit
    positions = reduce(np.union1d, (one.forecasts["site"].values for one in hindcasts))
    observed = observed.only(positions)
    is_netcdf = path.suffix.lower() == ".nc"
    tables = {}
    for window, forecasts, _ in hindcasts:
        table = _table(
            forecasts.reindex(site=positions), observed, window, thresholds, with_words=not is_netcdf
        )
        for name in table:
            if not re.search("opportunity|chance|words", str(name)):
                table[name] = (unit.for_differences if name in _SPREADS else unit).from_base(table[name])
        tables[window.key] = table.rename(time="sst_month")
    if not is_netcdf:
        _write_csv(tables, observed.sites, unit.label, path)
        return
    table, *others = tables.values()
    if others:
        table = xr.concat([table, *others], "season", join="outer")
    dataset = cf.as_cf(table, observed.domain, predictand, unit, title=f"Hindcast of {observed.title}")
    dataset.attrs |= {f"{one.side}_in_words": str(one) for one in thresholds}
    if others:
        dataset = dataset.assign_coords(season=("season", list(tables), {"long_name": "named season"}))
    files.write(path, cf.encode(cf.in_cf_order(dataset)))


def _table(
    forecasts: xr.Dataset,
    observed: Observed,
    window: Window,
    thresholds: Sequence[Threshold],
    *,
    with_words: bool,
) -> xr.Dataset:
    predictand = observed.predictand
    normal = forecasts["normal"].astype(float)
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
        "observed": predictand.untransform(observed.periods(window.months, centres)),
        "baseline": baseline.median,
        "baseline_sd": baseline.sd,
        **{name: forecast.quantile(share) for name, share in DECILES.items()},
        "lower_tercile": climate.quantile(THIRDS[0]),
        "upper_tercile": climate.quantile(THIRDS[1]),
    }
    offset = 0 if predictand.is_total else forecasts["temperature"] - forecasts["mean"]
    distributions = Distributions(forecast, baseline, climate, offset, forecasts["p_warm"].isnull())
    for threshold in thresholds:
        odds = Odds(*map(np.asarray, distributions.odds(threshold)))
        added = odds.columns(threshold) | (
            {f"{threshold.side}_in_words": _words(threshold, odds)} if with_words else {}
        )
        names = (name.format(threshold.side) for name in COLUMNS)
        columns |= {name: (normal.dims, added[name]) for name in names if name in added}
    table = xr.Dataset(columns).drop_vars("site").transpose("time", "site", "lead")
    return table.where((centres % 12).isin(window.centres)) if window.is_named else table


def _words(threshold: Threshold, odds: Odds) -> np.ndarray:
    """As fields of a CSV file. A threshold changes only with the site, the time of year and the fit."""

    @cache
    def field(*ways: float | None) -> str:
        return _quoted(threshold.in_words(*ways))

    ways = (np.where(np.isnan(way), None, way.round(6)) for way in (odds.departure, odds.actual))
    return np.asarray(np.frompyfunc(field, 2, 1)(*ways))


def _write_csv(tables: Mapping[str, xr.Dataset], sites: tuple[str, ...], unit: str, path: Path) -> None:
    names = ["site", "sst_month", "lead", *map(str, next(iter(tables.values()))), "units"]
    with files.replacing(path) as scratch, scratch.open("wb") as file:
        file.write(f"{','.join([*names, 'season'] if len(tables) > 1 else names)}\n".encode())
        for season, table in tables.items():
            file.writelines(_lines(table, sites, f"{unit},{season}" if len(tables) > 1 else unit))


def _lines(table: xr.Dataset, sites: tuple[str, ...], ending: str) -> Iterator[bytes]:
    """Some months at a time, so that the memory does not grow with the file."""
    leads = table["lead"].values
    months = table["sst_month"].values
    site_fields = csv_fields.of_text([_quoted(site) for site in sites])
    month_fields = csv_fields.of_text([str(Month(month)) for month in months])
    lead_fields = csv_fields.of_text(leads.astype(str))
    variables = table.data_vars.variables
    step = max(ROWS_AT_ONCE // (len(sites) * leads.size), 1)
    for start in range(0, months.size, step):
        month, site, lead = np.nonzero(np.isfinite(variables["mean"].values[start : start + step]))
        columns = [site_fields[site], month_fields[start + month], lead_fields[lead]]
        for name, variable in variables.items():
            values = variable.values[start + month, site, lead]
            if "words" in str(name):
                columns.append(csv_fields.of_text(values))
            else:
                columns.append(csv_fields.of_numbers(values, 0 if name == "opportunity" else DECIMALS))
        yield csv_fields.as_lines([*columns, csv_fields.of_text([ending]).repeat(month.size, 0)])


def _quoted(text: str) -> str:
    field = io.StringIO()
    csv.writer(field).writerow([spreadsheet_text(text)])
    return field.getvalue().removesuffix("\r\n")
