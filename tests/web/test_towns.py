"""No page gives an area's numbers under a town's name, and the map agrees with what a tap finds."""

import pytest
from fastapi.testclient import TestClient

from tests.publish.test_bulletin import Page
from tidings.geography import towns
from tidings.store.home import Home
from tidings.web.app import create_app


@pytest.fixture(scope="module")
def client(demo_home):
    return TestClient(create_app(Home(demo_home), local_only=False))


@pytest.fixture
def text(client, tmp_path):
    def read(path):
        reply = client.get(path)
        assert reply.status_code == 200
        (tmp_path / "page.html").write_text(reply.text)
        return Page(tmp_path / "page.html").text

    return read


def test_a_town_names_its_station_and_has_the_record_of_towns(text):
    page = text("/place?site=Nairobi")
    assert "weather station Nairobi - Jomo Kenyatta Airport (WMO63740, 13 km away" in page
    assert "many weather stations in the tropics" in page and "calls here" not in page
    assert "Lima/Callao" in text("/") and "Lima/Callao" in text("/history?site=Lima&predictand=rainfall")


def test_a_town_with_no_station_is_given_its_areas_forecast_by_name(text):
    assert "Temperature in the 4° cell around 12°N 46°E" in text("/place?site=Aden")
    page = text("/place?at=0.5,38.5&predictand=rainfall")
    assert page.count("Rainfall in Kenya as a whole") == 3, "the headline, the heading and the table"


@pytest.mark.parametrize(
    "query", ["country=YEM", "country=YEM&predictand=rainfall", "site=Aden&predictand=rainfall"]
)
def test_a_place_with_no_record_of_rainfall_shows_its_temperature(text, query):
    page = text(f"/place?{query}")
    assert "Rainfall: no forecast, because the model has no usable record" in page and "from normal" in page


def test_a_town_in_such_a_country_has_its_usual_rainfall(text, client):
    page = text("/place?site=Port Moresby&predictand=rainfall")
    assert "No signal" in page and "mm, with 8 chances in 10" in page and "Water that pushed" not in page
    assert client.get("/pictures/ahead.png?site=Port Moresby&predictand=rainfall").status_code == 200


def test_a_popup_and_a_page_give_what_the_map_shows_on_a_coast(client, text):
    (chennai,) = towns.meant_by("Chennai")
    layer = client.get("/map/layer.json").json()
    coast = client.get(layer["coasts"]).json()
    (position,) = (
        position
        for south, west, east, position in coast["strips"]
        if south <= chennai.lat < south + coast["height"] and west <= chennai.lon < east
    )
    phrase = layer["phrases"][layer["phrase"][layer["position"].index(position)]].lower()
    line = client.get(f"/map/preview.json?town={chennai.id}").json()["lines"][2]
    assert line.startswith("The map compares the 4° cell") and phrase in line
    assert line in text(f"/place?town={chennai.id}")


def test_a_dot_at_sea_answers_with_its_own_forecast(client):
    layer = client.get("/map/layer.json").json()
    dots = [at for at, is_dot in enumerate(layer["island"]) if is_dot]
    for at in dots[::8]:
        reply = client.get(f"/map/preview.json?at={layer['lat'][at]},{layer['lon'][at]}&reach=150").json()
        assert layer["phrases"][layer["phrase"][at]].lower() in " ".join(reply["lines"]), reply
