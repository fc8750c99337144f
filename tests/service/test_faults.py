"""Whatever goes wrong, the next poll ends with no lost, partial or doubled forecast."""

import re
import shutil
import signal
import subprocess
from itertools import count

import pytest

from tests import servers
from tests.faults import exit_code, start_poll
from tidings import api, files
from tidings.concepts.months import Month
from tidings.errors import UnavailableError
from tidings.service.polling import poll
from tidings.store.database import schema
from tidings.store.home import Home

pytestmark = pytest.mark.usefixtures("service")
TODAY = "2021-07-12"


@pytest.fixture
def recovers(stored, mail, home_path):
    def check(months=6, messages=1):
        assert len(stored("--all")) % 6 == 0
        poll(Home())
        rows = stored("--all")
        assert len(rows) == 6 * months and {row["revision"] for row in rows} == {1}
        for row in rows[1::6]:
            from_the_file = api.place("Twin=47.61,-122.33", row["sst_month"]).p_warm[1]
            assert from_the_file == pytest.approx(row["p_warm"], abs=1e-6)
        assert (
            (home_path / f"bulletins/{rows[-1]['sst_month']}.html").read_text().rstrip().endswith("</html>")
        )
        assert len(mail.to("reader@example.org")) == messages

    return check


@pytest.mark.parametrize(
    ("database", "fault"),
    [("sqlite", "kill before step"), ("sqlite", "kill before commit"), ("postgresql", "kill before commit")],
    indirect=["database"],
)
@pytest.mark.long
def test_kill_9_everywhere(recovers, mail, providers, home_path, database, fault):
    providers.first = Month.of(2021, 5)
    for chance in count():
        code = exit_code(start_poll(TODAY, fault, chance))
        assert code in (0, -signal.SIGKILL)
        recovers(months=2)
        if code == 0:
            break
        mail.messages.clear()
        with Home().database.writing() as connection:
            for view in ("forecast_view", "all_forecasts_view", "forecasts"):
                connection.exec_driver_sql(f"DROP VIEW {view}")
            schema.metadata.drop_all(connection)
            connection.exec_driver_sql("DROP TABLE alembic_version")
        for folder in ("grids", "bulletins", "models"):
            shutil.rmtree(home_path / folder)
    assert chance > 8


@pytest.mark.long
def test_two_polls_and_a_run_at_once(recovers, start, database):
    backfill, *polls = start("backfill", "2021-01", "2021-06"), start_poll(TODAY), start_poll(TODAY)
    assert (backfill.wait(), *map(exit_code, polls)) == (0, 0, 0), backfill.communicate()[1]
    recovers()


@pytest.mark.parametrize("size", [1000, 200_000, 3_000_000])
def test_writes_that_fail_part_way(recovers, size):
    assert exit_code(start_poll(TODAY, "largest file", size)) == 1
    recovers()


@pytest.mark.long
def test_a_full_disk(recovers, home_path, providers, today, tidings):
    settings = (home_path / "tidings.toml").read_text()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=50m", "tmpfs", home_path], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        (home_path / "tidings.toml").write_text(settings)
        for number, room in enumerate((0, 10_000, 60_000, 150_000), 2):
            recovers(months=providers.last.number, messages=number - 1)
            providers.last = providers.last.plus(1)
            today(f"{providers.last.plus(1)}-12")
            (home_path / "filler").write_bytes(bytes(shutil.disk_usage(home_path).free - room))
            assert re.search("No space|disk is full", tidings("run", fails=True).err)
            with pytest.raises((UnavailableError, OSError)):
                poll(Home())
            (home_path / "filler").unlink()
        recovers(months=10, messages=5)
    finally:
        subprocess.run(["umount", "--lazy", home_path], check=True)


def test_the_database_is_away(recovers, mail, monkeypatch, tidings):
    with monkeypatch.context() as away:
        away.setenv(
            "TIDINGS_DATABASE_URL",
            f"postgresql://tidings:p@ss/hunter2@127.0.0.1:{servers.free_port()}/tidings",
        )
        with pytest.raises(UnavailableError):
            poll(Home())
        said = tidings("status", fails=True).out + mail.to("ops@example.org")[0].get_content()
    assert said.count("The database") == 2 and "hunter2" not in said
    recovers()


def test_damaged_files_mend_themselves(recovers, home_path, providers, today):
    providers.faults["subset"] = 403
    poll(Home())
    for pattern in (
        "cache/*/*.nc",
        "cache/*/*.gz",
        "cache/*/*.json",
        "models/*/network.onnx",
        "observed/**/*.nc",
        "grids/*/2021-06*",
    ):
        for path in home_path.glob(pattern):
            path.write_bytes(path.read_bytes()[:50])
    providers.last = Month.of(2021, 7)
    today("2021-08-12")
    recovers(months=7, messages=2)


def test_a_frozen_postgresql_is_given_up_on(database, monkeypatch):
    if not database.startswith("postgresql"):
        pytest.skip("is about a database server")
    monkeypatch.setattr("tidings.store.database.postgresql.REPLY_SECONDS", 1)
    frozen = Home().database
    with (
        pytest.raises(UnavailableError, match="did not answer within 1 seconds"),
        frozen.reading() as connection,
    ):
        connection.exec_driver_sql("SELECT pg_sleep(30)")
    assert frozen.rows(schema.sites.select()) == []


def test_the_cached_observations_stand_in_while_their_host_is_down(providers, stored):
    poll(Home())
    providers.faults["observed"] = 503
    assert "cached copy of the observations is used" in poll(Home())


def test_the_scratch_files_of_a_killed_run_are_removed_and_a_living_runs_are_not(home_path):
    poll(Home())
    dead = home_path / f"grids/2021/.{'0' * 32}.part"
    dead.write_bytes(b"half")
    with files.replacing(home_path / "grids/other.nc") as alive:
        poll(Home())
        assert list(home_path.rglob("*.part")) == [alive]
