import hashlib
import json
import logging
import os
import pickle
import shutil
import socket
import subprocess
import sys
import textwrap
import uuid
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
import sqlalchemy
from playwright.sync_api import sync_playwright

from tests import servers, world
from tidings.cli import main
from tidings.concepts import months
from tidings.ingest import download
from tidings.publish.drawing import maps, outlook_chart
from tidings.settings import LOOPBACK

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def data():
    """The folder of real observations that lies beside a development checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real observations in ../shared/data")
    return SHARED / "data"


@pytest.fixture(autouse=True)
def home_path(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("TIDINGS_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TIDINGS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A test that would reach a real provider fails before any packet leaves; retries do not wait."""
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in (*LOOPBACK, None, socket.gethostname()):
            pytest.fail(f"the test tried to reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr(download, "RETRY", download.RETRY.new(backoff_factor=0))


def _drawn_once(draw):
    pictures = {}

    def cached(*arguments, **options):
        key = hashlib.sha256(pickle.dumps((arguments, options))).digest()
        if key not in pictures:
            pictures[key] = draw(*arguments, **options)
        return pictures[key]

    return cached


@pytest.fixture(scope="session", autouse=True)
def each_picture_is_drawn_once():
    """Hundreds of tests publish the same few months. A picture depends on nothing but its arguments."""
    with pytest.MonkeyPatch.context() as patch:
        for module, name in (
            (maps, "area"),
            (maps, "relevance"),
            (maps, "sst_anomaly"),
            (outlook_chart, "draw"),
        ):
            patch.setattr(module, name, _drawn_once(getattr(module, name)))
        yield


@pytest.fixture
def tidings(capsys, caplog):
    """Run a command in this process. It must succeed, unless `fails` is set: then it must not."""
    caplog.set_level(logging.INFO, "tidings")

    def run(*arguments, fails=False):
        caplog.clear()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as refusal:
            code = refusal.code
        out, err = capsys.readouterr()
        assert bool(code) == fails, err or out
        return SimpleNamespace(code=code, out=out, err=err, log=caplog.text)

    return run


@pytest.fixture
def stored(tidings):
    return lambda *options: json.loads(tidings("forecasts", "--format", "json", *options).out)


@pytest.fixture
def configure(home_path):
    def write(*parts):
        home_path.mkdir(exist_ok=True)
        (home_path / "tidings.toml").write_text("\n".join(map(textwrap.dedent, parts)), encoding="utf-8")

    return write


@pytest.fixture
def today(monkeypatch):
    def set_date(date):
        moment = datetime.fromisoformat(date).replace(tzinfo=UTC)
        monkeypatch.setattr(months, "now", lambda: moment)

    return set_date


@pytest.fixture
def providers():
    running = servers.Providers()
    yield running
    running.close()


@pytest.fixture
def mail(request, tmp_path, monkeypatch):
    monkeypatch.setenv("TIDINGS_SMTP_PASSWORD", servers.PASSWORD)
    running = servers.MailServer(tmp_path, getattr(request, "param", "starttls"))
    yield running
    running.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch, home_path):
    """The URL of the home's database, which is of each kind in turn."""
    if request.param == "sqlite":
        yield f"sqlite:///{home_path}/tidings.db"
        return
    if not (server := os.environ.get("TIDINGS_TEST_POSTGRES")):
        pytest.skip("needs the URL of a PostgreSQL server in TIDINGS_TEST_POSTGRES")
    url, name = sqlalchemy.make_url(server).set(drivername="postgresql+psycopg"), f"test_{uuid.uuid4().hex}"
    with sqlalchemy.create_engine(
        url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool
    ).connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        monkeypatch.setenv("TIDINGS_DATABASE_URL", url.set(database=name).render_as_string(False))
        yield os.environ["TIDINGS_DATABASE_URL"]
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def sst_record(tmp_path_factory):
    """Invented SST from 1960 to 2023."""
    return world.write_sst(tmp_path_factory.mktemp("sst") / "sst.nc", "1960-01", "2023-12")


@pytest.fixture(scope="session")
def own_model(sst_record, tmp_path_factory):
    """A model of three invented series, trained through 2010; their CSV, which runs to 2020, is beside it."""
    folder = tmp_path_factory.mktemp("own")
    world.series().to_csv(folder / "series.csv")
    options = [
        "--sst",
        sst_record,
        "--observed",
        folder / "series.csv",
        "--until",
        "2010-12",
        "--home",
        folder,
    ]
    assert not main(["train", "--out", *map(str, [folder / "own", *options])])
    return folder / "own"


@pytest.fixture(scope="session")
def rain_model(sst_record, tmp_path_factory):
    """A model of six invented rain gauges, trained through 2018; their workbook is beside it."""
    folder = tmp_path_factory.mktemp("rain")
    observed = world.write_rain_workbook(folder / "gauges.xlsx")
    options = ["--sst", sst_record, "--observed", observed, "--home", folder, "--out", folder / "gauges"]
    assert not main(["train", "--predictand", "rainfall", "--until", "2018-12", *map(str, options)])
    return folder / "gauges"


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory):
    """The home that `tidings demo` makes: 16 months of a real ocean."""
    folder = tmp_path_factory.mktemp("demo")
    assert not main(["demo", "--home", str(folder)])
    return folder / "demo"


@pytest.fixture
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def start():
    """Start a command in a process of its own, which is killed when the test ends."""
    started = []

    def popen(*arguments, env=None, **options):
        command = [sys.executable, "-m", "tidings", *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen(command, env=os.environ | (env or {}), **options))
        return started[-1]

    yield popen
    for process in started:
        process.kill()
        process.wait()
