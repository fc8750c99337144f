"""Rainfall and whole countries, through the commands and the service."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

from tests import world
from tidings import api
from tidings.concepts.predictands import RAINFALL
from tidings.errors import UnavailableError
from tidings.forecast import cf
from tidings.forecast.card import read_card
from tidings.forecast.site_forecast import DECILES
from tidings.geography import outlines
from tidings.publish.drawing import frames, legends, maps
from tidings.publish.drawing.pictures import DPI
from tidings.service import retraining
from tidings.service.polling import poll
from tidings.store import registry
from tidings.store.files import models
from tidings.store.home import Home

RAIN = ("--predictand", "rainfall")


@pytest.fixture
def el_nino(tidings, rain_model, tmp_path):
    """The bulletin of the gauges, from a strong El Niño."""
    sst = world.write_sst(tmp_path / "sst.nc", "2021-06", el_nino=2.5)
    options = ["--sst", sst, "--observed", rain_model.parent / "gauges.xlsx"]
    return Path(tidings("run", "--model", rain_model, *options).out.strip()).read_text()


def test_a_forecast_is_a_skewed_total_that_is_never_negative(el_nino):
    table = api.forecasts(predictand="rainfall").set_index(["site", "lead"])
    assert (table[list(DECILES)] >= 0).all(axis=None) and (table[list(DECILES)].diff(axis=1) >= 0).iloc[
        :, 1:
    ].all(axis=None)
    assert (table.q90 - table.q50 > table.q50 - table.q10).all()
    np.testing.assert_allclose(
        table.normal_value + table.trend + table.ocean + table.land, table.q50, atol=0.01
    )
    wet, dry = table.loc["Mombasa", 3], table.loc["Kisumu", 3]
    assert wet.opportunity and wet.p_above > 0.6 and wet.percent_of_normal > 130
    assert dry.opportunity and dry.p_below > 0.6 and dry.percent_of_normal < 80
    assert not table.loc["Garissa", 3].opportunity
    assert float(api.relevance("Mombasa", predictand="rainfall").sum()) == pytest.approx(wet.ocean, rel=1e-3)
    assert "wetter than usual" in el_nino and "drier than usual" in el_nino and "of normal" in el_nino


def test_a_dry_season_has_no_chances_and_no_flag(el_nino, stored):
    rows = stored(*RAIN, "--site", "Lodwar", "--above", "p80")
    assert {(row["dry_season"], row["opportunity"], row["p_above"], row["chance_above"]) for row in rows} == {
        (True, False, None, None)
    }
    assert "Dry season" in el_nino
    assert {row["chance_above"] for row in stored(*RAIN, "--site", "Lodwar", "--above", "300mm")} == {0}


def test_terciles_are_true_thirds(el_nino, rain_model):
    monthly = pd.read_excel(rain_model.parent / "gauges.xlsx", header=1, index_col=0, engine="openpyxl").loc[
        "1975-01":"2018-12"
    ]
    seasons, below, above = monthly.rolling(3, center=True).sum(), [], []
    for row in api.forecasts(predictand="rainfall").query("not dry_season").itertuples():
        own = seasons.loc[seasons.index.str.endswith(row.centre[-2:]), row.site].dropna()
        below.append((own < row.lower_tercile).mean())
        above.append((own > row.upper_tercile).mean())
    assert (np.mean(below), np.mean(above)) == pytest.approx((1 / 3, 1 / 3), abs=0.03)


def test_a_station_model_has_a_map_of_its_country(el_nino, tidings, rain_model):
    assert "Map of the rainfall outlook" in el_nino
    drawn = tidings("map", *RAIN)
    assert "of the 6 sites" in drawn.log
    frame = frames.of_domain(models.in_folder(rain_model).domain)
    assert frame.south < -4.6 and frame.north > 5 and frame.span < 25
    picture = Image.open(drawn.out.strip()).convert("RGB")
    x, y = (35.6 - frame.west) / frame.span, (frame.north - 3.12) / (frame.north - frame.south) / frame.aspect
    at_lodwar = picture.getpixel((int(x * picture.width), int(y * picture.width + maps.TITLE_INCHES * DPI)))
    assert np.allclose(at_lodwar, list(bytes.fromhex(legends.DRY[1:])), atol=10)


def test_a_hindcast_can_be_scored_by_itself_and_its_report_is_also_csv(
    tidings, rain_model, sst_record, tmp_path
):
    records = ["--sst", sst_record, "--observed", rain_model.parent / "gauges.xlsx", "--lead", 3]
    tidings(
        "hindcast",
        *RAIN,
        *records,
        "--from",
        "2005-01",
        "--to",
        "2019-12",
        "--out",
        tmp_path / "h.csv",
        "--report",
        tmp_path,
    )
    table = pd.read_csv(tmp_path / "h.csv").query("site == 'Mombasa'")
    assert (table.q50 - table.observed).abs().mean() < 0.8 * (table.baseline - table.observed).abs().mean()
    assert table.observed.between(table.q10, table.q90).mean() == pytest.approx(0.8, abs=0.12)
    areas = pd.read_csv(tmp_path / "roc.csv").query("forecast == 'Tidings'").set_index("event").area
    assert min(areas["drier than normal"], areas["wetter than normal"]) > max(0.7, areas["near normal"])
    assert pd.read_csv(tmp_path / "reliability.csv").groupby("event")["count"].sum().tolist() == [5 * 180] * 4
    assert "Lodwar" not in pd.read_csv(tmp_path / "by_site.csv").group.tolist()
    assert "warm" not in (tmp_path / "index.html").read_text().partition("<body>")[2].split("<img")[0]


def test_the_skill_on_real_countries(tidings, data, tmp_path):
    observed, out = data / "skill/rain_countries.csv", tmp_path / "h.csv"
    records = ["--sst", data / "sst/cobe2_ersst_4deg_1950-2022.nc", "--observed", observed, "--units", "mm"]
    tidings("hindcast", *RAIN, *records, "--from", "1995-01", "--to", "2019-12", "--lead", 3, "--out", out)
    (scores,) = json.loads(
        subprocess.check_output(
            [sys.executable, data.parent / "tools/score_rainfall.py", out, observed, "--json"]
        )
    )
    assert scores["gain"] >= 0.026 and 0.77 <= scores["cover_80"] <= 0.84
    assert scores["flagged_share"] >= 0.03 and scores["flagged_hit_rate"] >= 0.76


def test_a_country_is_a_site_with_a_series_of_its_own(tidings, sst_record, stored, configure):
    configure('[[sites]]\nname = "Kenya"\n[[sites]]\nname = "Nairobi"')
    tidings("backfill", "2021-01", "2021-01", "--sst", sst_record)
    kenya, nairobi = stored("--lead", 3)
    assert (
        kenya["cell"] == "Kenya as a whole" and "4° cell" in nairobi["cell"] and kenya["sd"] != nairobi["sd"]
    )
    assert [row["cell"] for row in stored(*RAIN, "--lead", 3)] == [
        "Kenya as a whole",
        "Kenya as a whole, not this place alone",
    ]


def test_a_country_is_the_mean_over_its_outline(tidings, tmp_path):
    grid = world.national_grid("2000-01", "2001-12", lat=(-5.75, 6), lon=(33.25, 43))
    is_kenya = np.array(
        [[outlines.country_at(lat, lon) == "KEN" for lon in grid.lon.values] for lat in grid.lat.values]
    )
    grid.tmean.values += np.where(is_kenya, 0, 8).astype("f4")
    grid.to_netcdf(tmp_path / "grid.nc")
    read = pd.read_csv(
        io.StringIO(tidings("inspect", tmp_path / "grid.nc", "--site", "kenya", "--format", "csv").out)
    )
    np.testing.assert_allclose(read.iloc[:, 1], grid.tmean.values[:, is_kenya].mean(1), atol=0.7)


@pytest.mark.long
def test_the_first_retraining_replaces_the_starter_and_leaves_out_silent_gauges(
    providers, configure, mail, sst_record, today, stored, tidings
):
    people = (
        '[[recipients]]\nemail = "reader@example.org"\n[[sites]]\nname = "Kenya"\n[[sites]]\nname = "Nairobi"'
    )
    configure(people, mail.settings, providers.settings, f'sst = "{sst_record}"')
    today("2021-07-20")
    assert RAINFALL in retraining.due(Home()) and "Promoted" in retraining.retrain(Home(), RAINFALL)
    card = read_card(registry.in_service(Home(), RAINFALL))
    assert card.observed.products == ("PREC/L",) and card.left_out["15N_15E"].startswith("silent")

    providers.last = providers.last.plus(4)
    today("2021-11-20")
    tidings("backfill", "2021-07", "2021-10")
    tidings("backfill", "2021-07", "2021-07", *RAIN, "--site", "5S_35E")
    tidings("verify")
    cell, kenya, nairobi = sorted(stored(*RAIN, "--lead", 2, "--to", "2021-07"), key=lambda row: row["site"])
    assert (
        kenya["cell"] == "Kenya as a whole"
        and "10° cell" in nairobi["cell"]
        and nairobi["observed_to"] == "2021-07"
    )
    rates = world.precl("2021-08", "2021-10", like_the_starter=True).precip.sel(lat=-5, lon=35)
    assert cell["observed"] == pytest.approx(float((rates * rates.time.dt.days_in_month).sum()), abs=0.1)
    assert nairobi["observed"] == sum(
        world.measured("Nairobi", month)[1] for month in world.span("2021-08", "2021-10")
    )


def test_a_failing_source_of_rainfall_stops_no_bulletin(service, providers, tidings, rain_model, mail):
    tidings("models", "use", rain_model)
    providers.faults["rainfall"] = 503
    with pytest.raises(UnavailableError, match="503"):
        poll(Home())
    (message,) = mail.to("reader@example.org")
    text = message.get_body(["plain"]).get_content()
    assert (
        "Mombasa" in text and "\nTemperature, " in text and "\nRainfall, " in text and "Seattle" not in text
    )


def test_the_gauge_grid(tidings, data, tmp_path):
    records = [
        "--sst",
        data / "sst/cobe2_ersst_4deg_1950-2022.nc",
        "--observed",
        data / "observed/gauge_rain_5deg_1950-2014.nc",
    ]
    tidings(
        "hindcast",
        *RAIN,
        *records,
        "--from",
        "2005-01",
        "--to",
        "2009-12",
        "--lead",
        3,
        "--out",
        tmp_path / "h.nc",
    )
    hindcast = xr.load_dataset(tmp_path / "h.nc")
    inside = ((hindcast.q10 <= hindcast.observed) & (hindcast.observed <= hindcast.q90)).where(
        hindcast.baseline > 30
    )
    assert hindcast.q10.min() == 0 and 0.7 < inside.where(hindcast.observed.notnull()).mean() < 0.88


def test_temperature_that_comes_after_the_rainfall_was_mailed_is_sent_too(service, tidings, mail):
    tidings("run", "--predictand", "rainfall")
    tidings("send")
    poll(Home())
    poll(Home())
    first, second = (message.get_body(["plain"]).get_content() for message in mail.to("reader@example.org"))
    assert "Temperature" not in first and "Temperature" in second


def test_a_starter_that_was_kept_is_looked_at_again_the_next_day(configure, sst_record, today):
    configure(f'[sources]\nsst = "{sst_record}"\nobserved = "land.nc"')
    today("2021-07-20")
    assert "Kept" in retraining.retrain(Home(), RAINFALL) and RAINFALL not in retraining.due(Home())
    today("2021-07-22")
    assert RAINFALL in retraining.due(Home())


def test_a_storm_in_a_rainless_season_is_verified(tidings, stored, sst_record, tmp_path):
    months = world.span("1975-01", "2020-12")
    table = pd.DataFrame(
        {"Oasis (mm)": world.rain(months, [1.0])[:, 0].round(1)}, [str(one) for one in months]
    )
    table[[one.number in range(4, 11) for one in months]] = 0.0
    table.loc["2016-07"] = 150.0
    table.rename_axis("month").to_csv(tmp_path / "oasis.csv")
    files = ["--sst", sst_record, "--observed", tmp_path / "oasis.csv"]
    tidings("train", *RAIN, *files, "--until", "2014-12", "--lead", 3, "--out", tmp_path / "oasis")
    tidings("backfill", "2016-04", "2016-04", *files, "--model", tmp_path / "oasis")
    tidings("verify", "--observed", tmp_path / "oasis.csv")
    assert stored(*RAIN, "--lead", 3)[0]["observed"] == pytest.approx(150)


def test_a_place_without_rainfall_is_told_so(tidings, sst_record):
    page = Path(tidings("run", "--sst", sst_record, "--site", "Yemen", "--site", "Kenya").out.strip())
    assert page.read_text().count("Rainfall: no forecast") == 1
    assert "no forecast for Yemen" in tidings("forecasts", *RAIN, "--site", "Yemen").log


def test_a_grid_that_nearly_circles_the_globe_is_exported_with_usual_longitudes():
    lon = np.arange(-147.5, 205, 5)
    exported = cf.with_usual_longitudes(xr.Dataset({"q50": ("lon", lon % 360)}, {"lon": lon}))
    assert exported.q50.sel(lon=-156, method="nearest") == 202.5
    assert exported.lon.attrs["actual_range"].tolist() == [-177.5, 177.5]
