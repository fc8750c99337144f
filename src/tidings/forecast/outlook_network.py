"""The outlook recipe's network: in numpy for training, and as the ONNX graph that is stored."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from tidings.forecast.lrp import Layer

# `forward` in ONNX's text syntax. A name that no line defines is one of the weights.
GRAPH = """
outlook (
    float[case, 4050] anomaly, float[case, 12] month, float[case, site, 9] recent, float[case, site, 3] delay
) => (float[case, site, horizon] score, float[case, site, horizon] land)
<int64[1] first = {0}, int64[1] absent = {2}, int64[1] last_axis = {-1}, int64[2] by_case = {0, -1},
 int64[3] by_case_and_site = {0, 0, -1}>
{
    amplitudes = MatMul(anomaly, patterns)
    waves = MatMul(month, harmonics)
    products = Einsum<equation = "cp,cw->cpw">(amplitudes, waves)
    features = Reshape(products, by_case)
    site_amplitudes = MatMul(features, core)
    site_patterns = Shape<end = 1>(loadings)
    by_case_and_horizon = Concat<axis = 0>(by_case, site_patterns)
    of_each_horizon = Reshape(site_amplitudes, by_case_and_horizon)
    score_by_horizon = MatMul(of_each_horizon, loadings)
    score = Transpose<perm = [0, 2, 1]>(score_by_horizon)

    weighted_delays = Slice(delay, first, absent, last_axis)
    by_delay = Einsum<equation = "csd,csf->csdf">(weighted_delays, recent)
    land_features = Reshape(by_delay, by_case_and_site)
    land = Einsum<equation = "csf,sfh->csh">(land_features, memory)
}
"""


_GUIDANCE_INPUTS = """,
    float[case, site, horizon, scale] guidance_local, float[case, horizon, mode] guidance_modes,
    float[case, horizon, set] guidance_set
) => (float[case, site, horizon] score, float[case, site, horizon] land, float[case, site, horizon]
guidance)"""
_GUIDANCE_NODES = """
    field_by_horizon = MatMul(guidance_modes, guidance_loadings)
    field = Transpose<perm = [0, 2, 1]>(field_by_horizon)
    field_feature = Unsqueeze(field, last_axis)
    guidance_features = Concat<axis = -1>(guidance_local, field_feature)
    weights_of_set = Einsum<equation = "chg,gdshf->cdshf">(guidance_set, guidance_weights)
    weights_of_delay = Einsum<equation = "csd,cdshf->cshf">(delay, weights_of_set)
    guidance = Einsum<equation = "cshf,cshf->csh">(guidance_features, weights_of_delay)
}
"""
GUIDED_GRAPH = re.sub(r"\n\) => .*", _GUIDANCE_INPUTS, GRAPH).removesuffix("}\n") + _GUIDANCE_NODES


def seasonal_features(amplitudes: np.ndarray, harmonics: np.ndarray) -> np.ndarray:
    """Each SST pattern's amplitude times each harmonic of the calendar month."""
    products = amplitudes[:, :, None] * harmonics[:, None, :]
    return products.reshape(-1, products.shape[1] * products.shape[2])


def forward(
    weights: Mapping[str, np.ndarray],
    anomaly: np.ndarray,
    month: np.ndarray,
    recent: np.ndarray,
    delay: np.ndarray,
    *guidance: np.ndarray | None,
) -> list[np.ndarray]:
    """The ocean's score, the land's part and any guidance's, each as (case, site, horizon).

    anomaly → SST patterns × harmonics of the month → site patterns for each horizon → sites. The land's part
    is linear in `recent` (case, site, feature), with the weights of each site's one-hot `delay`.
    """
    loadings = weights["loadings"]
    memory = weights["memory"]
    features = seasonal_features(anomaly @ weights["patterns"], month @ weights["harmonics"])
    score = (features @ weights["core"]).reshape(-1, memory.shape[2], loadings.shape[0]) @ loadings
    # The last delay is 'absent', and has no weights.
    by_delay = delay[:, :, :-1, None] * recent[:, :, None, :]
    land = by_delay.reshape(-1, memory.shape[0], memory.shape[1]).swapaxes(0, 1) @ memory
    parts = [score.swapaxes(1, 2), land.swapaxes(0, 1)]
    return [*parts, _guidance(weights, delay, *guidance)] if "guidance_weights" in weights else parts


def _guidance(
    weights: Mapping[str, np.ndarray], delay: np.ndarray, local: Any, modes: Any, sets: Any
) -> np.ndarray:
    """The modes' value at each site and its local anomalies, weighted as its set and delay call for."""
    field = (modes @ weights["guidance_loadings"]).swapaxes(1, 2)
    _, sites, horizons = np.ogrid[: len(field), : field.shape[1], : field.shape[2]]
    chosen = weights["guidance_weights"][
        sets.argmax(-1)[:, None], delay.argmax(-1)[..., None], sites, horizons
    ]
    return np.asarray((np.concatenate([local, field[..., None]], -1) * chosen).sum(-1))


def path(weights: Mapping[str, np.ndarray], site: int, horizon: int, month: int) -> list[Layer]:
    """From the SST anomaly to one score.

    For a given month that is linear, so the factors are multiplied out.
    """
    harmonics = weights["harmonics"][month % 12]
    loadings = weights["loadings"][:, site]
    core = weights["core"].reshape(weights["patterns"].shape[1], harmonics.size, -1, loadings.size)
    direction = weights["patterns"] @ (core[:, :, horizon] @ loadings @ harmonics)
    return [Layer(direction[:, None], np.zeros(1, np.float32))]
