"""After an upgrade, the service mails nothing again, and a release's documented commands still work."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import requests
import xarray as xr

from tests import servers, world
from tidings import api
from tidings.concepts.months import Month
from tidings.service.polling import poll
from tidings.store.home import Home

# The newest SST month of each frozen home, and a day on which its bulletin is still news.
NEWEST = {"0.1.0": ("2021-06", "2021-07-20"), "0.2.0": ("2022-04", "2022-05-20")}
READER = '[[recipients]]\nemail = "reader@example.org"'
# The home of 0.1.0 was frozen with no recipient. This is the row that its `tidings send` writes.
SENT = {
    "0.1.0": [
        "INSERT INTO deliveries "
        "VALUES ('2021-06', 'reader@example.org', 2, 'sent', 1, '', '2021-07-13 00:00:00')"
    ],
    "0.2.0": [],
}


@pytest.fixture(params=NEWEST)
def release(request, today):
    today(NEWEST[request.param][1])
    return request.param


def add_settings(home_path, *parts):
    with (home_path / "tidings.toml").open("a") as settings:
        settings.write("\n".join(["", *parts]))


def test_nothing_is_mailed_again(release, unpack, database, mail, home_path, tidings, stored, tmp_path):
    """The source still has the maps that the home's current forecasts were made from."""
    unpack(release, database, *SENT[release])
    newest = Month.parse(NEWEST[release][0])
    sst = world.sst_dataset([newest.plus(-1), newest])
    sst.sst.values[:] = [
        api.grid(str(newest.plus(-1))).sst[::-1],
        api.grid(str(newest), revision=2).sst[::-1],
    ]
    sst.to_netcdf(tmp_path / "sst.nc")
    sources = f"[sources]\nsst = '{tmp_path}/sst.nc'\n[schedule]\nobservations_day = 1"
    world.gistemp("2016-01", "2020-12").to_netcdf(tmp_path / "land.nc")
    world.precl("2016-01", "2020-12").to_netcdf(tmp_path / "rain.nc")
    observed = f"observed = '{tmp_path}/land.nc'\n[predictands.rainfall]\nobserved = '{tmp_path}/rain.nc'"
    observed += "\nenabled = false" if release == "0.1.0" else ""
    add_settings(
        home_path, sources.replace("\n[schedule]", f"\n{observed}\n[schedule]"), mail.settings, READER
    )
    before = stored("--all")

    poll(Home())
    assert "Nobody is waiting" in tidings("send").out
    assert mail.messages == []
    assert stored("--all") == before
    tidings("send", "--again")
    assert len(mail.messages) == 1, "the reader could have been mailed"


def with_the_stored_maps():
    """A source of SST that agrees with the home's current forecasts."""
    maps = {month: api.grid(month).sst.values[::-1] for month in set(api.forecasts(current=True).sst_month)}

    def source(months, _):
        dataset = world.sst_dataset(months)
        for at, month in enumerate(months):
            dataset.sst.values[at] = maps.get(str(month), dataset.sst.values[at])
        return dataset

    return source


@pytest.mark.long
def test_its_documented_commands_work(
    release, unpack, providers, home_path, tidings, start, tmp_path, monkeypatch
):
    if not shutil.which("sqlite3"):
        pytest.skip("needs sqlite3 on the PATH")
    unpack(release)
    providers.first, providers.last = Month.of(1990, 1), Month.parse(NEWEST[release][0])
    add_settings(home_path, providers.settings)
    providers.source, providers.rain_like_the_starter = with_the_stored_maps(), False
    monkeypatch.chdir(tmp_path)
    world.series().to_csv("stations.csv")
    world.write_rain_workbook("gauges.xlsx")
    manual = Path(__file__).with_name(release) / "manual.md"
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual.read_text(), re.S))

    names = {}
    exec(blocks["python"], names)
    assert len(names["table"]) and len(names["scores"]) and isinstance(names["why"], xr.DataArray)
    with Home().database.reading() as connection:
        assert all(connection.exec_driver_sql(query).all() for query in blocks["sql"].split(";"))
    for line in blocks["sh"].splitlines():
        program, *arguments = shlex.split(line)
        if program != "tidings":
            subprocess.run(["bash", "-eu", "-c", line], check=True)
        elif arguments == ["web"]:
            start("web", "--port", port := servers.free_port())
            servers.wait_for(lambda: servers.listening(port))
            for path in ("/", "/bulletin", "/forecasts", "/scorecard", "/api/forecasts.csv"):
                requests.get(f"http://127.0.0.1:{port}{path}", timeout=60).raise_for_status()
        else:
            printed = tidings(*arguments)
            assert printed.out.strip(), line
    assert all(Path(name).exists() for name in re.findall(r"--(?:out|report) (\S+)", blocks["sh"]))
