"""Between the transformed values that a network forecasts, and values in the predictand's own units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from tidings.concepts.predictands import Predictand
from tidings.concepts.predictors import PREDICTORS
from tidings.forecast.distribution import THIRDS, Distribution, Normal
from tidings.forecast.site_forecast import DECILES


def chances(forecast: Normal, trend: Any, normal_sd: Any) -> dict[str, Any]:
    """Of a transformed departure from the normal: above the baseline, and in each tercile."""
    p_below, p_near, p_above = forecast.terciles(Normal(0, normal_sd))
    return {"p_warm": forecast.above(trend), "p_below": p_below, "p_near": p_near, "p_above": p_above}


def in_units(forecasts: xr.Dataset, predictand: Predictand) -> xr.Dataset:
    """The result of `predict`, untransformed."""
    if predictand.root == 1:
        return forecasts
    return forecasts.drop_vars("temperature", errors="ignore").assign(untransformed(forecasts, predictand))


def untransformed(forecasts: Mapping[Any, Any], predictand: Predictand) -> dict[str, Any]:
    """The fields that change. `departure` is then the median's, and still the parts' sum.

    The predictors keep their shares of the signal, which is cut short where the median would be negative.
    """
    normal = forecasts["mean"] - forecasts["departure"]
    baseline = normal + forecasts["trend"]
    signal = sum(forecasts[predictor.name] for predictor in PREDICTORS)
    forecast = Distribution.of(Normal(forecasts["mean"], forecasts["sd"]), predictand)
    is_cut = np.asarray(forecasts["mean"] < 0)
    kept = np.where(is_cut, -baseline, 1) / np.where(is_cut, signal, 1)
    slope = predictand.slope(baseline, forecasts["mean"].clip(0)) * kept
    return {
        "departure": forecast.median - predictand.untransform(normal),
        "trend": predictand.untransform(baseline) - predictand.untransform(normal),
        "sd": forecast.sd,
        "mean": forecast.mean,
        **{predictor.name: slope * forecasts[predictor.name] for predictor in PREDICTORS},
    }


def derived(fields: Mapping[str, Any], climate: Normal, scale: Any, predictand: Predictand) -> dict[str, Any]:
    """What follows from a stored forecast, and from its model's transformed normal and `scale`."""
    origin = climate.mean if predictand.is_total else np.zeros_like(climate.mean)
    normal = Distribution.of(Normal(origin, climate.sd), predictand)
    baseline = Normal(predictand.transform(normal.median + fields["trend"]), scale)
    forecast = Distribution(normal.median + fields["departure"], fields["sd"], predictand)
    is_dry = np.isnan(fields["p_warm"])
    whole = np.where(is_dry | (normal.median == 0), np.nan, normal.median)
    return {
        **{name: forecast.quantile(share) for name, share in DECILES.items()},
        "lower_tercile": normal.quantile(THIRDS[0]),
        "upper_tercile": normal.quantile(THIRDS[1]),
        "normal_value": normal.median,
        "percent_of_normal": 100 * forecast.median / whole,
        "dry_season": is_dry,
        "trend_sd": Distribution.of(baseline, predictand).sd,
        "normal_sd": normal.sd,
    }


def transformed(fields: Mapping[str, Any], predictand: Predictand) -> dict[str, Any]:
    """Stored forecasts and outcomes as transformed departures from the normal, which is how they
    are scored.
    """
    normal = fields["normal_value"]
    found = {}
    origin = predictand.transform(normal)
    for centre, spread in (("departure", "sd"), ("trend", "trend_sd"), ("normal", "normal_sd")):
        root, found[spread] = Distribution(
            normal + fields.get(centre, 0), fields[spread], predictand
        ).transformed
        found[centre] = root - origin
    return {**fields, **found, "observed": predictand.transform(fields["observed"]) - origin}
