"""The regression that joins the ocean's score and the recent observations into one signal."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.predictands import Tuning
from tidings.forecast.seasonality import gaps_as_zero
from tidings.training.pooling import Pooling

FOLDS = 5
# Shrinkage, in cases. SITE_PRIOR pulls each site's coefficients towards those of all sites together.
# OVERALL_PRIOR pulls those towards 1 for the ocean's score, and 0 for the rest.
SITE_PRIOR = 300.0
OVERALL_PRIOR = 30.0


class Blend(NamedTuple):
    """`weights` (site, predictor) are fitted to all cases; `held_out` (view, time, site) by the
    other blocks.
    """

    weights: xr.DataArray
    held_out: xr.DataArray


def blend(
    predictors: Sequence[np.ndarray],
    target: xr.DataArray,
    pooling: Pooling,
    area: xr.DataArray,
    tuning: Tuning,
) -> Blend:
    """Regress the target on sets of (view, site, predictor, time) values. The first is the ocean's score.

    βᵢ = (⟨XᵀX⟩ᵢ + λᵢI)⁻¹ (⟨Xᵀy⟩ᵢ + λᵢβ₀), where ⟨ ⟩ᵢ pools over sites like i, β₀ is the fit over all sites,
    and λᵢ = 300 / √(effective neighbours): a site with many neighbours needs less shrinkage. The score's
    weight is the calibration slope. It has the tuning's prior in place of the 300, and is never negative.
    """
    y = np.ascontiguousarray(target.transpose("site", "time").values, np.float32)
    present = np.isfinite(y)
    ends = np.cumsum([x.shape[2] for x in predictors])
    size = ends[-1]
    known = np.flatnonzero(present.any(0))
    blocks = [slice(block[0], block[-1] + 1) for block in np.array_split(known, FOLDS) if block.size]

    def normal_equations(block: slice) -> np.ndarray:
        rows = np.concatenate([*(x[0, :, :, block] for x in predictors), gaps_as_zero(y[:, None, block])], 1)
        rows *= present[:, None, block]
        return rows[:, :size] @ rows.mT

    # (fit, site, predictor, predictor and target): without each block in turn, and last with all of them.
    by_block = np.stack([*map(normal_equations, blocks), np.zeros((len(y), size, size + 1), np.float32)])
    sums = xr.DataArray(by_block.sum(0) - by_block, dims=("fit", "site", "row", "column"))

    def solve(equations: np.ndarray, prior: np.ndarray, towards: np.ndarray) -> np.ndarray:
        matrix = equations[..., :size] + prior[..., None] * np.eye(size)
        return np.asarray(
            np.linalg.solve(matrix, (equations[..., size] + prior * towards)[..., None])[..., 0]
        )

    overall = solve(
        np.tensordot(area.values, sums.values, (0, 1)), np.array([OVERALL_PRIOR]), np.eye(size)[0]
    )
    prior = (
        np.array([tuning.slope_prior] + [SITE_PRIOR] * (size - 1))
        / np.sqrt(pooling.effective_neighbours.values)[:, None]
    )
    weights = tuning.signal_kept * solve(pooling.mean(sums).values, prior, overall[:, None]).astype(
        np.float32
    )
    weights[..., 0] = weights[..., 0].clip(0)

    held_out = np.zeros((len(predictors[0]), *y.shape), np.float32)
    for block, of_block in zip(blocks, weights, strict=False):
        for x, of_set in zip(predictors, np.split(of_block, ends[:-1], 1), strict=True):
            held_out[:, :, block] += (of_set[:, None] @ x[..., block])[:, :, 0]
    return Blend(
        xr.DataArray(weights[-1], dims=("site", "predictor")),
        xr.DataArray(held_out, {"time": target["time"]}, ("view", "site", "time")).transpose(
            "view", "time", "site"
        ),
    )
