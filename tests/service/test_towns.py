"""A town's forecast is for its weather station, and is verified there."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import world
from tidings import api
from tidings.concepts.months import Month
from tidings.errors import UnavailableError
from tidings.ingest import addresses
from tidings.service.polling import poll
from tidings.store.home import Home

GROUP = '[[groups]]\nname = "Demand"\nweights = { Chicago = 3, Detroit = 1 }'


def sites(*names, more=""):
    return "\n".join(f'[[sites]]\nname = "{name}"\n{more}' for name in names)


def measured(town, row):
    centre = Month.parse(row["centre"])
    temperatures, totals = zip(
        *(world.measured(town, month) for month in centre.plus(-1).through(centre + 1)), strict=True
    )
    return sum(totals) if row["predictand"] == "rainfall" else np.mean(temperatures)


@pytest.fixture
def backfill(tidings, sst_record):
    return lambda *options: tidings("backfill", "2021-01", "2021-02", "--sst", sst_record, *options)


@pytest.fixture
def reports(tmp_path):
    return world.write_climat(tmp_path / "CLIMAT_RAW.txt", "2021-01", "2021-12")


def test_a_town_has_its_stations_level_and_a_share_of_its_areas_signal(backfill, stored):
    backfill("--site", "Nairobi", "--site", "Lima", "--site", "Kenya", "--site", "0N_38E")
    first = ["--lead", 3, "--to", "2021-01"]
    (town,), (cell,) = (stored("--site", name, *first) for name in ("Nairobi", "0N_38E"))
    assert (town["station"], town["area"], cell["station"], cell["area"]) == ("WMO63740", None, None, None)
    assert town["temperature"] - town["departure"] == pytest.approx(
        world.station("Nairobi").normal[2:5].mean()
    )
    assert town["temperature_q90"] - town["temperature_q10"] == pytest.approx(town["q90"] - town["q10"])
    assert town["departure"] == pytest.approx(town["trend"] + town["ocean"] + town["land"], abs=1e-5)
    assert 0 < town["ocean"] / cell["ocean"] < 1 and town["sd"] > cell["sd"] and cell["temperature"] is None
    relevance = api.relevance("Nairobi", "2021-01", lead=3)
    assert float(relevance.sum()) + relevance.bias == pytest.approx(town["ocean"], abs=1e-4)

    rain = {row["site"]: row for row in stored("--predictand", "rainfall", *first)}
    assert rain["Lima"]["q90"] < 10 and rain["Lima"]["dry_season"]
    assert rain["Nairobi"]["sd"] > 1.3 * rain["Kenya"]["sd"] and rain["Nairobi"]["normal"] == "1991–2020"


@pytest.mark.long
def test_a_model_of_other_years_gives_the_same_kind_of_temperature(tidings, sst_record, tmp_path, stored):
    """A station's normal is brought to the model's years, so that no warming is counted twice."""
    world.gistemp("1960-01", "2020-12").sel(lat=slice(36, 48), lon=slice(-96, -80)).to_netcdf(
        tmp_path / "land.nc"
    )
    baselines = {}
    for normal in ("1961-1990", "1991-2020"):
        records = ["--sst", sst_record, "--observed", tmp_path / "land.nc"]
        tidings("train", *records, "--normal", normal, "--lead", 3, "--out", tmp_path / normal)
        tidings(
            "backfill",
            "2021-01",
            "2021-01",
            "--sst",
            sst_record,
            "--model",
            tmp_path / normal,
            "--site",
            "Chicago",
        )
        (row,) = stored("--model", tmp_path / normal, "--lead", 3)
        baselines[row["trend"]] = row["temperature"] - row["ocean"]
    assert np.ptp(list(baselines)) > 0.4 and np.ptp(list(baselines.values())) < 0.25


def test_a_place_with_no_station_is_given_under_its_areas_name(backfill, stored, tidings, configure):
    configure(sites("Nairobi", more="station = false"), sites("Kenya"))
    backfill()
    rain = ["--predictand", "rainfall", "--lead", 3, "--to", "2021-01"]
    country, town = stored(*rain)
    assert town["q50"] == country["q50"] and (town["area"], country["area"]) == ("Kenya", None)
    assert "Nairobi  Kenya " in tidings("forecasts", *rain).out
    assert "Nairobi" not in tidings("forecasts", *rain, "--format", "cpt").out
    assert stored("--site", "Nairobi")[0]["area"] == "the 4° cell around 0°N 38°E"


def test_the_scorecard_counts_a_forecast_once(backfill, tidings, configure, tmp_path):
    configure(sites("Nairobi", more="station = false"), sites("0N_38E"))
    backfill()
    world.gistemp("2021-01", "2021-12").to_netcdf(tmp_path / "land.nc")
    tidings("verify", "--observed", tmp_path / "land.nc")
    assert api.forecasts().observed.count() == 24
    assert api.scorecard().loc[("backfill", "Tidings", "hit_rate"), "count"] == 12


def test_a_town_whose_country_has_no_record_gets_its_usual_range(tidings, stored, sst_record):
    places = ["--site", "Port Moresby", "--site", "Aden"]
    page = tidings("run", "--sst", sst_record, "--month", "2021-01", *places).out.strip()
    rows = stored("--predictand", "rainfall")
    assert {(row["site"], row["has_signal"], row["ocean"], row["opportunity"]) for row in rows} == {
        ("Port Moresby", False, 0, False)
    }
    assert all(row["q10"] < row["q50"] == pytest.approx(row["normal_value"]) for row in rows)
    text = Path(page).read_text()
    assert "No signal: this is only the usual range" in text and "Rainfall: no forecast" in text
    assert (
        "No part of the ocean"
        in tidings("explain", "Port Moresby", "2021-01", "--predictand", "rainfall", fails=True).err
    )


def test_each_forecast_is_verified_against_what_it_is_for(
    database, backfill, tidings, stored, configure, reports, tmp_path
):
    configure(sites("Nairobi", "Chicago"), sites("Oslo", more="station = false"))
    backfill()
    world.gistemp("2021-01", "2021-12").to_netcdf(tmp_path / "land.nc")
    assert "name their reports with --stations" in tidings("verify", "--observed", tmp_path / "land.nc").out
    of_the_area = stored("--site", "Oslo")
    assert {row["site"] for row in stored() if row["observed"] is not None} == {"Oslo"}
    assert "Observed at stations: 44 new, 0 revised." in tidings("verify", "--stations", reports).out
    assert stored("--site", "Oslo") == of_the_area
    for row in stored("--site", "Nairobi", "--site", "Chicago"):
        actual = row["temperature"] - row["departure"] + row["observed"]
        assert actual == pytest.approx(measured(row["site"], row), abs=1e-5)
    for row in stored("--site", "Nairobi", "--predictand", "rainfall"):
        assert row["observed"] == measured("Nairobi", row)

    assert "0 new, 0 revised" in tidings("verify", "--stations", reports).out
    may = Month.of(2021, 5)
    reports.write_text(world.climat_line(may, "WMO63740", world.measured("Nairobi", may)[0] + 0.3))
    assert "0 new, 4 revised" in tidings("verify", "--stations", reports).out


def test_a_table_of_stations_verifies_too_and_a_wrong_one_is_refused(backfill, tidings, stored, tmp_path):
    backfill("--site", "Nairobi")
    months = world.span("2021-01", "2021-12")
    for at, name in enumerate(("temperature", "rain")):
        table = pd.DataFrame(
            {"month": map(str, months), "63740": [world.measured("Nairobi", one)[at] for one in months]}
        )
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    tidings("verify", "--stations", tmp_path / "rain.csv", fails=True)
    assert not any(row["observed"] for row in stored())
    tidings("verify", "--stations", tmp_path / "temperature.csv")
    tidings("verify", "--stations", tmp_path / "rain.csv", "--predictand", "rainfall", "--units", "mm")
    assert all(row["observed"] is not None for row in (*stored(), *stored("--predictand", "rainfall")))
    world.series("2021-01", "2021-12").to_csv(tmp_path / "others.csv")
    assert (
        "no report of a known station"
        in tidings("verify", "--stations", tmp_path / "others.csv", fails=True).err
    )


def test_a_new_station_holds_from_the_next_forecast(
    backfill, tidings, stored, configure, sst_record, reports
):
    configure(sites("Chicago"))
    backfill()
    configure(sites("Chicago", more='station = "WMO72530"'))
    assert (
        "changes from its next forecast on"
        in tidings("backfill", "2021-03", "2021-03", "--sst", sst_record).log
    )
    tidings("verify", "--stations", reports)
    rows = stored("--lead", 3)
    assert [(row["station"], row["observed"] is None) for row in rows] == [
        ("WMO72534", False), ("WMO72534", False), ("WMO72530", True)
    ]  # fmt: skip
    assert set(api.place("Chicago", "2021-01").station) == {"WMO72534"}


@pytest.mark.long
def test_the_service_fetches_each_month_once_and_a_silent_station_is_a_note(
    service, providers, stored, tidings, today
):
    providers.faults["stations"] = [None, b"<html>Busy</html>"]
    poll(Home())
    assert {row["centre"][-1] for row in stored("--window", 1) if row["observed"] is not None} == set("2456")
    providers.requests.clear()
    poll(Home())
    asked = [request.path[-6:-4] for request in providers.requests if request.route == "stations"]
    assert asked == ["03", "04", "05", "06"], "the damaged month, and the newest three"

    providers.reporting, providers.last = ["Oslo"], Month.of(2021, 12)
    today("2022-01-12")
    poll(Home())
    assert "No recent report of temperature from WMO72793 (Seattle)" in tidings("status").out
    providers.faults["stations"] = 503
    with pytest.raises(UnavailableError, match="CLIMAT_RAW"):
        poll(Home())


def test_dwd_is_asked_only_by_a_home_that_names_no_source(
    backfill, tidings, providers, configure, monkeypatch, today, tmp_path
):
    monkeypatch.setattr(addresses, "CLIMAT", f"{providers.url}/climat/")
    monkeypatch.setitem(addresses.OBSERVED, "temperature", (f"{providers.url}/gistemp.nc.gz",))
    today("2021-07-12")
    backfill()
    world.gistemp("2021-01", "2021-06").to_netcdf(tmp_path / "land.nc")
    tidings("verify", "--observed", tmp_path / "land.nc")
    tidings("verify", "--stations", world.write_climat(tmp_path / "one.txt", "2021-02", "2021-02"))
    configure(f'[sources]\nobserved = "{tmp_path}/land.nc"')
    tidings("verify")
    assert not providers.requests
    configure("")
    tidings("verify")
    assert {request.route for request in providers.requests} == {"observed", "stations"}


@pytest.mark.long
def test_a_group_takes_its_level_and_its_outcome_from_its_stations(
    tidings, stored, configure, sst_record, reports, tmp_path
):
    configure('seasons = ["Nov-Mar"]', sites("Chicago", "Detroit"), GROUP)
    world.gistemp("1980-01", "2020-12").sel(lat=slice(36, 48), lon=slice(-96, -80)).to_netcdf(
        tmp_path / "land.nc"
    )
    tidings("train", "--sst", sst_record, "--observed", tmp_path / "land.nc", "--out", tmp_path / "lakes")
    tidings("models", "use", tmp_path / "lakes")
    tidings("backfill", "2021-06", "2021-06", "--sst", sst_record)
    tidings("verify", "--stations", reports)
    for options in (
        ["--lead", 3],
        ["--lead", 3, "--predictand", "cdd"],
        ["--season", "Nov-Mar", "--predictand", "hdd"],
    ):
        chicago, group, detroit = stored(*options)
        assert group["station"] == "WMO72534*0.75+WMO72537*0.25" and group["area"] is None
        for row in (chicago, group, detroit):
            row["level"] = (
                row["temperature"] - row["departure"] if row["temperature"] else row["normal_value"]
            )
        assert group["level"] == pytest.approx(0.75 * chicago["level"] + 0.25 * detroit["level"], abs=1)
    assert 2500 < group["normal_value"] < 2900 and group["q90"] - group["q10"] > 400
    chicago, group, detroit = stored("--lead", 3)
    assert group["observed"] == pytest.approx(
        0.75 * chicago["observed"] + 0.25 * detroit["observed"], abs=1e-4
    )


def test_a_recipient_may_ask_for_degree_days(service, mail, home_path):
    with (home_path / "tidings.toml").open("a") as settings:
        settings.write('\n[[recipients]]\nemail = "desk@example.org"\ndegree_days = "HDD"\nunits = "F"\n')
    poll(Home())
    (desk,), (reader,) = (mail.to(f"{name}@example.org") for name in ("desk", "reader"))
    total = 1.8 * api.forecasts(predictand="hdd", first="2021-06", lead=3).q50.item()
    for kind in ("plain", "html"):
        words = desk.get_body([kind]).get_content().replace("\xa0", " ")
        assert f"Heating degree days from 65 °F, Aug–Oct 2021: about {total:,.0f} °F days (80% range" in words
        assert "egree days" not in reader.get_body([kind]).get_content()
