"""Temperatures as a thermometer shows them, and degree days, through each interface."""

import io
import shutil

import numpy as np
import openpyxl
import pytest
from fastapi.testclient import TestClient

from tests import world
from tidings import api
from tidings.cli import main
from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.concepts.predictands import COOLING, HEATING, DegreeDays
from tidings.forecast.degree_days import Curve
from tidings.forecast.site_forecast import DECILES
from tidings.store.home import Home
from tidings.web.app import create_app

pytestmark = pytest.mark.xdist_group("winter")
WINTER = ["--site", "Chicago", "--lead", 3]


@pytest.fixture(scope="module")
def winter(tmp_path_factory, sst_record):
    """December to February at lead 3, for a town with a station and one without."""
    home = tmp_path_factory.mktemp("winter")
    options = ["--sst", sst_record, "--site", "Chicago", "--site", "Aden", "--home", home]
    assert not main(["backfill", "2021-10", "2021-10", *map(str, options)])
    return home


@pytest.fixture(autouse=True)
def own_copy(winter, home_path):
    shutil.copytree(winter, home_path)


@pytest.fixture
def web():
    return lambda path, **options: TestClient(create_app(Home(), local_only=False)).get(path, **options)


def test_a_threshold_is_stated_both_ways(stored, tidings):
    (row,) = stored(*WINTER, "--below", "15F", "--actual")
    normal = row["temperature"] - row["departure"]
    assert row["chance_below"] < 0.01 and row["below_actual"] == pytest.approx(-9.444444)
    assert row["below"] == pytest.approx(-9.444444 - normal, abs=1e-5)
    assert row["below_in_words"] == f"below 15 °F, which is {1.8 * normal + 17:.1f} °F under the normal"
    assert row["below_in_words"] in tidings("forecasts", *WINTER, "--below", "15F", "--actual").out
    (same,) = stored(*WINTER, f"--below={row['below']}")
    assert same["chance_below"] == pytest.approx(row["chance_below"], abs=1e-6)
    assert same["below_in_words"].endswith("under the normal, which is −9.4 °C")
    assert stored(*WINTER, f"--above={row['temperature_q90']}", "--actual")[0][
        "chance_above"
    ] == pytest.approx(0.1, abs=1e-5)
    assert stored(*WINTER, "--above", "+5")[0]["above"] == 5
    assert (
        api.forecasts("Chicago", lead=3, below="15F", actual=True).chance_below.item() == row["chance_below"]
    )
    assert api.forecasts("Chicago", lead=3, above=5, actual=False).above.item() == 5


def test_a_temperature_has_no_chance_where_the_normal_is_unknown(stored):
    (row,) = stored("--site", "Aden", "--lead", 3, "--above", 25, "--actual")
    assert row["chance_above"] is None and "normal is not known" in row["above_in_words"]


@pytest.mark.parametrize(
    ("settings", "options", "words"),
    [
        ("", ["--above", 85, "--actual"], "Give the unit, as in 85F"),
        ('units = "F"', ["--below", 15, "--actual"], "Write 15F or 15C"),
        ('units = "F"', ["--predictand", "hdd", "--above", 3000], "Write 3000F or 3000C"),
        ("", ["--predictand", "hdd", "--base", 65], "such as 18C or 65F"),
        ("", ["--base", "18C"], "Only degree days have a base"),
        ("", ["--predictand", "hdd", "--site", "Aden"], "this forecast for Aden is for the 4° cell"),
    ],
)
def test_what_cannot_be_meant(tidings, configure, settings, options, words):
    configure(settings)
    assert words in tidings("forecasts", *options, fails=True).err


def test_the_web_view_asks_which_is_meant(web):
    page = web("/api/forecasts.csv?site=Chicago&below=15F", headers={"accept": "text/html"})
    assert (
        page.status_code == 400 and "below=15F&amp;actual=true" in page.text and "actual=false" in page.text
    )
    assert "actual=true" in web("/api/forecasts?below=15F").json()["detail"]
    assert web("/api/forecasts?site=Chicago&lead=3&below=15F&actual=true").json()[0]["chance_below"] < 0.01


def test_a_workbook_opens_on_a_sheet_for_a_person(tidings, stored, configure, tmp_path, web):
    configure('units = "F"')
    tidings("forecasts", "--lead", 3, "--out", tmp_path / "winter.xlsx")
    book = openpyxl.load_workbook(tmp_path / "winter.xlsx")
    titles, *rows = book.active.values
    aden, chicago = (dict(zip(titles, row, strict=True)) for row in rows)
    (row,) = stored(*WINTER)
    shown = [chicago[title] for title in ("Expected", "Low (80% range)", "High (80% range)")]
    assert shown == [round(1.8 * row[f"temperature{end}"] + 32, 1) for end in ("", "_q10", "_q90")]
    assert (chicago["Units"], chicago["Chance warmer"]) == ("°F", row["p_above"])
    assert (aden["Units"], aden["Forecast for"]) == ("°F from normal", "the 4° cell around 12°N 46°E")
    assert set(row) == set(next(book["Forecasts"].values)) < set(dict(book["About"].values))

    book = openpyxl.load_workbook(io.BytesIO(web("/api/forecasts.xlsx?predictand=hdd&lead=3").content))
    ((place, season, expected, *_, unit),) = (row[:7] for row in list(book.active.values)[1:])
    total = stored(*WINTER, "--predictand", "hdd")[0]["q50"]
    assert (place, season, expected, unit) == ("Chicago", row["season"], round(1.8 * total), "°F days")


def test_degree_days_follow_from_the_temperature(stored, configure, web):
    (warmth,), (heating,) = stored(*WINTER), stored(*WINTER, "--predictand", "hdd")
    assert (heating["units"], heating["temperature"], heating["p_above"]) == (
        "°C days",
        None,
        warmth["p_below"],
    )
    # No day of a Chicago winter comes near the base.
    assert heating["q10"] == pytest.approx(90 * (55 / 3 - warmth["temperature_q90"]), abs=2)
    assert heating["q50"] == pytest.approx(sum(heating[name] for name in ("normal_value", "trend", "ocean")))
    for name, share in DECILES.items():
        (row,) = stored(*WINTER, "--predictand", "hdd", f"--below={1.8 * heating[name]} F days")
        assert row["chance_below"] == pytest.approx(share, abs=0.005)
    months = stored("--site", "Chicago", "--window", 1, "--predictand", "hdd")
    assert heating["sd"] > 1.1 * np.linalg.norm([row["sd"] for row in months]), (
        "its months are not independent"
    )

    (lower,) = stored(*WINTER, "--predictand", "hdd", "--base", "60F")
    assert heating["q50"] - lower["q50"] == pytest.approx(90 * 5 / 1.8, abs=3)
    assert api.place("Chicago", predictand="hdd", base="60F").q50[1] == lower["q50"]
    assert web("/api/place?site=Chicago&predictand=hdd&base=60F").json()[1]["q50"] == lower["q50"]
    assert f"{lower['q50']:,.0f} <span" in web("/place?site=Chicago&base=60F").text
    configure('base = "60F"')
    assert stored(*WINTER, "--predictand", "hdd") == [lower]
    assert f"{lower['q50']:,.0f} <span" in web("/history?site=Chicago&predictand=hdd").text
    assert web("/pictures/history.png?site=Chicago&predictand=hdd").status_code == 200
    assert "no model or map" in web("/?predictand=hdd").text


def test_a_sites_own_normals_come_first(stored, configure):
    (before,) = stored(*WINTER, "--predictand", "hdd")
    configure(f'[[sites]]\nname = "Chicago"\nnormals = {(world.station("Chicago").normal + 1).tolist()}')
    assert stored(*WINTER, "--predictand", "hdd")[0]["q50"] == pytest.approx(before["q50"] - 90, abs=2)


@pytest.mark.parametrize("predictand", [HEATING, COOLING])
def test_the_formula_gives_the_mean_of_simulated_days(predictand):
    random = np.random.default_rng(0)
    station = world.station("Chicago")
    for month in world.span("2024-01", "2024-12"):
        mean = station.normal[month % 12] + random.normal(0, 2)
        days = random.normal(
            mean, station.daily_sd[month % 12], (4000, (month.plus(1).day() - month.day()).days)
        )
        total = ((days - 18) * (-1 if predictand == HEATING else 1)).clip(0).sum(1).mean()
        curve = Curve(station, Period(Month(month), 1), DegreeDays(predictand, 18))
        assert curve(mean) == pytest.approx(total, abs=1.5)
        assert total < 1 or curve.temperature_for(float(curve(mean))) == pytest.approx(mean)
