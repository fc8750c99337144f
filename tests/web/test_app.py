import csv
import html
import io
import re

import pytest
import xarray as xr
from fastapi.testclient import TestClient

from tests.web.conftest import ODD
from tidings import api
from tidings.store.home import Home
from tidings.web.app import create_app


def client_of(home):
    return TestClient(create_app(Home(home)), base_url="http://localhost")


@pytest.fixture
def client(full_home):
    return client_of(full_home)


def links(page):
    return {html.unescape(link) for link in re.findall(r'(?:href|src)="(/[^"]*)"', page)}


def test_every_kind_of_link_works_and_nothing_is_written(client, full_home):
    before = {path: path.stat().st_mtime_ns for path in full_home.rglob("*.*") if path.is_file()}
    seen, waiting = set(), ["/"]
    while waiting:
        link = waiting.pop()
        kind = (link.partition("?")[0], tuple(re.findall(r"(\w+)=", link)), "Zo" in link)
        if kind not in seen:
            seen.add(kind)
            reply = client.get(link)
            assert reply.status_code == 200, link
            if "html" in reply.headers["content-type"]:
                assert "<b>" not in reply.text and not re.search(r'(src|href)="(https?:)?//', reply.text)
                waiting += sorted(links(reply.text))
    assert len(seen) > 25
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_the_three_interfaces_agree(client, stored, full_home):
    rows = client.get("/api/forecasts?site=quito&from=2023-01&lead=3&lead=4&all=true").json()
    assert len(rows) == 26
    assert rows == stored(
        "--home", full_home, "--site", "Quito", "--from", "2023-01", "--lead", "3,4", "--all"
    )
    assert api.forecasts(
        "Quito", first="2023-01", lead=[3, 4], all_revisions=True, home=full_home
    ).sd.tolist() == [row["sd"] for row in rows]
    assert (
        client.get("/openapi.json").json()["components"]["schemas"]["Forecast"]["properties"].keys()
        == rows[0].keys()
    )
    assert client.get("/api/place?at=-1,-79").json()[1]["p_warm"] == rows[-3]["p_warm"]
    assert [row["value"] for row in client.get("/api/scorecard").json()] == api.scorecard(
        home=full_home
    ).value.tolist()


def test_downloads(client, tmp_path, full_home):
    reply = client.get("/api/forecasts.csv", params={"site": ODD})
    assert {row["site"] for row in csv.DictReader(io.StringIO(reply.text))} == {f"'{ODD}"}
    assert (
        reply.headers["content-disposition"]
        == "attachment; filename*=UTF-8''Zo%C3%AB-s-b-A-B-b_forecasts.csv"
    )
    (tmp_path / "grid.nc").write_bytes(client.get("/api/grid.nc?month=2022-02").content)
    assert xr.load_dataset(tmp_path / "grid.nc").equals(api.grid("2022-02", home=full_home))


def test_paging_shows_each_forecast_once(client):
    link, shown = "/history?site=Quito", []
    while link:
        page = client.get(link).text
        shown += re.findall(r'href="/place\?([^"]+)"', page)
        link = (older := re.search(r'rel="next" href="([^"]+)"', page)) and html.unescape(older[1])
    assert len(shown) == len(set(shown)) == 36 * 6
    assert "not of record" in client.get("/history?site=Quito&all=true&from=&lead=").text


@pytest.mark.parametrize(
    ("link", "status", "words"),
    [
        ("/history?site=Quitto", 404, "Did you mean 'Quito'?"),
        ("/history", 400, "one site"),
        ("/place?site=<script>", 404, "no site '<script>'"),
        ("/place?at=30,-140", 400, "no land"),
        ("/place?at=north", 400, "not a position"),
        ("/place", 400, "Name a site"),
        ("/?month=1999-01", 404, "from 2021-01 to 2023-12"),
        ("/?month=soon", 400, "YYYY-MM"),
        ("/?lead=99", 400, "'lead'"),
        ("/?revision=7", 404, "revision 7"),
        ("/forecasts?page=0", 400, "'page'"),
        ("/forecasts?model=/etc", 404, "no model"),
        ("/forecasts?site=%00", 400, "printable"),
        ("/nowhere", 404, "no page"),
    ],
)
def test_a_bad_request_gets_a_helpful_page(client, link, status, words):
    reply = client.get(link)
    assert reply.status_code == status
    assert words in html.unescape(reply.text) and "<script>" not in reply.text and "<nav" in reply.text


def test_it_is_read_only_and_local(client):
    assert client.post("/api/forecasts").status_code == 405
    assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400


def test_an_empty_database(home_path, database):
    client = client_of(home_path)
    for link in ("/", "/forecasts", "/place?at=1,1"):
        assert "tidings run" in client.get(link).text
    assert "None is verified yet" in client.get("/scorecard").text
    assert client.get("/api/forecasts").json() == []


def test_a_model_of_series(tidings, own_model, sst_record, home_path, database):
    tidings("run", "--model", own_model, "--sst", sst_record)
    client = client_of(home_path)
    page = client.get("/").text
    assert "Warm Bay" in page and "world.png" not in page
    assert [
        client.get(link).status_code
        for link in ("/place?site=Warm+Bay", "/history?site=Warm+Bay", "/api/forecasts.csv")
    ] == [200] * 3
