"""Files that hold seasons give the same totals in every form."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL
from tidings.geography.domains import Stations
from tidings.ingest.observed.reader import read_observed
from tidings.ingest.readings import Request

YEARS = np.arange(1981, 1991)
TOTALS = np.random.default_rng(0).uniform(300, 900, (YEARS.size, 2, 2)).round(1)
LAT, LON = [21.0, 20.0], [77.0, 78.0]
DAYS = 122


def cpt_grid(path, values=TOTALS, unit="mm", date="{}-06/09", repeats_tags=True):
    tags = f"cpt:nrow=2, cpt:ncol=2, cpt:row=Y, cpt:col=X, cpt:units={unit}, cpt:missing=-999"
    blocks = ["xmlns:cpt=http://iri.columbia.edu/CPT/v10/\ncpt:nfields=1\n"]
    for year, table in zip(YEARS, values, strict=True):
        when = f"cpt:T={date.format(year, year + 1)}"
        line = f"cpt:field=prcp, {when}, {tags}" if repeats_tags or year == YEARS[0] else when
        blocks.append(f"{line}\n" + pd.DataFrame(table, LAT, LON).to_csv(sep="\t"))
    path.write_text("".join(blocks))


def cpt_stations(path, date="{}-06/09"):
    head = pd.DataFrame(
        [[77, 78], [21, 21], ["POONA AP", ""]], ["cpt:X", "cpt:Y", "cpt:Name"], ["43063", "42867"]
    )
    table = pd.DataFrame(TOTALS[:, 0], [date.format(year, year + 1) for year in YEARS], head.columns)
    tags = "cpt:field=prcp, cpt:row=T, cpt:col=station, cpt:units=mm, cpt:missing=-999"
    body = pd.concat([head, table]).to_csv(sep="\t")
    path.write_text(f"xmlns:cpt=http://iri.columbia.edu/CPT/v10/\ncpt:nfields=1\n{tags}\n{body}")


def days(month, day=1):
    return pd.to_datetime([f"{year}-{month}-{day}" for year in YEARS])


def netcdf(path, stamp=(8, 1), bounds=((6, 1), (10, 1)), at_stations=False):
    dataset = xr.Dataset(
        {"precip": (("time", "lat", "lon"), TOTALS, {"units": "mm"})},
        {"time": days(*stamp), "lat": LAT, "lon": LON},
    )
    if at_stations:
        dataset = dataset.isel(lat=0, drop=True).rename(lon="station").assign_coords(station=["a", "b"])
    if bounds:
        dataset["time_bnds"] = ("time", "nv"), np.column_stack([days(*edge) for edge in bounds])
        dataset.time.attrs["bounds"] = "time_bnds"
    dataset.time.encoding["units"] = "days since 1960-01-01"
    dataset.to_netcdf(path)


def from_iri(path):
    time = (
        "T",
        12.0 * (YEARS - 1960) + 7,
        {"units": "months since 1960-01-01", "calendar": "360", "pointwidth": 4},
    )
    xr.Dataset(
        {"prcp": (("T", "Y", "X"), TOTALS, {"units": "mm"})}, {"T": time, "Y": LAT, "X": LON}
    ).to_netcdf(path)


@pytest.fixture
def inspect(tidings, tmp_path):
    def run(write, *options, fails=False):
        write(tmp_path / "file")
        done = tidings(
            "inspect", tmp_path / "file", "--predictand", "rainfall", "--format", "csv", *options, fails=fails
        )
        return done if fails else pd.read_csv(io.StringIO(done.out), index_col=0)

    return run


FORMS = {
    "CPT grid": (cpt_grid,),
    "CPT grid whose later blocks give only their dates": (lambda path: cpt_grid(path, repeats_tags=False),),
    "CPT grid in mm a day": (lambda path: cpt_grid(path, TOTALS / DAYS, "mm/day"),),
    "CPT grid in mm a month": (lambda path: cpt_grid(path, TOTALS / 4, "mm/month"),),
    "CPT grid that says mm a month over totals": (
        lambda path: cpt_grid(path, unit="mm/month"),
        "--units",
        "mm",
    ),
    "CPT grid that says mm a day over totals": (lambda path: cpt_grid(path, unit="mm/day"), "--units", "mm"),
    "CPT stations": (cpt_stations,),
    "netCDF with bounds": (netcdf,),
    "netCDF whose bounds end on the last day": (lambda path: netcdf(path, (9, 30), ((6, 1), (9, 30))),),
    "netCDF stations": (lambda path: netcdf(path, at_stations=True),),
    "netCDF from IRI's Data Library": (from_iri,),
    "netCDF stamped in the middle": (lambda path: netcdf(path, bounds=None), "--season", "JJAS"),
    "netCDF stamped at the start": (lambda path: netcdf(path, (6, 1), None), "--season", "JJAS"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_seasons_totals(inspect, form):
    table = inspect(*FORMS[form])
    assert list(table.index) == [f"{year}-06/{year}-09" for year in YEARS]
    first = "21N_77E" if "21N_77E" in table else table.columns[0]
    np.testing.assert_allclose(table[first], TOTALS[:, 0, 0], atol=1e-3)


@pytest.mark.parametrize("write", [cpt_grid, cpt_stations])
def test_a_season_across_the_new_year(inspect, write):
    assert inspect(lambda path: write(path, date="{}-11/{}-03")).index[0] == "1981-11/1982-03"


@pytest.mark.parametrize("write", [cpt_grid, cpt_stations])
@pytest.mark.parametrize("separator", [",", ";"])
def test_a_cpt_file_that_a_spreadsheet_has_saved(inspect, write, separator):
    def saved(path):
        write(path)
        rows = [line.split("\t") for line in path.read_text().splitlines()]
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)

    assert inspect(saved).equals(inspect(write))


def test_a_cpt_station_has_its_name_or_else_its_id(inspect):
    assert list(inspect(cpt_stations)) == ["POONA AP", "42867"]


@pytest.mark.parametrize("known", [("POONA AP", "42867"), ("43063", "42867")])
def test_cpt_stations_are_read_as_their_model_knows_them(tmp_path, known):
    cpt_stations(tmp_path / "rain.tsv")
    domain = Stations(known, np.full(2, 21.0), np.array([77.0, 78.0]), np.zeros(2, bool))
    request = Request(Month.parse("1950-01"), RAINFALL, domain=domain)
    assert tuple(read_observed(tmp_path / "rain.tsv", request).sites) == known


@pytest.mark.parametrize(
    ("write", "options", "cause"),
    [
        (lambda path: netcdf(path, bounds=None), [], "only for August, and does not say how many months"),
        (lambda path: netcdf(path, bounds=None), ["--season", "Oct-Dec"], "None lies in Oct–Dec"),
        (lambda path: netcdf(path, bounds=((1, 1), (12, 31))), [], "steps of 12 months"),
        (lambda path: (cpt_grid(path), path.write_text(path.read_text()[:-9])), [], "cut short"),
    ],
)
def test_what_is_unclear_is_refused(inspect, write, options, cause):
    assert cause in inspect(write, *options, fails=True).err


def test_the_real_cpt_files(tidings, data):
    stations = tidings("inspect", data / "samples/cpt/GHCN_Jun_cptv10.tsv", "--predictand", "rainfall").out
    assert "Periods:  Jun\n" in stations and "ALBANY WSFOAP" in stations and "42.75°N 73.8°W" in stations
    grid = tidings("inspect", data / "guidance/jjas_observed.tsv", "--predictand", "rainfall").out
    assert (
        "Periods:  Jun–Sep" in grid and "1979-06 to 2020-09" in grid and "often say that over totals" in grid
    )
