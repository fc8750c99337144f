import numpy as np
import pytest
import scores
import xarray as xr
import xskillscore
from scipy.stats import binomtest, norm

from tidings.skill import seasonal
from tidings.skill.intervals import block_bootstrap, wilson


@pytest.fixture
def cases():
    random, size = np.random.default_rng(0), 6000
    ocean, ones = random.normal(0, 0.6, size), np.ones(size)
    return {
        "departure": 0.4 + ocean,
        "observed": 0.4 + ocean + random.normal(0, 0.8, size),
        "sd": 0.8 * ones,
        "trend": 0.4 * ones,
        "trend_sd": ones,
        "normal_sd": ones,
        "opportunity": abs(ocean) > 0.8,
        "sst_month": 24000 + np.arange(size) // 20,
        "weight": ones,
    }


def test_scores_agree_with_other_libraries(cases):
    found = seasonal.skill_scores(cases)
    mean, sd, observed, trend = (
        xr.DataArray(cases[name], dims="case") for name in ("departure", "sd", "observed", "trend")
    )
    crps = xskillscore.crps_gaussian(observed, mean, sd) / xskillscore.crps_gaussian(observed, trend, 1.0)
    assert found["ocean_gain"].value == pytest.approx(1 - float(crps))
    chance, warm = mean.copy(data=norm.sf(trend, mean, sd)), (observed > trend) * 1.0
    assert found["brier_skill"].value == pytest.approx(
        1 - 4 * float(scores.probability.brier_score(chance, warm))
    )
    assert seasonal.roc(cases)[2].value == pytest.approx(
        float(xskillscore.roc(warm, chance, np.linspace(0, 1, 201))), abs=1e-3
    )
    edges = norm.ppf([1 / 3, 2 / 3])
    shares = np.diff(norm.cdf(edges[:, None], mean, sd), axis=0, prepend=0, append=1)
    happened = xr.DataArray(np.eye(3)[np.digitize(observed, edges)].T, dims=("category", "case"))
    rps = [
        xskillscore.rps(happened, happened.copy(data=p), None, "case", input_distributions="p")
        for p in (shares, shares * 0 + 1 / 3)
    ]
    assert found["rpss"].value == pytest.approx(1 - float(rps[0] / rps[1]), abs=1e-5)
    assert found["hss"].value == pytest.approx(
        150 * ((shares.argmax(0) == np.digitize(observed, edges)).mean() - 1 / 3), abs=0.05
    )


def test_references_score_nothing_against_themselves(cases):
    rivals = {name: seasonal.skill_scores(own) for name, own in seasonal.references(cases).items()}
    assert rivals["Trend"]["ocean_gain"].value == rivals["Trend"]["brier_skill"].value == 0
    assert rivals["Climatology"]["rpss"].value == pytest.approx(0, abs=1e-6)
    assert rivals["Climatology"]["hss"].value == pytest.approx(0, abs=1e-6)


def test_overconfidence_shows(cases):
    honest, rash = (seasonal.calibration_scores(cases | {"sd": cases["sd"] * factor}) for factor in (1, 0.4))
    assert honest["calibration_error"].value < 0.02 and rash["calibration_error"].value > 0.1
    assert honest["cover_80"].low < 0.8 < honest["cover_80"].high and rash["cover_80"].high < 0.5


def test_intervals_cover_the_truth_on_correlated_months():
    random, covered = np.random.default_rng(0), 0
    for _ in range(300):
        years = np.convolve(random.normal(size=363), np.ones(4), "valid").reshape(30, 12)
        found = block_bootstrap(np.c_[years.sum(1), np.full(30, 12)], lambda sums: sums[0] / sums[1])
        covered += found.low < 0 < found.high
    assert 0.82 < covered / 300 < 0.95


def test_wilson_agrees_with_scipy():
    for hits, count in ((0, 9), (7, 9), (40, 40), (55, 100)):
        assert wilson(hits / count, count)[1:] == pytest.approx(
            binomtest(hits, count).proportion_ci(0.9, "wilson"), abs=1e-9
        )


def test_a_few_hits_in_a_row_are_not_certainty(cases):
    few, ten = (np.arange(6000) % step == 0 for step in (1000, 600))
    assert seasonal.rate(cases, ten, ten)[:2] == pytest.approx((1, 0.79), abs=0.01)
    assert np.isnan(seasonal.rate(cases, few, few).low)
    assert np.isnan(seasonal.rate(cases, few, np.arange(6000) < 300).low)


def test_fourteen_months_are_one_year_even_across_three(cases):
    start = (cases["sst_month"].min() // 12 + 1) * 12 + 11
    short = seasonal.select(cases, (cases["sst_month"] >= start) & (cases["sst_month"] < start + 14))
    assert np.unique(short["sst_month"] // 12).size == 3 and seasonal.years_spanned(short) == 1
    assert all(np.isnan(score.low) for score in seasonal.summary(short).values())
