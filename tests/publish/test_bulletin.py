import base64
import html
import io
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests import world
from tidings.geography import grid
from tidings.publish import maps

SINGAPORE = "Singapore=1.35,103.82"


class Page:
    def __init__(self, path):
        self.source = Path(path).read_text()
        self.text = self.words(self.source.partition("<body>")[2])
        self.pictures = {
            alt: Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")
            for data, alt in re.findall(
                r'<img src="data:image/png;base64,([^"]+)"[^>]* alt="([^"]+)"', self.source
            )
        }

    @staticmethod
    def words(markup):
        return " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())

    def part(self, pattern):
        return self.words(re.search(pattern, self.source, re.S)[0])

    def ocean_colour(self, alt, lat, lon):
        (picture,) = [picture for text, picture in self.pictures.items() if text.startswith(alt)]
        frame = maps.OCEAN_FRAME
        down = frame.map_share * (frame.north - lat) / (frame.north - frame.south)
        return picture.getpixel((int(picture.width * (lon - frame.west) / 360), int(picture.height * down)))


@pytest.fixture
def bulletin(tidings, tmp_path):
    def issue(month, *options, **ocean):
        return Page(
            tidings(
                "run", "--sst", world.write_sst(tmp_path / "sst.nc", month, **ocean), *options
            ).out.strip()
        )

    return issue


def test_the_page_stands_alone_and_carries_its_warnings(bulletin, today):
    today("2027-01-12")
    page = bulletin("2026-12", el_nino=2.5)
    assert not re.search(r'<script|<link|(src|href)="(?!data:|#)', page.source)
    assert len(page.pictures) == page.source.count("<img") == 3
    for words in (
        "February–April 2027",
        "Relevance is not causation",
        "testing for your own use",
        "starter model",
        "6 years and 1 month old",
        "4° cell around 48°N 122°W",
        "Hirahara",
        "Non-Commercial",
        "1991–2020",
    ):
        assert words in page.text
    assert re.search(
        r"about \d+% \(90% interval \d+–\d+%\) of the time. Past flags here.*?: \d+ of \d+", page.text
    )


def test_a_cool_flag_under_an_above_normal_outlook(bulletin, stored):
    page = bulletin("2026-12", "--site", SINGAPORE, el_nino=-1.3)
    (row,) = stored("--lead", 3)
    assert row["opportunity"] and row["p_warm"] < 0.3 and row["p_above"] > 0.6
    assert page.part(r'<p class="headline">.*?</p>') == "February–April 2027: likely warmer than normal"
    flag = page.part(r'<div class="signal flagged">.*?</div>')
    assert "Warmer than normal, but confidently cooler than the recent trend" in flag
    assert f"cooler than the trend is {1 - row['p_warm']:.0%}" in flag
    assert "right side of the trend" in flag
    assert " of " not in page.part(r'<p class="headline">.*?The long-term').replace("range of", "")


def test_a_quiet_ocean_is_said_plainly_and_its_map_played_down(bulletin, stored):
    page = bulletin("2021-05", "--site", "Warsaw=52.2,21", el_nino=0)
    assert not stored("--opportunities")
    assert "The ocean says little" in page.text
    assert 'class="quiet"' in page.source and "read little into this map" in page.text


def test_a_withheld_flag_gives_its_reason(bulletin):
    assert (
        "No opportunities are flagged this month, because the ocean is far outside"
        in bulletin("2021-01", warming=1.5).text
    )


def test_flags_gained_and_lost_since_last_month(bulletin):
    assert "Since last month" not in bulletin("2021-01", el_nino=0).text
    assert "flag gained" in bulletin("2021-02", el_nino=2.8).text
    assert "flag lost" in bulletin("2021-03", el_nino=0).text


def test_fahrenheit(bulletin, stored, configure):
    configure('units = "F"')
    page = bulletin("2021-01", el_nino=2.5)
    assert f"Expected: {1.8 * stored('--lead', 3)[0]['departure']:+.1f} °F" in page.text
    assert "°C" not in page.text


def test_a_name_is_text(bulletin):
    page = bulletin("2021-01", "--site", '<script>"Zoë"</script> {{7*7}} $x_$=10,10')
    assert "<script" not in page.source
    assert '<script>"Zoë"</script> {{7*7}} $x_$' in page.text


def test_many_sites_get_a_bounded_number_of_maps(bulletin):
    page = bulletin("2021-01", *(f"--site=Town {n}=50,{4 * n}" for n in range(20)))
    assert len(page.pictures) == 12 + 2
    assert page.text.count("The seasons ahead") == 20


def test_a_value_is_drawn_where_it_belongs():
    values = np.zeros(grid.SHAPE)
    values.flat[grid.cells_at(-32, 210)] = 3
    picture = np.array(Image.open(io.BytesIO(maps.sst_anomaly(values, "C", "x"))).convert("RGB"), int)
    frame = maps.OCEAN_FRAME
    height = int(len(picture) * frame.map_share)
    rows, columns = np.nonzero(picture[:height, :, 0] - picture[:height, :, 2] > 60)
    assert frame.north - rows.mean() / height * (frame.north - frame.south) == pytest.approx(-32, abs=0.5)
    assert frame.west + columns.mean() / picture.shape[1] * 360 == pytest.approx(210, abs=0.5)


@pytest.mark.parametrize("model", ["global", "seattle"])
def test_the_el_nino_of_1997(tidings, data, model):
    page = Page(
        tidings("run", "--sst", data / "sst/cobe2", "--month", "1997-12", "--model", model).out.strip()
    )
    assert "Niño-3.4, the boxed area, is +2.5 °C" in page.text and "strong El Niño" in page.text
    assert "drew most on the El Niño region" in page.text and "Not a true forecast" in page.text
    for alt in ("Map of sea-surface", "Relevance map"):
        red, _, blue = page.ocean_colour(alt, 0, 250)
        assert red > blue + 60


def test_the_archive_and_the_feed(bulletin, configure, home_path):
    configure('archive_url = "https://example.org/a&b/"')
    bulletin("2021-01")
    bulletin("2021-02")
    atom = {"": "http://www.w3.org/2005/Atom"}
    before = [entry.text for entry in ET.parse(home_path / "bulletins/feed.xml").findall("entry/id", atom)]
    bulletin("2021-02", warming=0.02)
    feed = ET.parse(home_path / "bulletins/feed.xml")
    assert [entry.text for entry in feed.findall("entry/id", atom)] == before
    assert feed.findall("entry/link", atom)[-1].get("href") == "https://example.org/a&b/2021-01.html"
    links = re.findall(r'<a href="([^"]+)"', (home_path / "bulletins/index.html").read_text())
    assert sorted(links) == ["2021-01.html", "2021-02-r2.html", "2021-02.html", "feed.xml"]


def test_the_demo_is_marked_and_kept_apart(tidings, stored, home_path, database):
    out = tidings("demo").out
    assert "sample" in out
    assert "This is a sample" in Page(out.splitlines()[-1]).text
    assert stored() == []
    tidings("demo")
    assert len(stored("--home", home_path / "demo", "--all")) == 16 * 3 * 6


def test_the_demo_replaces_only_itself(tidings, home_path):
    (home_path / "demo").mkdir(parents=True)
    (home_path / "demo/mine.txt").write_text("mine")
    assert "something other" in tidings("demo", fails=True).err
