from pathlib import Path

import numpy as np
import pytest

from tests import world
from tidings.concepts.months import Month
from tidings.errors import UnavailableError
from tidings.ingest import download
from tidings.ingest.addresses import PSL_FILE_PATH, PSL_SUBSET_PATH
from tidings.store.database import queries
from tidings.store.home import Home

HTML = b"<html><body>Down for maintenance</body></html>"


@pytest.fixture(autouse=True)
def in_july(providers, configure, today):
    configure(providers.settings)
    today("2021-07-12")


def for_sst(providers):
    return [request for request in providers.requests if request.route != "observed"]


def routes(providers):
    return list(dict.fromkeys(request.route for request in for_sst(providers)))


def spoiled(factor):
    return lambda dataset: dataset.assign(
        sst=dataset.sst.copy(data=np.nan_to_num(dataset.sst.values) * factor)
    )


def test_a_month_takes_small_requests_for_itself_and_the_two_before(providers, tidings, stored):
    tidings("run")
    asked = [request.path.partition("time_start=")[2][:24] for request in for_sst(providers)]
    assert asked == [f"2021-0{month}-01T00%3A00%3A00Z" for month in (6, 4, 5)]
    assert providers.sent("subset") < 1e6
    assert {(row["sst_month"], row["kind"]) for row in stored()} == {("2021-06", "live")}
    tidings("run")
    assert len(stored("--all")) == 6, "replies differ in their bytes, not in their values"


def test_a_month_that_is_not_out(providers, tidings, stored, today):
    today("2021-08-05")
    assert "does not have 2021-07" in tidings("run", "--month", "2021-07", fails=True).err
    tidings("run")
    assert stored()[0]["sst_month"] == "2021-06"
    assert routes(providers) == ["subset"]


def test_a_long_stalled_source_gives_its_newest_month(providers, tidings, stored, today):
    today("2023-01-05")
    tidings("run")
    assert stored()[0]["sst_month"] == "2021-06"


@pytest.mark.parametrize("fault", [429, 502, 503, "cut"])
def test_a_passing_fault(providers, tidings, stored, fault):
    providers.faults["subset"] = [fault, fault]
    tidings("run")
    assert len(stored()) == 6
    assert routes(providers) == ["subset", "file1"][: 1 + (fault == "cut")]


@pytest.mark.parametrize(
    "fault",
    [
        403,
        404,
        503,
        HTML,
        b"",
        b"CDF\x01",
        spoiled(0),
        spoiled(np.nan),
        lambda d: d.isel(time=[]),
        lambda _: world.sst_dataset(world.span("2021-09", "2021-09")),
    ],
    ids=["403", "404", "503", "html", "empty", "stub", "zeros", "fill", "no months", "later month"],
)
def test_each_fault_falls_through_every_route(providers, tidings, stored, home_path, fault):
    providers.faults = {"subset": fault, "file1": fault}
    tidings("run", "--month", "2021-06")
    assert queries.shown(Home().database).source.endswith(PSL_FILE_PATH)
    providers.faults |= {"file2": 503}
    tidings("run", "--month", "2021-05")
    assert queries.shown(Home().database, Month.of(2021, 5)).fallback
    providers.faults |= {"jma": 503}
    error = tidings("run", "--month", "2021-04", fails=True).err
    assert all(part in error for part in (PSL_SUBSET_PATH, "/downloads/", PSL_FILE_PATH, "/jma/"))
    assert {row["sst_month"] for row in stored()} == {"2021-05", "2021-06"}


def test_jma_stands_in_once_psl_is_overdue_and_never_revises_it(providers, tidings, stored, today):
    providers.jma_last = Month.of(2021, 7)
    today("2021-08-26")
    tidings("run")
    assert stored()[0]["sst_month"] == "2021-07"
    providers.last = Month.of(2021, 7)
    tidings("run")
    assert [row["revision"] for row in stored("--all", "--lead", 3)] == [1, 2]
    providers.faults, providers.revised = dict.fromkeys(["subset", "file1", "file2"], 503), {"2021-07": 0.3}
    tidings("run")
    assert [row["revision"] for row in stored("--all", "--lead", 3)] == [1, 2]


@pytest.mark.parametrize("path", ["", PSL_SUBSET_PATH, PSL_FILE_PATH])
def test_a_named_url_stands_alone(providers, tidings, configure, home_path, path):
    configure("")
    url = providers.url.replace("//", "//user:hunter2@") + path
    tidings("run", "--sst", url, "--month", "2021-03")
    assert not [file for file in home_path.rglob("*.*") if file.is_file() and b"hunter2" in file.read_bytes()]
    providers.faults = dict.fromkeys(["subset", "file2"], 403)
    error = tidings("run", "--sst", url, "--month", "2021-04", fails=True).err
    assert "403" in error and "hunter2" not in error


@pytest.fixture
def fetch(providers, tmp_path):
    providers.last = Month.of(2026, 12)
    return lambda cache="cache": download.local_copy(providers.url + PSL_FILE_PATH, tmp_path / cache)


def test_a_cut_transfer_resumes_and_is_then_cached(providers, fetch):
    providers.faults["file2"] = ["cut", "cut"]
    path = fetch()
    content, cached = path.read_bytes(), path.stat().st_mtime_ns
    fetch()
    assert [request.status for request in for_sst(providers)] == [200, 206, 206, 200]
    assert providers.sent() < 2.15 * len(content) and cached == fetch().stat().st_mtime_ns
    assert content == fetch("other").read_bytes()


def test_a_server_without_ranges_starts_again(providers, fetch):
    providers.faults["file2"], providers.ranges = ["cut"], False
    assert fetch().read_bytes() == fetch("other").read_bytes()


def test_a_file_that_changes_between_attempts_is_not_spliced(providers, fetch):
    providers.faults["file2"] = ["cut", *[403] * 3]
    with pytest.raises(UnavailableError):
        fetch()
    providers.revised = {"2021-01": 1}
    assert fetch().read_bytes() == fetch("other").read_bytes()


def test_a_changed_or_damaged_copy_is_fetched_again(providers, fetch):
    first = fetch().read_bytes()
    fetch().write_bytes(first[:5000] + b"x" + first[5001:])
    assert fetch().read_bytes() == first
    providers.revised = {"2021-01": 1}
    assert fetch().read_bytes() != first


def test_a_long_backfill_takes_the_whole_file_once(providers, tidings, today):
    providers.last = Month.of(2023, 12)
    today("2024-02-20")
    assert "Stored 36 months" in tidings("backfill", "2021-01", "2023-12").out
    assert [request.route for request in for_sst(providers)] == ["file1"]


def test_a_stalled_host_does_not_hide_the_other_once_the_month_is_overdue(providers, tidings, stored, today):
    providers.faults = {"subset": 503, "file1": lambda dataset: dataset.isel(time=slice(-1)), "jma": 404}
    today("2021-07-26")
    tidings("run")
    assert stored()[0]["sst_month"] == "2021-06"


def test_only_a_400_that_names_the_range_means_not_out_yet(providers, tidings, stored):
    providers.faults["subset"] = 400
    tidings("run")
    assert stored()[0]["sst_month"] == "2021-06" and routes(providers) == ["subset", "file1"]


@pytest.mark.parametrize(
    ("faults", "tried"), [({}, ["subset", "jma"]), ({"subset": 403}, ["subset", "file1", "jma"])]
)
def test_a_stalled_psl_does_not_cost_both_whole_files(providers, tidings, today, faults, tried):
    providers.jma_last, providers.faults = Month.of(2021, 7), faults
    today("2021-08-26")
    page = Path(tidings("run").out.strip()).read_text()
    assert routes(providers) == tried and "NEAR-GOOS" in page


@pytest.mark.parametrize("fault", ["drip", "drip headers"])
def test_a_host_that_drips_is_given_up_on(providers, tidings, monkeypatch, fault):
    monkeypatch.setattr(download, "PATIENCE_SECONDS", 2.0)
    providers.faults = {"subset": fault, "file1": fault}
    assert tidings("run").log.count("too slowly") == 2
    assert [request.route for request in for_sst(providers)] == ["subset", "file1", "file2"]


@pytest.mark.parametrize(("route", "path"), [("file2", PSL_FILE_PATH), ("observed", "/gistemp.nc.gz")])
def test_a_reply_cut_short_with_no_length_does_not_enter_the_cache(providers, tmp_path, route, path):
    providers.faults[route] = ["cut unmeasured"]
    first, clean = (download.local_copy(providers.url + path, tmp_path / cache) for cache in ("a", "b"))
    assert first.read_bytes() == clean.read_bytes()


@pytest.mark.parametrize(
    "url",
    [
        " http://me:hunter2@{}/a.nc",
        "ftp://me:hunter2@{}/a.nc",
        "http://me:h@nter/2#hunter2@{}/a.nc?key=hunter2",
    ],
)
def test_no_error_repeats_a_login(providers, tidings, url):
    providers.faults["hook"], host = 403, providers.url.removeprefix("http://")
    said = tidings("run", "--sst", url.format(host), fails=True)
    assert f"{host}/a.nc" in said.err and "nter" not in said.err + said.log
