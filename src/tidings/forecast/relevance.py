"""The ocean behind one forecast."""

import numpy as np
import xarray as xr

from tidings.forecast import anomalies, lrp
from tidings.forecast.model import Model
from tidings.forecast.recent import Delay
from tidings.geography import grid
from tidings.months import Month
from tidings.recipes import RECIPES
from tidings.windows import Horizon


def explain(
    model: Model,
    sst: np.ndarray,
    month: Month,
    site: int,
    horizon: Horizon,
    delay: Delay,
    rule: lrp.Rule = "z",
) -> xr.DataArray:
    """Each cell's share of the ocean's part of a forecast.

    With the attribute `bias`, the shares add up to it.
    """
    statistics, position = model.statistics, model.position_of(horizon)
    maps = anomalies.anomalies(statistics, anomalies.as_maps(sst, np.array([month]))).values
    layers = RECIPES[model.card.recipe].module("network").path(model.network.weights, site, position, month)
    found = lrp.propagate(layers, np.nan_to_num(maps), rule=rule)
    own = statistics[["calibration_slope", "scale"]].sel(delay=int(delay), window=horizon.window.months)
    own = own.isel(site=site, horizon=position, month=month.plus(horizon.lead) % 12)
    factor = float(own["calibration_slope"] * own["scale"])
    return xr.DataArray(
        np.where(np.isnan(maps), np.nan, found.inputs * factor).reshape(grid.SHAPE),
        grid.COORDINATES,
        ("lat", "lon"),
        name="relevance",
        attrs={
            "long_name": "share of the ocean's part of the forecast, by layer-wise relevance propagation",
            "units": "K",
            "rule": rule,
            "ocean_signal": float(found.output[0] * factor),
            "bias": float(found.biases[0] * factor),
            "sst_month": str(month),
            "season": horizon.window.name(month.plus(horizon.lead)),
            "model": model.card.id,
        },
    )
