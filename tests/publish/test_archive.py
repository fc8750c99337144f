import re
import xml.etree.ElementTree as ET

from fastapi.testclient import TestClient

from tests import world
from tidings.store.home import Home
from tidings.web.app import create_app

ATOM = {"": "http://www.w3.org/2005/Atom"}


def links(path):
    return sorted(re.findall(r'<a [^>]*href="([^"#]+)"', path.read_text()))


def test_entries_name_the_season_and_bulletins_link_to_each_other(tidings, configure, home_path, tmp_path):
    def issue(month, **ocean):
        tidings("run", "--sst", world.write_sst(tmp_path / "sst.nc", month, **ocean))
        return ET.parse(home_path / "bulletins/feed.xml")

    configure('archive_url = "https://example.org/a&b/"')
    folder = home_path / "bulletins"
    issue("2021-01")
    before = [entry.text for entry in issue("2021-02").findall("entry/id", ATOM)]
    feed = issue("2021-02", warming=0.02)
    assert [entry.text for entry in feed.findall("entry/id", ATOM)] == before
    assert feed.findall("entry/link", ATOM)[-1].get("href") == "https://example.org/a&b/2021-01.html"
    assert feed.find("entry/title", ATOM).text.startswith("Outlook for April–June 2021")
    assert re.match(r"Seattle\. Temperature, .*\. Rainfall, ", feed.find("entry/summary", ATOM).text)
    assert links(folder / "index.html") == ["2021-01.html", "2021-02-r2.html", "2021-02.html", "feed.xml"]
    assert links(folder / "2021-01.html") == ["2021-02-r2.html", "feed.xml", "index.html"]
    assert links(folder / "2021-02-r2.html") == ["2021-01.html", "feed.xml", "index.html"]
    assert "A later revision has taken the place" in (folder / "2021-02.html").read_text()


def test_a_backfill_for_named_sites_gets_an_index_and_a_feed(tidings, sst_record, home_path):
    tidings("backfill", "2021-01", "2021-02", "--sst", sst_record, "--bulletins", "--site", "São Paulo")
    assert len(ET.parse(home_path / "bulletins/feed.xml").findall("entry", ATOM)) == 2
    assert links(home_path / "bulletins/index.html")[0] == "2021-01_S%C3%A3o-Paulo.html"


def test_the_page_that_a_message_links_to_exists(tidings, sst_record, configure, mail, home_path):
    configure('archive_url = "https://example.org/o"', mail.settings)
    tidings("backfill", "2021-01", "2021-01", "--sst", sst_record)
    tidings("send", "--to", "reader@example.org")
    (name,) = re.findall(
        r"https://example.org/o/(\S+)", mail.messages[0][1].get_body(["plain"]).get_content()
    )
    assert (home_path / "bulletins" / name).exists()


def test_a_bulletin_follows_a_change_of_units(tidings, sst_record, configure, home_path):
    backfill = ["backfill", "2021-01", "2021-01", "--sst", sst_record, "--bulletins"]
    tidings(*backfill)
    configure('units = "F"')
    served = TestClient(create_app(Home()), base_url="http://localhost").get("/bulletin").text
    tidings(*backfill)
    for page in (served, (home_path / "bulletins/2021-01.html").read_text()):
        assert "°F" in page and "°C" not in page
