"""From the predictors to forecasts: the one path of every recipe, live or in a hindcast."""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import add

import numpy as np
import xarray as xr

from tidings.concepts.messages import Code, Message
from tidings.concepts.periods import MONTH
from tidings.concepts.predictors import GUIDANCE, LAND, OCEAN, PREDICTORS
from tidings.forecast import anomalies, recent, values
from tidings.forecast.distribution import Normal
from tidings.forecast.guidance import Maps
from tidings.forecast.model import Inputs, Model
from tidings.forecast.recent import Recent
from tidings.forecast.seasonality import in_months
from tidings.ingest.records import Observed
from tidings.ingest.sst.products import foreign

_GRAIN = ("time", "site", "horizon")


def guarded_confidence(signal: xr.DataArray) -> xr.DataArray:
    """The confidence that holds in both views: as the predictors are, and with warming removed.

    Φ(min(|s₁|, |s₂|)) for signals in units of the forecast's sd, and one half where their signs differ.
    """
    plain = signal.isel(view=0)
    guarded = signal.isel(view=1)
    confidence: xr.DataArray = Normal(np.minimum(abs(plain), abs(guarded)) * (plain * guarded > 0), 1).above(
        0
    )
    return confidence


def withheld(model: Model, is_outside: bool, products: Sequence[str]) -> Message | None:
    """Why a map may raise no flag, if it may not."""
    if other := foreign(products, model.card.sst.products):
        return Message.of(Code.FOREIGN_PRODUCT, product=other)
    return Message(Code.OUTSIDE_TRAINING) if is_outside else None


def recent_predictors(model: Model, observed: Observed | None, months: np.ndarray) -> Recent:
    """`observed` must be on the model's domain."""
    statistics = model.statistics
    if observed is None or statistics.neighbours is None:
        return recent.absent(months, len(model.sites))
    seen = recent.months_seen(months.min(), months.max())
    z = recent.standardised(statistics.climates[MONTH.months], observed, seen)
    return recent.predictors(statistics.neighbours, z, months)


def predict(
    model: Model,
    sst: xr.DataArray,
    products: Sequence[Sequence[str]],
    observed: Observed | None = None,
    guidance: Maps | None = None,
) -> xr.Dataset:
    """Forecasts over (time, site, horizon), from (time, cell) SST and the products that each map comes from.

    departure = trend + each predictor's part, from the normal. With σ the sd about the baseline, ocean = σ ×
    calibration slope × the network's score, and land and guidance are σ × the network's parts. `mean` is on
    the observed record's scale. All are transformed values. A dry season has no chances and no flag.

    Every horizon is worked out for every month. `Model.horizons_from` gives those that count.
    """
    ocean = model.statistics.ocean
    calibration = model.statistics.calibration
    time = sst["time"]
    latest = recent_predictors(model, observed, time.values)
    maps = anomalies.predictor(ocean, sst)
    views = (maps, anomalies.without_warming(ocean, maps))
    inputs = [Inputs.of(one, latest, view) for view, one in enumerate(views)]
    sets = None
    if guided := model.statistics.guided:
        given = guided.given(guidance or {}, time.values)
        inputs = [one.with_guidance(given, len(guided.sets), view) for view, one in enumerate(inputs)]
        sets = xr.DataArray(guided.served(given.sets), dims=_GRAIN)
    outputs = list(map(model.network, inputs))
    score, *others = (
        xr.DataArray(np.stack(output), dims=("view", *_GRAIN)) for output in zip(*outputs, strict=True)
    )

    def calibrated(table: xr.DataArray) -> xr.DataArray:
        return calibration.for_cases(table, time, latest.delay, sets)

    climate = _climate(model, time)
    scale = climate["scale"]
    parts = {OCEAN: score * calibrated(calibration.slope) * scale}
    parts |= {predictor: part * scale for predictor, part in zip((LAND, GUIDANCE), others, strict=False)}
    if calibration.land_slope is not None:
        parts[LAND] *= calibrated(calibration.land_slope)
    nothing = xr.zeros_like(scale)
    signal: xr.DataArray = reduce(add, parts.values())
    sd = calibrated(calibration.spread) * scale
    is_outside = anomalies.is_outside(anomalies.extent(anomalies.anomalies(ocean, sst)), ocean.extent)
    reasons = [withheld(model, *case) for case in zip(is_outside, products, strict=True)]
    may_flag = xr.DataArray([not reason for reason in reasons], dims="time")
    is_sure = guarded_confidence(signal / sd) > calibrated(calibration.threshold)

    trend = climate["baseline"] - climate["normal"]
    forecast = Normal(trend + signal.isel(view=0), sd)
    chances = values.chances(forecast, trend, climate["normal_sd"])
    fields = {
        **{name: chance.where(~climate["is_dry"]) for name, chance in chances.items()},
        "opportunity": is_sure & calibrated(calibration.skilled) & may_flag,
        "departure": forecast.mean,
        "sd": sd,
        "trend": trend,
        **{one.name: parts[one].isel(view=0) if one in parts else nothing for one in PREDICTORS},
        "guidance_set": nothing if sets is None else sets,
        "trend_sd": scale,
        "normal_sd": climate["normal_sd"],
        "mean": climate["normal"] + forecast.mean,
        "temperature": climate["normal"] + climate["offset"] + forecast.mean,
    }
    return xr.Dataset(
        {name: field.variable.transpose(*_GRAIN) for name, field in fields.items()}
        | {"delay": latest.delay.variable},
        {"time": time.values, "withheld": ("time", np.fromiter(reasons, object))},
    )


def _climate(model: Model, time: xr.DataArray) -> dict[str, xr.DataArray]:
    """What is known of each forecast's period without any predictor, over (time, site, horizon)."""
    parts: dict[str, list[xr.Variable]] = {}
    for months, horizons in groupby(model.statistics.horizons, lambda horizon: horizon.months):
        climate = model.statistics.climates[months]
        centres = time + xr.DataArray([horizon.lead for horizon in horizons], dims="horizon")
        normal = in_months(climate.normal, centres)
        tables = {
            "baseline": climate.baseline.at(centres),
            "scale": in_months(climate.scale, centres),
            "normal": normal,
            "normal_sd": in_months(climate.normal_sd, centres),
            "offset": in_months(climate.offset, centres),
            "is_dry": model.card.quantity.is_dry(normal, months),
        }
        for name, table in tables.items():
            parts.setdefault(name, []).append(table.variable.transpose(*_GRAIN))
    return {name: xr.DataArray(xr.Variable.concat(tables, "horizon")) for name, tables in parts.items()}
