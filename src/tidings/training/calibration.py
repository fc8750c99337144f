"""From held-out signals to a spread, a threshold, and the track record of each site and time of year."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.forecast.predict import guarded_confidence
from tidings.forecast.seasonality import NEARBY, SMOOTH, blend_months, in_months, monthly_sums
from tidings.forecast.site_forecast import was_right
from tidings.skill.independence import independent_cases_by_month
from tidings.training.pooling import Pooling

# One-sided tests at 5% for a site by itself, and at 10% for one with many neighbours, whose pooled
# correlation is the less noisy.
LONE_Z = 1.645
POOLED_Z = 1.28
FEWEST_FLAGS = 20
NEVER = 1.0


class FlagRule(NamedTuple):
    lowest_threshold: float
    hit_rate: float


def spread_of(signal: xr.DataArray, target: xr.DataArray, inflation: float) -> xr.DataArray:
    """spread² = inflation² Σ w e² / Σ w (n − 1), for errors e, with w = exp(cos Δmonth − 1)."""
    errors = target.astype(np.float32) - signal.isel(view=0)
    squares, count = map(monthly_sums, (errors**2, errors.notnull()))
    variance = blend_months(squares, SMOOTH) / blend_months((count - 1).clip(0), SMOOTH)
    return inflation * variance.where(variance > 0, 1) ** 0.5


def calibrate(
    signal: xr.DataArray,
    target: xr.DataArray,
    spread: xr.DataArray,
    pooling: Pooling,
    area: xr.DataArray,
    is_dry: xr.DataArray,
    rule: FlagRule,
    usual_threshold: float = NEVER,
) -> xr.Dataset:
    """For one horizon and set of inputs, from (view, time, site) signals. `month` is that of the SST.

    A site and month is skilled if its pooled correlation r is positive beyond chance: r √(independent
    cases) > z. The `usual_threshold` holds if the cases are too few to set one.
    """
    present = target.notnull()
    signal = signal * present
    target = target.fillna(0).astype(np.float32)
    plain = signal.isel(view=0)
    xy, xx, yy = map(monthly_sums, (plain * target, plain**2, target**2))
    near_xy, near_xx, near_yy = (blend_months(sums, NEARBY) for sums in (xy, xx, yy))
    correlation = near_xy / (near_xx * near_yy + 1e-12) ** 0.5
    years = independent_cases_by_month(present)
    needed = POOLED_Z + (LONE_Z - POOLED_Z) / pooling.effective_neighbours
    skilled = (pooling.mean(correlation) * years**0.5 > needed) & (correlation > 0) & ~is_dry

    time = target["time"]
    confidence = guarded_confidence(signal / in_months(spread, time)) * in_months(skilled, time)
    right = was_right(plain, 0, target) & present
    threshold = _threshold(confidence, right, area, rule, usual_threshold)
    flagged = confidence > threshold
    counted = {"cases": present, "hits": right, "flags": flagged, "flag_hits": flagged & right}
    record = {name: blend_months(monthly_sums(events), NEARBY) for name, events in counted.items()}
    record |= {"years": years, "flag_years": independent_cases_by_month(flagged)}
    return xr.Dataset(
        {"threshold": threshold, "spread": spread, "skilled": skilled}
        | {name: values.astype(np.int16) for name, values in record.items()}
    )


def _threshold(
    confidence: xr.DataArray, right: xr.DataArray, area: xr.DataArray, rule: FlagRule, usual: float
) -> float:
    """The lowest confidence above which enough held-out forecasts were right often enough."""
    sureness = confidence.transpose("time", "site").values
    case, site = np.nonzero(sureness > rule.lowest_threshold)
    candidates = sureness[case, site]
    hits = right.transpose("time", "site").values[case, site]
    weights = area.values[site]
    surest_of_month = sureness.max(1)
    for threshold in np.arange(rule.lowest_threshold, NEVER, 0.005).round(3):
        if (surest_of_month > threshold).sum() < FEWEST_FLAGS:
            return max(float(threshold), usual)
        above = candidates > threshold
        if np.average(hits[above], weights=weights[above]) >= rule.hit_rate:
            return float(threshold)
    return NEVER
