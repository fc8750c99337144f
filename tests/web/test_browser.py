import shutil
import subprocess
import sys
from urllib.parse import unquote

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from tests import servers
from tests.web.conftest import ODD
from tidings.publish.maps import LAND_FRAME

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def site(full_home):
    port = servers.free_port()
    command = [sys.executable, "-m", "tidings", "web", "--home", full_home, "--port", str(port)]
    with subprocess.Popen(command) as server:
        servers.wait_for(lambda: servers.listening(port))
        yield f"http://127.0.0.1:{port}"
        server.terminate()


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def page(request, site):
    if not (
        chromium := shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    ):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, trouble = browser.new_page(viewport={"width": request.param, "height": 900}), []
        page.on("request", lambda sent: sent.url.startswith((site, "data:")) or trouble.append(sent.url))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.goto(site)
        yield page
        browser.close()
    assert trouble == []


def test_a_click_on_land_opens_that_place(page):
    page.get_by_role("link", name="Signal").click()
    page.get_by_label("Season").select_option("5")
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**layer=ocean*lead=5")
    box, frame = page.locator("#map").bounding_box(), LAND_FRAME
    x, y = (134 - frame.west) / 360, frame.map_share * (frame.north + 24) / (frame.north - frame.south)
    page.locator("#map").click(position={"x": x * box["width"], "y": y * box["height"]})
    expect(page.locator("main")).to_contain_text("4° cell around 24°S 134°E")
    expect(page.locator(".headline")).to_contain_text("April–June 2024")
    page.wait_for_load_state()
    assert page.get_by_alt_text("Relevance map").evaluate("image => image.naturalWidth") > 1000
    assert requests.get(page.url, timeout=30).text.count("Track record") == 1


def test_the_keyboard_alone(page):
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == "map":
            break
    for key in ("ArrowUp", "ArrowUp", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#position")).to_contain_text("8°N 26°E")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("8°N 26°E")
    page.go_back()
    page.get_by_label("Or type").fill("64.1 N, 21.9 W")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("64°N 22°W")


def test_an_odd_name_stays_text(page):
    page.get_by_role("link", name=f"History of {ODD}").click()
    expect(page.locator("h1")).to_have_text(f"History of {ODD}")
    page.get_by_label("Opportunities only").check()
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**opportunities=true")
    assert "A/B" in unquote(page.url)
    expect(page.locator("h1")).to_have_text(f"History of {ODD}")


def test_no_page_is_wider_than_the_screen(page, site):
    for link in (
        "/",
        "/place?site=Quito",
        "/history?site=Quito",
        "/forecasts",
        "/scorecard",
        "/data",
        "/bulletin",
    ):
        page.goto(site + link)
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], link
        assert page.evaluate("[...document.images].every(image => image.alt && image.naturalWidth)"), link
