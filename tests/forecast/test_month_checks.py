"""The checks of whole months, on real records that their models have not seen."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from tidings.cli import main
from tidings.concepts import predictands, units
from tidings.concepts.months import Month
from tidings.forecast.model import load_model
from tidings.forecast.month_checks import rejections
from tidings.ingest.observed.reader import read_observed
from tidings.ingest.readings import Request

pytestmark = pytest.mark.long

SST, GISTEMP = "sst/cobe2_ersst_4deg_1950-2022.nc", "observed/gistemp_2deg_clipped_1950-2020.nc"
FIRST_UNSEEN, NORMAL_STARTS = Month.of(2005, 1), Month.of(1971, 1)
DAMAGED_MONTHS = [FIRST_UNSEEN.plus(at) for at in range(5, 180, 7)]


class Record:
    """A file, and a model that was trained on it through 2004."""

    def __init__(self, data, folder, name, predictand="temperature", unit=None):
        self.path = data / name
        options = ["--sst", data / SST, "--observed", self.path, "--until", "2004-12", "--lead", 3]
        options += ["--predictand", predictand, "--home", folder, "--out", folder / "model"]
        assert not main(["train", *map(str, options), *(["--units", unit] if unit else [])])
        self.model = load_model(folder / "model")
        self._request = Request(
            NORMAL_STARTS, predictands.named(predictand), unit and units.named(unit), None, self.model.domain
        )
        self._sst = xr.load_dataarray(data / SST).sortby("lat").values
        self.observed = self.read(self.path)

    def read(self, path):
        return read_observed(path, self._request).on(self.model.domain)

    def rejected(self, observed, first):
        def witness(months):
            return {month: self._sst[month - Month.of(1950, 1)] for month in months}

        return {one.month for one in rejections(self.model, observed, first, witness)}

    def share_of_real_months_rejected(self):
        return len(self.rejected(self.observed, FIRST_UNSEEN)) / (self.observed.months >= FIRST_UNSEEN).sum()

    def share_caught(self, damaged):
        """The record ends with three months of the `damaged` values, each time at another month."""
        caught = []
        for last in DAMAGED_MONTHS:
            ending = self.observed.until(last)
            values = ending.values.copy()
            values[-3:] = damaged[len(values) - 3 : len(values)]
            caught.append(len(self.rejected(replace(ending, values=values), last.plus(-2))) / 3)
        return np.mean(caught)


@pytest.fixture(scope="module")
def gistemp(data, tmp_path_factory):
    return Record(data, tmp_path_factory.mktemp("gistemp"), GISTEMP)


def test_under_one_in_a_hundred_real_months_of_gistemp_are_rejected(gistemp):
    assert gistemp.share_of_real_months_rejected() < 0.01


DAMAGE = {
    "sign flipped": np.negative,
    "moved 180°": lambda maps: np.roll(maps, maps.shape[-1] // 2, -1),
    "moved 30°": lambda maps: np.roll(maps, maps.shape[-1] // 12, -1),
    "north and south swapped": lambda maps: maps[:, ::-1],
    "times 1.8": lambda maps: 1.8 * maps,
    "+1 K": lambda maps: maps + 1,
    "−1 K": lambda maps: maps - 1,
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_nine_in_ten_damaged_months_of_gistemp_are_rejected(gistemp, tmp_path, kind):
    dataset = xr.load_dataset(gistemp.path).drop_encoding()
    dataset.tempanomaly.values = DAMAGE[kind](dataset.tempanomaly.values)
    dataset.to_netcdf(tmp_path / "damaged.nc")
    assert gistemp.share_caught(gistemp.read(tmp_path / "damaged.nc").values) >= 0.9


def test_damage_to_the_land_alone_is_rejected_too(gistemp):
    values, is_sea = gistemp.observed.values, gistemp.model.domain.is_sea
    for damaged in (-values, values + 1, values - 1):
        assert gistemp.share_caught(np.where(is_sea, values, damaged)) >= 0.9


def test_rainfall_is_checked_against_its_own_past(data, tmp_path):
    rain = Record(data, tmp_path, "skill/rain_countries.csv", "rainfall", "mm")
    assert rain.share_of_real_months_rejected() < 0.01
    totals = rain.observed.values
    for damaged in (totals / 30, totals / 25.4, totals * 3, totals[:, ::-1], np.roll(totals, 6, 0)):
        assert rain.share_caught(damaged) >= 0.9


@pytest.mark.parametrize("name", ["skill/globe.csv", "skill/us.csv", "skill/pnw.csv"])
def test_a_table_keeps_its_real_months(data, tmp_path, name):
    assert Record(data, tmp_path, name).share_of_real_months_rejected() < 0.01
