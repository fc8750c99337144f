"""A national forecaster's season and districts, and an analyst's group, from the settings to every page."""

import io
import json

import pandas as pd
import pytest
import shapely
import xarray as xr

from tests import world
from tests.web.test_app import client_of
from tidings import api
from tidings.cli import main
from tidings.concepts.predictands import RAINFALL, TEMPERATURE
from tidings.service import retraining
from tidings.service.polling import poll
from tidings.store.home import Home

pytestmark = pytest.mark.xdist_group("national")
DISTRICTS = {
    "Coast <b>": shapely.box(39, -4, 41, 2),
    "Lakes": shapely.box(34, -4, 36, 2),
    "Georgia": shapely.box(36, -4, 39, 2) - shapely.box(37, -1, 38, 0),
}
ADDITIONS = """
seasons = ["Jun-Sep", "Nov-Mar", "Jun-Aug"]
regions = "districts.json"
[[groups]]
name = "Demand"
weights = { Mombasa = 3, Lakes = 1 }
"""


def land():
    return world.national_grid("1985-01", "2023-12", lat=(-4.5, 3), lon=(34.5, 41), step=1)


def sources(sst_record):
    return f'[sources]\nsst = "{sst_record}"\nobserved = "land.nc"\n[predictands.rainfall]\nenabled = false\n'


@pytest.fixture(scope="module")
def national(tmp_path_factory, sst_record):
    """A home whose model of a grid has the additions, with April 2021 to April 2022 stored and verified."""
    home = tmp_path_factory.mktemp("national")
    land().to_netcdf(home / "land.nc")
    world.write_regions(home / "districts.json", DISTRICTS)
    (home / "tidings.toml").write_text(ADDITIONS + sources(sst_record))
    for command in (
        ["train", "--until", "2020-12", "--out", home / "kenya"],
        ["models", "use", home / "kenya"],
        ["backfill", "2021-04", "2022-04"],
        ["verify"],
        ["run", "--month", "2022-04"],
    ):
        assert not main([*map(str, command), "--home", str(home)])
    return home


def test_a_season_is_stored_at_each_lead_and_verified_on_its_own_mean(national):
    summer = api.forecasts("Lakes", season="JJAS", last="2022-04", home=national)
    assert list(zip(summer.sst_month, summer.lead, strict=True)) == [
        ("2021-04", 3), ("2021-05", 2),
        ("2021-12", 7), ("2022-01", 6), ("2022-02", 5), ("2022-03", 4), ("2022-04", 3),
    ]  # fmt: skip
    assert summer.iloc[-1][["season", "centre", "window"]].tolist() == ["June–September 2022", "2022-07", 4]
    lakes = land().tmean.sel(lon=slice(34, 36), lat=slice(-4, 2), time=slice("2022-06", "2022-09")).mean()
    last = summer.iloc[-1]
    assert last.temperature - last.departure + last.observed == pytest.approx(float(lakes), abs=0.01)
    assert set(api.forecasts(home=national).window) == {3}
    assert set(api.forecasts(season="Jun-Aug", home=national).season.str[:-5]) == {"June–August"}


def test_a_group_is_the_weighted_mean_of_its_sites_with_a_range_of_its_own(national):
    def winter(site):
        return api.forecasts(site, season="Nov-Mar", lead=3, home=national).iloc[0]

    group, town, region = map(winter, ("Demand", "4.5S_39.5E", "Lakes"))
    assert group.observed == pytest.approx(0.75 * town.observed + 0.25 * region.observed, abs=1e-4)
    # El Niño warms the one and cools the other.
    assert group.trend_sd < 0.8 * (0.75 * town.trend_sd + 0.25 * region.trend_sd) and "group" in group.cell


def test_the_bulletin_tells_and_maps_each_season_that_is_in_reach(national):
    page = (national / "bulletins/2022-04.html").read_text()
    assert (
        page.count("Temperature, June–September 2022:") == 4 and "November 2022" not in page.split("<h2>")[0]
    )
    assert "over the whole area, June–September 2022" in page and "of the 3 regions" in page
    assert "Coast &lt;b&gt;" in page and "Coast <b>" not in page and "Seattle" not in page


def test_the_commands_take_the_season(national, tidings, tmp_path):
    summer = ["--season", "june-september", "--home", national]
    assert "Jun–Sep" not in tidings("map", *summer, "--out", tmp_path / "map.nc").err
    grid = xr.load_dataset(tmp_path / "map.nc")
    town = api.place("Kisumu", season="Jun-Sep", home=national).iloc[0]
    assert (grid.window, grid.lead.item()) == (4, 3)
    assert grid.q50.sel(lat=-0.5, lon=34.5).item() == pytest.approx(town.q50, abs=1e-5)
    assert (
        "Lakes, June–September 2022"
        in tidings("explain", "Lakes", "2022-04", *summer, "--out", tmp_path / "why.png").log
    )
    relevance = api.relevance("Lakes", season="JJAS", home=national)
    assert float(relevance.sum()) == pytest.approx(
        api.place("Lakes", season="JJAS", home=national).ocean[0], abs=1e-4
    )
    assert "\n2022-06/09\t" in tidings("forecasts", *summer, "--format", "cpt").out
    assert (
        "from the SST of December, January" in tidings("map", *summer, "--month", "2021-08", fails=True).err
    )
    assert (
        "tidings train --season Apr-May"
        in tidings("forecasts", "--season", "AM", "--home", national, fails=True).err
    )


def test_skill_by_site_and_season(national, tidings, tmp_path):
    options = ["skill", "--home", national, "--site", "Lakes", "--site", "Georgia"]
    table = pd.read_csv(io.StringIO(tidings(*options, "--by-season", "--format", "csv").out))
    hindcast = table.query("record == 'hindcast'").set_index(["site", "season"])
    assert len(hindcast) == 24 and (hindcast.loc["Lakes"].correlation_verdict == "better than chance").all()
    assert (table.query("record == 'backfill'").rpss_verdict == "not told from chance").all()
    printed = tidings(*options, "--season", "Nov-Mar").out
    assert printed.count("held out") == 10 and "ROC area" in printed and "expected to be luck" in printed
    tidings(
        "skill",
        "--home",
        national,
        "--season",
        "Jun-Sep",
        "--score",
        "roc_area",
        "--out",
        tmp_path / "skill.png",
    )
    assert (tmp_path / "skill.png").read_bytes().startswith(b"\x89PNG")


def test_the_web_view_has_the_regions_and_seasons(national):
    client = client_of(national)
    front = client.get("/?period=2022-06/2022-09").text
    assert "outlook for June–September 2022" in front and "Named seasons" in front
    layer = client.get("/map/layer.json?season=JJAS").json()
    outlines = client.get(layer["regions"]).json()["areas"]
    assert layer["kinds"].count("region") == 3 and len(outlines["Georgia"]["rings"]) == 2
    assert (
        client.get("/search?q=georgia", follow_redirects=False).headers["location"] == "/place?site=Georgia"
    )
    assert "Georgia as a whole" in client.get("/place?site=Georgia&period=2022-06/2022-09").text
    for address in (
        "/history?site=Lakes&window=Jun-Sep",
        "/scorecard?season=JJAS",
        "/api/grid.nc?period=2022-06/2022-09",
    ):
        assert client.get(address).status_code == 200
    assert {row["window"] for row in client.get("/api/forecasts?season=Nov-Mar").json()} == {5}


@pytest.mark.long
def test_a_model_that_lacks_an_addition_is_retrained_and_commands_say_so(
    tidings, configure, own_model, sst_record, home_path, stored, today
):
    today("2024-01-20")
    named = sources(sst_record).replace("land.nc", "now.csv")
    configure(named)
    world.series(last="2023-12").to_csv(home_path / "now.csv")
    tidings("models", "use", own_model)
    retraining.retrain(Home())
    assert not retraining.due(Home())
    groups = "".join(
        f'[[groups]]\nname = "{name}"\nweights = {{ "Warm Bay" = 2, {other} = 1 }}\n'
        for name, other in (("Bays", "Nowhere"), ("Abroad", "Chicago"))
    )
    configure('seasons = "JJAS"', groups, named)
    assert "lacks Jun–Sep and the group Bays" in tidings("run").log and retraining.due(Home()) == [
        TEMPERATURE
    ]
    assert "`tidings train --out NEW`" in tidings("forecasts").log
    assert retraining.retrain(Home()).startswith("Promoted") and not retraining.due(Home())
    poll(Home())
    (row,) = stored("--season", "Jun-Sep", "--site", "Bays")
    assert (row["lead"], row["in_training"]) == (7, False) and "lacks" not in tidings("forecasts").log


@pytest.mark.long
def test_districts_with_one_season_serve_for_part_of_the_year(
    tidings, configure, sst_record, home_path, stored, today, tmp_path
):
    """Series that are already averaged, in a CPT file of June to September alone."""
    totals = world.rain(world.span("1985-01", "2023-12"), [1, -1, 0.5]).reshape(-1, 12, 3)[:, 5:9].sum(1)
    table = pd.DataFrame(totals, [f"{year}-06/09" for year in range(1985, 2024)], ["A", "B", "C"]).round(1)
    configure(
        f'[sources]\nsst = "{sst_record}"',
        '[predictands.rainfall]\nobserved = "jjas.tsv"',
        "[predictands.temperature]\nenabled = false",
    )
    world.write_cpt_rain(home_path / "jjas.tsv", table)
    regions = world.write_regions(
        tmp_path / "districts.json", dict(zip("ABC", DISTRICTS.values(), strict=True)), "code"
    )
    rain = ["--predictand", "rainfall"]
    tidings(
        "train",
        *rain,
        "--regions",
        regions,
        "--name-field",
        "code",
        "--until",
        "2022-12",
        "--out",
        tmp_path / "monsoon",
    )
    card = json.loads((tmp_path / "monsoon/card.json").read_text())
    assert card["leads"] == {"Jun-Sep": [2, 3, 4, 5, 6, 7]}
    tidings("models", "use", tmp_path / "monsoon")
    assert (
        "Stored 2 months; 0 were already there; 2 lead to none"
        in tidings("backfill", "2023-04", "2023-07").out
    )
    assert "not from that of July 2023" in tidings("run", "--month", "2023-07", fails=True).err
    today("2024-01-20")
    poll(Home())
    rows = stored(*rain, "--site", "A")
    assert [row["lead"] for row in rows] == [7, 6, 5, 4, 3, 2, 7] and rows[0]["observed"] == pytest.approx(
        table.A.iloc[-1]
    )
    assert "Outlook for June–September 2024" in (home_path / "bulletins/2023-12-rainfall.html").read_text()
    assert "of the 3 regions" in tidings("map", *rain).log and tidings("status").out
    assert api.place("Kisumu", predictand="rainfall").cell[0] == "B as a whole, not this place alone"
    assert client_of(home_path).get("/place?site=A").status_code == 200
    assert retraining.retrain(Home(), RAINFALL).startswith("Promoted")
