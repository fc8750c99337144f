"""Damage in the newest observations, or in their download, from the poll to the mailbox."""

import gzip

import numpy as np
import pytest

from tests import world
from tidings.concepts.months import Month
from tidings.service.polling import poll
from tidings.store.home import Home

pytestmark = pytest.mark.usefixtures("service")
DAMAGE = {
    "sign flipped": np.negative,
    "moved 180°": lambda maps: np.roll(maps, maps.shape[-1] // 2, -1),
    "in °F": lambda maps: 1.8 * maps,
    "+1 K": lambda maps: maps + 1,
    "−1 K": lambda maps: maps - 1,
}


@pytest.fixture(autouse=True)
def two_years_of_observations(providers):
    providers.first = Month.of(2019, 7)


def in_last_months(damage, count):
    def change(dataset):
        (values,) = (variable.values for variable in dataset.data_vars.values())
        values[-count:] = damage(values[-count:])
        return dataset

    return change


def texts(mail, reader):
    return [message.get_body(["plain"]).get_content() for message in mail.to(f"{reader}@example.org")]


def observed_to(stored):
    return {row["observed_to"] for row in stored("--all", "--from", "2021-06")}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damaged_months_reach_no_forecast_and_verify_none(providers, mail, stored, tidings, today, kind):
    providers.faults["observed"] = in_last_months(DAMAGE[kind], 3)
    assert "Waiting until 2021-07-16" in poll(Home()) and not texts(mail, "reader")
    today("2021-07-16")
    poll(Home())
    ((bulletin,), (alert,)) = texts(mail, "reader"), texts(mail, "ops")
    assert "uses the ocean alone" in bulletin and observed_to(stored) == {None}
    assert all(f"temperature of 2021-0{month} is not used, because" in alert for month in (4, 5, 6))
    verified = {
        row["centre"] for row in stored("--window", 1, "--site", "48N_122W") if row["observed"] is not None
    }
    assert verified == {"2021-02", "2021-03"}
    assert "temperature of 2021-06 is not used" in tidings("status", fails=True).out


def test_a_month_that_is_mended_in_time_is_used(providers, mail, stored, tidings, database):
    providers.faults["observed"] = in_last_months(DAMAGE["+1 K"], 1)
    poll(Home())
    providers.faults.clear()
    poll(Home())
    assert observed_to(stored) == {"2021-06"} and len(texts(mail, "reader")) == len(texts(mail, "ops")) == 1
    tidings("status")


def test_a_month_that_is_damaged_later_keeps_its_verification(providers, stored, mail):
    poll(Home())
    before = stored("--window", 1)
    providers.faults["observed"] = in_last_months(DAMAGE["sign flipped"], 1)
    poll(Home())
    assert stored("--window", 1) == before and "2021-06 is not used" in texts(mail, "ops")[0]


def test_a_workbook_of_gauges_whose_last_month_is_in_inches(tidings, rain_model, home_path, providers, mail):
    import openpyxl

    book = openpyxl.load_workbook(rain_model.parent / "gauges.xlsx")
    for cell in book.active[book.active.max_row][1:]:
        cell.value /= 25.4
    book.save(home_path / "gauges.xlsx")
    settings = home_path / "tidings.toml"
    settings.write_text(settings.read_text().replace(f"{providers.url}/precl.nc", "gauges.xlsx"))
    tidings("models", "use", rain_model)
    poll(Home())
    assert "rainfall of 2021-06 is not used" in texts(mail, "ops")[0]
    assert "up to May 2021, a month behind" in texts(mail, "reader")[0]


def zipped(first, last):
    return gzip.compress(world.as_bytes(world.gistemp(first, last)))


BAD_DOWNLOADS = {
    "half a gzip file": lambda: (whole := zipped("2019-07", "2021-06"))[: len(whole) // 2],
    "half a netCDF file": lambda: gzip.compress(world.as_bytes(world.gistemp("2019-07", "2021-06"))[:99_000]),
    "a web page": lambda: b"<!DOCTYPE html><html><body>Back soon</body></html>",
    "nothing": bytes,
    "other text": lambda: gzip.compress(b"The service is busy."),
    "an old edition": lambda: zipped("2019-07", "2020-06"),
}


@pytest.mark.parametrize("kind", BAD_DOWNLOADS)
def test_a_bad_download_neither_replaces_the_cached_copy_nor_ends_the_wait(
    providers, mail, stored, today, kind
):
    providers.observed_last = Month.of(2021, 5)
    assert "Waiting until" in poll(Home())
    providers.faults["observed"] = BAD_DOWNLOADS[kind]()
    today("2021-07-13")
    assert "Waiting until" in poll(Home()) and not texts(mail, "reader")
    today("2021-07-16")
    poll(Home())
    assert observed_to(stored) == {"2021-05"} and len(texts(mail, "reader")) == 1
    (alert,) = mail.to("ops@example.org")
    assert alert["Subject"] == "Tidings: a download of observations was refused"
