"""Scores of seasonal forecasts, for hindcasts and for the track record alike.

`cases` maps names to arrays of one length: `departure`, `sd`, `opportunity`, `observed`, `trend`, `trend_sd`,
`normal_sd`, `sst_month` and `weight`. Temperatures are departures from the normal. Intervals resample years.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tidings.forecast import site_forecast
from tidings.forecast.distribution import RANGE_80, THIRDS, Normal
from tidings.skill.independence import FEWEST_TO_JUDGE, independent_cases
from tidings.skill.intervals import FEWEST_BLOCKS, Estimate, block_bootstrap, wilson

type Cases = Mapping[str, np.ndarray]
BINS = 10


class Bin(NamedTuple):
    x: float
    y: Estimate
    size: int


def distribution(cases: Cases) -> Normal:
    return Normal(cases["departure"], cases["sd"])


def select(cases: Cases, where: np.ndarray) -> Cases:
    return {name: values[where] for name, values in cases.items()}


def joined(parts: Sequence[Cases]) -> Cases:
    return (
        parts[0]
        if len(parts) == 1
        else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )


def _yearly(cases: Cases, values: np.ndarray, bins: np.ndarray | int = 0, count: int = 1) -> np.ndarray:
    """Weighted totals as (year, bin), for the years that have cases."""
    years = cases["sst_month"] // 12
    years = years - years.min(initial=years.max(initial=0))
    held = np.bincount(years) > 0
    return np.bincount(years * count + bins, cases["weight"] * values, held.size * count).reshape(-1, count)[
        held
    ]


def years_spanned(cases: Cases) -> int:
    """Whole years: 14 months can touch three calendar years, and are one."""
    return (int(np.ptp(cases["sst_month"])) + 1) // 12 if cases["sst_month"].size else 0


def _estimate(cases: Cases, statistic: Callable[[np.ndarray], np.ndarray], *terms: np.ndarray) -> Estimate:
    return _judged(cases, block_bootstrap(np.hstack([_yearly(cases, term) for term in terms]), statistic))


def _judged(cases: Cases, found: Estimate) -> Estimate:
    return found if years_spanned(cases) >= FEWEST_BLOCKS else Estimate(found.value, np.nan, np.nan)


def rate(cases: Cases, events: np.ndarray, among: np.ndarray | None = None) -> Estimate:
    """It has no interval unless the cases fall in enough separate seasons, and years, to judge."""
    among = np.ones(events.shape, bool) if among is None else among
    found = _estimate(cases, lambda totals: totals[0] / totals[1], events & among, among)
    months = np.flatnonzero(np.bincount(cases["sst_month"][among]))
    years = np.unique(months // 12).size
    if years < FEWEST_BLOCKS or independent_cases(months) < FEWEST_TO_JUDGE:
        return Estimate(found.value, np.nan, np.nan)
    if found.low == found.high:  # resampling a few cases that all agree would claim certainty
        return wilson(found.value, years)
    return found


def _skill(cases: Cases, errors: np.ndarray, reference: np.ndarray) -> Estimate:
    return _estimate(cases, lambda totals: 1 - totals[0] / totals[1], errors, reference)


def p_warm(cases: Cases) -> np.ndarray:
    return np.asarray(distribution(cases).above(cases["trend"]))


def was_warm(cases: Cases) -> np.ndarray:
    return cases["observed"] > cases["trend"]


def was_right(cases: Cases) -> np.ndarray:
    return np.asarray(site_forecast.was_right(cases["departure"], cases["trend"], cases["observed"]))


def was_in_range(cases: Cases) -> np.ndarray:
    low, high = map(distribution(cases).quantile, RANGE_80)
    return np.asarray((low < cases["observed"]) & (cases["observed"] < high))


class Event(NamedTuple):
    """For each case, the forecast chance of something, and whether it happened."""

    probability: np.ndarray
    happened: np.ndarray


def above_baseline(cases: Cases) -> Event:
    return Event(p_warm(cases), was_warm(cases))


def tercile_events(cases: Cases) -> list[Event]:
    """The lower, middle and upper third of the normal."""
    climatology = Normal(0, cases["normal_sd"])
    lower, upper = map(climatology.quantile, THIRDS)
    below = cases["observed"] < lower
    above = cases["observed"] > upper
    return list(
        map(Event, distribution(cases).terciles(climatology), (below, ~below & ~above, above), strict=True)
    )


def crps_terms(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """The CRPS of the forecast and of the trend, in units of the trend's sd."""
    scale = cases["trend_sd"]
    observed = cases["observed"]
    return distribution(cases).crps(observed) / scale, Normal(cases["trend"], scale).crps(observed) / scale


def rps_terms(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """The ranked probability score of the terciles, for the forecast and for equal chances."""
    (p_below, below), _, (p_above, above) = tercile_events(cases)
    return (p_below - below) ** 2 + (p_above - above) ** 2, (1 / 3 - below) ** 2 + (1 / 3 - above) ** 2


def rpss_margin(cases: Cases, rival: Cases) -> Estimate:
    """How much higher the RPSS is than a rival's on the same cases."""
    errors, reference = rps_terms(cases)
    return _estimate(cases, lambda totals: totals[0] / totals[1], rps_terms(rival)[0] - errors, reference)


def crpss(cases: Cases) -> Estimate:
    """The gain. Cards and exports have it as `ocean_gain`, although it includes the land part."""
    return _skill(cases, *crps_terms(cases))


def skill_scores(cases: Cases) -> dict[str, Estimate]:
    """CRPS and Brier skill over the trend, RPSS and Heidke skill over the normal, and the hit rate."""
    shares, (below, _, above) = (np.stack(part) for part in zip(*tercile_events(cases), strict=True))
    tied = shares > shares.max(0) - 1e-4  # climatology favours no tercile, and earns a third of a hit
    credit = np.where(below, tied[0], np.where(above, tied[2], tied[1])) / tied.sum(0)
    probability = p_warm(cases)
    warm = was_warm(cases)
    ones = np.ones(below.shape)
    hits = np.where(probability == 0.5, 0.5, was_right(cases))
    return {
        "ocean_gain": crpss(cases),
        "brier_skill": _skill(cases, (probability - warm) ** 2, ones / 4),
        "rpss": _skill(cases, *rps_terms(cases)),
        "hss": _estimate(cases, lambda totals: 150 * (totals[0] / totals[1] - 1 / 3), credit, ones),
        "hit_rate": _estimate(cases, lambda totals: totals[0] / totals[1], hits, ones),
    }


def references(cases: Cases) -> dict[str, Cases]:
    """The same cases as each reference would have forecast them."""
    means = {"Trend": "trend", "Mean of the last 15 years": "recent", "Persistence": "persistence"}
    forecasts = {name: (cases[key], cases["trend_sd"]) for name, key in means.items() if key in cases}
    forecasts = {"Climatology": (np.zeros_like(cases["trend"]), cases["normal_sd"])} | forecasts
    return {name: {**cases, "departure": mean, "sd": sd} for name, (mean, sd) in forecasts.items()}


def flag_scores(cases: Cases) -> dict[str, Estimate]:
    flagged = cases["opportunity"] > 0
    right = was_right(cases)
    warm = was_warm(cases)
    return {
        "flagged_share": rate(cases, flagged),
        "flagged_hit_rate": rate(cases, right, flagged),
        "unflagged_hit_rate": rate(cases, right, ~flagged),
        "always_warm": rate(cases, warm),
        "always_warm_when_flagged": rate(cases, warm, flagged),
    }


def calibration_scores(cases: Cases) -> dict[str, Estimate]:
    probability = p_warm(cases)
    gaps = _yearly(cases, probability - was_warm(cases), _bin(probability), BINS)
    totals = np.hstack([gaps, _yearly(cases, np.ones(probability.shape))])
    return {
        "calibration_error": _judged(
            cases, block_bootstrap(totals, lambda sums: abs(sums[:-1]).sum(0) / sums[-1])
        ),
        "cover_80": rate(cases, was_in_range(cases)),
    }


def summary(cases: Cases) -> dict[str, Estimate]:
    return skill_scores(cases) | flag_scores(cases) | calibration_scores(cases)


def _bin(probability: np.ndarray, count: int = BINS) -> np.ndarray:
    return np.minimum((probability * count).astype(int), count - 1)


def reliability(cases: Cases, event: Event | None = None) -> list[Bin]:
    """How often an event happened, against its mean chance, in each tenth of probability that has cases.

    By default the event is a period above the baseline.
    """
    probability, happened = event or above_baseline(cases)
    members = [_bin(probability) == index for index in range(BINS)]
    return [
        Bin(
            float(np.average(probability[own], weights=cases["weight"][own])),
            rate(cases, happened, own),
            int(own.sum()),
        )
        for own in members
        if own.any()
    ]


def quoted_against_verified(cases: Cases, count: int = 5) -> list[Bin]:
    """The flags in equal bins of the hit rate that was quoted beside them, and how often they were right."""
    flags = select(cases, cases["opportunity"] > 0)
    order = np.argsort(flags["quoted_hit_rate"], kind="stable")
    members = [select(flags, part) for part in np.array_split(order, count) if part.size]
    return [
        Bin(
            float(np.average(own["quoted_hit_rate"], weights=own["weight"])),
            rate(own, was_right(own)),
            len(own["sd"]),
        )
        for own in members
    ]


def accuracy_by_confidence(cases: Cases) -> list[Bin]:
    """The hit rate of the most confident tenth, fifth and so on."""
    confidence = abs(p_warm(cases) - 0.5)
    right = was_right(cases)
    members = {share: confidence >= np.quantile(confidence, 1 - share) for share in np.arange(1, 11) / 10}
    return [Bin(float(share), rate(cases, right, own), int(own.sum())) for share, own in members.items()]


def roc(
    cases: Cases, event: Event | None = None, steps: int = 200
) -> tuple[np.ndarray, np.ndarray, Estimate]:
    """False-alarm and hit rates for an event as the threshold falls, and the area under that curve."""
    probability, happened = event or above_baseline(cases)
    bins = steps - 1 - _bin(probability, steps)
    totals = np.hstack([_yearly(cases, outcome, bins, steps) for outcome in (~happened, happened)])

    def curve(sums: np.ndarray) -> list[np.ndarray]:
        return [np.insert(part.cumsum(0) / part.sum(0), 0, 0, 0) for part in (sums[:steps], sums[steps:])]

    def area(sums: np.ndarray) -> np.ndarray:
        false_alarms, hits = curve(sums)
        return np.asarray(np.trapezoid(hits, false_alarms, axis=0))

    with np.errstate(invalid="ignore"):
        false_alarms, hits = curve(totals.sum(0))
    return false_alarms, hits, _judged(cases, block_bootstrap(totals, area))
