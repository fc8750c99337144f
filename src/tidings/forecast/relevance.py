"""The ocean behind one forecast."""

import numpy as np
import xarray as xr

from tidings.errors import InputError
from tidings.forecast import anomalies, lrp
from tidings.forecast.model import Model, OnnxNetwork
from tidings.geography import grid
from tidings.months import Month


def layers(weights: dict[str, np.ndarray], site: int, lead: int, month: int) -> list[lrp.Layer]:
    """The path to one score, from the weights of either recipe. `site` and `lead` are positions.

    The outlook network is linear for a given month, so its factors are multiplied out. The paper's score is
    its warm output less its cool one, before the softmax.
    """
    if "core" in weights:
        harmonics = weights["harmonics"][month % 12]
        loadings = weights["loadings"][:, site]
        core = weights["core"].reshape(weights["patterns"].shape[1], harmonics.size, -1, loadings.size)
        direction = weights["patterns"] @ (core[:, :, lead] @ loadings @ harmonics)
        return [lrp.Layer(direction[:, None], np.zeros(1, np.float32))]
    *hidden, last = (
        lrp.Layer(weights[f"weights{depth}"][site, lead], weights[f"bias{depth}"][site, lead, 0])
        for depth in (1, 2, 3)
    )
    return [*hidden, lrp.Layer(np.diff(last.weights), np.diff(last.bias))]


def explain(
    model: Model, sst: np.ndarray, month: Month, site: int, lead: int, rule: lrp.Rule = "z"
) -> xr.DataArray:
    """Each cell's share of the ocean signal, in °C. With the attribute `bias`, the shares add up to it."""
    if lead not in model.leads:
        raise InputError(f"This model has no lead {lead}: it has {', '.join(map(str, model.leads))}.")
    assert isinstance(model.network, OnnxNetwork)
    statistics, position = model.statistics, model.leads.index(lead)
    maps = anomalies.anomalies(statistics, sst[None], np.array([month]))
    found = lrp.propagate(
        layers(model.network.weights, site, position, month), np.nan_to_num(maps), rule=rule
    )
    degrees = (
        statistics["gain"].values[site, position] * statistics["scale"].values[(month + lead) % 12, site]
    )
    return xr.DataArray(
        np.where(np.isnan(maps), np.nan, found.inputs * degrees).reshape(grid.SHAPE),
        grid.COORDINATES,
        ("lat", "lon"),
        name="relevance",
        attrs={
            "long_name": "share of the ocean signal, by layer-wise relevance propagation",
            "units": "K",
            "rule": rule,
            "ocean_signal": float(found.output[0] * degrees),
            "bias": float(found.biases[0] * degrees),
            "sst_month": str(month),
            "season": month.plus(lead).season,
            "model": model.card.id,
        },
    )
