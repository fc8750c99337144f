"""The paper recipe's networks: 4,050 → 8 → 8 → 2, one for each site and horizon."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidings.forecast.lrp import Layer


def forward(weights: Mapping[str, Any], anomaly: Any, month: Any, recent: Any, delay: Any) -> tuple[Any]:
    """The score, as (case, site, horizon): the warm output less the cool one, before the softmax.

    It takes numpy or torch arrays alike, and reads only the SST anomaly.
    """
    hidden = anomaly @ weights["weights1"] + weights["bias1"]
    for depth in (2, 3):
        hidden = hidden.clip(0) @ weights[f"weights{depth}"] + weights[f"bias{depth}"]
    return ((hidden[..., 1] - hidden[..., 0]).swapaxes(1, 2).swapaxes(0, 1),)


def path(weights: Mapping[str, np.ndarray], site: int, horizon: int, month: int) -> list[Layer]:
    """From the SST anomaly to one score."""
    *hidden, last = (
        Layer(weights[f"weights{depth}"][site, horizon], weights[f"bias{depth}"][site, horizon, 0])
        for depth in (1, 2, 3)
    )
    return [*hidden, Layer(np.diff(last.weights), np.diff(last.bias))]
