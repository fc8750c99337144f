"""The regression that adds guidance to the ocean and the land, and its calibration."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.optimize import nnls
from scipy.special import softmax

from tidings.training.pooling import Pooling

FOLDS = 5
# What is expected of the weights of the two local anomalies and of the field: their means and sds. Guidance
# may also be all but useless, or several times as strong, with these chances.
PRIOR_MEANS = np.array([0.02, 0.04, 0.2])
PRIOR_SDS = np.array([0.04, 0.04, 0.2])
STRENGTHS = {0.02: 0.5, 1: 0.4, 3: 0.075, 10: 0.025}
# Each site's multiple of the common weights is shrunk to 1 by one of these sums of squares of the guidance's
# part: that with the least held-out error. The first holds unless another saves this share of that error.
SITE_PRIORS = (1e6, 4.0, 1.0)
LEAST_SAVING = 0.005
LARGEST_MULTIPLE = 2.0


class Weights(NamedTuple):
    """`guidance` is (site, feature). `kept` is each site's share of the signal that it had without."""

    guidance: np.ndarray
    kept: np.ndarray

    def signal(self, features: np.ndarray, unguided: np.ndarray) -> np.ndarray:
        return np.asarray((features * self.guidance).sum(-1) + self.kept * unguided)


def _common_weights(x: np.ndarray, y: np.ndarray, years: np.ndarray) -> np.ndarray:
    """Bayesian regression of (time, site) on (time, site, feature), with no weight below zero.

    Sites share their weather, so the noise is measured by how the normal equations vary between years. The
    result for each of the `STRENGTHS` is weighted by its evidence.
    """
    flat = x.reshape(-1, x.shape[-1])
    gram = (flat.T @ flat).astype(float)
    if not gram.trace() > 0:
        return np.zeros(len(gram))
    gram += 1e-6 * gram.trace() * np.eye(len(gram))
    moments = flat.T @ y.ravel()
    fitted = np.linalg.solve(gram, moments)
    by_year = (years == np.unique(years)[:, None]) @ np.einsum("tsf,ts->tf", x, y - x @ fitted)
    noise = (by_year**2).sum() / gram.trace() * len(by_year) / max(len(by_year) - len(gram), 1) + 1e-12
    results = []
    evidence = []
    for strength, chance in STRENGTHS.items():
        means = strength * PRIOR_MEANS
        variances = (strength * PRIOR_SDS) ** 2
        root = np.linalg.cholesky(gram + np.diag(noise / variances))
        results.append(nnls(root.T, np.linalg.solve(root, moments + noise * means / variances))[0])
        covariance = noise * np.linalg.inv(gram) + np.diag(variances)
        misfit = (fitted - means) @ np.linalg.solve(covariance, fitted - means)
        evidence.append(np.log(chance) - (misfit + np.linalg.slogdet(covariance)[1]) / 2)
    return np.asarray(softmax(evidence) @ results)


def _weights(
    features: np.ndarray,
    unguided: np.ndarray,
    target: np.ndarray,
    years: np.ndarray,
    pooling: Pooling,
    area: np.ndarray,
) -> list[Weights]:
    """Regress the errors of the `unguided` signal on what the features add to it.

    `features` are (time, site, feature). With weights of zero, the forecast is just the unguided one.
    There is a result for each of the `SITE_PRIORS`.
    """
    is_known = np.isfinite(target)
    errors = np.where(is_known, target - unguided, 0)
    unguided = unguided * is_known
    features = features * is_known[..., None]
    overlap = np.einsum("tsf,ts->f", features, unguided * area) / max((unguided**2 * area).sum(), 1e-12)
    new = features - unguided[..., None] * overlap
    common = _common_weights(new * np.sqrt(area)[:, None], errors * np.sqrt(area), years)
    part = new @ common
    sums = xr.DataArray([(part * errors).sum(0), (part**2).sum(0)], dims=("term", "site"))
    agreement, size = pooling.mean(sums).values
    multiples = (((agreement + prior) / (size + prior)).clip(0, LARGEST_MULTIPLE) for prior in SITE_PRIORS)
    each = ((multiple[:, None] * common).astype(np.float32) for multiple in multiples)
    return [Weights(weights, (1 - weights @ overlap).clip(0, 1).astype(np.float32)) for weights in each]


def blend(
    features: np.ndarray, unguided: xr.DataArray, target: xr.DataArray, pooling: Pooling, area: xr.DataArray
) -> tuple[Weights, xr.DataArray]:
    """The weights from all the years, and the (view, time, site) signal of each block by the other blocks."""
    years = target["time"].values // 12
    signals = np.empty((len(SITE_PRIORS), *unguided.shape), np.float32)

    def fitted_to(rows: np.ndarray) -> list[Weights]:
        return _weights(
            features[0, rows],
            unguided.values[0, rows],
            target.values[rows],
            years[rows],
            pooling,
            area.values,
        )

    for block in np.array_split(np.unique(years), FOLDS):
        held = np.isin(years, block)
        signals[:, :, held] = [
            weights.signal(features[:, held], unguided.values[:, held]) for weights in fitted_to(~held)
        ]
    errors = np.nansum((signals[:, 0] - target.values) ** 2 * area.values, (1, 2))
    best = int(errors.argmin()) if errors.min() < (1 - LEAST_SAVING) * errors[0] else 0
    return fitted_to(np.ones(years.size, bool))[best], unguided.copy(data=signals[best])


def narrowing(
    signal: xr.DataArray, unguided: xr.DataArray, target: xr.DataArray, pooling: Pooling
) -> xr.DataArray:
    """Each site's sd of errors with guidance, over that without. A ratio needs fewer years than an sd."""
    with_it, without = (
        pooling.mean(((target - one.isel(view=0)) ** 2).sum("time")) for one in (signal, unguided)
    )
    return ((with_it / without.where(without > 0)) ** 0.5).fillna(1)
