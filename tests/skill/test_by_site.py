import numpy as np
import pytest
from scipy import stats

from tidings.skill import by_site, seasonal

YEARS = 30


def cases(correlations, seed=0):
    """Forecasts that claim a correlation of 0.4, at sites where it is as given."""
    random, sites = np.random.default_rng(seed), len(correlations)
    signal, weather = random.normal(size=(2, YEARS, sites))
    observed = np.multiply(correlations, signal) + np.sqrt(1 - np.square(correlations)) * weather
    year, position = np.indices(signal.shape)
    columns = {
        "departure": 0.4 * signal,
        "observed": observed,
        "position": position,
        "sst_month": 12 * (1990 + year) + 3,
    }
    same = {
        "sd": 0.92,
        "trend": 0.0,
        "trend_sd": 1.0,
        "normal_sd": 1.0,
        "lead": 3,
        "window": 4,
        "weight": 1.0,
    }
    return {name: np.broadcast_to(values, signal.shape).ravel() for name, values in (columns | same).items()}


def test_the_scores_are_those_of_their_definitions():
    every = cases([0.6, 0.0, -0.3])
    every = seasonal.select(every, np.arange(3 * YEARS) % 7 > 0)
    scores = by_site.scores(every, has_trend=False)
    for position in range(3):
        own, found = seasonal.select(every, every["position"] == position), scores.isel(row=position)
        tests = [
            stats.mannwhitneyu(chance[came], chance[~came])
            for chance, came in seasonal.tercile_events(own)[::2]
        ]
        pairs = [came.sum() * (~came).sum() for _, came in seasonal.tercile_events(own)[::2]]
        pearson = stats.pearsonr(own["departure"], own["observed"])
        assert found.years == len(own["sd"]) and found.rpss == pytest.approx(
            seasonal.skill_scores(own)["rpss"].value
        )
        assert found.roc_area == pytest.approx(
            np.mean([one.statistic / count for one, count in zip(tests, pairs, strict=True)])
        )
        assert [found.correlation, found.correlation_low, found.correlation_high] == pytest.approx(
            [pearson.statistic, *pearson.confidence_interval(0.9)]
        )


@pytest.mark.parametrize("score", ["rpss", "roc_area", "correlation"])
def test_luck_is_seldom_marked_and_skill_is(score):
    by_luck = [
        (by_site.scores(cases(np.zeros(300), seed), has_trend=False)[f"{score}_verdict"] > 0).any()
        for seed in range(30)
    ]
    assert np.mean(by_luck) <= 0.15  # tested one by one, every run would mark some
    marked = by_site.scores(cases([0.8] * 100 + [0] * 200), has_trend=False)[f"{score}_verdict"].values > 0
    assert marked[:100].mean() > 0.9 and marked[100:].sum() <= 0.1 * marked.sum()


@pytest.mark.parametrize("score", ["rpss", "roc_area", "correlation"])
def test_the_intervals_hold_the_true_score_about_nine_times_in_ten(score):
    scores = by_site.scores(cases(np.full(2000, 0.4)), has_trend=False)
    truth = scores[score].mean()
    assert 0.86 < ((scores[f"{score}_low"] < truth) & (truth < scores[f"{score}_high"])).mean() < 0.95


def test_false_discoveries_are_limited_as_scipy_does_it():
    p_values = np.random.default_rng(0).random(200) ** 3
    assert (by_site.discoveries(p_values) == (stats.false_discovery_control(p_values) <= 0.1)).all()
