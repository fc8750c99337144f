import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest
import sqlalchemy
import xarray as xr
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests import world
from tidings import api
from tidings.store.database import queries, schema
from tidings.store.home import Home

pytestmark = pytest.mark.usefixtures("database")
OSLO = '[[sites]]\nname = "Oslo"\nlat = 59.9\nlon = 10.7\n'


@pytest.fixture
def run(tidings, tmp_path):
    def issue(month, *options, **ocean):
        return tidings("run", "--sst", world.write_sst(tmp_path / "sst.nc", month, **ocean), *options)

    return issue


def brief(rows):
    return [(row["revision"], row["kind"]) for row in rows]


def test_the_migrations_make_the_declared_schema(stored):
    assert stored() == []
    with Home().database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.HEAD


def test_a_newer_schema_is_left_alone(tidings):
    with Home().database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Tidings" in tidings("forecasts", fails=True).err


def test_the_same_input_again_does_nothing(run, stored, home_path):
    run("2021-01")
    rows, written = (
        stored("--all"),
        {path: path.stat().st_mtime_ns for path in home_path.glob("[gbm]*/**/*.*")},
    )
    assert "already stored" in run("2021-01").log
    assert stored("--all") == rows
    assert {path: path.stat().st_mtime_ns for path in home_path.glob("[gbm]*/**/*.*")} == written


def test_the_first_live_forecast_is_of_record(run, stored, today):
    today("2021-02-11")
    run("2021-01")
    first = stored("--lead", 3)
    today("2021-03-09")
    run("2021-01", el_nino=-1)
    today("2021-03-10")
    run("2021-01", el_nino=-2)
    assert brief(stored("--lead", 3, "--all")) == [(1, "live"), (2, "live"), (3, "backfill")]
    assert stored("--lead", 3, "--of-record") == [first[0] | {"is_current": False}]
    assert stored("--kind", "backfill", "--of-record") == []
    assert brief(stored("--lead", 3)) == [(3, "backfill")]


def test_otherwise_the_newest_backfill_is_of_record(run, stored):
    run("2021-01")
    run("2021-01", el_nino=-1)
    run("2021-01", "--model", "seattle")
    assert {row["revision"] for row in stored("--of-record")} == {2}
    assert brief(stored("--model", "global", "--lead", 3)) == [(2, "backfill")]
    assert stored("--model", "seattle")[0]["cell"].startswith("the area around 50°N 120°W")


def test_training_months_are_marked(run, stored):
    run("2020-12")
    run("2021-01")
    assert [row["in_training"] for row in stored("--lead", 3)] == [True, False]


def test_filters(run, stored, tidings, configure):
    configure(OSLO, OSLO.replace("Oslo", "Quito").replace("59.9", "0").replace("10.7", "-78.5"))
    for month in ("2021-01", "2021-02", "2021-03"):
        run(month, el_nino=2.5)
    assert len(stored()) == 36
    assert len(stored("--site", "oslo", "--from", "2021-02", "--to", "2021-02", "--lead", "2-4")) == 3
    assert stored("--opportunities") == [row for row in stored() if row["opportunity"]] != []
    assert "Did you mean 'Oslo'?" in tidings("forecasts", "--site", "Olso", fails=True).err
    assert "no model" in tidings("forecasts", "--model", "none", fails=True).err
    assert "February–April 2021" in tidings("forecasts").out
    assert api.forecasts("Quito", lead=3).p_warm.tolist() == [
        row["p_warm"] for row in stored("--site", "Quito", "--lead", 3)
    ]


def test_a_site_added_later_gets_the_rows_it_would_have_had(run, stored, configure, tidings, tmp_path):
    world.gistemp("2021-01", "2021-12").to_netcdf(tmp_path / "land.nc")
    run("2021-01", "--site", "Twin=59.9,10.7")
    run("2021-01", "--site", "Twin=59.9,10.7", el_nino=2)
    reports = world.write_climat(tmp_path / "reports.txt", "2021-01", "2021-12")
    tidings("verify", "--observed", tmp_path / "land.nc", "--stations", reports)
    configure(OSLO)
    added = stored("--site", "Oslo", "--all")
    assert [row | {"site": "Twin"} for row in added] == stored("--site", "Twin", "--all")
    assert len(added) == 12 and all(row["observed"] is not None for row in added)


def test_a_name_does_not_silently_move(run, tidings, stored, tmp_path):
    run("2021-01", "--site", "Home=59.9,10.7")
    assert (
        "another cell" in tidings("run", "--sst", tmp_path / "sst.nc", "--site", "home=0,-78", fails=True).err
    )
    assert run("2021-02", "--site", "home").out.strip().endswith("2021-02_Home.html")
    tidings("sites", "forget", "Home")
    run("2021-01", "--site", "Home=0,-78")
    assert {row["cell"] for row in stored()} == {"the 4° cell around 0°N 78°W"}


def test_a_site_stays_in_its_country_within_one_cell(run, tidings, tmp_path):
    run("2021-01", "--site", "Home=47.6,7.2")
    run("2021-01", "--site", "Home=47.7,7.1")
    moved = tidings("run", "--sst", tmp_path / "sst.nc", "--site", "Home=46.9,7.4", fails=True)
    assert "sites forget" in moved.err


def test_a_site_that_had_no_forecast_can_be_corrected(run, stored, configure):
    run("2021-01")
    configure('[[sites]]\nname = "Quito"\nlat = -0.2\nlon = 78.5')
    assert not stored("--site", "Quito")
    configure('[[sites]]\nname = "Quito"\nlat = -0.2\nlon = -78.5')
    assert len(stored("--site", "Quito")) == 6


def test_configured_normals_give_temperatures(run, stored, configure):
    configure('units = "F"', OSLO, f"normals = {[32 + 9 * month for month in range(12)]}")
    page = run("2021-01").out.strip()
    (row,) = stored("--lead", 3)
    assert row["temperature"] == pytest.approx(15 + row["departure"])
    assert f"Expect {row['temperature'] * 1.8 + 32:.1f}\xa0°F" in Path(page).read_text()


def test_a_month_lands_whole_or_not_at_all(run, stored, tidings, tmp_path):
    run("2021-01")

    def fail_on_rows(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO forecast_values"):
            raise OSError("the disk failed")

    sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", fail_on_rows)
    try:
        tidings("run", "--sst", world.write_sst(tmp_path / "sst.nc", "2021-02"), fails=True)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "after_cursor_execute", fail_on_rows)
    counts = [
        len(Home().database.rows(table.select()))
        for table in (schema.sst_months, schema.revisions, schema.forecasts)
    ]
    assert counts == [1, 2, 2 * 9]
    run("2021-02")
    assert len(stored("--all")) == 12


def test_names_stay_text(run, tidings, home_path):
    name = '=HYPERLINK("x")\'; DROP TABLE sites; ../é'
    run("2021-01", "--site", f"{name}=10,10")
    rows = list(csv.DictReader(io.StringIO(tidings("forecasts", "--format", "csv", "--site", name).out)))
    assert {row["site"] for row in rows} == {f"'{name}"}
    assert tidings("explain", name, "2021-01").out.startswith(f"{home_path}/relevance/HYPERLINK-x-DROP")


def test_the_grid_is_cf_and_holds_the_rows(run, stored, home_path):
    run("2021-01")
    (path,) = home_path.glob("grids/*/*global*.nc")
    grid, served = xr.load_dataset(path), api.grid("2021-01")
    assert all(grid[name].equals(served[name]) for name in ("p_warm", "departure", "sd", "mean", "sst"))
    assert grid.p_warm.sel(lat=47.6, lon=237.7, lead=3, method="nearest") == pytest.approx(
        stored("--lead", 3, "--site", "48N_122W")[0]["p_warm"], abs=1e-6
    )
    assert str(grid.forecast_reference_time.values)[:7] == "2021-01"
    assert all({"units", "long_name"} <= variable.attrs.keys() for variable in served.data_vars.values())
    if shutil.which("ncdump"):
        assert "float sst(lat, lon)" in subprocess.check_output(["ncdump", path], text=True)


def test_explain(run, tidings, stored, tmp_path):
    run("2021-01", el_nino=2.5)
    assert "El Niño region" in tidings("explain", "seattle", "2021-01", "--out", tmp_path / "map.png").log
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    tidings("explain", "Seattle", "2021-01", "--lead", 5, "--out", tmp_path / "map.nc")
    assert xr.load_dataarray(tmp_path / "map.nc").sum() == pytest.approx(
        stored("--lead", 5)[0]["ocean"], abs=1e-4
    )
    assert api.relevance("Lima=-12,-77", rule="alpha1beta0").min() >= 0
    assert "stored months run from 2021-01" in tidings("explain", "Seattle", "2021-02", fails=True).err


def test_a_half_read_result_does_not_block_the_next_month(run, stored):
    run("2021-01", *(f"--site=Town {n}=50,{4 * n}" for n in range(12)))
    database = Home().database
    unfinished = queries.forecasts(database, queries.Filter())
    next(unfinished)
    sqlalchemy.event.listen(database.engine, "checkin", lambda *_: pytest.fail("a connection was held"))
    assert len(list(unfinished)) == 71


def test_a_model_trained_on_a_month_does_not_displace_a_true_forecast(
    run, tidings, stored, own_model, tmp_path
):
    later = shutil.copytree(own_model, tmp_path / "later")
    card = json.loads((later / "card.json").read_text())
    (later / "card.json").write_text(json.dumps(card | {"name": "later", "trained_until": "2020-12"}))
    for model in (own_model, later):
        tidings("models", "use", model)
        run("2015-01")
    assert {(row["revision"], row["in_training"]) for row in stored("--of-record")} == {(1, False)}


def test_long_names_in_any_script_make_distinct_files(run, tidings):
    names = [f"{'𠮷' * 150}{end}" for end in "ab"]
    pages = {run("2021-01", "--site", f"{name}=10,10").out.strip() for name in names}
    maps = {tidings("explain", name, "2021-01").out.strip() for name in names}
    assert len(pages | maps) == 4 and all(Path(path).exists() for path in pages | maps)


def test_one_sites_forecasts_are_found_without_reading_all(run):
    run("2021-01")
    with Home().database.reading() as connection:
        if connection.dialect.name != "sqlite":
            pytest.skip("is about SQLite's planner")

        def first_step(query):
            return connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}").first()[-1]

        assert "by_site (site=?" in first_step("SELECT * FROM forecast_view WHERE site = 'Oslo'")
        assert "PRIMARY KEY" in first_step("SELECT * FROM forecast_view ORDER BY sst_month DESC LIMIT 50")
