"""Which forecast counts: what is shown, sent and scored, and how a wrong one is taken back."""

import io
import json
import re
import shutil
from functools import partial
from pathlib import Path

import feedparser
import pandas as pd
import pypdf
import pytest
import xarray as xr
from fastapi.testclient import TestClient

from tests import world
from tidings import api
from tidings.concepts.months import Month
from tidings.errors import UnavailableError
from tidings.forecast.card import model_folder
from tidings.service import status
from tidings.service.polling import poll
from tidings.store.home import Home
from tidings.web.app import create_app

PEOPLE = """
    [[sites]]
    name = "Seattle"
    lat = 47.61
    lon = -122.33
    [[sites]]
    name = "Quito"
    lat = -0.2
    lon = -78.5
    [operator]
    email = "ops@example.org"
    [[recipients]]
    email = "all@example.org"
    [[recipients]]
    email = "flags@example.org"
    sites = ["Quito"]
    only_opportunities = true
"""
QUIET, EL_NINO = {"el_nino": -0.3}, {"el_nino": 1.4}


@pytest.fixture(autouse=True)
def serve(providers, mail, configure, today):
    """On 12 July 2021 the providers have May, and a June that the test chooses. Serving one also polls."""
    configure(providers.settings, mail.settings, PEOPLE)
    today("2021-07-12")
    providers.first = Month.of(2021, 5)

    def june(**ocean):
        def source(months, fine):
            return world.sst_dataset(months, fine=fine, **(ocean if months == [providers.last] else {}))

        providers.source = source
        return poll(Home())

    return june


@pytest.fixture
def web(home_path):
    return lambda link: TestClient(create_app(Home()), base_url="http://localhost").get(link)


@pytest.fixture
def june(stored):
    def revisions(*options):
        rows = stored("--from", "2021-06", "--site", "Quito", "--lead", 3, *options)
        return [(row["revision"], row["state"]) for row in rows]

    return revisions


def subjects(mail, reader):
    return [message["Subject"].split()[0] for message in mail.to(f"{reader}@example.org")]


def words(mail, reader):
    return mail.to(f"{reader}@example.org")[-1].get_body(["plain"]).get_content()


def feed(home_path):
    """The id, title and link of the newest entry."""
    entry = feedparser.parse((home_path / "bulletins/feed.xml").read_bytes()).entries[0]
    return entry.id, entry.title, entry.link


def test_a_large_revision_is_sent_as_a_correction(serve, mail, june, web, home_path, database):
    serve(**QUIET)
    first = feed(home_path)
    assert subjects(mail, "flags") == []
    serve(**EL_NINO)
    serve(**EL_NINO)
    assert subjects(mail, "all") == ["Tidings", "Correction:"] and subjects(mail, "flags") == ["Correction:"]
    assert "It replaces revision 1, of 2021-07-12. The ocean data was revised" in words(mail, "all")
    assert june() == june("--current") == [(2, "issued")] and june("--of-record") == [(1, "issued")]
    entry, title, link = feed(home_path)
    assert entry != first[0] and title.startswith("Correction:") and link == "2021-06-r2.html"
    assert 'href="2021-06-r2.html">Read the current' in (home_path / "bulletins/2021-06.html").read_text()
    assert "revision=2" in web("/").text and "This is a correction" in web("/bulletin").text


def test_a_reader_of_opportunities_hears_when_theirs_is_gone(serve, mail):
    serve(**EL_NINO)
    serve(**QUIET)
    assert subjects(mail, "flags") == ["Tidings", "Correction:"]


def test_a_small_revision_mails_nobody_and_a_resend_is_the_current_one(serve, mail, tidings, home_path):
    serve(**EL_NINO)
    first = feed(home_path)
    serve(el_nino=1.35)
    assert len(mail.messages) == 2 and feed(home_path) == (*first[:2], "2021-06-r2.html")
    tidings("send", "--again")
    assert subjects(mail, "all") == ["Tidings", "Tidings"] and "outlook replaces revision 1" in words(
        mail, "all"
    )


def test_a_withdrawn_forecast_is_retracted_stays_out_and_is_then_corrected(
    serve, mail, tidings, june, web, home_path, database
):
    serve(**QUIET)
    tidings("withdraw", "2021-06", "--reason", "The <b>buoys</b> were wrong")
    assert "still have a bulletin that no longer stands" in tidings("status", fails=True).out
    for _ in range(2):
        serve(**QUIET)
    assert subjects(mail, "all") == ["Tidings", "Withdrawn:"] and subjects(mail, "flags") == []
    assert "The <b>buoys</b> were wrong" in words(mail, "all")
    assert (june(), june("--all")) == ([], [(1, "withdrawn")])
    assert feed(home_path)[1].startswith("Withdrawn:")
    for page in (
        web("/").text,
        *((home_path / f"bulletins/{name}.html").read_text() for name in ("2021-06", "index")),
    ):
        assert "ithdrawn" in page and "The &lt;b&gt;buoys" in page
    assert web("/?month=2021-06").status_code == 404
    assert "was withdrawn" in tidings("run", fails=True).err
    assert "was withdrawn" in tidings("send", "--to", "new@example.org", fails=True).err

    serve(**EL_NINO)
    assert subjects(mail, "all")[2:] == subjects(mail, "flags") == ["Correction:"]
    assert "That was withdrawn: The <b>buoys</b> were wrong." in words(mail, "flags")
    assert june() == june("--current") == [(2, "issued")]
    tidings("status")


def test_a_withdrawal_leaves_the_score_and_is_counted_and_can_be_undone(
    serve, tidings, providers, today, web, mail
):
    serve()
    providers.last = Month.of(2022, 3)
    today("2022-04-12")
    poll(Home())

    def scored():
        card = api.scorecard()
        return card.xs(("Tidings", "hit_rate"), level=(1, 2))["count"].sum(), card.attrs["withdrawn"]

    before, _ = scored()
    tidings("withdraw", "2021-06", "--reason", "A test")
    assert scored() == (before - 12, 12) and "withdrawn: 12 forecasts" in web("/scorecard").text
    assert "give --revision" in tidings("release", "2021-06", fails=True).err
    page = Path(tidings("release", "2021-06", "--revision", 1).out.split()[-1])
    assert scored() == (before, 0) and "Withdrawn" not in page.read_text()


def test_one_revision_can_be_withdrawn_and_by_default_all_are(serve, tidings, june, mail):
    serve(**EL_NINO)
    serve(**QUIET)
    said = tidings("withdraw", "2021-06", "--revision", 2, "--reason", "The first was right").out
    assert said.count("Withdrew revision 2") == 2 and "(rainfall)" in said
    assert "Sent a correction of 2021-06" in tidings("send").out
    serve(**QUIET)
    assert june("--current") == [(1, "issued")] and len(mail.to("all@example.org")) == 3
    serve(el_nino=1)
    assert tidings("withdraw", "2021-06", "--reason", "All wrong").out.count("Withdrew") == 4


def test_a_failed_correction_is_sent_at_the_next_poll(serve, mail):
    serve(**QUIET)
    with mail.away(), pytest.raises(UnavailableError):
        serve(**EL_NINO)
    serve(**EL_NINO)
    assert subjects(mail, "all") == ["Tidings", "Correction:"]


def test_a_withdrawn_map_is_held_when_another_model_meets_it(serve, tidings, stored, mail):
    serve()
    tidings("withdraw", "2021-06", "--reason", "Bad SST")
    tidings("models", "use", "seattle")
    assert "Held 2021-06" in serve()
    assert subjects(mail, "all") == ["Tidings", "Withdrawn:"]


def test_an_ocean_outside_the_training_range_is_held_until_released(
    serve, tidings, june, mail, web, home_path, database
):
    for _ in range(2):
        serve(warming=1.5)
    assert june() == [(1, "held")] and not (home_path / "bulletins/2021-06.html").exists()
    assert "tidings release 2021-06" in words(mail, "ops") and len(mail.to("ops@example.org")) == 1
    assert not any("August–October" in message["Subject"] for _, message in mail.messages)
    assert "July–September 2021" in web("/").text and web("/bulletin?month=2021-06").status_code == 404
    assert "is held" in tidings("status", fails=True).out
    assert "is held" in tidings("send", "--month", "2021-06", fails=True).err
    tidings("release", "2021-06")
    serve(warming=1.5)
    assert june() == [(1, "issued")] and feed(home_path)[2] == "2021-06.html"
    assert "outlook with extra care. That is because" in words(mail, "all")
    assert not status.held(Home())


def test_damaged_sst_is_passed_over_for_another_route_and_the_operator_is_told(providers, mail, june):
    may = world.sst_dataset([Month.of(2021, 5)], fine=True).sst.values
    providers.faults["subset"] = lambda dataset: dataset.assign(sst=dataset.sst.copy(data=may))
    for _ in range(2):
        poll(Home())
    assert june("--all") == [(1, "issued")] and len(mail.to("all@example.org")) == 1
    assert "looks like May, not June" in words(mail, "ops") and len(mail.to("ops@example.org")) == 1


@pytest.mark.parametrize("trial", ["model", "product"])
def test_a_trial_takes_over_nothing(trial, tidings, stored, mail, web, providers, today, tmp_path, home_path):
    providers.first, providers.last = Month.of(2021, 1), Month.of(2021, 5)
    poll(Home())
    before = stored(), api.scorecard(), feed(home_path), len(mail.messages)
    sst = world.write_sst(
        tmp_path / "sst.nc",
        "2021-01",
        "2021-06",
        **({"product": "ERSST", "warming": 0.01} if trial == "product" else {}),
    )
    options = ["--sst", sst, *(["--model", "seattle"] if trial == "model" else [])]
    assert "6 are trials" in tidings("backfill", "2021-01", "2021-06", *options).out
    assert Path(tidings("run", *options).out.strip()).parent == home_path / "previews"
    tidings("verify")
    tidings("send")
    assert (stored(), feed(home_path), len(mail.messages)) == (before[0], *before[2:])
    assert api.scorecard().equals(before[1]) and "world.png" in web("/").text
    assert web("/place?site=Seattle&month=2021-06").status_code == 404
    assert "only a trial" in tidings("send", "--month", "2021-06", fails=True).err
    if trial == "model":
        assert len(api.scorecard(model="seattle"))
        assert set(api.place("Seattle", "2021-05", model="seattle").state) == {"trial"}
        assert (
            tidings("explain", "Seattle", "2021-05", "--model", "seattle").log
            != tidings("explain", "Seattle", "2021-05").log
        )
    assert "only a trial" in tidings("map", "--month", "2021-06", fails=True).err
    providers.last = Month.of(2021, 6)
    poll(Home())
    assert "August–October 2021" in mail.to("all@example.org")[-1]["Subject"]


def test_a_trial_stands_in_for_a_site_that_has_no_other_forecast(
    serve, tidings, stored, own_model, web, database
):
    serve()
    tidings("run", "--model", own_model)
    assert {(row["site"], row["state"]) for row in stored("--from", "2021-06")} == {
        ("Seattle", "issued"), ("Quito", "issued"), *((name, "trial") for name in world.series()),
    }  # fmt: skip
    assert "A trial" in web("/place?site=Warm+Bay").text


@pytest.mark.parametrize("command", [["run"], ["backfill", "2020-06", "2020-06"]])
def test_good_then_bad_then_good_leaves_the_good_one_of_record(tidings, stored, tmp_path, command):
    numbers = []
    for ocean in (QUIET, EL_NINO, QUIET):
        tidings(*command, "--sst", world.write_sst(tmp_path / "sst.nc", "2020-06", **ocean))
        numbers.append([row["p_warm"] for row in stored()])
    assert numbers[0] == numbers[2] != numbers[1] and stored()[0]["revision"] == 3


def test_an_old_month_is_not_mailed_as_news(serve, mail, today):
    today("2027-01-12")
    poll(Home())
    assert subjects(mail, "all") == [] and "overdue" in mail.to("ops@example.org")[0]["Subject"]


def test_a_page_never_shows_a_withdrawn_predictand_unmarked(serve, tidings, home_path):
    serve()
    own = Path(tidings("run", "--site", "Lima").out.strip())
    page, warning = home_path / "bulletins/2021-06.html", "do not use the rainfall outlook"
    tidings("withdraw", "2021-06", "--reason", "Bad SST")
    tidings("release", "2021-06", "--revision", 1, "--predictand", "temperature")
    assert "Rainfall" not in page.read_text() + own.read_text()
    assert warning in page.read_text() and warning in own.read_text()
    tidings("release", "2021-06", "--revision", 1, "--predictand", "rainfall")
    assert "Rainfall" in page.read_text() and warning not in page.read_text() + own.read_text()


def test_a_withdrawn_map_is_held_when_another_predictand_meets_it(serve, tidings, stored, mail):
    tidings("run", "--predictand", "temperature")
    tidings("withdraw", "2021-06", "--reason", "Bad SST")
    assert "Held 2021-06 (rainfall)" in serve()
    assert not any("August–October" in message["Subject"] for _, message in mail.messages)


def test_a_withdrawn_trial_holds_nothing(serve, tidings, june):
    tidings("run", "--model", "seattle", "--site", "Seattle")
    tidings("withdraw", "2021-06", "--revision", 1, "--reason", "Only a test")
    serve()
    assert june() == [(2, "issued")]


def test_revised_sst_is_a_correction_even_if_the_model_is_new(serve, tidings, mail, tmp_path):
    serve(**QUIET)
    copy = shutil.copytree(model_folder("global"), tmp_path / "newer")
    card = json.loads((copy / "card.json").read_text())
    (copy / "card.json").write_text(json.dumps(card | {"name": "newer"}))
    tidings("models", "use", copy)
    tidings("withdraw", "2021-06", "--predictand", "rainfall", "--reason", "Left out of this test")
    tidings("send")
    serve(**EL_NINO)
    assert "The ocean data was revised and the model is new" in words(mail, "all")


def test_a_predictand_whose_first_message_failed_is_sent_when_it_is_released(serve, tidings, mail):
    with mail.away(), pytest.raises(UnavailableError):
        serve()
    tidings("withdraw", "2021-06", "--predictand", "temperature", "--reason", "In doubt")
    serve()
    assert "Temperature" not in words(mail, "all")
    tidings("release", "2021-06", "--revision", 1, "--predictand", "temperature")
    serve()
    assert "Temperature" in words(mail, "all")


def test_a_retraction_that_may_not_have_arrived_is_reported(serve, tidings, mail):
    serve()
    tidings("withdraw", "2021-06", "--reason", "Bad SST")
    mail.hang_up = "after DATA"
    tidings("send", fails=True)
    assert "all@example.org may not have been told of the withdrawal" in tidings("status", fails=True).out


def test_the_web_bulletin_stays_a_correction_in_other_units(serve, web, configure, providers, mail):
    serve(**QUIET)
    serve(**EL_NINO)
    configure('units = "F"', providers.settings, mail.settings, PEOPLE)
    page = web("/bulletin").text
    assert "°F" in page and "This is a correction" in page


def test_whatever_a_person_reads_or_downloads_is_the_current_revision(
    serve, tidings, web, tmp_path, database
):
    serve(**QUIET)
    serve(**EL_NINO)
    june = {"first": "2021-06", "lead": 3}
    current, of_record = (api.forecasts("Quito", **june, of_record=flag).iloc[0] for flag in (False, True))
    assert (current.revision, of_record.revision) == (2, 1) and current.ocean > 0 > of_record.ocean
    assert len(api.forecasts("Quito", **june, opportunities=True)) == 1
    for expected, options in ((current, {}), (of_record, {"of_record": True})):
        assert set(api.place("Quito", **options).revision) == {expected.revision}
        assert api.grid(**options).revision == expected.revision
        assert float(api.relevance("Quito", lead=3, **options).sum()) == pytest.approx(
            expected.ocean, rel=1e-3
        )
        flags = ["--of-record"] * len(options)
        said = tidings("explain", "Quito", "2021-06", "--lead", 3, "--out", tmp_path / "why.nc", *flags).log
        assert float(xr.load_dataarray(tmp_path / "why.nc").sum()) == pytest.approx(expected.ocean, rel=1e-3)
        assert ("Replaced" in said) == bool(options)
        tidings("map", "--out", tmp_path / "map.nc", *flags)
        assert xr.load_dataset(tmp_path / "map.nc").revision == expected.revision
        rows = web(f"/api/place?site=Quito&of_record={bool(options)}").json()
        assert {row["revision"] for row in rows} == {expected.revision}

    query = "site=Quito&from=2021-06&lead=3"
    assert [row["revision"] for row in web(f"/api/forecasts?{query}").json()] == [2]
    assert [row["revision"] for row in web(f"/api/forecasts?{query}&of_record=true").json()] == [1]
    for read, extension in (
        (pd.read_csv, "csv"),
        (partial(pd.read_excel, sheet_name="Forecasts", engine="openpyxl"), "xlsx"),
    ):
        assert read(io.BytesIO(web(f"/api/forecasts.{extension}?{query}").content)).revision.tolist() == [2]
    for link in (f"/forecasts?{query}&opportunities=true", f"/history?{query}"):
        assert re.findall(r'data-label="Revision">(\d)', web(link).text) == ["2"]
    for link in ("/?month=2021-06", "/place?site=Quito&month=2021-06", "/bulletin?month=2021-06"):
        assert "Replaced." in web(f"{link}&revision=1").text and "Replaced." not in web(link).text


def test_a_withdrawn_month_stays_in_the_list_and_the_history(serve, tidings, web):
    serve(**EL_NINO)
    tidings("withdraw", "2021-06", "--reason", "Bad buoys")
    for link in ("/forecasts?site=Quito", "/history?site=Quito", "/place?site=Quito", "/bulletin"):
        assert "Bad buoys" in web(link).text, link
    assert "2021-06" not in {row["sst_month"] for row in web("/api/forecasts").json()}
    assert web("/api/place?site=Quito").status_code == 404
    assert "Bad buoys" in tidings("map", fails=True).err


def test_releasing_a_replaced_revision_promises_nothing(serve, tidings, mail):
    serve(**QUIET)
    tidings("withdraw", "2021-06", "--reason", "Bad SST")
    serve(**EL_NINO)
    before = len(mail.messages)
    assert "Revision 2 stays current" in tidings("release", "2021-06", "--revision", 1).out
    assert "Nobody is waiting" in tidings("send").out and len(mail.messages) == before


def test_a_home_of_named_sites_keeps_them_after_a_withdrawal(tidings, configure, providers, home_path, web):
    configure(providers.settings)
    tidings("run", "--site", "Nairobi")
    tidings("withdraw", "2021-06", "--predictand", "rainfall", "--reason", "A faulty gauge")
    pages = [path.read_text() for path in home_path.glob("bulletins/*.html")]
    assert len(pages) == 3
    assert all("Nairobi" in page and "Seattle" not in page for page in (*pages, web("/bulletin").text))


def test_rainfall_that_is_issued_late_is_mailed(serve, tidings, mail, home_path):
    settings = home_path / "tidings.toml"
    working = settings.read_text()
    settings.write_text(working.replace("[predictands.rainfall]", "[predictands.rainfall]\nenabled = false"))
    serve()
    first = feed(home_path)
    settings.write_text(working)
    serve()
    serve()
    assert subjects(mail, "all") == ["Tidings", "Rainfall"] and "Ecuador as a whole" in words(mail, "all")
    assert feed(home_path)[0] != first[0] and feed(home_path)[1].startswith("Rainfall added: ")
    tidings("status")


def test_a_withdrawn_bulletin_says_so_on_every_printed_page(serve, tidings, browser, home_path):
    serve(**EL_NINO)
    tidings("withdraw", "2021-06", "--reason", "Bad SST")
    page = browser.new_page()
    page.goto((home_path / "bulletins/2021-06.html").as_uri())
    printed = [one.extract_text() for one in pypdf.PdfReader(io.BytesIO(page.pdf())).pages]
    assert len(printed) > 1 and all("WITHDRAWN" in text and "plan on" not in text for text in printed)
