"""A home made by release 0.3.0 opens whole, on each kind of database, and its numbers do not change."""

import json
from itertools import product
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from tests import world
from tidings import api
from tidings.store.home import Home
from tidings.web.app import create_app

SAID = json.loads((Path(__file__).with_name("0.3.0") / "said.json").read_bytes())
PERIODS = [{"window": 3}, {"window": 1}, {"season": "Oct-Jan"}]
FROM_THE_FILE = ("p_warm", "departure", "sd", "ocean", "land", "guidance", "q10", "q90", "observed")


@pytest.fixture(autouse=True)
def frozen_home(unpack, database, today):
    unpack("0.3.0", database)
    today("2022-09-15")


def key(row):
    return tuple(row[name] for name in ("predictand", "window", "sst_month", "site", "lead", "revision"))


def records(table):
    return json.loads(table.to_json(orient="records", date_format="iso"))


def every_row(*site):
    return {
        key(row): row
        for predictand, period in product(("temperature", "rainfall"), PERIODS)
        for row in records(api.forecasts(*site, predictand=predictand, all_revisions=True, **period))
    }


def assert_as_said(rows, said):
    assert len(rows) == len(said) > 0
    for now, before in zip(rows, said, strict=True):
        assert {name: now[name] for name in before} == pytest.approx(before, abs=1e-9)


def test_every_stored_forecast_and_trigger_is_as_it_was():
    rows = list(every_row().values())
    assert_as_said(rows, SAID["forecasts"])
    assert_as_said(records(api.triggers()), SAID["triggers"])
    assert {row["site"] for row in rows} == {"Nairobi", "Nakuru", "Highlands", "Lakes"}
    assert {row["guided_by"] for row in rows} == {None, "alpha"}
    assert {row["station"] for row in rows if row["observed"] is not None} == {None, "WMO63740"}


def test_its_files_give_a_forgotten_site_its_numbers_again(tidings):
    tidings("sites", "forget", "Nairobi")
    rows = every_row("Nairobi")
    said = [row for row in SAID["forecasts"] if row["site"] == "Nairobi"]
    assert_as_said(
        [rows[key(row)] for row in said], [{name: row[name] for name in FROM_THE_FILE} for row in said]
    )


@pytest.mark.parametrize(("predictand", "total"), SAID["relevance"].items())
def test_it_explains(predictand, total):
    relevance = api.relevance("Lakes", "2022-08", predictand=predictand, lead=3)
    assert float(relevance.sum()) == pytest.approx(total, rel=1e-4)


def test_its_models_forecast_another_month_and_its_pages_open(tidings, tmp_path, today):
    today("2022-10-15")
    tidings("run", "--sst", world.write_sst(tmp_path / "sst.nc", "2022-09"))
    assert set(api.forecasts("Highlands", season="Oct-Jan").sst_month) == {
        "2022-04",
        "2022-07",
        "2022-08",
        "2022-09",
    }
    client = TestClient(create_app(Home(), local_only=False))
    for path in ("/", "/place?site=Highlands", "/triggers", "/bulletin?month=2022-08", "/scorecard"):
        assert client.get(path).status_code == 200
