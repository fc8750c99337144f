from pathlib import Path

import pytest

from tests import world
from tests.models import shipped
from tidings import api

pytestmark = pytest.mark.usefixtures("database")


def test_ended_seasons_are_scored_and_revised(tidings, stored, sst_record, tmp_path, configure):
    configure('[[sites]]\nname = "Seattle"\nstation = false')
    land = world.gistemp("2021-01", "2021-08")
    land.to_netcdf(tmp_path / "land.nc")
    tidings("backfill", "2021-01", "2021-03", "--sst", sst_record)
    assert "6 new, 0 revised" in tidings("verify", "--observed", tmp_path / "land.nc").out
    assert all((row["observed"] is not None) == (row["centre"] <= "2021-07") for row in stored())
    first = stored("--lead", 3)[0]
    normal = shipped().statistics.climates[3].normal.isel(site=shipped().sites.index("48N_122W"), month=3)
    season = land.tempanomaly.sel(lat=48, lon=-122, time=slice("2021-03", "2021-05")).mean()
    assert first["observed"] == pytest.approx(float(season - normal), abs=0.006)

    assert "0 new, 0 revised" in tidings("verify", "--observed", tmp_path / "land.nc").out
    world.gistemp("2021-03", "2021-05", shift=0.25).to_netcdf(tmp_path / "revised.nc")
    assert "0 new, 1 revised" in tidings("verify", "--observed", tmp_path / "revised.nc").out
    assert stored("--lead", 3)[0] == first | {"observed": pytest.approx(first["observed"] + 0.25, abs=1e-4)}
    assert stored("--lead", 3)[1]["observed"] is not None


def test_each_model_is_scored_against_its_own_source(tidings, stored, sst_record, own_model, tmp_path):
    tidings("run", "--sst", sst_record, "--month", "2015-01")
    series = own_model.parent / "series.csv"
    assert "is verified against GISTEMP" in tidings("verify", "--observed", series, fails=True).err
    tidings("run", "--sst", sst_record, "--month", "2015-01", "--model", own_model)
    (world.series() + 1).to_csv(tmp_path / "other baseline.csv")
    tidings("verify", "--observed", tmp_path / "other baseline.csv", fails=True)
    tidings("verify", "--observed", series)
    assert {row["site"] for row in stored() if row["observed"] is not None} == set(world.series())


def test_the_record_leaves_out_training_months_and_keeps_live_apart(
    tidings, sst_record, own_model, today, tmp_path
):
    options = ["--sst", sst_record, "--model", own_model]
    today("2015-01-12")
    tidings("backfill", "2009-01", "2014-12", *options)
    today("2016-02-12")
    world.series(last="2016-01").to_csv(tmp_path / "series.csv")
    tidings("verify", "--observed", tmp_path / "series.csv")
    card = api.scorecard("Warm Bay")
    assert card.loc[("backfill", "Tidings", "hit_rate"), "count"] == 47 * 6
    assert card.loc[("live", "Tidings", "hit_rate"), "count"] == 6
    page = Path(tidings("run", "--month", "2016-01", *options).out.strip()).read_text()
    assert all(
        words in page
        for words in ("How earlier forecasts turned out", "Issued live", "Backfilled", "too few to judge")
    )
    earlier = Path(tidings("run", "--month", "2011-02", *options).out.strip()).read_text()
    assert "How earlier forecasts turned out" not in earlier


@pytest.fixture
def verify(tidings, stored, sst_record, own_model, tmp_path):
    """Verifies against a table, and returns what is then observed, by site and season."""
    tidings("backfill", "2015-01", "2015-06", "--sst", sst_record, "--model", own_model)

    def run(table, fails=False):
        table.to_csv(tmp_path / "series.csv")
        said = tidings("verify", "--observed", tmp_path / "series.csv", fails=fails)
        return {(row["site"], row["centre"]): row["observed"] for row in stored()}, said.err

    return run


@pytest.mark.parametrize("since", ["1960-01", "2015-05"])
def test_one_station_on_another_scale_overwrites_nothing_and_the_others_go_on(verify, since):
    before, _ = verify(world.series())
    table = world.series() + 0.1
    table.loc[since:, "Cool Cove"] = table.loc[since:, "Cool Cove"] * 1.8 + 25
    after, error = verify(table, fails=True)
    assert "Cool Cove in series.csv is" in error and "Check its units" in error
    for (site, centre), observed in before.items():
        assert after[site, centre] == pytest.approx(observed + (0 if site == "Cool Cove" else 0.1), abs=1e-4)


@pytest.mark.parametrize("sites", [["Warm Bay"], list(world.series())])
def test_a_value_that_the_source_blanks_is_removed(verify, sites):
    table = world.series(last="2015-09")
    before, _ = verify(table)
    table.loc["2015-09", sites] = None
    after, _ = verify(table)
    assert after == before | {(site, "2015-08"): None for site in sites} != before
