"""A model that learned from the wrong file does not reach a reader."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests import world
from tidings import errors
from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL, TEMPERATURE
from tidings.forecast.card import model_folder, read_card
from tidings.geography import land
from tidings.ingest.observed.reader import read_observed
from tidings.ingest.readings import Request
from tidings.service import retraining
from tidings.service.polling import poll
from tidings.store import registry
from tidings.store.files import models
from tidings.store.home import Home

pytestmark = pytest.mark.long

PEOPLE = '[[recipients]]\nemail = "reader@example.org"'


@pytest.fixture
def serving(configure, mail, sst_record, today, tmp_path):
    """A home of one predictand, whose observations are this table or grid."""

    def start(predictand, observed, *settings):
        path = tmp_path / ("observed.csv" if isinstance(observed, pd.DataFrame) else "observed.nc")
        observed.to_csv(path) if isinstance(observed, pd.DataFrame) else observed.to_netcdf(path)
        source = f'observed = "{path}"' + '\nobserved_units = "mm"' * (predictand == RAINFALL)
        if predictand == RAINFALL:
            sources = (
                f"[predictands.temperature]\nenabled = false\n[predictands.rainfall]\n{source}\n[sources]"
            )
        else:
            sources = f"[predictands.rainfall]\nenabled = false\n[sources]\n{source}"
        configure(PEOPLE, *settings, mail.settings, sources, f'sst = "{sst_record}"')
        today("2024-01-20")

    return start


def countries(codes=("KEN", "IDN", "BRA", "FRA", "AUS", "PER"), first="1975-01"):
    """Invented totals, about as large as the starter's."""
    starter, months = models.in_folder(model_folder("rainfall")), world.span(first, "2023-12")
    seasons, sites = starter.statistics.climates[3], [starter.domain.countries[code] for code in codes]
    roots, sd = (table.mean("month").values[sites] for table in (seasons.normal, seasons.scale))
    totals = world.rain(months, np.ones(len(codes)), roots**3 / 3, spread=sd / roots).round(1)
    return pd.DataFrame(totals, pd.Index([str(month) for month in months], name="month"), codes)


def site(name):
    return f'[[sites]]\nname = "{name}"'


def last_mail(mail):
    return mail.to("reader@example.org")[-1].get_body(["plain"]).get_content()


@pytest.mark.parametrize("factor", [1 / 30, 3], ids=["mm a day", "times three"])
def test_rainfall_in_the_wrong_units_does_not_replace_the_starter(serving, tidings, mail, factor):
    serving(RAINFALL, factor * countries(), site("Indonesia"))
    with pytest.raises(errors.ModelError, match=r"its normal is .* times .* Check the units"):
        retraining.retrain(Home(), RAINFALL)
    assert read_card(registry.in_service(Home(), RAINFALL)).starter
    assert "was not promoted" in tidings("status", fails=True).out
    poll(Home())
    assert "Indonesia" in last_mail(mail) and "Dry season" not in last_mail(mail)


def test_a_table_of_codes_gives_the_countries_their_names(serving, mail, stored):
    serving(RAINFALL, countries(), site("Kenya"))
    assert "It has no record for 217 countries" in retraining.retrain(Home(), RAINFALL)
    poll(Home())
    names = {row["site"] for row in stored("--predictand", "rainfall")}
    assert names == {"Kenya", "Indonesia", "Brazil", "France", "Australia", "Peru"}
    assert "Kenya" in last_mail(mail) and "KEN" not in last_mail(mail).replace("KENYA", "")


def test_a_model_without_a_configured_site_is_promoted_only_by_hand_and_the_bulletin_says_so(
    serving, tidings, mail
):
    serving(RAINFALL, countries(), site("Kenya"), site("Cuba"))
    with pytest.raises(errors.ModelError, match="has no forecast for Cuba") as refusal:
        retraining.retrain(Home(), RAINFALL)
    tidings(*str(refusal.value).split("`")[1].split()[1:])
    poll(Home())
    assert "No forecast for Cuba" in last_mail(mail)


def test_a_model_without_a_hindcast_is_not_promoted(serving):
    serving(RAINFALL, countries(first="2003-01"), site("Kenya"))
    with pytest.raises(errors.ModelError, match="it has no hindcast"):
        retraining.retrain(Home(), RAINFALL)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda table: 1.8 * table, "at a typical place, its spread between years is 1.[78]"),
        (lambda table: table + 1, "at a typical place, its normal is 1.. °C above"),
        (lambda table: table.assign(Nowhere=table.Nowhere + 5), "at Nowhere, its normal"),
    ],
    ids=["anomalies in °F", "another reference", "one station moved"],
)
def test_temperatures_on_another_scale_are_not_promoted(serving, tidings, own_model, change, reason):
    serving(TEMPERATURE, change(world.series(last="2023-12")))
    tidings("models", "use", own_model)
    with pytest.raises(errors.ModelError, match=reason):
        retraining.retrain(Home())


def test_cold_stations_in_fahrenheit_are_not_promoted(serving, tidings, tmp_path):
    celsius = world.series(last="2023-12")
    celsius = celsius.add(-12 - 10 * np.cos(np.arange(len(celsius)) * np.pi / 6), axis=0)
    serving(TEMPERATURE, celsius)
    tidings("train", "--until", "2010-12", "--lead", 3, "--out", tmp_path / "cold")
    tidings("models", "use", tmp_path / "cold")
    serving(TEMPERATURE, 1.8 * celsius + 32)
    with pytest.raises(errors.ModelError, match=r"its normal is 2\d.. °C above"):
        retraining.retrain(Home())


def test_a_grid_of_land_alone_keeps_islands_and_narrow_countries(tmp_path):
    lat, lon = np.arange(88.75, -90, -2.5), np.arange(1.25, 360, 2.5)
    months = world.span("2000-01", "2001-12")
    totals = world.rain(months, np.ones(lat.size * lon.size)).reshape(-1, lat.size, lon.size)
    totals[:, land.share_of_cells(lat, lon) < 0.5] = np.nan
    coordinates = {"time": pd.to_datetime([f"{month}-01" for month in months]), "lat": lat, "lon": lon}
    grid = xr.Dataset({"precip": (("time", "lat", "lon"), totals, {"units": "mm"})}, coordinates)
    grid.to_netcdf(tmp_path / "rain.nc")
    kept = read_observed(tmp_path / "rain.nc", Request(months[0], RAINFALL, with_countries=True)).domain
    assert {"PHL", "CUB", "LKA", "NZL", "CHL", "PAN", "JPN", "ITA"} <= kept.countries.keys()


def test_precl_is_known_by_its_address_and_its_gauges_are_counted(
    providers, configure, sst_record, today, tidings, stored
):
    address = f"{providers.url}/Datasets/precl/2.5deg/precip.mon.mean.2.5x2.5.nc"
    settings = providers.settings.replace(f"{providers.url}/precl.nc", address)
    configure(site("Kenya"), settings, f'sst = "{sst_record}"')
    providers.faults["rainfall"] = lambda dataset: dataset.assign_attrs(title="Monthly analysis")
    today("2021-07-20")
    assert "Promoted" in retraining.retrain(Home(), RAINFALL)
    card = read_card(registry.in_service(Home(), RAINFALL))
    assert card.observed.products == ("PREC/L",) and {"45N_105E", "Mongolia"} <= card.left_out.keys()

    providers.faults["rainfall"] = lambda dataset: dataset.assign_attrs(title="Yet another title")
    providers.last = Month.of(2021, 10)
    today("2021-11-20")
    tidings("backfill", "2021-07", "2021-07", "--predictand", "rainfall")
    tidings("verify")
    assert stored("--predictand", "rainfall", "--lead", 2)[0]["observed"] > 0
