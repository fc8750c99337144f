"""The scorecard, a site's history, and forms that agree with their tables and downloads."""

import re

import pytest
from fastapi.testclient import TestClient

from tests.models import shipped
from tidings import api
from tidings.store.home import Home
from tidings.web.app import create_app


@pytest.fixture(scope="module")
def client(full_home):
    return TestClient(create_app(Home(full_home), local_only=False))


def words(reply):
    return " ".join(re.sub(r"<[^>]+>", "", reply.text.partition("<main")[2]).split())


def right(rows):
    scored = rows.dropna(subset="observed")
    return ((scored.departure > scored.trend) == (scored.observed > scored.trend)).sum(), len(scored)


def test_the_scorecard_opens_with_sentences_and_then_the_sites(client, full_home):
    page, rows = words(client.get("/scorecard")), api.forecasts(of_record=True, home=full_home)
    hits, total = right(rows)
    scored = rows.dropna(subset="observed")
    said = [
        f"The direction was right {hits / total:.0%} of the time",
        f"would have been right {(scored.observed > scored.trend).mean():.0%} of the time",
        f"The range held {scored.eval('q10 < observed < q90').mean():.0%}",
        "the warming trend alone",
        f"That is over {total} forecasts, from the ocean of January 2021 to September 2023",
        "Quito {} of {}".format(*right(rows.query("site == 'Quito'"))),
        "RPSS",
    ]
    assert [page.index(one) for one in said] == sorted(page.index(one) for one in said)
    assert page.count("too few to judge") <= 1 and 'id="rpss"' in client.get("/glossary").text


def test_a_history_opens_with_its_record_and_narrows_to_a_time_of_year(client, full_home):
    rows = api.forecasts("Quito", of_record=True, home=full_home)
    assert "right {} times in {}".format(*right(rows)) in words(client.get("/history?site=Quito"))
    page = client.get("/history?site=Quito&window=3&time_of_year=11")
    autumn = rows[rows.centre.str.endswith("-11")]
    assert "right {} times in {} for Oct–Dec".format(*right(autumn)) in words(page)
    assert (
        '<option value="11" selected>Oct–Dec' in page.text
        and '<option value="3" selected>Seasons' in page.text
    )
    assert len(client.get("/api/forecasts?site=Quito&time_of_year=11").json()) == len(autumn)


def test_a_form_its_table_and_its_download_agree(client):
    query = f"site=Quito&predictand=rainfall&model={shipped().card.id}"
    assert "forecasts, in mm" in words(client.get(f"/history?{query}"))
    assert "Always saying “wetter than usual”" in words(client.get(f"/scorecard?{query}"))
    download = client.get(f"/api/forecasts.csv?{query}")
    assert "rainfall" in download.headers["content-disposition"] and ",temperature,3," not in download.text
    by_model = client.get("/api/forecasts.csv?site=Quito&model=rainfall")
    assert by_model.text == download.text and by_model.headers == download.headers

    page = client.get("/forecasts?window=1&lead=6")
    assert page.status_code == 200 and "lead=6" not in page.text.partition("Download all")[2]
    assert ">CPT</a>" in page.text


def test_a_refused_value_stays_beside_its_form(client):
    page = client.get("/api/forecasts.csv?form=sites&site=Quito&above=3mm", headers={"accept": "text/html"})
    assert page.status_code == 400 and 'name="above" value="3mm"' in page.text
    assert "not an amount of temperature" in page.text and '<option value="Quito" selected>' in page.text
    assert "cannot be the base" in client.get("/place?site=Quito&base=650").text


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("Bali", ["Bali, Indonesia", "Bāli, West Bengal, India"]),
        ("Ontario", ["Ontario, Canada", "Ontario, California, United States"]),
        ("Georgia", ["Georgia", "Georgia, United States"]),
    ],
)
def test_a_name_that_could_well_mean_two_places_offers_both(client, typed, offered):
    assert (
        re.findall(r'<li><a href="/place[^>]*>([^<]*)', client.get(f"/search?q={typed}").text)[:2] == offered
    )


def test_a_found_place_links_to_its_namesakes_and_a_region_says_where_it_stands(client):
    page = client.get("/search?q=Perth, WA&window=1")
    assert (
        "<h1>Perth, Australia" in page.text
        and "Other places called Perth" in page.text
        and "window=1" in str(page.url)
    )
    assert "Perth, United Kingdom" in client.get("/search?q=Perth&every=true").text
    assert "Sicily is a whole region. This forecast is for Enna" in client.get("/search?q=Sicily").text
