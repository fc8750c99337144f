"""The outlook recipe: one low-rank network for all sites and horizons, fitted in closed form.

It is ridge regression on SST patterns whose weights vary smoothly through the year. docs/method.md gives the
evidence for its settings, and for having no ReLU layer.
"""

from functools import cache

import numpy as np
import xarray as xr
from scipy import linalg

from tidings.forecast.outlook_network import seasonal_features
from tidings.forecast.seasonality import Trend, gaps_as_zero
from tidings.geography import grid
from tidings.geography.oceans import OPEN_OCEAN
from tidings.training import baseline
from tidings.training.cases import Cases, Fit
from tidings.training.pooling import Pooling

SST_PATTERNS = 96
SITE_PATTERNS = 192

PENALTY = 15.0
FOLDS = 10
TROPICS_DEGREES = 25.0
SMOOTHING_DEGREES = 18.0
SD_FLOOR = 0.15

trend = baseline.hinge_trend


def refine(plain: Trend, values: xr.DataArray, pooling: Pooling) -> tuple[Trend, xr.DataArray]:
    """The baseline of a window, and the sd about it in each calendar month."""
    refined = baseline.with_least_warming(baseline.with_seasonal_slopes(plain, values, pooling), values)
    return refined, baseline.smooth_sds(values - refined.at(values["time"]))


def _harmonics(shares: tuple[float, float, float]) -> np.ndarray:
    angle = np.arange(12) * np.pi / 6
    mean, annual, semiannual = np.sqrt(shares)
    waves = [
        size * wave(cycles * angle)
        for cycles, size in ((1, annual), (2, semiannual))
        for wave in (np.cos, np.sin)
    ]
    return np.stack([np.full(12, mean), *waves], 1).astype(np.float32)


@cache
def _smoother() -> np.ndarray:
    """Gaussian means over the open ocean, as (cell, centre).

    They are centred on every second row and column.
    """
    lat = grid.CELL_LAT[OPEN_OCEAN]
    lon = grid.CELL_LON[OPEN_OCEAN]
    centres = (lat % 8 == 0) & (lon % 8 == 2)
    degrees = np.rad2deg(grid.kilometres(lat[:, None], lon[:, None], lat[centres], lon[centres]) / 6371)
    weights = np.exp(-((degrees / SMOOTHING_DEGREES) ** 2) / 2) * (degrees < 5 * SMOOTHING_DEGREES)
    return (weights / weights.sum(0)).astype(np.float32)


def _leading(rows: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal columns that span the leading patterns of `rows`."""
    if rows.shape[1] <= count:
        return np.eye(rows.shape[1], dtype=np.float32)
    variances, vectors = (
        part[..., -count:] for part in linalg.eigh(rows @ rows.T, driver="evd", check_finite=False)
    )
    kept = variances > 1e-6 * variances[-1]
    return rows.T @ (vectors[:, kept] / np.sqrt(variances[kept]))


def _sst_patterns(maps: np.ndarray, tropical_share: float) -> np.ndarray:
    """(cell, pattern) weights that keep two views of the ocean, the first with `tropical_share` of the
    variance.

    One is the smoothed tropics, in kelvins. The other is every cell in units of its own variability.
    """
    lat = grid.CELL_LAT[OPEN_OCEAN].astype(np.float32)
    ocean = maps[:, OPEN_OCEAN]
    area = np.sqrt(np.cos(np.deg2rad(lat)))
    broad = (area * np.exp(-((lat / TROPICS_DEGREES) ** 2) / 2))[:, None] * _smoother()
    local = area / (ocean.std(0, ddof=1) + SD_FLOOR)
    views = [ocean @ broad, ocean * local]
    shares = tropical_share, 1 - tropical_share
    sizes = [
        np.sqrt(np.square(view).sum(1).mean() / share) for view, share in zip(views, shares, strict=True)
    ]
    basis = _leading(np.hstack([view / size for view, size in zip(views, sizes, strict=True)]), SST_PATTERNS)
    patterns = np.zeros((maps.shape[1], basis.shape[1]), np.float32)
    patterns[OPEN_OCEAN] = (
        broad @ basis[: broad.shape[1]] / sizes[0] + local[:, None] * basis[broad.shape[1] :] / sizes[1]
    )
    return patterns


def _ridge(
    features: np.ndarray, goals: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """β = (XᵀX + λI)⁻¹ XᵀY (Hoerl and Kennard 1970), and each view's predictions from the other folds."""
    known = np.concatenate([held for _, held in folds])
    gram = features[0, known].T @ features[0, known] + PENALTY * np.eye(features.shape[2], dtype=np.float32)
    moments = features[0, known].T @ goals[known]

    def weights(without: np.ndarray) -> np.ndarray:
        rows = features[0, without]
        factor = linalg.cho_factor(gram - rows.T @ rows, check_finite=False)
        return np.asarray(linalg.cho_solve(factor, moments - rows.T @ goals[without], check_finite=False))

    held_out = np.zeros((len(features), *goals.shape), np.float32)
    for fitted, held in folds:
        held_out[:, held] = features[:, held] @ weights(np.setdiff1d(known, fitted))
    return weights(known[:0]), held_out


def fit(cases: Cases, seed: int) -> Fit:
    """A ridge regression from SST patterns to site patterns. Nothing is random, so `seed` is unused."""

    def filled(values: xr.DataArray) -> np.ndarray:
        return gaps_as_zero(values.values.astype(np.float32, copy=False))

    tuning = cases.predictand.tuning
    maps = filled(cases.maps)
    harmonics = _harmonics(tuning.seasonal_shares)
    patterns = _sst_patterns(maps[0], tuning.tropical_share)
    is_present = cases.seasons.notnull().values
    sites = _leading(filled(cases.seasons)[is_present.any(1)], SITE_PATTERNS)
    features = np.stack([seasonal_features(view @ patterns, harmonics[cases.months % 12]) for view in maps])
    core = np.empty((features.shape[2], len(cases.horizons), sites.shape[1]), np.float32)
    held_out = np.empty((*features.shape[:2], *core.shape[1:]), np.float32)
    for positions in cases.alike():
        own = cases._replace(horizons=[cases.horizons[position] for position in positions])
        goals = np.hstack([filled(own.target(horizon)) @ sites for horizon in own.horizons])
        weights, predictions = _ridge(features, goals, own.folds(FOLDS))
        core[:, positions] = weights.reshape(len(weights), len(positions), -1)
        held_out[:, :, positions] = predictions.reshape(*features.shape[:2], len(positions), -1)
    # Filling gaps with zeros shrinks a site's fit by its coverage. Dividing by √coverage partly undoes that.
    coverage = is_present.mean(0)
    loadings = (sites.T / np.sqrt(coverage / coverage.max())).astype(np.float32)
    return Fit(
        {
            "patterns": patterns,
            "harmonics": harmonics,
            "core": core.reshape(len(core), -1),
            "loadings": loadings,
        },
        lambda horizon: held_out[:, :, horizon] @ loadings,
        f"linear: {patterns.shape[1]} SST patterns × 5 harmonics of the month → {sites.shape[1]} site "
        "patterns "
        f"for each horizon → {len(sites)} sites, each with weights on its recent observations",
        np.zeros((len(sites), len(cases.horizons)), bool),
    )
