"""A hindcast as CSV or netCDF, on the scale and in the units of the observed file."""

import csv
import io
from pathlib import Path

import xarray as xr

from tidings import files
from tidings.forecast import cf
from tidings.ingest.records import Observed
from tidings.months import Month
from tidings.text import spreadsheet_text


def write(forecasts: xr.Dataset, observed: Observed, path: Path) -> None:
    domain, unit = observed.domain.only(forecasts["site"].values), observed.unit
    table = (
        forecasts[["mean", "sd", "opportunity"]]
        .rename(time="sst_month")
        .assign_coords(site=list(domain.names))
        .copy()
    )
    table["mean"].values = unit.from_base(table["mean"].values)
    table["sd"].values = table["sd"].values * unit.factor
    if path.suffix.lower() == ".nc":
        dataset = cf.as_cf(table, domain, title=f"Hindcast of {observed.title}")
        if unit.name == "F":
            dataset["mean"].attrs["units"] = dataset["sd"].attrs["units"] = "degF"
        files.write(path, cf.encode(dataset))
    else:
        _write_csv(table, path)


def _write_csv(table: xr.Dataset, path: Path) -> None:
    """Only the names need quoting, so each passes through the CSV writer once, and not once a row."""
    names = io.StringIO()
    csv.writer(names, lineterminator="\n").writerows(
        [spreadsheet_text(site)] for site in table["site"].values.tolist()
    )
    keys = [(site, lead) for site in names.getvalue().splitlines() for lead in table["lead"].values.tolist()]
    columns = [
        table[name].values.reshape(table.sizes["sst_month"], -1) for name in ("mean", "sd", "opportunity")
    ]
    with files.replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write("site,sst_month,lead,mean,sd,opportunity\n")
        for number, *values in zip(table["sst_month"].values, *columns, strict=True):
            month = str(Month(number))
            file.writelines(
                f"{site},{month},{lead},{mean:.7g},{sd:.5g},{flag:d}\n"
                for (site, lead), mean, sd, flag in zip(
                    keys, *(column.tolist() for column in values), strict=True
                )
                if sd > 0
            )
