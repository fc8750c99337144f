"""Damaged SST is refused with its cause, and no real month is refused or held."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests import world
from tidings.concepts.months import Month
from tidings.errors import InputError
from tidings.forecast.card import read_card
from tidings.forecast.model import load_model
from tidings.ingest.records import SstMonth, fetch_month
from tidings.ingest.sst.files import SstFiles
from tidings.ingest.sst.source import SAMPLE


@pytest.fixture
def sample():
    """The 16 real months of the demo."""
    return xr.load_dataset(SAMPLE).drop_encoding()


@pytest.fixture
def read(tmp_path):
    def every_month(dataset):
        dataset.to_netcdf(tmp_path / "sst.nc")
        source = SstFiles(tmp_path / "sst.nc")
        return list(source.read(source.months()))

    return every_month


def box(dataset, south, north, west, east):
    return (dataset.lat >= south) & (dataset.lat <= north) & (dataset.lon >= west) & (dataset.lon <= east)


def changed(dataset, where, values):
    sst = dataset.sst.where(~where | dataset.sst.isnull(), values).assign_attrs(dataset.sst.attrs)
    return dataset.assign(sst=sst)


DAMAGE = {
    "no Niño-3.4": (lambda d: changed(d, box(d, -5, 5, 190, 240), np.nan), "missing.*El Niño region"),
    "no equatorial Pacific": (lambda d: changed(d, box(d, -10, 10, 150, 280), np.nan), "missing"),
    "no North Atlantic": (lambda d: changed(d, box(d, 32, 60, 300, 350), np.nan), "open sea.*missing"),
    "a column of zeros": (lambda d: changed(d, box(d, -90, 90, 2, 2), 0), "zeros in a stripe along 2°E"),
    "three zeros": (lambda d: changed(d, box(d, 0, 0, 200, 211), 0), "zeros in warm water"),
    "a box of zeros": (lambda d: changed(d, box(d, -12, -5, 250, 270), 0), "zeros in warm water"),
    "a cold box": (
        lambda d: changed(d, box(d, -12, -5, 250, 270), d.sst - 5),
        "colder than the cells around",
    ),
    "one hot cell": (lambda d: changed(d, box(d, 40, 40, 202, 202), d.sst + 9), "40°N 158°W.*warmer"),
    "a warm Indian Ocean": (
        lambda d: changed(d, box(d, -30, 25, 40, 110), d.sst + 2),
        "Indian Ocean.*too warm",
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_refused_in_every_month(sample, read, damage):
    spoil, cause = DAMAGE[damage]
    results = read(spoil(sample))
    assert len(results) == 16
    for result in results:
        with pytest.raises(InputError, match=cause):
            raise result


@pytest.mark.parametrize("shift", [-2, -1, 1, 2, 6])
def test_a_map_under_another_months_label_is_refused(sample, read, shift):
    results = read(sample.assign_coords(time=sample.indexes["time"] + pd.DateOffset(months=shift)))
    assert all("wrong month" in str(result) for result in results)
    assert "looks like January" in str(results[0])


@pytest.mark.parametrize(("value", "cause"), [(0, "zeros in warm water"), (1, "is 1.0 °C, where about")])
def test_three_wild_points_do_not_hide_in_their_4_degree_means(read, value, cause):
    fine = world.sst_dataset([Month.of(2021, 6)], fine=True)
    fine.sst.loc[{"lat": 0.5, "lon": [200.5, 210.5, 220.5]}] = value
    assert cause in str(read(fine)[0])


def test_last_years_map_served_again_is_refused(tidings, tmp_path):
    june = world.sst_dataset([Month.of(2021, 6)])
    june.to_netcdf(tmp_path / "first.nc")
    june.assign_coords(time=pd.to_datetime(["2022-06-01"])).to_netcdf(tmp_path / "again.nc")
    tidings("run", "--sst", tmp_path / "first.nc")
    assert "a copy of that of 2021-06" in tidings("run", "--sst", tmp_path / "again.nc", fails=True).err


@pytest.mark.parametrize("month", ["2021-07", "2030-01"])
def test_a_month_that_has_not_ended_is_refused(tidings, stored, today, tmp_path, month):
    today("2021-07-20")
    error = tidings("run", "--sst", world.write_sst(tmp_path / "sst.nc", month), fails=True).err
    assert "in the future" in error and stored("--all") == []


@pytest.mark.parametrize(
    "said",
    [
        {"title": "Daily sea surface temperature"},
        {"time_coverage_start": "2021-06-01T00:00:00Z", "time_coverage_end": "2021-06-01T23:59:59Z"},
        {"time_coverage_duration": "P1D"},
        {"frequency": "day"},
        None,
    ],
)
def test_a_daily_map_is_refused(read, said):
    day = world.sst_dataset([Month.of(2021, 6)]).assign_attrs(said or {})
    if said is None:
        day = day.assign_coords(time=("time", [0.5], {"units": "days since 2021-06-01", "bounds": "edges"}))
        day["edges"] = ("time", "end"), [[0.0, 1.0]]
    with pytest.raises(InputError, match="daily map"):
        read(day)


def untitled(month="2021-06"):
    """At 2°, as ERSST is, so that its land mask is not COBE-SST2's."""
    fine = world.sst_dataset(world.span(month, "2021-06"), fine=True, product=None, el_nino=None)
    return fine.isel(lat=slice(None, None, 2), lon=slice(None, None, 2))


@pytest.mark.parametrize(
    ("dataset", "product"),
    [
        (untitled(), "an unnamed product (90 × 180 points"),
        (world.sst_dataset([Month.of(2021, 6)], product=None).assign_attrs(GRIB_centre="ecmf"), "an ECMWF"),
    ],
)
def test_an_untitled_product_raises_no_flags(tidings, stored, tmp_path, dataset, product):
    dataset.to_netcdf(tmp_path / "sst.nc")
    tidings("run", "--sst", tmp_path / "sst.nc", "--site", "Quito=-0.2,-78.5")
    assert all(product in row["withheld"] and row["state"] == "trial" for row in stored()) and stored()


def test_a_model_of_an_untitled_product_knows_it_again(tidings, stored, tmp_path):
    untitled("1995-01").to_netcdf(tmp_path / "sst.nc")
    world.series().to_csv(tmp_path / "series.csv")
    files = ["--sst", tmp_path / "sst.nc", "--observed", tmp_path / "series.csv"]
    tidings("train", *files, "--lead", 3, "--out", tmp_path / "mine")
    tidings("models", "use", tmp_path / "mine")
    tidings("run", "--sst", tmp_path / "sst.nc")
    assert {(row["state"], row["withheld"]) for row in stored()} == {("issued", None)}


@pytest.mark.parametrize("where", [(-90, 90, 0, 360), (-30, 25, 40, 110), (-12, -5, 250, 270)])
def test_a_damaged_month_does_not_widen_a_models_range(tidings, own_model, sst_record, tmp_path, where):
    sst = xr.load_dataset(sst_record, decode_coords=False).drop_encoding()
    spoiled = box(sst, *where) & (sst.time == np.datetime64("1990-05-01"))
    changed(sst, spoiled, sst.sst + (2 if where[0] < -20 else -20)).to_netcdf(tmp_path / "sst.nc")
    files = ["--sst", tmp_path / "sst.nc", "--observed", own_model.parent / "series.csv"]
    log = tidings("train", *files, "--until", "2010-12", "--lead", 3, "--out", tmp_path / "mine").log
    assert "Left out" in log and "1990-05" in log and read_card(tmp_path / "mine").trained_until == "2010-12"
    ranges = [load_model(folder).statistics.ocean.extent for folder in (tmp_path / "mine", own_model)]
    np.testing.assert_allclose(*ranges, atol=0.02)


@pytest.mark.parametrize("model", ["global", "seattle"])
@pytest.mark.parametrize("warming", [0, 0.6])
def test_the_sample_is_issued_even_when_warmer(tidings, stored, sample, tmp_path, model, warming):
    changed(sample, box(sample, -90, 90, 0, 360), sample.sst + warming).to_netcdf(tmp_path / "sst.nc")
    tidings("models", "use", model)
    tidings("backfill", "2021-01", "2022-04", "--sst", tmp_path / "sst.nc")
    assert [(row["state"], row["withheld"]) for row in stored("--lead", 3)] == [("issued", None)] * 16


@pytest.mark.long
def test_no_real_month_is_refused_held_or_left_out_of_training(tidings, stored, data, tmp_path):
    """Each model is used for the 15 years in which `status` calls it sound."""
    spliced = data / "sst/cobe2_ersst_4deg_1950-2022.nc"
    files = ["--sst", spliced, "--observed", data / "skill/pnw.csv", "--lead", 3]
    assert "Left out" not in tidings("train", *files, "--out", tmp_path / "pnw").log
    for year, first in ((1994, "1950-01"), (2007, "2010-01")):
        tidings("train", *files, "--until", f"{year}-12", "--out", tmp_path / str(year))
        tidings("models", "use", tmp_path / str(year))
        tidings("backfill", first, f"{year + 15}-12", "--sst", spliced)
    assert [row["state"] for row in stored()] == ["issued"] * 876
    native = SstFiles(data / "sst/cobe2")
    assert [type(result) for result in native.read(native.months())] == [SstMonth] * 720


def test_the_awkward_files(data):
    def product(name):
        return fetch_month(SstFiles(data / f"awkward/sst_{name}.nc"), Month.of(2009, 12)).products

    assert product("plain") == ("COBE-SST2",) and product("reanalysis_untitled") == ("an ECMWF product",)
    for name, cause in {"seam_zeros": "stripe", "one_day": "daily", "seam_absent": "one longitude"}.items():
        with pytest.raises(InputError, match=cause):
            product(name)
