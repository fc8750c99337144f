"""Single months, daily maxima, and a user's own grid, each through the whole service."""

from pathlib import Path

import pytest
import xarray as xr
from fastapi.testclient import TestClient

from tests import world
from tidings import api
from tidings.cli import main
from tidings.concepts.predictands import PREDICTANDS
from tidings.errors import UnavailableError
from tidings.service.polling import poll
from tidings.store.home import Home
from tidings.web.app import create_app

NAIROBI = '[[sites]]\nname = "Nairobi"\nlat = -1.29\nlon = 36.82'


@pytest.fixture(scope="module")
def tmax(sst_record, tmp_path_factory):
    """A model of daily maxima on a half-degree grid. Its observations, to June 2021, are beside it."""
    folder = tmp_path_factory.mktemp("tmax")
    world.national_grid("1985-01", "2021-06", variable="tasmax").to_netcdf(folder / "grid.nc")
    files = [
        "--sst",
        sst_record,
        "--observed",
        folder / "grid.nc",
        "--home",
        folder,
        "--out",
        folder / "highs",
    ]
    assert not main(["train", "--predictand", "tmax", "--until", "2020-12", *map(str, files)])
    return folder / "highs"


@pytest.fixture
def both(database, service, tidings, tmax, home_path):
    with (home_path / "tidings.toml").open("a") as settings:
        settings.write(f'\n{NAIROBI}\n[predictands.tmax]\nobserved = "{tmax.parent}/grid.nc"\n')
    tidings("models", "use", tmax)


def test_single_months_are_stored_verified_and_exported(service, stored, tidings, database):
    poll(Home())
    months = stored("--window", 1, "--from", "2021-02", "--to", "2021-02")
    assert [row["season"] for row in months] == ["March 2021", "April 2021", "May 2021"]
    season = stored("--from", "2021-02", "--to", "2021-02", "--lead", 2)[0]
    assert season["observed"] == pytest.approx(sum(row["observed"] for row in months) / 3, abs=0.02)
    assert min(row["sd"] for row in months) > season["sd"]
    cell = api.grid("2021-02", window=1).sel(lat=48, lon=238)
    assert cell.p_warm.values == pytest.approx(api.place("48N_122W", "2021-02", window=1).p_warm, abs=1e-6)
    assert api.scorecard(window=1).loc[("backfill", "Tidings", "hit_rate"), "count"] == 12
    assert "Seattle, July 2021" in tidings("explain", "Seattle", "2021-06", "--window", 1).log
    assert (
        "leads of months run from 1 to 3" in tidings("forecasts", "--window", 1, "--lead", 5, fails=True).err
    )
    with Home().database.reading() as connection:
        counts = [
            connection.exec_driver_sql(f"SELECT COUNT(*) FROM {view}").scalar()
            for view in ("forecast_view", "all_forecasts_view")
        ]
    assert counts == [6 * 6, 2 * 6 * 9]


def test_tmax_lives_beside_temperature_in_one_message(both, stored, mail, tidings, database):
    poll(Home())
    poll(Home())
    mean, highs = stored("--lead", 3), stored("--lead", 3, "--predictand", "tmax")
    assert [{row["model"].split("-")[0] for row in rows} for rows in (mean, highs)] == [{"global"}, {"highs"}]
    assert len(mean) == len(highs) == 6 and highs[0]["observed"] is not None
    assert highs[-1]["cell"] == "the 0.5° cell around 1.25°S 36.75°E, centred 10 km away"
    (message,) = mail.to("reader@example.org")
    page = message.get_body(["html"]).get_content()
    assert "Nairobi: temperature" in page and "Nairobi: daily maximum temperature" in page
    assert tidings("models", "list").out.count("*") == 3
    tidings("status")
    client = TestClient(create_app(Home()), base_url="http://localhost")
    for link in (
        "/",
        "/place?at=2,38",
        "/pictures/world.png?window=1",
        "/history?site=Nairobi",
        "/bulletin",
        "/scorecard",
    ):
        assert client.get(f"{link}{'&' if '?' in link else '?'}predictand=tmax").status_code == 200, link


def test_one_predictand_is_withdrawn_and_the_other_stands(both, tidings, stored, mail, home_path):
    poll(Home())
    tidings("withdraw", "2021-06", "--predictand", "tmax", "--reason", "A faulty grid")
    poll(Home())
    assert (
        "do not use the daily maximum temperature outlook" in mail.to("reader@example.org")[1].get_content()
    )
    assert "Daily maximum" not in (home_path / "bulletins/2021-06.html").read_text()
    assert stored("--from", "2021-06") and not stored("--from", "2021-06", "--predictand", "tmax")


def test_a_damaged_model_of_one_predictand_stops_no_other(both, mail, home_path):
    next(home_path.glob("models/highs-*/network.onnx")).write_bytes(b"")
    with pytest.raises(UnavailableError, match="damaged"):
        poll(Home())
    assert len(mail.to("reader@example.org")) == 1


def test_a_setting_turns_a_predictand_off(both, home_path, stored):
    with (home_path / "tidings.toml").open("a") as settings:
        settings.write("enabled = false")
    poll(Home())
    assert stored() and not stored("--predictand", "tmax")


def test_a_users_grid_keeps_its_cells(tidings, tmax, sst_record, home_path):
    options = ["--sst", sst_record, "--month", "2021-06", "--model", tmax]
    assert (
        "over the whole area"
        in Path(tidings("run", *options, "--site", "Voi=-3.39,38.56").out.strip()).read_text()
    )
    grid = api.grid(predictand="tmax")
    assert (grid.sizes["lat"], grid.sizes["lon"], grid.sizes["sst_lon"]) == (20, 14, 90)
    assert grid.p_warm.sel(lead=3).count() > 260
    assert xr.corr(grid.ocean.sel(lead=3).mean("lat"), grid.lon) * world.nino(12 * 2021 + 5) > 0
    assert "no record there" in tidings("run", *options, "--site", "Astana=51.2,71.4", fails=True).err


def test_a_grid_past_the_limit_is_refused(tidings, sst_record, tmp_path):
    world.national_grid("2000-01", "2000-02", lat=(0, 17), lon=(10, 27), step=0.1).to_netcdf(
        tmp_path / "fine.nc"
    )
    files = ["--sst", sst_record, "--observed", tmp_path / "fine.nc", "--out", tmp_path / "fine"]
    assert "28,900 cells of land, and the limit is 25,000" in tidings("train", *files, fails=True).err


def test_a_pinned_model_that_is_lost_stops_no_other_predictand(service, home_path, mail):
    settings = home_path / "tidings.toml"
    settings.write_text(f'model = "lost"\n{settings.read_text()}')
    with pytest.raises(UnavailableError, match="lost"):
        poll(Home())
    (message,) = mail.to("reader@example.org")
    assert "Rainfall" in message.get_body(["plain"]).get_content()


def test_a_predictand_that_cannot_be_verified_is_not_hidden_by_another(both, providers, tidings, stored):
    providers.faults["observed"] = world.as_bytes(world.gistemp("2021-01", "2021-06"))
    with pytest.raises(UnavailableError, match="is cut off"):
        poll(Home())
    assert stored("--predictand", "tmax")[0]["observed"] is not None


def test_a_notice_names_the_predictand_that_it_holds_for(tidings, rain_model, sst_record):
    tidings("models", "use", rain_model)
    page = Path(tidings("run", "--sst", sst_record, "--month", "2019-06").out.strip()).read_text()
    assert "Temperature: Not a true forecast." in page and "Rainfall: A backfill." in page


def test_with_every_predictand_off_a_run_says_so(tidings, configure, sst_record):
    configure("[predictands.temperature]\nenabled = false\n[predictands.rainfall]\nenabled = false")
    assert "turns every predictand off" in tidings("run", "--sst", sst_record, fails=True).err


def test_tmax_takes_the_units_of_the_file_that_it_shares(configure):
    configure('[sources]\nobserved = "all.csv"\nobserved_units = "F"\nobserved_variable = "tavg"')
    own = Home().settings.observations_of(PREDICTANDS["tmax"])
    assert (own.observed, own.observed_units, own.observed_variable) == ("all.csv", "F", None)


def test_a_trial_of_another_predictand_does_not_fail_the_poll(service, tidings, tmax):
    tidings("run", "--model", tmax, "--site", "Nairobi", "--observed", tmax.parent / "grid.nc")
    assert "Observed seasons" in poll(Home())
