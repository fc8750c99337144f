import csv
import html
import io
import re

import pytest
import xarray as xr
from fastapi.testclient import TestClient

from tests import servers
from tests.web.conftest import ODD
from tidings import api
from tidings.errors import InputError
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
    assert client.get("/api/place?at=-0.3,-78.6").json()[1]["p_warm"] == rows[-3]["p_warm"]
    assert [row["value"] for row in client.get("/api/scorecard").json()] == api.scorecard(
        home=full_home
    ).value.tolist()


def test_downloads(client, tmp_path, full_home):
    reply = client.get("/api/forecasts.csv", params={"site": ODD})
    assert {row["site"] for row in csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))} == {
        f"'{ODD}"
    }
    assert reply.content.startswith(b"\xef\xbb\xbf")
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
    assert "211 to 216 of 216 forecasts" in page and 'aria-label="Page 8" aria-current' in page
    revisions = client.get("/history?site=Quito&all=true&from=&lead=").text
    assert (
        ", replaced" in revisions
        and "(revised ocean data)" in revisions
        and "the one that is scored" in revisions
    )


@pytest.mark.parametrize(
    ("link", "status", "words"),
    [
        ("/history?site=Quitto", 404, "Did you mean 'Quito'?"),
        ("/history", 400, "one site"),
        ("/place?site=<script>", 404, "called '<script>'"),
        ("/place?at=30,-140", 400, "no land"),
        ("/place?at=5+5+5", 400, "not a position"),
        ("/place", 400, "Name a town"),
        ("/?month=1999-01", 404, "from 2021-01 to 2023-12"),
        ("/?month=soon", 400, "YYYY-MM"),
        ("/?lead=99", 400, "'lead'"),
        ("/?revision=7", 404, "revision 7"),
        ("/forecasts?page=0", 400, "'page'"),
        ("/forecasts?model=/etc", 404, "no model"),
        ("/forecasts?site=%00", 400, "printable"),
        ("/?period=2024-02/2024-09", 400, "one to six months"),
        ("/place?at=-80,10", 400, "south of 60°S"),
        ("/place?town=7", 404, "no town"),
        ("/nowhere", 404, "no page"),
    ],
)
def test_a_bad_request_gets_a_helpful_page(client, link, status, words):
    reply = client.get(link)
    assert reply.status_code == status
    assert (
        words in html.unescape(reply.text) and "<script>" not in reply.text and 'role="search"' in reply.text
    )
    assert "`" not in reply.text and "LAT,LON" not in reply.text


def test_it_is_read_only_and_local(client):
    assert client.post("/api/forecasts").status_code == 405
    assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400


def test_an_empty_database(home_path, database):
    client = client_of(home_path)
    for link in ("/", "/forecasts", "/place?at=1,1"):
        assert "tidings run" in client.get(link).text
    assert "There are no such forecasts" in client.get("/scorecard").text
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


@pytest.mark.parametrize(
    ("typed", "heading"),
    [
        ("nairobi", "Nairobi, Kenya"),
        ("Madrid, Spain", "Madrid, Spain"),
        ("QUITO", "Quito"),
        ("Ivory Coast", "Côte d'Ivoire"),
        ("1.3 S, 36.8 E", "Near Nairobi, Kenya"),
        ("Springfield", "Which Springfield?"),
        ("Nairobbi", "Places like “Nairobbi”"),
        ("<zzq>%", "Nothing is called “<zzq>%”"),
    ],
)
def test_the_search(client, typed, heading):
    page = client.get("/search", params={"q": typed}).text
    assert html.unescape(re.search("<h1>(.*)</h1>", page)[1]) == heading and "<zzq" not in page


def test_suggestions_put_sites_first_and_tell_namesakes_apart(client):
    def names(typed):
        return [place["name"] for place in client.get("/api/places", params={"q": typed}).json()]

    assert names("qui")[0] == "Quito" and "Quito, Ecuador" not in names("qui")
    assert names("keny")[0] == "Kenya" and names("madrid, s") == ["Madrid, Spain"] and names("") == []
    assert len(set(names("springfield"))) == 8


def test_a_period_is_chosen_by_its_name(client):
    assert (
        '<h2 class="site">July–September 2022'
        in client.get("/place?site=Quito&month=2022-02&period=2022-07/2022-09").text
    )
    assert (
        "does not cover July–September 2022"
        in client.get("/place?site=Quito&month=2021-02&period=2022-07/2022-09").text
    )


def test_a_place_that_is_no_site_shows_its_verified_forecasts(client):
    def outcomes(query):
        return re.findall(
            r"<p class=\"note\">([^<]* came in at [^<]*)</p>", client.get(f"/place?{query}").text
        )

    assert len(outcomes("site=Quito")) == 6 and outcomes("at=-0.5,-78.7") == outcomes("site=Quito")


def test_a_year_is_a_range_and_a_bad_one_keeps_the_form(client):
    assert "of 216 forecasts" in client.get("/forecasts?from=2022&to=2022").text
    reply = client.get("/forecasts?from=soon&to=2022&site=Quito")
    assert reply.status_code == 400 and "YYYY-MM" in reply.text
    assert 'value="soon"' in reply.text and 'value="Quito" selected' in reply.text


def test_a_tap_finds_a_town_the_nearest_land_or_a_reason(client):
    def preview(at, reach):
        return client.get("/map/preview.json", params={"at": at, "reach": reach}).json()

    assert preview("-1.5,37.1", 100)["title"] == "Nairobi, Kenya"
    offshore = preview("-25,14.3", 10)
    assert "nearest land" in offshore["remark"] and offshore["title"].endswith("Namibia")
    assert (
        "open sea" in preview("30,-140", 100)["lines"][0]
        and "Antarctica" in preview("-80,10", 100)["lines"][0]
    )


def test_sites_and_normals_are_their_own(tidings, sst_record, configure, home_path, start):
    def site(name, lat, lon, normal=None):
        return f'[[sites]]\nname = "{name}"\nlat = {lat}\nlon = {lon}\n' + (
            f"normals = {[normal] * 12}" if normal else ""
        )

    configure(site("Seattle", 47.61, -122.33, 10))
    tidings("backfill", "2021-01", "2021-01", "--sst", sst_record, "--site", "Oslo")
    configure(site("Seattle", 47.61, -122.33, 30), site("Honolulu", 21.3, 157.86), site("Lima", -12, -77))
    start("web", "--port", port := servers.free_port())
    servers.wait_for(lambda: servers.listening(port))
    client = client_of(home_path)
    assert re.search(r"Expect (29|3\d)\.\d\xa0°C,", client.get("/place?site=Seattle").text)
    assert not re.search(r"Expect (29|3\d)\.", client.get("/place?at=46.85,-121.76").text)
    assert client.get("/history?site=Lima").status_code == 200
    front = client.get("/").text
    assert "Oslo" in front and "no forecast for Honolulu" in front


def test_the_scorecard_says_why_it_is_empty(tidings, sst_record, home_path):
    tidings("backfill", "2015-01", "2015-01", "--sst", sst_record)
    page = client_of(home_path).get("/scorecard?kind=backfill").text
    assert "trained on. It has seen the answers" in page and "Issued live" not in page


def test_a_home_of_stations_and_the_world_has_no_dead_end(
    tidings, own_model, rain_model, sst_record, home_path
):
    for model in ([], ["--model", own_model], ["--model", rain_model]):
        tidings("backfill", "2021-01", "2021-01", "--sst", sst_record, *model)
    client = client_of(home_path)
    front = client.get("/").text
    assert "Warm Bay" in front and "Seattle" in front
    place = client.get("/place?site=Warm+Bay").text
    assert "Back to the outlook" in place
    for link in links(front) | links(place) | links(client.get("/?predictand=rainfall&revision=2").text):
        assert client.get(link).status_code == 200, link
    assert len(client.get("/map/layer.json?predictand=rainfall&revision=2").json()["names"]) == 6


def test_a_model_without_lead_3_has_a_history_chart(tidings, own_model, sst_record, tmp_path, home_path):
    records = ["--sst", sst_record, "--observed", own_model.parent / "series.csv"]
    tidings("train", *records, "--since", "1995-01", "--lead", 5, "--out", tmp_path / "late")
    tidings("backfill", "2021-01", "2021-01", "--sst", sst_record, "--model", tmp_path / "late")
    client = client_of(home_path)
    assert "made 5 months before" in client.get("/history?site=Nowhere").text
    assert client.get("/pictures/history.png?site=Nowhere").status_code == 200


def test_a_home_of_rainfall_alone_shows_it_and_a_trial_is_kept_across_months(
    tidings, rain_model, sst_record, home_path
):
    for options in (["--predictand", "rainfall", "--site", "Gauge 12=1,37"], ["--model", rain_model]):
        tidings("backfill", "2021-01", "2021-02", "--sst", sst_record, *options)
    client = client_of(home_path)
    assert "Rainfall outlook" in client.get("/").text
    for link in (
        "/bulletin",
        "/search?q=Oslo",
        "/history?site=Gauge+12",
        "/api/skill.csv?at=Gauge+12&predictand=rainfall",
    ):
        assert client.get(link).status_code == 200, link
    model = re.search(r'name="model" value="([^"]+)"', client.get("/?revision=2").text)[1]
    assert "A trial." in client.get(f"/?model={model}&month=2021-01").text


def test_a_country_is_not_taken_for_a_site_of_its_name(demo_home):
    client = client_of(demo_home)
    assert "4° cell" in client.get("/api/place?site=Singapore").json()[0]["cell"]
    assert client.get("/api/place?country=SGP").json()[0]["cell"] == "Singapore as a whole"


def test_a_parameter_called_path_is_ignored(client):
    assert client.get("/?path=x").status_code == 200


def test_different_downloads_have_different_names(client):
    kinds = ["", "&window=1", "&predictand=rainfall", "&predictand=rainfall&window=1"]
    for path in ("forecasts.csv?", "skill.csv?", "grid.nc?", "relevance.nc?site=Quito&lead=2"):
        assert len({client.get(f"/api/{path}{kind}").headers["content-disposition"] for kind in kinds}) == 4


def test_a_download_never_gives_another_window(tidings, sst_record, home_path):
    tidings("models", "use", "seattle")
    tidings("run", "--sst", sst_record)
    for path in ("place", "relevance.nc", "skill"):
        assert (
            "does not forecast months" in client_of(home_path).get(f"/api/{path}?site=Seattle&window=1").text
        )
    with pytest.raises(InputError, match="does not forecast months"):
        api.place("Seattle", window=1)


def test_a_places_rows_are_the_stored_ones_unless_it_only_borrows_the_name(full_home):
    stored = api.forecasts("Quito", first="2022-01", last="2022-01", home=full_home)
    assert api.place("Quito", "2022-01", home=full_home).equals(stored) and stored.observed.notna().all()
    elsewhere = api.place("Quito=59.9,10.7", "2022-01", home=full_home)
    assert elsewhere.q50.equals(api.place("Oslo=59.9,10.7", "2022-01", home=full_home).q50)


def test_a_missing_predictand_is_not_said_to_be_stored(tidings, sst_record, home_path):
    tidings("run", "--sst", sst_record, "--month", "2021-01", "--predictand", "temperature")
    tidings("run", "--sst", sst_record, "--month", "2021-03")
    assert (
        "run from 2021-03 to 2021-03" in client_of(home_path).get("/?month=2021-01&predictand=rainfall").text
    )


def test_a_preview_gives_what_the_maps_colour_shows(client):
    def lines(query):
        return " ".join(client.get(f"/map/preview.json?{query}").json()["lines"])

    assert "Past calls that were right, for the 4° cell" in lines("site=Quito&layer=skill")
    assert "with a chance of" in lines("site=Quito&layer=signal")
    assert re.search(r"◆ Likely warmer than recent years.*The map compares", lines("site=Quito"))
    assert "Temperature" in lines("at=-24,166") and "open sea" in lines("at=-40,-130")


def test_an_ambiguous_name_lists_its_small_capital_too(client):
    assert "Victoria, Seychelles" in client.get("/search?q=Victoria").text


def test_a_site_that_cannot_move_holds_up_no_other(tidings, configure, sst_record, home_path):
    configure('[[sites]]\nname = "Home"\nlat = 59.9\nlon = 10.7')
    tidings("run", "--sst", sst_record)
    configure('[[sites]]\nname = "Home"\nlat = 0\nlon = -78\n[[sites]]\nname = "Tokyo"')
    assert "sites forget" in tidings("forecasts", fails=True).err
    assert client_of(home_path).get("/history?site=Tokyo").status_code == 200
