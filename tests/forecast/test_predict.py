import numpy as np
import pytest

from tests import world
from tests.models import shipped
from tidings.forecast import anomalies
from tidings.forecast.card import model_folder
from tidings.forecast.predict import predict
from tidings.geography.oceans import OPEN_OCEAN_WEIGHTS
from tidings.ingest.sst import SAMPLE, read_record
from tidings.ingest.sst_files import SstFiles
from tidings.months import Month


@pytest.fixture(scope="module")
def sample():
    return read_record(SstFiles(SAMPLE), Month.of(2021, 1), None)


def forecast(maps, months, products=(), name="global"):
    return predict(shipped(name), maps, np.asarray(months), [products] * len(maps))


@pytest.mark.parametrize("name", ["global", "seattle"])
def test_the_parts_of_a_forecast_agree(sample, name):
    found = forecast(sample.values, sample.months, name=name)
    np.testing.assert_allclose(found.p_below + found.p_near + found.p_above, 1)
    np.testing.assert_allclose(found.trend + found.ocean, found.departure)
    assert ((found.p_warm > 0.5) == (found.ocean > 0)).all()
    assert (found.sd > 0).all() and (found.p_near >= 0).all()
    confidence = np.maximum(found.p_warm, 1 - found.p_warm)
    assert (confidence > shipped(name).statistics.threshold).where(found.opportunity, True).all()


def test_the_trend_alone_is_never_an_opportunity():
    months = np.array(world.span("2040-01", "2040-12"))
    usual = anomalies.Trend.stored(shipped().statistics, "sst").at(months)
    found = forecast(usual, months)
    assert found.p_above.mean() > 0.7
    assert not found.opportunity.any()


@pytest.mark.parametrize("shape", ["uniform", "like the trend"])
@pytest.mark.parametrize("kelvins", [0.2, 0.4])
def test_extra_warming_alone_is_never_an_opportunity(shape, kelvins):
    statistics, months = shipped().statistics, np.array(world.span("2027-01", "2027-12"))
    trend = anomalies.Trend.stored(statistics, "sst")
    pattern = 1 if shape == "uniform" else trend.slope / np.nansum(trend.slope * OPEN_OCEAN_WEIGHTS)
    found = forecast(trend.at(months) + kelvins * pattern, months)
    assert (found.withheld == "").all()
    assert (found.p_warm > statistics.threshold).mean() > 0.05, "without the guard, these would be flagged"
    assert not found.opportunity.any()


def test_warming_a_real_ocean_does_not_raise_the_share_of_flags(sample):
    before = forecast(sample.values, sample.months).opportunity.mean()
    assert before > 0.1
    for kelvins in (0.2, 0.4, 0.6, 1):
        assert forecast(sample.values + kelvins, sample.months).opportunity.mean() <= before


@pytest.mark.parametrize(
    ("warming", "products", "reason"),
    [(1.5, (), "far outside"), (-1.5, (), "far outside"), (0, ("OISST",), "OISST")],
)
def test_the_flag_is_withheld(sample, warming, products, reason):
    found = forecast(sample.values + warming, sample.months, products)
    assert not found.opportunity.any()
    assert all(reason in text for text in found.withheld.values)


def test_a_month_scores_the_same_alone_as_in_a_batch(sample):
    batch, alone = forecast(sample.values, sample.months), forecast(sample.values[5:6], sample.months[5:6])
    np.testing.assert_array_equal(alone.departure[0], batch.departure[5])


def test_the_shipped_models_are_small_and_name_no_machine():
    for name in ("global", "seattle"):
        contents = [path.read_bytes() for path in model_folder(name).iterdir()]
        assert sum(map(len, contents)) < 10e6
        assert not any(b"site-packages" in content for content in contents)
        assert shipped(name).card.trained_until == "2020-12"


def test_nino34_follows_noaas_index(data):
    record = read_record(SstFiles(data / "sst/spliced_4deg_1950-2020.nc"), Month.of(1991, 1), None)
    ours = [
        anomalies.nino34(anomalies.from_normal(shipped().statistics, *case))
        for case in zip(record.values, record.months, strict=True)
    ]
    oni = np.loadtxt(data / "samples/oni.ascii.txt", skiprows=1, usecols=3)[12 * 41 : 12 * 71]
    assert abs(np.convolve(ours, np.ones(3) / 3, "same") - oni).mean() < 0.15
