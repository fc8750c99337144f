"""From SST to forecasts: the one path of every recipe, live or in a hindcast."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from scipy.special import ndtr

from tidings.forecast import anomalies
from tidings.forecast.model import Model
from tidings.ingest.products import foreign

TERCILE = 0.4307273  # the upper tercile of a standard normal distribution
HALF_WIDTH_80 = 1.2815516


def terciles(departure: np.ndarray, sd: np.ndarray, normal_sd: np.ndarray) -> np.ndarray:
    """Probabilities of below, near and above normal, along a new first axis."""
    below, above = ndtr((-TERCILE * normal_sd - departure) / sd), ndtr((departure - TERCILE * normal_sd) / sd)
    return np.stack([below, 1 - below - above, above])


def sure_confidence(signal: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """The confidence that holds both with and without the ocean's unexpected warming.

    Both signals are in units of the forecast's sd. Where they disagree in sign it is one half.
    """
    return ndtr(np.minimum(abs(signal), abs(steady)) * (signal * steady > 0))


def withheld(model: Model, extent: np.ndarray, products: Sequence[str]) -> str:
    """Why a map of this extent may raise no flag; empty if it may."""
    if other := foreign(products, model.card.sst.products):
        return f"the input is {other}, which this model was not trained on"
    if anomalies.is_outside(extent, model.statistics["sst_extent"].values):
        return "the ocean is far outside the range that this model was trained on"
    return ""


def predict(
    model: Model, sst: np.ndarray, months: np.ndarray, products: Sequence[Sequence[str]]
) -> xr.Dataset:
    """Forecasts over (sst_month, site, lead) from (month, lat, lon) maps, and the products that each names.

    `departure` = `trend` + `ocean`, in °C from the normal. `mean` is on the scale of the observed series.
    """
    statistics = model.statistics
    centres = months[:, None] + np.array(model.leads)

    def by_season(name: str) -> np.ndarray:
        return statistics[name].values[centres % 12].swapaxes(1, 2)

    def by_sst_month(name: str) -> np.ndarray:
        return statistics[name].values[months % 12]

    maps = anomalies.anomalies(statistics, sst, months)
    scores = model.network(
        np.concatenate([maps, anomalies.without_warming(statistics, maps)]), np.tile(months, 2)
    )
    scale, normal, normal_sd = by_season("scale"), by_season("normal"), by_season("normal_sd")
    ocean, steady = scores.reshape(2, *scale.shape) * statistics["gain"].values * scale
    sd = by_sst_month("spread") * scale
    trend = anomalies.Trend.stored(statistics, "baseline").at(centres).swapaxes(1, 2) - normal
    reasons = [withheld(model, *case) for case in zip(anomalies.extent(maps), products, strict=True)]
    opportunity = sure_confidence(ocean / sd, steady / sd) > statistics["threshold"].values
    opportunity &= by_sst_month("skilled") & (np.array(reasons) == "")[:, None, None]
    p_below, p_near, p_above = terciles(trend + ocean, sd, normal_sd)
    fields = {
        "p_warm": ndtr(ocean / sd),
        "opportunity": opportunity,
        "p_below": p_below,
        "p_near": p_near,
        "p_above": p_above,
        "departure": trend + ocean,
        "sd": sd,
        "trend": trend,
        "ocean": ocean,
        "trend_sd": scale,
        "normal_sd": normal_sd,
        "mean": normal + trend + ocean,
        "temperature": normal + by_season("offset") + trend + ocean,
    }
    return xr.Dataset(
        {name: (("sst_month", "site", "lead"), values) for name, values in fields.items()},
        {
            "sst_month": months,
            "withheld": ("sst_month", reasons),
            "lead": model.leads,
            "site": statistics["site"],
        },
    )
