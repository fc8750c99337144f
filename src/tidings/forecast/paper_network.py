"""The paper recipe's networks: 4,050 → 8 → 8 → 2, one for each site and horizon."""

from collections.abc import Mapping

import numpy as np

from tidings.forecast.lrp import Layer

# `forward` in ONNX's text syntax. A name that no line defines is one of the weights.
GRAPH = """
paper (float[case, 4050] anomaly) => (float[case, site, horizon] score)
{
    product1 = MatMul(anomaly, weights1)
    sum1 = Add(product1, bias1)
    hidden1 = Relu(sum1)
    product2 = MatMul(hidden1, weights2)
    sum2 = Add(product2, bias2)
    hidden2 = Relu(sum2)
    product3 = MatMul(hidden2, weights3)
    logits = Add(product3, bias3)
    warm_less_cool = Constant<value_floats = [-1.0, 1.0]>()
    score = Einsum<equation = "shco,o->csh">(logits, warm_less_cool)
}
"""


def forward(weights: Mapping[str, np.ndarray], anomaly: np.ndarray, *unread: np.ndarray) -> tuple[np.ndarray]:
    """The score, as (case, site, horizon): the warm output less the cool one, before the softmax.

    It reads only the SST anomaly.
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
