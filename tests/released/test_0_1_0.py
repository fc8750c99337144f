"""A home made by commit 494417f opens whole, on each kind of database, and its numbers do not change."""

import json
from pathlib import Path

import pytest

from tests import world
from tidings import api

FROZEN = Path(__file__).with_name("0.1.0")
SAID = json.loads((FROZEN / "said.json").read_bytes())
NUMBERS = ("p_warm", "p_below", "p_near", "p_above", "departure", "sd", "trend", "ocean", "opportunity")


@pytest.fixture(autouse=True)
def frozen_home(unpack, database, today):
    unpack("0.1.0", database)
    today("2021-10-16")


def key(row):
    return row["sst_month"], row["site"], row["lead"], row["revision"]


def test_every_stored_forecast_is_as_it_was(stored):
    rows = {key(row): row for row in stored("--all")}
    assert len(rows) == len(SAID["forecasts"]) == 37
    for before in SAID["forecasts"]:
        expected = before | {"issued_at": before["issued_at"].replace(" ", "T")}
        assert {name: rows[key(before)][name] for name in before} == pytest.approx(expected, abs=1e-9)
    assert list(next(iter(rows.values())))[: len(before)] == list(before), "the columns keep their order"
    assert {key(row) for row in stored("--of-record")} == {
        key(row) for row in SAID["forecasts"] if row["of_record"]
    }


def test_its_grids_and_bulletins_open_and_no_stored_file_changes(tidings, home_path):
    files = {path: path.read_bytes() for path in home_path.glob("[gm]*/*/*")}
    (quito,) = [row for row in SAID["forecasts"] if key(row) == ("2021-06", "Quito", 3, 2)]
    grid = api.grid("2021-06", revision=2)
    assert grid.departure.sel(lat=0, lon=282, lead=3) == pytest.approx(quito["departure"], abs=1e-6)
    assert b"Quito" in Path(tidings("send", "--dry-run").out.splitlines()[-1]).read_bytes()
    assert len(files) == 10 and {path: path.read_bytes() for path in files} == files


def test_it_explains(tidings):
    relevance = api.relevance("Quito", "2021-06", of_record=True)
    assert float(relevance.sum()) == pytest.approx(SAID["relevance"]["sum"], abs=1e-5)
    assert float(relevance.sel(lat=0, lon=238)) == pytest.approx(SAID["relevance"]["at 0N 122W"], abs=1e-7)
    assert Path(tidings("explain", "Seattle", "2021-06").out.strip()).read_bytes().startswith(b"\x89PNG")


def test_it_verifies_further_and_keeps_what_it_had(tidings, stored, tmp_path, today):
    today("2022-06-15")
    world.gistemp("2021-01", "2022-05").to_netcdf(tmp_path / "land.nc")
    assert ", 0 revised" in tidings("verify", "--observed", tmp_path / "land.nc").out
    rows = {key(row): row["observed"] for row in stored("--all", "--model", "andes")}
    known = {key(row): row["observed"] for row in SAID["forecasts"] if row["observed"] is not None}
    assert known and None not in rows.values()
    assert {name: rows[name] for name in known} == pytest.approx(known)


@pytest.mark.parametrize(("name", "revision"), [("andes", 1), ("seattle", 3)])
def test_its_models_forecast_as_they_did(tidings, stored, home_path, tmp_path, monkeypatch, name, revision):
    (model,) = home_path.glob(f"models/{name}-*")
    sst = world.sst_dataset(world.span("2021-06", "2021-06"))
    sst.sst.values[:] = api.grid("2021-06", revision=1).sst[::-1]
    sst.to_netcdf(tmp_path / "sst.nc")
    monkeypatch.delenv("TIDINGS_DATABASE_URL", raising=False)
    other = tmp_path / "other"
    other.mkdir()
    settings = (home_path / "tidings.toml").read_text()
    if name == "seattle":
        settings = '[[sites]]\nname = "Seattle"\nlat = 47.61\nlon = -122.33'
    (other / "tidings.toml").write_text(settings.replace("[[sites]]", "[[sites]]\nstation = false"))
    tidings("run", "--sst", tmp_path / "sst.nc", "--model", model, "--home", other)
    before = [
        row for row in SAID["forecasts"] if (row["sst_month"], row["revision"]) == ("2021-06", revision)
    ]
    for now, then in zip(stored("--home", other), before, strict=True):
        assert [now[name] for name in NUMBERS] == pytest.approx([then[name] for name in NUMBERS], abs=2e-6)
        assert now["cell"] == then["cell"]


def test_a_new_site_gets_its_past_from_the_old_grids(stored, home_path):
    with (home_path / "tidings.toml").open("a") as settings:
        settings.write('[[sites]]\nname = "Ibarra"\nlat = 0.35\nlon = -78.1\nstation = false\n')
    added, twin = (stored("--site", name, "--all") for name in ("Ibarra", "Quito"))
    assert len(added) == 18
    for name in (*NUMBERS, "observed"):
        assert [row[name] for row in added] == [row[name] for row in twin]
