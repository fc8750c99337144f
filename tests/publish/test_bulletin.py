import base64
import email
import email.policy
import html
import io
import re
import shutil
from pathlib import Path

import feedparser
import numpy as np
import pypdf
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from tests import world
from tidings.concepts.predictands import TEMPERATURE
from tidings.geography import grid
from tidings.ingest.sst.source import SAMPLE
from tidings.publish.drawing import frames, maps, ocean
from tidings.publish.words.numerals import Amounts
from tidings.store.home import Home
from tidings.web.app import create_app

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
        picture = next(picture for text, picture in self.pictures.items() if text.startswith(alt))
        frame = frames.OCEAN
        down = (frame.north - lat) / (frame.north - frame.south)
        return picture.getpixel((int(picture.width * (lon - frame.west) / 360), int(picture.height * down)))


@pytest.fixture
def bulletin(tidings, tmp_path):
    def issue(month, *options, **state):
        return Page(
            tidings(
                "run", "--sst", world.write_sst(tmp_path / "sst.nc", month, **state), *options
            ).out.strip()
        )

    return issue


def test_the_page_stands_alone_and_carries_its_warnings(bulletin, today):
    today("2027-01-12")
    page = bulletin("2026-12", el_nino=2.5)
    assert not re.search(r'<script|<link|src="(?!data:)|href="\w+:', page.source)
    assert len(page.pictures) == page.source.count("<img") == 7
    for words in (
        "February–April 2027",
        "relevance is not causation",
        "testing for your own use",
        "starter model",
        "6 years and 1 month old",
        "4° cell around 48°N 122°W",
        "the weather station Seattle Tacoma Intl Airport (WMO72793, 18 km away",
        "Its signal is that of the United States as a whole",
        "collected by DWD",
        "Hirahara",
        "Huang et al. 2017",
        "1991–2020",
    ):
        assert words in page.text
    assert not re.search(r"\bflag", page.text, re.I)


def test_an_opportunity_is_one_statement_with_its_own_chance(bulletin, stored, today):
    """The season is warmer than normal, and cooler than recent years."""
    today("2027-01-12")
    page = bulletin("2026-12", "--site", SINGAPORE, el_nino=-2)
    (row,) = stored("--lead", 3)
    assert row["opportunity"] and row["departure"] > 0 > row["ocean"]
    answer = page.part(r'<div class="call flagged">.*?</svg>.*?</div>')
    size = round(row["temperature"] - row["ocean"], 1) - round(row["temperature"], 1)
    assert f"◆ Likely cooler than recent years, by about {size:.1f} °C" in answer and "warmer" not in answer
    assert f"{1 - row['p_warm']:.0%} chance of being cooler. Expect {row['temperature']:.1f} °C" in answer
    assert re.search(
        r"mainly from cool water.*◆ forecasts at weather stations in the tropics had the right", answer
    )
    assert "dependable enough to plan on" in page.text


@pytest.mark.parametrize(
    ("month", "state"), [("2021-01", {}), ("2020-01", {}), ("2026-12", {"product": "ERSST"})]
)
def test_a_backfill_or_a_trial_gives_no_advice(bulletin, today, month, state):
    today("2027-01-12")
    text = bulletin(month, "--site", SINGAPORE, el_nino=-2, **state).text
    assert "plan on" not in text and "stay ready" not in text
    assert text.count("extra care") == text.count("ERSST, another record of sea temperatures") == len(state)


def test_a_quiet_ocean_is_said_plainly_and_its_map_played_down(bulletin, stored):
    page = bulletin("2021-05", "--site", "Warsaw", el_nino=0)
    assert not stored("--opportunities") and "No clear shift from recent years" in page.text
    assert re.search("The ocean (says little|gives no clear hint)", page.text)
    assert 'class="quiet"' in page.source and "read little into this map" in page.text


def test_the_feed_the_mail_and_the_popup_say_what_the_bulletin_does(demo_home, tidings, tmp_path):
    home = shutil.copytree(demo_home, tmp_path / "copy")
    page = Page(home / "bulletins/2022-04.html")
    headline, chance = re.search(
        r"(◆ Likely cooler than recent years, by about \S+ °C) ?An? (\d+%)", page.text
    ).groups()
    entry = feedparser.parse(str(home / "bulletins/feed.xml")).entries[0]
    assert "◆ Lima cooler than recent years" in entry.title and entry.summary.startswith("Lima. ")
    preview = Path(tidings("send", "--dry-run", "--home", home).out.splitlines()[-1]).read_bytes()
    plain = email.message_from_bytes(preview, policy=email.policy.default).get_body(["plain"]).get_content()
    popup = TestClient(create_app(Home(home), local_only=False)).get("/map/preview.json?site=Lima").json()
    for words in (entry.summary, plain, popup["lines"][0]):
        assert headline in words.replace("\xa0", " ") and chance in words


def test_a_pdf_of_too_many_sites_is_refused(demo_home, tidings, tmp_path, monkeypatch):
    monkeypatch.setattr("tidings.publish.bulletin.MOST_SITES_IN_A_PDF", 1)
    refusal = tidings("bulletin", "--home", demo_home, "--out", tmp_path / "a.pdf", fails=True).err
    assert "A PDF holds up to 1 sites" in refusal and not (tmp_path / "a.pdf").exists()


def test_a_stored_month_as_html_and_as_pdf(demo_home, tidings, tmp_path):
    tidings("bulletin", "--home", demo_home, "--out", tmp_path / "newest.pdf")
    sheets = [sheet.extract_text() for sheet in pypdf.PdfReader(tmp_path / "newest.pdf").pages]
    assert all(town in sheets[0] for town in ("Seattle", "Singapore", "Lima"))
    for number, text in enumerate(sheets, 1):
        assert f"Page {number} of {len(sheets)}" in text and "Outlook for June–August 2022" in text
        assert "tidings" in text.lower().replace(" ", "")
    towns = [f"--site={name}" for name in ("Nairobi", "Jakarta", "Aden", "Chicago", "Kenya")]
    tidings("bulletin", "2021-09", "--home", demo_home, "--out", tmp_path / "five.html", *towns)
    assert Page(tmp_path / "five.html").source.count('<section class="entry">') == 5
    assert (
        "must end in" in tidings("bulletin", "--home", demo_home, "--out", tmp_path / "a.doc", fails=True).err
    )


def test_a_withheld_flag_gives_its_reason(bulletin):
    assert (
        "with extra care. That is because the ocean is far outside" in bulletin("2021-01", warming=1.5).text
    )


def test_what_changed_since_last_month(bulletin):
    quito = ("--site", "Quito", "--predictand", "temperature")
    assert "last month" not in bulletin("2021-01", *quito, el_nino=0).text
    news = bulletin("2021-02", *quito, el_nino=1.6).part(r'<section class="entry">.*?</section>')
    assert "Up " in news and "The ◆ is new" in news and "warm water in the El Niño region" in news
    assert "◆ has gone" in bulletin("2021-03", *quito, el_nino=0).text


def test_fahrenheit_and_inches(bulletin, stored, configure):
    configure('units = "F"')
    page = bulletin("2021-01", el_nino=2.5)
    (row,) = stored("--lead", 3)
    mean, low, high = (1.8 * row[f"temperature{end}"] + 32 for end in ("", "_q10", "_q90"))
    assert f"Expect {mean:.1f} °F, with 8 chances in 10 of {low:.1f} to {high:.1f}." in page.text
    assert f"Expect {stored('--lead', 3, '--predictand', 'rainfall')[0]['q50'] / 25.4:.2f} in" in page.text
    assert not re.search(r"°C|\bmm\b", page.text)


def test_the_issuers_name_logo_and_note(bulletin, configure, home_path, tidings):
    configure('[issuer]\nname = "Met <Service>"\nlogo = "logo.jpg"\nnotes = {"Feb 2021" = "Dams are <low>."}')
    assert "no file 'logo.jpg'" in tidings("status", fails=True).err
    (home_path / "logo.jpg").write_text("<svg/>")
    assert "not a PNG, JPEG, GIF or WebP" in tidings("status", fails=True).err
    Image.new("RGB", (3000, 1000), "navy").save(home_path / "logo.jpg")
    january, february = bulletin("2021-01"), bulletin("2021-02")
    assert "Dams are <low>." in february.text and "Dams" not in january.text
    assert "<title>Met &lt;Service&gt; outlook" in january.source and "<low>" not in february.source
    logo = re.search(r'class="brand"><img src="data:image/png;base64,([^"]+)', january.source)[1]
    assert Image.open(io.BytesIO(base64.b64decode(logo))).size == (288, 96)


def test_explain_maps_the_season_that_the_bulletin_does(tidings, tmp_path, configure):
    """The only opportunity in Seattle's cell is for lead 2, and the headline is for lead 3."""
    configure('[[sites]]\nname = "Seattle"\nstation = false')
    page = Page(Path(tidings("run", "--sst", SAMPLE, "--month", "2021-04").out.strip()))
    assert any(alt.startswith("Relevance map for Seattle, May–July 2021") for alt in page.pictures)
    assert (
        "Seattle, May–July 2021"
        in tidings("explain", "Seattle", "2021-04", "--out", tmp_path / "map.png").log
    )


def test_a_name_is_text(bulletin):
    page = bulletin("2021-01", "--site", '<script>"Zoë"</script> {{7*7}} $x_$=10,10')
    assert "<script" not in page.source
    assert '<script>"Zoë"</script> {{7*7}} $x_$' in page.text


def test_a_value_is_drawn_where_it_belongs():
    values = np.zeros(grid.SHAPE)
    values.flat[grid.cells_at(-32, 210)] = 3
    drawn = maps.sst_anomaly(ocean.anomaly_shading(values, Amounts.of(TEMPERATURE, "C")))
    picture, frame = np.array(Image.open(io.BytesIO(drawn)).convert("RGB"), int), frames.OCEAN
    (rows, columns), height = np.nonzero(picture[..., 0] - picture[..., 2] > 60), len(picture)
    assert frame.north - rows.mean() / height * (frame.north - frame.south) == pytest.approx(-32, abs=0.5)
    assert frame.west + columns.mean() / picture.shape[1] * 360 == pytest.approx(210, abs=0.5)


@pytest.mark.parametrize("model", ["global", "seattle"])
def test_the_el_nino_of_1997(tidings, data, model):
    page = Page(
        tidings("run", "--sst", data / "sst/cobe2", "--month", "1997-12", "--model", model).out.strip()
    )
    assert "Niño-3.4, the boxed area, is +2.5 °C" in page.text and "strong El Niño" in page.text
    assert (
        "rests most on warm water in the El Niño region" in page.source and "Not a true forecast" in page.text
    )
    for alt in ("Map of sea-surface", "Relevance map"):
        red, _, blue = page.ocean_colour(alt, 0, 250)
        assert red > blue + 60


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


def test_a_weak_record_stands_beside_its_opportunity(tidings, configure):
    configure('seasons = ["Oct-Dec"]', '[[sites]]\nname = "Nairobi"\nstation = false')
    page = Page(tidings("run", "--sst", SAMPLE, "--month", "2022-04").out.strip())
    answer = page.part(r"October–December 2022: day.*?</svg>.*?</div>")
    assert "◆" in answer and re.search("too few to judge|not clearly better than a coin", answer)
