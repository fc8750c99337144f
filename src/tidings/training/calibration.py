"""From held-out scores to probabilities, a threshold, and the record of each place, season and lead."""

import numpy as np
import xarray as xr

from tidings.forecast.predict import sure_confidence
from tidings.training.baseline import monthly_sums
from tidings.training.cases import Cases, Fit, FlagRule

GAIN_PRIOR = 30.0
SD_INFLATION = 1.03
SKILL_Z = 1.645
FEWEST_FLAGS = 20
NEVER = 1.0
_APART = abs((np.arange(12)[:, None] - np.arange(12) + 6) % 12 - 6)
_WINDOW = (_APART <= 1).astype(np.float32)
_SMOOTH = np.exp(np.cos(_APART * np.pi / 6) - 1).astype(np.float32)


def _likeness(seasons: np.ndarray) -> np.ndarray:
    """(site, site) weights for pooling: the squared correlation, where positive. It needs no coordinates."""
    filled = np.nan_to_num(seasons).astype(np.float32)
    filled /= np.linalg.norm(filled, axis=0)
    return (filled.T @ filled).clip(0) ** 2


def calibrate(cases: Cases, fit: Fit, weights: np.ndarray) -> xr.Dataset:
    """The gain that scales each score, the spread of the errors, and the rules and record of the flags.

    `month` in the result is the calendar month of the SST. `weights` are the sites' areas.
    """
    months, present = cases.months, np.isfinite(cases.targets)
    targets = np.nan_to_num(cases.targets).astype(np.float32)
    scores, steady = fit.held_out * present
    likeness = _likeness(cases.seasons)
    company = likeness.sum(1, keepdims=True)
    pool = likeness / company
    count, sxy, sxx, syy = (
        monthly_sums(months, values).astype(np.float32)
        for values in (present, scores * targets, scores**2, targets**2)
    )

    # Regression through the origin, drawn towards 1; a site with like neighbours needs less drawing.
    prior = GAIN_PRIOR / np.sqrt(company)
    gain = ((pool @ sxy.sum(0) + prior) / (pool @ sxx.sum(0) + prior)).clip(0) * ~fit.dead
    errors = np.tensordot(_SMOOTH, syy - 2 * gain * sxy + gain**2 * sxx, 1)
    spread = SD_INFLATION * np.sqrt(errors / np.tensordot(_SMOOTH, count - 1, 1))

    # Three overlapping seasons a year hold about one and a half independent cases.
    near_xy, near_xx, near_yy, near_count = (
        np.tensordot(_WINDOW, sums, 1) for sums in (sxy, sxx, syy, count)
    )
    correlation = near_xy / np.sqrt(near_xx * near_yy + 1e-12)
    skilled = (pool @ correlation * np.sqrt(near_count / 2) > SKILL_Z) & (correlation > 0)

    scale = gain / spread[months % 12]
    confidence = sure_confidence(scores * scale, steady * scale) * skilled[months % 12]
    right = ((scores > 0) == (targets > 0)) & present
    threshold = np.array(
        [
            _threshold(confidence[..., lead], right[..., lead], weights, fit.rule)
            for lead in range(gain.shape[1])
        ]
    )
    flagged = confidence > threshold
    record = {"cases": present, "hits": right, "flags": flagged, "flag_hits": flagged & right}
    grain = ("month", "site", "lead")
    return xr.Dataset(
        {
            "gain": (("site", "lead"), gain),
            "threshold": ("lead", threshold),
            "spread": (grain, spread),
            "skilled": (grain, skilled),
            "correlation": (grain, correlation),
            "record_flag_years": (grain, _years_with(flagged, months)),
        }
        | {
            f"record_{name}": (grain, np.tensordot(_WINDOW, monthly_sums(months, values), 1).astype(np.int16))
            for name, values in record.items()
        }
    )


def _threshold(confidence: np.ndarray, right: np.ndarray, weights: np.ndarray, rule: FlagRule) -> float:
    """The lowest confidence above which enough held-out forecasts were right often enough."""
    case, site = np.nonzero(confidence > rule.lowest_threshold)
    confidence, right, weights = confidence[case, site], right[case, site], weights[site]
    for threshold in np.arange(rule.lowest_threshold, NEVER, 0.005).round(3):
        above = confidence > threshold
        if np.unique(case[above]).size < FEWEST_FLAGS:
            break
        if np.average(right[above], weights=weights[above]) >= rule.hit_rate:
            return float(threshold)
    return NEVER


def _years_with(flagged: np.ndarray, months: np.ndarray) -> np.ndarray:
    """In how many years a flag fell within a month of each calendar month."""
    first = months[0] // 12 * 12 - 12
    spread_out = np.zeros(((months[-1] // 12 + 2) * 12 - first, *flagged.shape[1:]), bool)
    for shift in (-1, 0, 1):
        spread_out[months - first + shift] |= flagged
    return spread_out.reshape(-1, 12, *flagged.shape[1:]).sum(0, dtype=np.int16)
