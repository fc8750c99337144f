"""The bulletin on a screen, in a mailbox and on paper."""

import csv
import email
import email.policy
import io
import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests import world
from tidings.geography import towns
from tidings.text import search_key


def serious_findings(page):
    found = Axe().run(page).response["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]


def size(page):
    return page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")


def sites_file(path, count):
    largest = towns.within(-55, 70, -180, 180, count)
    path.write_text(
        "name,lat,lon\n" + "".join(f"{one.name} {one.id},{one.lat},{one.lon}\n" for one in largest)
    )
    return f'sites_file = "{path}"'


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_demo_answers_on_the_first_screen_at_any_width(browser, demo_home, theme):
    page = browser.new_page(viewport={"width": 1280, "height": 960}, color_scheme=theme)
    page.goto((demo_home / "bulletins/2022-04.html").as_uri())
    last = page.locator(".first-page .entry").first.bounding_box()
    assert last["y"] + last["height"] < 960
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert serious_findings(page) == []
    for width in (360, 480, 601, 640, 678, 701, 860):
        page.set_viewport_size({"width": width, "height": 800})
        assert size(page)[0] == width


def test_thirty_sites_stay_short_and_each_has_its_values_on_a_phone_and_on_paper(
    browser, tidings, configure, tmp_path
):
    configure(sites_file(tmp_path / "sites.csv", 30))
    path = Path(
        tidings("run", "--sst", world.write_sst(tmp_path / "sst.nc", "2021-06", el_nino=2.5)).out.strip()
    )
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto(path.as_uri())
    assert size(page)[1] < 8000
    names = page.locator(".names a").all_inner_texts()
    assert len(names) == 30 and names == sorted(names, key=search_key)
    page.locator(".names a").last.click()
    assert page.locator(":target").inner_text().startswith(names[-1])
    for media, width in (("screen", 360), ("print", 688)):  # A4 within its margins
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 1016})
        rows = page.locator(".many tr:visible").all_inner_texts()
        assert size(page)[0] == width and len(rows) == 30
        assert all(re.search(r"Aug–Oct 2021:.*Expect .*8 chances in 10", row) for row in rows)


def test_an_email_stays_small_and_attaches_every_figure(tidings, configure, sst_record, tmp_path, stored):
    configure(sites_file(tmp_path / "sites.csv", 300))
    tidings("backfill", "2021-06", "2021-06", "--sst", sst_record)
    raw = Path(tidings("send", "--dry-run").out.splitlines()[-1]).read_bytes()
    message = email.message_from_bytes(raw, policy=email.policy.default)
    page = message.get_body(["html"])
    assert len(raw) < 5e6 and len(page.as_bytes()) < 100_000
    assert not re.search(r'<details|href="#|data:image', page.get_content())
    (table,) = message.iter_attachments()
    rows = list(csv.DictReader(io.StringIO(table.get_payload(decode=True).decode("utf-8-sig"))))
    assert len({row["site"] for row in rows}) == 300 and {row["units"] for row in rows} == {"°C", "mm"}
    (own,) = stored("--site", rows[0]["site"], "--lead", 2)
    assert float(rows[0]["p_above"]) == pytest.approx(own["p_above"], abs=1e-3)


def test_a_printed_report_keeps_its_columns(browser, tidings, own_model, sst_record, tmp_path):
    records = ["--sst", sst_record, "--observed", own_model.parent / "series.csv", "--lead", 3]
    tidings(
        "hindcast",
        *records,
        "--from",
        "2005-01",
        "--to",
        "2009-12",
        "--out",
        tmp_path / "h.csv",
        "--report",
        tmp_path,
    )
    page = browser.new_page(viewport={"width": 688, "height": 1016})
    page.goto((tmp_path / "index.html").as_uri())
    page.emulate_media(media="print")
    assert max(page.locator("table").evaluate_all("tables => tables.map(one => one.scrollWidth)")) <= 688
    assert page.get_by_text("Always warmer, on the flags").count() > 1
