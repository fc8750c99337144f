"""Percentiles and percentages of normal, through every interface."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fastapi.testclient import TestClient

from tidings import api
from tidings.concepts import thresholds
from tidings.concepts.predictands import RAINFALL
from tidings.errors import InputError
from tidings.store.home import Home
from tidings.web.app import create_app

NEWEST = ["--site", "Singapore", "--from", "2022-04", "--lead", 3]


@pytest.fixture
def demo(demo_home, monkeypatch):
    monkeypatch.setenv("TIDINGS_HOME", str(demo_home))


@pytest.fixture
def web(demo_home):
    return TestClient(create_app(Home(demo_home)), base_url="http://127.0.0.1").get


@pytest.mark.parametrize("predictand", ["temperature", "rainfall", "cdd"])
def test_a_percentile_is_of_the_climate_that_gives_the_terciles(demo, stored, predictand):
    (row,) = stored(*NEWEST, "--predictand", predictand, "--below", "p33.3333", "--above", "p66.6667")
    close = 0.02 if predictand == "cdd" else 1e-4  # degree days are whole numbers
    assert (row["below"], row["above"]) == pytest.approx(
        (row["lower_tercile"], row["upper_tercile"]), abs=1e-3
    )
    assert (row["chance_below"], row["chance_above"]) == pytest.approx(
        (row["p_below"], row["p_above"]), abs=close
    )
    assert (row["usual_chance_below"], row["usual_chance_above"]) == pytest.approx((1 / 3, 1 / 3), abs=close)


def test_a_percentage_is_of_the_normal_that_percent_of_normal_uses(demo, stored, tidings):
    rain = [*NEWEST, "--predictand", "rainfall"]
    (row,) = stored(*rain)
    (asked,) = stored(*rain, "--below", f"{row['percent_of_normal']}%", "--above", "100%")
    assert (asked["below"], asked["chance_below"]) == pytest.approx((row["q50"], 0.5), abs=1e-3)
    assert (asked["above"], asked["usual_chance_above"]) == pytest.approx((row["normal_value"], 0.5))
    assert re.search(
        r"0\.20 +below the 20th percentile, which is [\d.]+ mm",
        tidings("forecasts", *rain, "--below", "p20").out,
    )


def test_a_warm_percentile_is_more_usual_now_than_in_the_normals_years(demo, stored):
    (row,) = stored(*NEWEST, "--above", "p80")
    assert row["usual_chance_above"] == pytest.approx(0.2, abs=1e-4) and row["baseline_chance_above"] > 0.3
    assert row[
        "above_in_words"
    ] == f"above the 80th percentile, which is {row['above_actual']:.1f} °C".replace(".0 ", " ")


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        *((typed, "below the 20th percentile") for typed in ("p20", " P 20 ", "20th percentile", "p20,0")),
        *((typed, "below 80% of normal") for typed in ("80%", "80 %", "80 per cent", "80% of normal")),
        ("p1", "below the 1st percentile"),
        ("p12", "below the 12th percentile"),
    ],
)
def test_as_it_is_typed(typed, words):
    assert str(thresholds.Typed(below=typed).only(RAINFALL, "C")) == words


@pytest.mark.parametrize(
    ("predictand", "typed", "words"),
    [
        ("temperature", "80%", "A percentage of a temperature has no meaning"),
        ("rainfall", "p0", "from p1 to p99"),
        ("rainfall", "p0.2", "from p1 to p99"),
        ("rainfall", "p100", "from p1 to p99"),
        ("rainfall", "-20%", "A fifth less than normal is 80%"),
        ("rainfall", "+20%", "A fifth less than normal is 80%"),
    ],
)
def test_one_that_makes_no_sense_is_refused_beside_each_form(demo, tidings, web, predictand, typed, words):
    assert words in tidings("forecasts", "--predictand", predictand, f"--below={typed}", fails=True).err
    asked = {"site": "Lima", "predictand": predictand, "below": typed}
    for path, more in (("/place", {}), ("/forecasts", {}), ("/api/forecasts.csv", {"form": "sites"})):
        page = web(path, params=asked | more, headers={"accept": "text/html"}).text
        form, _, after = page.partition(f'name="below" value="{typed}" placeholder')[2].partition("</form>")
        assert form and re.match(rf'\s*<p class="notice" role="alert"[^>]*>[^<]*{words}', after)


def test_chances_as_they_are_typed():
    assert {thresholds.parse_chance(typed) for typed in ("30%", "30", "0.3", "0,3", "30 per cent")} == {0.3}
    for typed in ("1", "0", "100%", "130", "-30%", "likely", ""):
        with pytest.raises(InputError, match="not a chance"):
            thresholds.parse_chance(typed)


def test_every_interface_gives_the_same_chance(demo, stored, web, tidings, tmp_path):
    rain = {"predictand": "rainfall", "below": "p20"}
    kenya = api.place("Kenya", "2022-04", **rain).set_index("lead").loc[3]
    assert kenya.usual_chance_below == pytest.approx(0.2, abs=1e-4)
    assert web("/api/place", params=rain | {"site": "Kenya"}).json()[1]["chance_below"] == kenya.chance_below
    tidings("map", "--predictand", "rainfall", "--below", "p20", "--out", tmp_path / "a.nc")
    for grid in (api.grid(**rain), xr.load_dataset(tmp_path / "a.nc")):
        own = grid.sel(lead=3, site="KEN")
        assert (own.below, own.chance_below) == pytest.approx((kenya.below, kenya.chance_below), abs=1e-3)
    assert tidings("map", "--predictand", "rainfall", "--below", "p20").out.endswith(
        "below-the-20th-percentile.png\n"
    )
    assert "no map of actual temperatures" in tidings("map", "--above", "25", "--actual", fails=True).err

    (row,) = stored(*NEWEST, "--predictand", "rainfall", "--above", "300mm")
    asked = {"site": "Singapore", "predictand": "rainfall", "above": "300mm", "lead": 3, "from": "2022-04"}
    for path in ("/place", "/forecasts"):
        page = web(path, params=asked).text
        assert (
            f"<strong>{row['chance_above']:.0%}</strong>" in page
            and f"sually {row['usual_chance_above']:.0%}" in page
        )


def test_chances_fall_as_the_threshold_rises(demo):
    chances = [
        api.grid(predictand="rainfall", above=float(mm)).chance_above.values
        for mm in np.sort(np.random.default_rng(0).uniform(0, 900, 6))
    ]
    assert np.isfinite(chances).all() and (np.diff(chances, axis=0) <= 0).all()


@pytest.mark.parametrize("suffix", ["csv", "nc"])
def test_a_hindcast_can_be_scored_alone(tidings, sst_record, rain_model, tmp_path, suffix):
    out = tmp_path / f"h.{suffix}"
    files = ["--sst", sst_record, "--observed", rain_model.parent / "gauges.xlsx", "--out", out]
    span = ["--from", "2000-01", "--to", "2004-12", "--refit-years", 100, "--lead", 3]
    tidings("hindcast", "--predictand", "rainfall", *files, *span, "--below", "p33.3333", "--above", "300mm")
    if suffix == "csv":
        table = pd.read_csv(out)
        assert set(table.columns) >= {
            name.format(side) for name in thresholds.COLUMNS for side in ("above", "below")
        }
        assert table.below_in_words[0] == f"below the 33.3333rd percentile, which is {table.below[0]:.1f} mm"
    else:
        table = xr.load_dataset(out).to_dataframe().reset_index()
    dry = table[table.site == "Lodwar"]
    assert dry.chance_below.isna().all() and (dry.chance_above < 1e-6).all()
    wet = table[table.site != "Lodwar"]
    assert wet.below.tolist() == pytest.approx(wet.lower_tercile.tolist(), abs=1e-2)
    assert (wet.chance_above > 0.5).equals(wet.q50 > 300)
    happened = wet.observed < wet.below
    assert wet.chance_below[happened].mean() > wet.chance_below[~happened].mean() + 0.1
