"""RPSS, ROC area and correlation for each site and season, and which of them differ from chance.

A site and season has one forecast a year, and the years are taken to be independent.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import ndtr, stdtr, stdtrit

from tidings.skill import seasonal
from tidings.skill.independence import FEWEST_TO_JUDGE
from tidings.skill.intervals import LEVEL, wilson
from tidings.skill.seasonal import Cases

# Of the scores that are said to differ from chance, this share may be expected to be luck.
FALSE_DISCOVERY_RATE = 0.1
# Each site's years are laid out in several tables, so a fine grid is scored in parts.
SITES_AT_ONCE = 1000
_UPPER = (1 + LEVEL) / 2


class Score(NamedTuple):
    name: str
    title: str
    chance: float


SCORES = (
    Score("rpss", "RPSS", 0),
    Score("roc_area", "ROC area", 0.5),
    Score("correlation", "Correlation", 0),
)


class _Tested(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray


def scores(cases: Cases, *, has_trend: bool) -> xr.Dataset:
    """A `row` for each site's `position`, period's `months`, calendar month at its `centre`, and `lead`.

    Each score has its `_low` and `_high`, the `_baseline` that the trend alone or else chance scores, and a
    `_verdict`: 1 if it is better than chance, −1 if it is worse, and 0 if it cannot be told from chance.
    """
    batch = cases["position"] // SITES_AT_ONCE
    batches = [
        _columns(seasonal.select(cases, batch == number), has_trend)
        for number in np.unique(batch).tolist() or [0]
    ]
    columns = seasonal.joined(batches)
    verdicts = {
        f"{score.name}_verdict": np.where(
            discoveries(columns[f"{score.name}_p_value"]), np.sign(columns[score.name] - score.chance), 0
        ).astype(np.int8)
        for score in SCORES
    }
    kept = {name: values for name, values in columns.items() if not name.endswith("_p_value")}
    return xr.Dataset({name: ("row", values) for name, values in (kept | verdicts).items()})


def _columns(cases: Cases, has_trend: bool) -> dict[str, np.ndarray]:
    centre = cases["sst_month"] + cases["lead"]
    keys = {
        "position": cases["position"],
        "months": cases["window"],
        "centre": centre % 12,
        "lead": cases["lead"],
    }
    shape = [int(key.max(initial=0)) + 1 for key in keys.values()]
    rows, row = np.unique(np.ravel_multi_index(tuple(keys.values()), shape), return_inverse=True)
    years, year = np.unique(centre // 12, return_inverse=True)

    def tested(own: Cases) -> list[_Tested]:
        def by_year(values: np.ndarray) -> np.ndarray:
            table = np.full((years.size, rows.size), np.nan)
            table[year, row] = values
            return table

        below, _, above = (tuple(map(by_year, event)) for event in seasonal.tercile_events(own))
        with np.errstate(invalid="ignore", divide="ignore"):
            return [
                _rpss(below, above),
                _roc_area(below, above),
                _correlation(*map(by_year, (own["departure"], own["observed"]))),
            ]

    count = np.bincount(row, minlength=rows.size)
    columns = dict(zip(keys, np.unravel_index(rows, shape), strict=True)) | {"years": count}
    baselines = [one.value for one in tested(seasonal.references(cases)["Trend"])] if has_trend else None
    for at, (score, found) in enumerate(zip(SCORES, tested(cases), strict=True)):
        low, high, p_value = (np.where(count >= FEWEST_TO_JUDGE, part, np.nan) for part in found[1:])
        columns |= {
            score.name: found.value,
            f"{score.name}_low": low,
            f"{score.name}_high": high,
            f"{score.name}_baseline": baselines[at] if baselines else np.full(rows.size, float(score.chance)),
            f"{score.name}_p_value": p_value,
        }
    return columns


def discoveries(p_values: np.ndarray) -> np.ndarray:
    """Those up to the largest p₍ᵢ₎ ≤ q i / n (Benjamini and Hochberg 1995). NaN is no test."""
    ordered = np.sort(p_values[np.isfinite(p_values)])
    passing = ordered[ordered <= FALSE_DISCOVERY_RATE * np.arange(1, ordered.size + 1) / max(ordered.size, 1)]
    return p_values <= passing.max(initial=-1)


def _centred(values: np.ndarray) -> np.ndarray:
    """About the mean of each column, with gaps as zero."""
    return np.nan_to_num(values - np.nansum(values, 0) / np.isfinite(values).sum(0))


def _two_sided(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    return np.asarray(2 * stdtr(freedom, -abs(t)))


def _rpss(below: tuple[np.ndarray, ...], above: tuple[np.ndarray, ...]) -> _Tested:
    """Against a third for each tercile. The test is Student's, of the yearly differences in RPS."""
    chances, happened = np.stack([below, above], 1)
    errors, reference = (((forecast - happened) ** 2).sum(0) for forecast in (chances, 1 / 3))
    count = np.isfinite(errors).sum(0)
    total = np.nansum(reference, 0)
    ratio = np.nansum(errors, 0) / total

    def standard_error(terms: np.ndarray) -> np.ndarray:
        return np.asarray(np.sqrt((_centred(terms) ** 2).sum(0) * count / (count - 1)) / total)

    reach = stdtrit(count - 1, _UPPER) * standard_error(errors - ratio * reference)
    p_value = _two_sided((1 - ratio) / standard_error(errors - reference), count - 1)
    return _Tested(1 - ratio, 1 - ratio - reach, (1 - ratio + reach).clip(max=1), p_value)


def _roc_area(below: tuple[np.ndarray, ...], above: tuple[np.ndarray, ...]) -> _Tested:
    """The mean of the outer terciles' areas. Each is Mann and Whitney's statistic (Mason and Graham 2002).

    The test has the variance that it would have if the years were shuffled. The interval is Wilson's, for as
    many trials as give that variance.
    """
    count = np.isfinite(below[0]).sum(0)
    ranks = []
    weights = []
    for chance, happened in (below, above):
        ranks.append(np.stack([np.nansum(np.sign(own - chance), 0) / 2 for own in chance]))
        pairs = np.nansum(happened, 0) * np.nansum(1 - happened, 0)
        weights.append(np.where(pairs > 0, _centred(happened) / pairs, 0))
    rank = np.array(ranks)
    weight = np.array(weights)
    weight /= weight.any(1).sum(0)  # a tercile that never came, or always did, has no area
    area = 0.5 + (rank * weight).sum((0, 1))
    products = (np.einsum("kyr,lyr->klr", part, part) for part in (rank, weight))
    variance = (next(products) * next(products)).sum((0, 1)) / (count - 1)
    _, low, high = wilson(area, 0.25 / variance)
    return _Tested(area, np.asarray(low), np.asarray(high), 2 * ndtr(-abs(area - 0.5) / variance**0.5))


def _correlation(forecast: np.ndarray, observed: np.ndarray) -> _Tested:
    """Pearson's, of departures from the normal, with Fisher's interval and Student's test."""
    count = np.isfinite(observed).sum(0)
    x = _centred(forecast)
    y = _centred(observed)
    r = ((x * y).sum(0) / np.sqrt((x * x).sum(0) * (y * y).sum(0))).clip(-1, 1)
    r = np.where(count > 2, r, np.nan)
    reach = stdtrit(np.inf, _UPPER) / np.sqrt(count - 3)
    low, high = (np.tanh(np.arctanh(r) + side * reach) for side in (-1, 1))
    return _Tested(r, low, high, _two_sided(r * np.sqrt((count - 2) / (1 - r * r)), count - 2))
