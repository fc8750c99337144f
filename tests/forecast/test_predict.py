import numpy as np
import pytest

from tests import world
from tests.models import shipped
from tidings.concepts.months import Month
from tidings.concepts.predictands import TEMPERATURE
from tidings.forecast import anomalies
from tidings.forecast.card import SHIPPED, model_folder
from tidings.forecast.predict import predict
from tidings.forecast.seasonality import timeline
from tidings.geography.oceans import OPEN_OCEAN_WEIGHTS
from tidings.ingest.records import Observed
from tidings.ingest.sst.files import SstFiles
from tidings.ingest.sst.source import SAMPLE, read_record


@pytest.fixture(scope="module")
def sample():
    return read_record(SstFiles(SAMPLE), Month.of(2021, 1), None)


def forecast(maps, months, products=(), name="global", observed=None):
    return predict(
        shipped(name), anomalies.as_maps(maps, np.asarray(months)), [products] * len(maps), observed
    )


def usual_land(last, extra=0.0, since=0):
    """Observations that follow the shipped model's baseline with a little weather, `extra` warmer
    from `since`.
    """
    model, months = shipped(), np.arange(Month.of(2015, 1), last + 1)
    monthly = model.statistics.climates[1]
    weather = np.random.default_rng(0).normal(0, 0.01, (months.size, len(model.sites)))
    values = monthly.baseline.at(timeline(months)).values + weather + extra * (months >= since)[:, None]
    return Observed(
        TEMPERATURE, months, values, model.domain, np.zeros((12, len(model.sites))), "C", "", "", ""
    )


def usual_ocean(months):
    return shipped().statistics.ocean.trend.at(timeline(months)).values


@pytest.mark.parametrize("shape", ["uniform", "like the trend"])
@pytest.mark.parametrize("kelvins", [0.2, 0.4])
@pytest.mark.parametrize("on_land_too", [False, True])
def test_extra_warming_alone_is_never_an_opportunity(shape, kelvins, on_land_too):
    statistics, months = shipped().statistics, np.array(world.span("2027-01", "2027-12"))
    slope = statistics.ocean.trend.slope.values
    pattern = 1 if shape == "uniform" else slope / np.nansum(slope * OPEN_OCEAN_WEIGHTS)
    observed = usual_land(months[-1], kelvins) if on_land_too else None
    found = forecast(usual_ocean(months) + kelvins * pattern, months, observed=observed)
    assert not any(found.withheld.values)
    assert (found.p_warm > statistics.calibration.threshold.max("delay")).mean() > 0.02, (
        "without the guard, these would be flagged"
    )
    assert not found.opportunity.any()


def test_a_warm_spell_on_land_raises_the_forecast_and_fades_with_the_lead(sample):
    last = sample.months[-1]
    found = forecast(sample.values[-1:], [last], observed=usual_land(last, 0.3, since=last - 2))
    land = found.land.mean(["time", "site"]).values
    assert (np.diff(land[:6]) < 0).all() and (np.diff(land[6:]) < 0).all() and land[0] > 0.02


def test_a_tenth_of_a_degree_removes_more_flags_than_it_adds(data):
    record = read_record(
        SstFiles(data / "sst/cobe2_ersst_4deg_1950-2022.nc"), Month.of(2016, 1), Month.of(2020, 12)
    )
    before, after = (forecast(record.values + kelvins, record.months).opportunity for kelvins in (0, 0.1))
    added, removed = int((after & ~before).sum()), int((before & ~after).sum())
    print(f"Of {int(before.sum())} flags, {removed} are removed, and {added} are added.")
    assert 0 < added < removed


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
    assert all(reason in str(message) for message in found.withheld.values)


def test_a_month_scores_the_same_alone_as_in_a_batch(sample):
    observed = usual_land(sample.months[-1], 0.2, since=sample.months[2])
    batch, alone = (
        forecast(sample.values[at], sample.months[at], observed=observed) for at in (slice(None), [5])
    )
    np.testing.assert_allclose(alone.departure[0], batch.departure[5], atol=1e-6)


def test_the_shipped_models_are_small_and_name_no_machine():
    for name in SHIPPED:
        contents = [path.read_bytes() for path in model_folder(name).iterdir()]
        assert sum(map(len, contents)) < 14e6
        assert not any(b"site-packages" in content for content in contents)
        assert shipped(name).card.last_month.year == 2020


def test_nino34_follows_noaas_index(data):
    record = read_record(
        SstFiles(data / "sst/cobe2_ersst_4deg_1950-2022.nc"), Month.of(1991, 1), Month.of(2020, 12)
    )
    ours = [
        anomalies.nino34(anomalies.from_normal(shipped().statistics.ocean, *case))
        for case in zip(record.values, record.months, strict=True)
    ]
    oni = np.loadtxt(data / "samples/oni.ascii.txt", skiprows=1, usecols=3)[12 * 41 : 12 * 71]
    assert abs(np.convolve(ours, np.ones(3) / 3, "same") - oni).mean() < 0.15
