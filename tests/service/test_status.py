import json
import re

import pytest
from fastapi.testclient import TestClient

import tidings as package
from tidings import api
from tidings.service.polling import poll
from tidings.store.home import Home
from tidings.web.app import create_app


@pytest.mark.parametrize("lost", ["grids/2021/2021-02*", "models/*/network.onnx"])
def test_a_lost_file_shows_in_every_form_and_a_backfill_mends_it(service, tidings, home_path, lost):
    poll(Home())
    client = TestClient(create_app(Home()), base_url="http://localhost")
    assert json.loads(tidings("status", "--json").out)["ok"] and client.get("/health").status_code == 200
    next(home_path.glob(lost)).unlink()
    said, health = json.loads(tidings("status", "--json", fails=True).out), client.get("/health")
    assert [one["topic"] for one in said["findings"] if one["needs_person"]] == ["Files"] and not said["ok"]
    assert (health.status_code, health.json()) == (503, {"ok": False, "attention": ["Files"]})
    tidings("backfill", "2021-01", "2021-06")
    tidings("status")


@pytest.mark.parametrize(
    "command",
    ["status", "status --json", "forecasts", "verify", "send", "models list", "web", "release 2021-01"],
)
def test_a_mistyped_home_is_named_and_not_made(tidings, tmp_path, command):
    said = tidings(*command.split(), "--home", tmp_path / "typo", fails=True)
    assert "no home at" in said.out + said.err and not (tmp_path / "typo").exists()


def test_reading_a_folder_that_is_no_home_leaves_it_empty(tidings, tmp_path):
    tidings("status", "--home", tmp_path, fails=True)
    tidings("forecasts", "--home", tmp_path)
    assert api.forecasts(home=tmp_path).empty and not list(tmp_path.iterdir())


def test_the_version(tidings):
    assert tidings("--version").out == f"tidings {package.__version__}\n"


def test_the_advice_remakes_the_file_of_a_model_that_has_left_service(service, tidings, home_path):
    poll(Home())
    tidings("models", "use", "seattle")
    lost = next(home_path.glob("grids/2021/2021-02_global*"))
    lost.unlink()
    tidings(*re.search(r"`tidings (run [^`]*)`", tidings("status", fails=True).out)[1].split())
    assert lost.stat().st_size
