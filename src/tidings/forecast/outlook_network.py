"""The outlook recipe's network.

Its functions take numpy or torch arrays alike, so the export runs this code.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidings.forecast.lrp import Layer


def seasonal_features(amplitudes: Any, harmonics: Any) -> Any:
    """Each SST pattern's amplitude times each harmonic of the calendar month."""
    products = amplitudes[:, :, None] * harmonics[:, None, :]
    return products.reshape(-1, products.shape[1] * products.shape[2])


def forward(weights: Mapping[str, Any], anomaly: Any, month: Any, recent: Any, delay: Any) -> tuple[Any, Any]:
    """The ocean's score and the land's part, each as (case, site, horizon).

    anomaly → SST patterns × harmonics of the month → site patterns for each horizon → sites. The land's part
    is linear in `recent` (case, site, feature), with the weights of each site's one-hot `delay`.
    """
    loadings, memory = weights["loadings"], weights["memory"]
    features = seasonal_features(anomaly @ weights["patterns"], month @ weights["harmonics"])
    score = (features @ weights["core"]).reshape(-1, memory.shape[2], loadings.shape[0]) @ loadings
    by_delay = (
        delay[:, :, :-1, None] * recent[:, :, None, :]
    )  # the last delay is 'absent', and has no weights
    land = by_delay.reshape(-1, memory.shape[0], memory.shape[1]).swapaxes(0, 1) @ memory
    return score.swapaxes(1, 2), land.swapaxes(0, 1)


def path(weights: Mapping[str, np.ndarray], site: int, horizon: int, month: int) -> list[Layer]:
    """From the SST anomaly to one score.

    For a given month that is linear, so the factors are multiplied out.
    """
    harmonics, loadings = weights["harmonics"][month % 12], weights["loadings"][:, site]
    core = weights["core"].reshape(weights["patterns"].shape[1], harmonics.size, -1, loadings.size)
    direction = weights["patterns"] @ (core[:, :, horizon] @ loadings @ harmonics)
    return [Layer(direction[:, None], np.zeros(1, np.float32))]
