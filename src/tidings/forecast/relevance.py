"""The ocean behind one forecast."""

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon
from tidings.concepts.predictors import Delay
from tidings.forecast import anomalies, cf, lrp
from tidings.forecast.model import Model
from tidings.geography import grid
from tidings.recipes import RECIPES


def explain(
    model: Model,
    sst: np.ndarray,
    month: Month,
    site: int,
    horizon: Horizon,
    delay: Delay,
    guided_by: str | None,
    rule: lrp.Rule = "z",
    slope: float = 1.0,
) -> xr.DataArray:
    """Each cell's share of the ocean's part of a forecast.

    With the attribute `bias`, the shares add up to it. `slope` turns a transformed share into the
    predictand's units.
    """
    statistics = model.statistics
    position = model.position_of(horizon)
    maps = anomalies.predictor(statistics.ocean, anomalies.as_maps(sst, np.array([month]))).values
    layers = RECIPES[model.card.recipe].module("network").path(model.network.weights, site, position, month)
    found = lrp.propagate(layers, np.nan_to_num(maps), rule=rule)
    calibration = statistics.calibration
    period = horizon.period(month)
    factor = slope * calibration.entry(
        calibration.slope,
        delay=delay,
        guidance=statistics.guidance_set(guided_by),
        month=month,
        site=site,
        horizon=position,
    )
    factor *= float(statistics.climates[period.months].scale.values[period.centre % 12, site])
    return xr.DataArray(
        np.where(np.isnan(maps), np.nan, found.inputs * factor).reshape(grid.SHAPE),
        cf.OCEAN_AXES,
        ("lat", "lon"),
        name="relevance",
        attrs={
            "long_name": "share of the ocean's part of the forecast, by layer-wise relevance propagation",
            "units": cf.difference_units(model.card.quantity),
            "rule": rule,
            "ocean_signal": float(found.output[0] * factor),
            "bias": float(found.biases[0] * factor),
            "sst_month": str(month),
            "season": period.name,
            "model": model.card.id,
        },
    )


def as_netcdf(relevance: xr.DataArray) -> bytes:
    said = relevance.attrs
    title = f"The ocean behind the {said['predictand']} forecast for {said['site']}, {said['season']}"
    shared = {name: said[name] for name in ("model", "sst_month", "revision")}
    return cf.encode(relevance.to_dataset().assign_attrs(cf.ATTRIBUTES | shared, title=title))
