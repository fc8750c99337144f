import math
import subprocess
import sys
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from tests import servers
from tests.publish.test_layout import serious_findings
from tests.web.conftest import ODD

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]
DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {
        "viewport": {"width": 360, "height": 800},
        "has_touch": True,
        "is_mobile": True,
        "color_scheme": "dark",
    },
}
PAGES = (
    "/",
    "/place?site=Quito",
    "/history?site=Quito&all=true",
    "/forecasts",
    "/scorecard",
    "/data",
    "/search?q=Valencia",
    "/bulletin",
)
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def site(full_home):
    port = servers.free_port()
    command = [sys.executable, "-m", "tidings", "web", "--home", full_home, "--port", str(port)]
    with subprocess.Popen(command) as server:
        servers.wait_for(lambda: servers.listening(port))
        yield f"http://127.0.0.1:{port}"
        server.terminate()


@pytest.fixture(params=DEVICES)
def page(request, browser, site):
    page, trouble = browser.new_page(base_url=site, **DEVICES[request.param]), []
    page.on("request", lambda sent: sent.url.startswith((site, "data:")) or trouble.append(sent.url))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    yield page
    assert trouble == []


def open_map(page, address="/"):
    page.goto(address)
    expect(page.locator(".town").first).to_be_attached()
    page.locator("#map").scroll_into_view_if_needed()


def press_near_the_centre(page, right=0, down=0):
    box = page.locator("#map").bounding_box()
    press = page.touchscreen.tap if page.viewport_size["width"] < 700 else page.mouse.click
    press(box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down)


@pytest.mark.parametrize(("town", "view"), [("Jakarta", "3/-6.21/106.85"), ("Suva", "5/-18.14/178.44")])
def test_a_tap_beside_a_town_previews_it_and_then_opens_it(page, town, view):
    open_map(page, f"/?map={view}")
    for turn in range(4):
        press_near_the_centre(page, 4 * math.cos(turn * math.pi / 2), 4 * math.sin(turn * math.pi / 2))
        expect(page.locator(".leaflet-popup strong").last).to_contain_text(town)
        link = page.get_by_role("link", name="Open the forecast").last.get_attribute("href")
        open_map(page, f"/?map={view}")
    page.goto(link)
    expect(page.locator("h1")).to_contain_text(town)


def test_two_fingers_zoom_the_map_and_not_the_page(browser, site):
    page = browser.new_page(base_url=site, **DEVICES["phone"])
    open_map(page, "/?map=3/0/25")
    box, screen = page.locator("#map").bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, reach in (("touchStart", 25), ("touchMove", 50), ("touchMove", 100)):
        fingers = [{"x": x - reach, "y": y}, {"x": x + reach, "y": y}]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_url(lambda url: "map=5/" in unquote(url))
    assert page.evaluate("visualViewport.scale") == 1


def test_views_switch_without_a_page_load_and_the_address_holds_them(page):
    open_map(page)
    page.evaluate("window.loadedOnce = true")
    page.get_by_role("button", name="Zoom in").click()
    page.wait_for_url(lambda url: "map=" in url)
    page.get_by_role("link", name="Rainfall").click()
    expect(page.locator("#legend")).to_contain_text("Wetter than normal")
    page.get_by_role("link", name="Past skill").click()
    expect(page.locator("#legend")).to_contain_text("Past calls that were right")
    page.get_by_label("Forecast for").select_option(label="Feb 2024")
    expect(page.locator("h1")).to_have_text("Rainfall outlook for February 2024")
    address = page.url
    page.go_back()
    expect(page.locator("#period option:checked")).to_have_text("Feb–Apr 2024")
    assert page.evaluate("window.loadedOnce") and "map=" in address
    open_map(page, address)
    expect(page.locator("h1")).to_have_text("Rainfall outlook for February 2024")
    expect(page.locator("#layer-skill")).to_have_attribute("aria-current", "true")


@pytest.mark.parametrize(("country", "lat", "lon"), [("Australia", -24, 134), ("India", 13.05, 80.15)])
def test_the_readout_under_the_pointer_is_on_the_places_page(browser, site, country, lat, lon):
    """Chennai lies in a cell that is mostly sea."""
    page = browser.new_page(base_url=site)
    open_map(page, f"/?map=7/{lat}/{lon}")
    page.locator("#map").hover()
    expect(page.locator("#readout")).to_contain_text(f"{country}, this area: ")
    readout = page.locator("#readout").inner_text()
    page.locator("h1").hover()
    expect(page.locator("#readout")).to_contain_text("Point at the map")
    page.goto(f"/place?at={lat},{lon}")
    assert readout.split(": ")[1].split(".")[0].lower() in page.get_by_text("The map compares").inner_text()


@pytest.mark.parametrize("predictand", ["temperature", "rainfall"])
def test_a_tap_on_an_island_is_not_taken_by_a_name_and_its_popup_is_clear_of_the_buttons(page, predictand):
    open_map(page, f"/?predictand={predictand}&map=3/-20.25/57.55")
    expect(page.locator(".town", has_text="Antananarivo")).to_be_visible()
    press_near_the_centre(page)
    expect(page.locator(".leaflet-popup")).to_be_visible()
    expect(page.locator(".leaflet-popup")).not_to_contain_text("Madagascar")
    page.wait_for_timeout(600)  # the map pans
    popup, buttons = (
        page.locator(name).bounding_box() for name in (".leaflet-popup", ".leaflet-control-zoom")
    )
    assert popup["x"] >= buttons["x"] + buttons["width"]


def test_a_map_that_could_not_be_loaded_goes_on_saying_so(browser, site):
    page = browser.new_page(base_url=site)
    page.route("**/map/layer.json*", lambda route: route.fulfill(status=503))
    page.goto("/")
    expect(page.locator("#readout")).to_contain_text("could not be loaded")
    page.locator("#map").hover()
    assert "could not be loaded" in page.locator("#readout").inner_text()


def test_a_places_controls_apply_at_once_and_its_history_is_short(page):
    page.goto("/place?site=Quito")
    page.get_by_label("From the ocean of").select_option(label="March 2021")
    expect(page.locator("h2.site")).to_have_text("May–July 2021")
    expect(page.get_by_role("button", name="Show")).to_be_hidden()
    page.get_by_label("Forecast for").select_option(label="Apr 2021")
    expect(page.locator("h2.site")).to_have_text("April 2021")
    page.get_by_role("link", name="The history of Quito").click()
    expect(page.get_by_label("Periods")).to_have_value("1")
    assert page.evaluate("document.documentElement.scrollHeight") < 6000


def test_the_keyboard_alone(page):
    open_map(page, "/?map=5/0/25")
    while page.evaluate("document.activeElement.id") != "map":
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#readout")).to_contain_text("Congo")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Open the forecast")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Congo")
    page.get_by_role("combobox", name="Find a town").press_sequentially("reykj")
    expect(page.locator("#place-0")).to_contain_text("Iceland")
    assert serious_findings(page) == []
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Reykjavík, Iceland")


def test_without_scripts_and_after_going_back(browser, site):
    page = browser.new_page(base_url=site, java_script_enabled=False)
    page.goto("/")
    expect(page.get_by_alt_text("Map for")).to_be_visible()
    page.get_by_label("Find a town").fill("Madrid, Spain")
    page.get_by_role("button", name="Find").click()
    page.get_by_label("Forecast for").select_option(label="Apr–Jun 2024")
    page.get_by_label("From the ocean of").select_option(label="October 2023")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("h2.site")).to_have_text("April–June 2024")
    page.go_back()
    expect(page.locator("#period option:checked")).to_have_text("Feb–Apr 2024")


def test_an_odd_name_stays_text(page):
    open_map(page, "/?map=5/1.3/103.8")
    expect(page.locator(".town.own")).to_have_text(ODD)
    page.get_by_role("link", name=f"History of {ODD}").click()
    page.get_by_label("Opportunities only").check()
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**opportunities=true")
    assert "A/B" in unquote(page.url)
    expect(page.locator("h1")).to_have_text(f"History of {ODD}")


def test_the_data_page_downloads_what_is_chosen(browser, site):
    page = browser.new_page(base_url=site)
    page.goto("/data")
    form = page.get_by_role("form", name="The sites’ forecasts")
    form.get_by_label("Site").select_option("Quito")
    form.get_by_label("Quantity").select_option("rainfall")
    with page.expect_download() as download:
        form.get_by_role("button", name="Excel").click()
    assert download.value.suggested_filename == "Quito_rainfall_forecasts.xlsx"


def test_every_page_fits_the_screen_and_is_accessible(page):
    for link in PAGES:
        (open_map if link == "/" else lambda page, link: page.goto(link))(page, link)
        assert page.evaluate("[...document.images].every(image => image.alt && image.naturalWidth)"), link
        assert serious_findings(page) == [], link
        own = page.viewport_size
        for size in ({"width": 860, "height": 900}, own):
            page.set_viewport_size(size)
            widest = "Math.max(...[...document.querySelectorAll('html, table')].map(one => one.scrollWidth))"
            assert page.evaluate(widest) <= size["width"], link


def test_a_tap_on_a_towns_name_means_that_town(page):
    open_map(page, "/?map=3/30/31")
    box = page.locator(".town", has_text="Cairo").bounding_box()
    press = page.touchscreen.tap if page.viewport_size["width"] < 700 else page.mouse.click
    press(box["x"] + box["width"] - 6, box["y"] + box["height"] / 2)
    expect(page.locator(".leaflet-popup strong").last).to_contain_text("Cairo")
