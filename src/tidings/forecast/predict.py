"""From the predictors to forecasts: the one path of every recipe, live or in a hindcast."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from tidings.forecast import anomalies, recent
from tidings.forecast.distribution import Normal
from tidings.forecast.model import Model, Predictors
from tidings.forecast.recent import Recent
from tidings.forecast.seasonality import Trend, in_months
from tidings.ingest.records import Observed
from tidings.ingest.sst.products import foreign

_GRAIN = ("time", "site", "horizon")


def guarded_confidence(signal: xr.DataArray) -> xr.DataArray:
    """The confidence that holds in both views: as the predictors are, and with warming removed.

    Φ(min(|s₁|, |s₂|)) for signals in units of the forecast's sd, and one half where their signs differ.
    """
    plain, guarded = signal.isel(view=0), signal.isel(view=1)
    confidence: xr.DataArray = Normal(np.minimum(abs(plain), abs(guarded)) * (plain * guarded > 0), 1).above(
        0
    )
    return confidence


def withheld(model: Model, is_outside: bool, products: Sequence[str]) -> str:
    """Why a map may raise no flag; empty if it may."""
    if other := foreign(products, model.card.sst.products):
        return f"the input is {other}, which this model was not trained on"
    return "the ocean is far outside the range that this model was trained on" if is_outside else ""


def recent_predictors(model: Model, observed: Observed | None, months: np.ndarray) -> Recent:
    """`observed` must be on the model's domain."""
    if observed is None or not model.uses_recent:
        return recent.absent(months, len(model.sites))
    z = recent.standardised(model.statistics, observed, recent.months_seen(months.min(), months.max()))
    return recent.predictors(model.statistics, z, months)


def predict(
    model: Model, sst: xr.DataArray, products: Sequence[Sequence[str]], observed: Observed | None = None
) -> xr.Dataset:
    """Forecasts over (time, site, horizon), from (time, cell) SST and the products that each map comes from.

    departure = trend + ocean + land, from the normal. With σ the sd about the baseline, ocean = σ ×
    calibration slope × the network's score, and land = σ × the network's land part. `mean` is on the observed
    record's scale. All are transformed values. A dry season has no chances and no flag.
    """
    statistics, time = model.statistics, sst["time"]
    latest = recent_predictors(model, observed, time.values)
    maps = anomalies.predictor(statistics, sst)
    views = (maps, anomalies.without_warming(statistics, maps))
    outputs = [model.network(Predictors.of(one, latest, view)) for view, one in enumerate(views)]
    score, *land_parts = (
        xr.DataArray(np.stack(output), dims=("view", *_GRAIN)) for output in zip(*outputs, strict=True)
    )

    def calibration(name: str) -> xr.DataArray:
        return model.for_cases(statistics[name], time, latest.delay)

    climate = _climate(model, time)
    scale = climate["scale"]
    ocean = score * calibration("calibration_slope") * scale
    land = land_parts[0] * scale if land_parts else xr.zeros_like(ocean)
    sd = calibration("spread") * scale
    is_outside = anomalies.is_outside(
        anomalies.extent(anomalies.anomalies(statistics, sst)), statistics["sst_extent"]
    )
    reasons = xr.DataArray(
        [withheld(model, *case) for case in zip(is_outside, products, strict=True)], dims="time"
    )
    is_sure = guarded_confidence((ocean + land) / sd) > calibration("threshold")

    ocean, land = ocean.isel(view=0), land.isel(view=0)
    trend = climate["baseline"] - climate["normal"]
    forecast = Normal(trend + ocean + land, sd)
    p_below, p_near, p_above = forecast.terciles(Normal(0, climate["normal_sd"]))
    chances = {"p_warm": forecast.above(trend), "p_below": p_below, "p_near": p_near, "p_above": p_above}
    fields = {
        **{name: chance.where(~climate["is_dry"]) for name, chance in chances.items()},
        "opportunity": is_sure & calibration("skilled") & (reasons == ""),
        "departure": forecast.mean,
        "sd": sd,
        "trend": trend,
        "ocean": ocean,
        "land": land,
        "trend_sd": scale,
        "normal_sd": climate["normal_sd"],
        "mean": climate["normal"] + forecast.mean,
        "temperature": climate["normal"] + climate["offset"] + forecast.mean,
    }
    return xr.Dataset(
        {name: values.variable.transpose(*_GRAIN) for name, values in fields.items()}
        | {"delay": latest.delay.variable},
        {
            "time": time.values,
            "withheld": reasons.variable,
            "window": statistics["horizon_window"].variable,
            "lead": statistics["horizon_lead"].variable,
        },
    )


def _climate(model: Model, time: xr.DataArray) -> dict[str, xr.DataArray]:
    """What is known of each forecast's period without any predictor, over (time, site, horizon)."""
    parts: dict[str, list[xr.Variable]] = {}
    for window in model.windows:
        own = model.statistics.sel(window=window.months, drop=True)
        centres = time + xr.DataArray(model.leads(window), dims="horizon")
        found = {name: in_months(own[name], centres) for name in ("scale", "normal", "normal_sd", "offset")}
        found["is_dry"] = model.card.quantity.is_dry(found["normal"], window.months)
        for name, values in (found | {"baseline": Trend.stored(own, "baseline").at(centres)}).items():
            parts.setdefault(name, []).append(values.variable.transpose(*_GRAIN))
    return {name: xr.DataArray(xr.Variable.concat(values, "horizon")) for name, values in parts.items()}
