"""A model that blends in two dynamical models: its runs, its pages and the service."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from tests import dynamical, world
from tests.web.test_app import client_of
from tidings import api
from tidings.cli import main
from tidings.concepts.predictands import RAINFALL
from tidings.service import retraining
from tidings.service.polling import poll
from tidings.store.home import Home

pytestmark = pytest.mark.xdist_group("guided")
RAIN = ("--predictand", "rainfall")
SEEDS = {"alpha": 1, "beta": 2}


def settings(sst):
    return f"""
        [[sites]]
        name = "Kisumu"
        station = false
        [[sites]]
        name = "Nairobi"
        [sources]
        sst = "{sst}"
        observed = "warmth.nc"
        [predictands.temperature]
        enabled = false
        [predictands.rainfall]
        observed = "land.nc"
        guidance = ["models-of-others"]
    """


@pytest.fixture(scope="module")
def trained(tmp_path_factory, sst_record):
    home = tmp_path_factory.mktemp("guided")
    (home / "models-of-others").mkdir()
    dynamical.observed().to_netcdf(home / "land.nc")
    for name, seed in SEEDS.items():
        dynamical.iri(seed=seed).to_netcdf(home / f"models-of-others/{name}.nc")
    (home / "tidings.toml").write_text(settings(sst_record))
    for command in (
        ["train", *RAIN, "--until", "2020-12", "--out", home / "kenya"],
        ["models", "use", home / "kenya"],
    ):
        assert not main([*map(str, command), "--home", str(home)])
    return home


@pytest.fixture
def arrives(trained, home_path, today):
    """Puts a model's forecast for 2021 in the home, in September of that year."""
    shutil.copytree(trained, home_path)
    today("2021-09-08")
    dynamical.observed("2021-08").to_netcdf(home_path / "land.nc")

    def write(name, change=lambda dataset: dataset):
        dataset = change(dynamical.iri([2021], seed=SEEDS[name]))
        return dynamical.write(home_path / f"models-of-others/{name}_2021.nc", dataset)

    return write


@pytest.fixture
def run(tidings):
    """The forecast for October–December, and the bulletin."""

    def forecast(*options):
        bulletin = tidings("run", *RAIN, "--month", "2021-08", *options).out.strip()
        row = api.forecasts("Kisumu", predictand="rainfall", lead=3).iloc[-1]
        return row, Path(bulletin).read_text()

    return forecast


def test_each_arrival_adds_a_revision_with_the_range_of_its_own_set(arrives, run, tidings, home_path):
    without, page = run()
    assert "Made without the dynamical model alpha" in page and not without.guidance
    assert "made without beta" in tidings("status", fails=True).out
    arrives("beta")
    one, page = run()
    assert "without the dynamical model alpha" in page and "without the dynamical model beta" not in page
    arrives("alpha")
    both, page = run()
    assert "Dynamical models (alpha + beta)" in page and "without the dynamical" not in page
    assert [row.revision for row in (without, one, both, run()[0])] == [1, 2, 3, 3]
    assert (one.guided_by, both.guided_by) == ("beta", "alpha + beta")
    assert without.sd > 1.3 * both.sd and one.sd != both.sd
    arrives("alpha", lambda dataset: dataset.assign(prec=dataset.prec.copy(data=dataset.prec + 0.5)))
    corrected = run()[0]
    assert corrected.revision == 4 and corrected.guidance > both.guidance
    history = client_of(home_path).get("/history?site=Kisumu&lead=3&all=true").text
    assert history.count("(new dynamical guidance)") == 3 and "revised observations" not in history
    assert "Degrees there are" not in history


def test_the_parts_add_up_and_every_view_names_the_models(arrives, run, tidings, home_path, tmp_path):
    for name in SEEDS:
        arrives(name)
    row, _ = run()
    assert np.sign(row.guidance) == np.sign(dynamical.weather(2021)[0])
    for one in api.forecasts(predictand="rainfall", lead=3).itertuples():
        assert one.ocean + one.land + one.guidance == pytest.approx(one.departure, abs=1e-4) and one.guidance
    shutil.rmtree(home_path / "models-of-others")
    relevance = api.relevance("Kisumu", predictand="rainfall")
    assert float(relevance.sum()) == pytest.approx(row.ocean, abs=1e-4)
    explained = tidings("explain", "Kisumu", "2021-08", *RAIN, "--out", tmp_path / "why.png")
    assert "alpha + beta" in explained.log + explained.out
    page = client_of(home_path).get("/place?site=Kisumu&predictand=rainfall").text
    assert "alpha + beta" in page and page.count("With the dynamical models alpha and beta") == 1
    assert "simulates the ocean" in page and "The ocean adds next to nothing" in page
    assert "A green bar" in page and "A red bar" not in page
    tidings("map", *RAIN, "--out", tmp_path / "map.nc", "--out", tmp_path / "map.tsv")
    grid = xr.load_dataset(tmp_path / "map.nc").sel(lead=3)
    lines = (tmp_path / "map.tsv").read_text("ascii").splitlines()
    assert "cpt:T=2021-10/12, cpt:S=2021-09-01T00:00, cpt:C=1" in lines[3]
    lat, *chances = map(float, lines[5].split("\t"))
    np.testing.assert_allclose(chances, 100 * grid.p_below.sel(lat=lat), atol=0.01)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda dataset: dataset.assign(prec=dataset.prec.copy(data=92 * dataset.prec)), "in other units"),
        (lambda dataset: dataset.isel(X=slice(1, None)), "its grid has changed"),
        (lambda dataset: dataset.where(dataset.Y > 0), "its map has gaps"),
    ],
)
def test_guidance_that_fails_its_checks_is_done_without(change, cause, arrives, run):
    arrives("beta")
    arrives("alpha", change)
    row, page = run()
    assert row.guided_by == "beta" and cause in page


def test_a_run_takes_a_url_and_refuses_a_later_start(arrives, run, tidings, tmp_path):
    dynamical.iri([2021]).to_netcdf(tmp_path / "data.nc")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        row, _ = run("--guidance", f"alpha=http://127.0.0.1:{host.server_port}/data.nc")
        host.shutdown()
    assert row.guided_by == "alpha"
    late = dynamical.write(tmp_path / "alpha.nc", dynamical.iri([2021], start=10))
    said = tidings("run", *RAIN, "--month", "2021-08", "--guidance", late, fails=True).err
    assert "starts on 1 October" in said and "no start after 1 Sep" in said


@pytest.mark.parametrize("is_late", [False, True])
def test_the_service_waits_for_guidance_until_the_deadline(is_late, arrives, configure, today, tmp_path):
    sst = world.write_sst(tmp_path / "sst.nc", "2021-06", "2021-08")
    configure(settings(sst), "[schedule]\nretrain = false")
    arrives("alpha")
    assert "for the guidance beta" in poll(Home())
    if is_late:
        today("2021-09-25")
    else:
        arrives("beta")
    poll(Home())
    row = api.forecasts("Kisumu", predictand="rainfall", lead=3).iloc[-1]
    assert (row.sst_month, row.guided_by) == ("2021-08", "alpha" if is_late else "alpha + beta")


@pytest.mark.long
def test_retraining_keeps_the_guidance(arrives, today, tidings, home_path):
    today("2024-01-20")
    dynamical.observed().to_netcdf(home_path / "land.nc")
    assert "Promoted" in retraining.retrain(Home(), RAINFALL)
    tidings("backfill", "2020-08", "2020-08")
    assert api.forecasts("Kisumu", predictand="rainfall", lead=3).guided_by.tolist() == ["alpha + beta"]
