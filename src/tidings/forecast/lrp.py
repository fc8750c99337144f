"""Layer-wise relevance propagation through dense layers with ReLU between them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

type Rule = Literal["z", "alpha1beta0"]


class Layer(NamedTuple):
    """`weights` is (input, output). The last layer of a network has one output, and no ReLU."""

    weights: np.ndarray
    bias: np.ndarray


class Relevance(NamedTuple):
    """`inputs` (case, input) and `biases` (case) together add up to `output` (case)."""

    inputs: np.ndarray
    biases: np.ndarray
    output: np.ndarray


def propagate(layers: Sequence[Layer], inputs: np.ndarray, *, rule: Rule = "z") -> Relevance:
    """Share each case's output among its inputs (Bach et al. 2015).

    With z_ij = a_i w_ij, LRP-z gives R_i = Σ_j z_ij / (Σ_i z_ij + b_j) R_j. α1β0 counts only the positive
    z_ij and b_j; for a negative output it explains the opposite output, and gives the result its sign back.
    """
    activations = [inputs]
    for layer in layers[:-1]:
        activations.append(np.maximum(activations[-1] @ layer.weights + layer.bias, 0))
    output = activations[-1] @ layers[-1].weights + layers[-1].bias
    relevance, biases = (_z if rule == "z" else _alpha1beta0)(layers, activations, output)
    return Relevance(relevance, biases, output[:, 0])


def _z(
    layers: Sequence[Layer], activations: list[np.ndarray], output: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # An active ReLU equals its own denominator, so R_j / z_j passes down with no division to stabilise.
    ratio = np.ones_like(output)
    biases = np.zeros_like(output[:, 0])
    for depth in reversed(range(len(layers))):
        biases += ratio @ layers[depth].bias
        ratio = np.dot(ratio, layers[depth].weights.T)
        ratio *= activations[depth] > 0 if depth else activations[0]
    return ratio, biases


def _alpha1beta0(
    layers: Sequence[Layer], activations: list[np.ndarray], output: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    inputs = np.zeros_like(activations[0])
    biases = np.zeros_like(output[:, 0])
    for sign in (1, -1):
        cases = sign * output[:, 0] > 0
        turned = [*layers[:-1], Layer(sign * layers[-1].weights, sign * layers[-1].bias)]
        relevance = sign * output[cases]
        for (weights, bias), below in zip(turned[::-1], activations[::-1], strict=True):
            up = below[cases].clip(0)
            down = below[cases].clip(None, 0)
            total = up @ weights.clip(0) + down @ weights.clip(None, 0) + bias.clip(0)
            ratio = np.divide(relevance, total, out=np.zeros_like(total), where=total > 0)
            biases[cases] += sign * ratio @ bias.clip(0)
            relevance = up * (ratio @ weights.clip(0).T) + down * (ratio @ weights.clip(None, 0).T)
        inputs[cases] = sign * relevance
    return inputs, biases
