import numpy as np
import pandas as pd
import pytest
import shapely

from tests import world
from tidings.concepts.months import Month
from tidings.geography.region_files import read_regions
from tidings.ingest.observed.reader import read_observed
from tidings.ingest.readings import Request

EAST, WEST = shapely.box(38, -4, 41, 2), shapely.box(34, -4, 38, 2)
AT_SEA = shapely.box(-30, 20, -28, 22)


@pytest.fixture
def averaged(tmp_path):
    def read(file, shapes):
        regions = read_regions(world.write_regions(tmp_path / "regions.json", shapes), "name")
        return read_observed(file, Request(Month.of(1950, 1), regions=regions, only_regions=True))

    return read


def test_a_grid_is_averaged_by_area_and_a_small_region_takes_its_cell(averaged, tmp_path):
    grid = world.national_grid("2000-01", "2001-12")
    grid.to_netcdf(tmp_path / "grid.nc")
    shapes = {
        "Ring": EAST - shapely.box(39, -1, 40, 1),
        "Farm": shapely.box(36.1, 0.1, 36.2, 0.2),
        "Far": AT_SEA,
    }
    observed = averaged(tmp_path / "grid.nc", shapes)
    inside = shapely.contains_xy(shapes["Ring"], *np.meshgrid(grid.lon, grid.lat))
    weights = grid.tmean[0].copy(data=inside) * np.cos(np.deg2rad(grid.lat))
    np.testing.assert_allclose(
        observed.values[:, 0], grid.tmean.weighted(weights).mean(["lat", "lon"]), atol=1e-4
    )
    np.testing.assert_allclose(observed.values[:, 1], grid.tmean.sel(lat=0.25, lon=36.25), atol=1e-5)
    assert (observed.sites, observed.smaller_than_a_cell, list(observed.left_out)) == (
        ("Ring", "Farm"),
        ("Farm",),
        ["Far"],
    )


def test_stations_are_averaged_by_outline_and_a_gap_makes_no_jump(averaged, tmp_path):
    weather = world.series(Weather=1.0).Weather
    table = pd.DataFrame({"Coast": 28 + weather, "Peak": 10 + weather, "West": 20 - weather})
    table.loc[:"1979-12", "Peak"] = table.loc["2005-03":"2005-08", "Coast"] = np.nan
    positions = pd.DataFrame([[-3, 0, 0], [40, 39, 35]], ["LAT", "LON"], table.columns)
    pd.concat([positions, table]).to_csv(tmp_path / "stations.csv", index_label="month")
    observed = averaged(tmp_path / "stations.csv", {"East": EAST, "West": WEST})
    np.testing.assert_allclose(observed.values, np.c_[19 + weather, 20 - weather], atol=0.01)


@pytest.mark.parametrize("name", ["grid.nc", "series.csv"])
def test_regions_that_overlap_nothing_are_refused(tidings, sst_record, tmp_path, name):
    world.national_grid("2000-01", "2001-12").to_netcdf(tmp_path / "grid.nc")
    world.series().to_csv(tmp_path / "series.csv")
    regions = world.write_regions(tmp_path / "regions.json", {"Far": AT_SEA})
    files = [
        "--sst",
        sst_record,
        "--observed",
        tmp_path / name,
        "--regions",
        regions,
        "--out",
        tmp_path / "model",
    ]
    assert f"None of the regions overlaps {name}" in tidings("train", *files, fails=True).err


def test_a_file_of_other_stations_verifies_no_region(tidings, sst_record, tmp_path, stored):
    world.write_rain_workbook(gauges := tmp_path / "gauges.xlsx")
    regions = world.write_regions(tmp_path / "regions.json", {"East": EAST, "West": WEST})
    rain, model = ["--predictand", "rainfall", "--observed"], tmp_path / "districts"
    tidings(
        "train",
        *rain,
        gauges,
        "--sst",
        sst_record,
        "--regions",
        regions,
        "--until",
        "1999-12",
        "--out",
        model,
    )
    tidings("backfill", "2015-01", "2015-01", "--sst", sst_record, "--model", model)
    tidings("verify", *rain, gauges)
    before = stored("--predictand", "rainfall")
    (100 + world.series()).to_csv(tmp_path / "other.csv")
    assert (
        "has none of the series"
        in tidings("verify", *rain, tmp_path / "other.csv", "--units", "mm", fails=True).err
    )
    assert stored("--predictand", "rainfall") == before and all(row["observed"] for row in before)


def test_a_hindcast_of_one_group_of_towns_on_a_grid(tidings, configure, sst_record, tmp_path):
    grid = world.national_grid("1985-01", "2012-12", step=1)
    grid.to_netcdf(tmp_path / "grid.nc")
    configure(
        '[[groups]]\nname = "Cities"\nweights = { Nairobi = 3, Mombasa = 1 }',
        '[[groups]]\nname = "Typo"\nweights = { Nairobbi = 1 }',
    )
    files = ["--sst", sst_record, "--observed", tmp_path / "grid.nc", "--out", tmp_path / "out.csv"]
    options = ["hindcast", *files, "--season", "Nov-Mar", "--from", "2010-10", "--to", "2010-10"]
    tidings(*options, "--site", "cities")
    found = pd.read_csv(tmp_path / "out.csv", index_col="site").observed
    winter = grid.tmean.sel(time=slice("2010-11", "2011-03")).mean("time")
    nairobi, mombasa = (
        winter.sel(lat=lat, lon=lon, method="nearest") for lat, lon in ((-1.29, 36.82), (-4.05, 39.67))
    )
    assert len(found) == 3 and found["Cities"] == pytest.approx(
        float(0.75 * nairobi + 0.25 * mombasa), abs=1e-4
    )
    assert "Did you mean Nairobi" in tidings(*options, "--site", "Typo", fails=True).err


def test_the_real_divisions_from_gistemp_follow_their_own_record(data):
    regions, first = read_regions(data / "cpc/divisions.geojson", "id"), Month.of(1990, 1)
    request = Request(first, regions=regions, only_regions=True)
    from_the_grid = read_observed(data / "observed/gistemp_2deg_clipped_1950-2020.nc", request)
    by_name = read_observed(data / "cpc/temperature.csv", request)
    assert from_the_grid.sites == by_name.sites and len(by_name.sites) == 102

    def anomalies(observed):
        table = pd.DataFrame(observed.at(first + np.arange(360)))
        return table - table.groupby(table.index % 12).transform("mean")

    correlations = anomalies(from_the_grid).corrwith(anomalies(by_name))
    assert correlations.median() > 0.95 and correlations.min() > 0.7
