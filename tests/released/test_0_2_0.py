"""A home made by commit 6225ccd opens whole, on each kind of database, and its numbers do not change."""

import json
from itertools import product
from pathlib import Path

import feedparser
import pytest
from fastapi.testclient import TestClient

from tests import world
from tidings import api
from tidings.concepts.months import Month
from tidings.store.database import events
from tidings.store.home import Home
from tidings.web.app import create_app

SAID = json.loads((Path(__file__).with_name("0.2.0") / "said.json").read_bytes())
PERIODS = list(product(("temperature", "rainfall"), (3, 1)))
FROM_THE_FILE = ("p_warm", "p_above", "departure", "sd", "ocean", "land", "q10", "q90", "opportunity")


@pytest.fixture(autouse=True)
def frozen_home(unpack, database, today):
    unpack("0.2.0", database)
    today("2022-05-15")


def key(row):
    return tuple(row[name] for name in ("predictand", "window", "sst_month", "site", "lead", "revision"))


@pytest.fixture
def every_row(stored):
    def read(*options):
        queries = (("--predictand", predictand, "--window", window) for predictand, window in PERIODS)
        return {key(row): row for query in queries for row in stored("--all", *query, *options)}

    return read


def test_every_stored_forecast_is_as_it_was(every_row):
    rows = every_row()
    assert len(rows) == len(SAID["forecasts"]) == 217
    for before in SAID["forecasts"]:
        expected = before | {"issued_at": before["issued_at"].replace(" ", "T")}
        assert {name: rows[key(before)][name] for name in before} == pytest.approx(expected, abs=1e-9)
    assert list(next(iter(rows.values())))[: len(before)] == list(before), "the columns keep their order"
    assert {row["state"] for row in rows.values()} == {"issued", "withdrawn", "trial"}
    assert {key(row)[:2] for row in rows.values() if row["observed"] is not None} == set(PERIODS)


def test_its_towns_are_shown_as_their_areas_and_no_station_verifies_them(every_row, tidings, tmp_path, today):
    before = every_row("--site", "Nairobi")
    assert {(row["station"], row["area"]) for row in before.values()} == {
        (None, "the 4° cell around 0°N 38°E"),
        (None, "the 10° cell around 5°S 35°E"),
    }
    today("2023-06-15")
    tidings("verify", "--stations", world.write_climat(tmp_path / "reports.txt", "2022-01", "2023-05"))
    assert every_row("--site", "Nairobi") == before
    page = TestClient(create_app(Home(), local_only=False)).get("/place?site=Nairobi").text
    assert "Temperature in the 4° cell around 0°N 38°E" in page and "WMO63740" not in page
    tidings("sites", "forget", "Nairobi")
    assert {row["station"] for row in every_row("--site", "Nairobi").values()} == {"WMO63740"}


def test_its_forecast_files_give_a_new_site_the_same_numbers(every_row, home_path):
    files = {path: path.read_bytes() for path in home_path.glob("[gmr]*/*/*")}
    with (home_path / "tidings.toml").open("a") as settings:
        settings.write('[[sites]]\nname = "Twin"\nlat = -1.28\nlon = 36.82\nstation = false\n')
    rows = every_row("--site", "Twin")
    nairobi = [row for row in SAID["forecasts"] if row["site"] == "Nairobi"]
    assert len(rows) == len(nairobi)
    for before in nairobi:
        twin = rows[key(before | {"site": "Twin"})]
        for name in (*FROM_THE_FILE, "observed"):
            assert twin[name] == pytest.approx(before[name], abs=1e-5)
    assert len(files) == 28 and {path: path.read_bytes() for path in files} == files


@pytest.mark.parametrize(("forecast", "total"), SAID["relevance"].items())
def test_it_explains(forecast, total):
    """Revision 3 of temperature is from a starter model that is no longer shipped."""
    predictand, revision = forecast.split()
    relevance = api.relevance("Seattle", "2022-04", predictand=predictand, revision=int(revision))
    assert float(relevance.sum()) == pytest.approx(total, rel=1e-4)


def test_it_verifies_further_and_keeps_what_it_had(tidings, every_row, tmp_path, today):
    today("2023-01-15")
    world.precl("2022-05", "2022-12").to_netcdf(tmp_path / "rain.nc")
    assert ", 0 revised" in tidings("verify", "--observed", tmp_path / "rain.nc").out
    rows = every_row()
    known = [row for row in SAID["forecasts"] if row["observed"] is not None]
    assert [rows[key(row)]["observed"] for row in known] == pytest.approx([row["observed"] for row in known])
    assert rows["rainfall", 3, "2022-04", "Nairobi", 3, 2]["observed"] > 0


def test_its_revisions_become_events(home_path):
    histories = events.by_month(Home().database, Month.of(2022, 3))
    assert {
        (str(month), predictand): [(event.kind, event.revision) for event in history]
        for month, own in histories.items()
        for predictand, history in own.items()
    } == {
        ("2022-03", "temperature"): [("issued", 1)],
        ("2022-03", "rainfall"): [("issued", 1), ("withdrawn", 1)],
        ("2022-04", "temperature"): [("issued", 1), ("corrected", 2)],
        ("2022-04", "rainfall"): [("issued", 1), ("corrected", 2)],
    }


def test_its_archive_tells_of_a_withdrawal_and_its_undoing(tidings, home_path):
    tidings("withdraw", "2022-04", "--reason", "A test")
    page = (home_path / "bulletins/2022-04-r2.html").read_text()
    assert "Do not use this outlook" in page and "plan on" not in page
    tidings("release", "2022-04", "--revision", 2)
    assert "Do not use this outlook" not in (home_path / "bulletins/2022-04-r2.html").read_text()
    entries = feedparser.parse((home_path / "bulletins/feed.xml").read_bytes()).entries
    assert [entry.title.partition(":")[0] for entry in entries[:2]] == ["Restored", "Rainfall withdrawn"]
