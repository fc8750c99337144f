"""The outlook recipe: one low-rank network for all sites and leads, fitted in closed form.

It is ridge regression on SST patterns whose weights vary smoothly through the year. docs/method.md gives the
evidence for its settings, and for having no ReLU layer.
"""

from functools import cache

import numpy as np
import torch

from tidings.geography import grid
from tidings.geography.oceans import OPEN_OCEAN
from tidings.training.cases import Cases, Fit, FlagRule

SST_PATTERNS = 96
SITE_PATTERNS = 192
PENALTY = 15.0
FOLDS = 10
FLAG_RULE = FlagRule(lowest_threshold=0.65, hit_rate=0.82)
TROPICS_DEGREES = 25.0
SMOOTHING_DEGREES = 18.0
SD_FLOOR = 0.15
# The share of the prior variance in the mean, annual and semi-annual parts of each weight.
SEASONAL_SHARES = (0.69, 0.23, 0.08)


class OutlookNetwork(torch.nn.Module):
    """anomaly → SST patterns × harmonics of the month → site patterns for each lead → sites."""

    def __init__(self, patterns: torch.Tensor, core: torch.Tensor, loadings: torch.Tensor) -> None:
        super().__init__()
        self.patterns, self.harmonics, self.core, self.loadings = (
            torch.nn.Parameter(weights.float().contiguous())
            for weights in (patterns, _harmonics(), core, loadings)
        )

    def forward(self, anomaly: torch.Tensor, month: torch.Tensor) -> torch.Tensor:
        features = _features(anomaly @ self.patterns, month @ self.harmonics)
        return _at_sites(features @ self.core, self.loadings)


def _features(amplitudes: torch.Tensor, harmonics: torch.Tensor) -> torch.Tensor:
    return (amplitudes[:, :, None] * harmonics[:, None, :]).flatten(1)


def _at_sites(amplitudes: torch.Tensor, loadings: torch.Tensor) -> torch.Tensor:
    return (amplitudes.unflatten(1, (-1, loadings.shape[0])) @ loadings).transpose(1, 2)


def _harmonics() -> torch.Tensor:
    angle = torch.arange(12) * torch.pi / 6
    mean, annual, semiannual = (share**0.5 for share in SEASONAL_SHARES)
    waves = [
        size * wave(cycles * angle)
        for cycles, size in ((1, annual), (2, semiannual))
        for wave in (torch.cos, torch.sin)
    ]
    return torch.stack([torch.full((12,), mean), *waves], 1)


@cache
def _smoother() -> torch.Tensor:
    """Gaussian means over the open ocean, as (cell, centre). Every other row and column is centre enough."""
    lat, lon = np.deg2rad(grid.CELL_LAT[OPEN_OCEAN]), np.deg2rad(grid.CELL_LON[OPEN_OCEAN])
    points = torch.tensor(np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]).float()
    centres = (grid.CELL_LAT[OPEN_OCEAN] % 8 == 0) & (grid.CELL_LON[OPEN_OCEAN] % 8 == 2)
    degrees = torch.rad2deg(torch.acos((points @ points[centres].T).clamp(-1, 1)))
    weights = torch.exp(-((degrees / SMOOTHING_DEGREES) ** 2) / 2) * (degrees < 5 * SMOOTHING_DEGREES)
    return weights / weights.sum(0)


def _leading(rows: torch.Tensor, count: int) -> torch.Tensor:
    """Orthonormal columns that span the leading patterns of `rows`."""
    if rows.shape[1] <= count:
        return torch.eye(rows.shape[1])
    variances, vectors = torch.linalg.eigh(rows @ rows.T)
    kept = (variances > 1e-6 * variances[-1]) & (torch.arange(len(variances)) >= len(variances) - count)
    return rows.T @ (vectors[:, kept] / variances[kept].sqrt())


def _sst_patterns(maps: torch.Tensor) -> torch.Tensor:
    """(cell, pattern) weights that keep two views of the ocean in equal parts.

    One is the smoothed tropics, in kelvins. The other is every cell in units of its own variability.
    """
    lat = torch.tensor(grid.CELL_LAT[OPEN_OCEAN]).float()
    ocean = maps[:, OPEN_OCEAN]
    area = torch.cos(torch.deg2rad(lat)).sqrt()
    broad = (area * torch.exp(-((lat / TROPICS_DEGREES) ** 2) / 2))[:, None] * _smoother()
    local = area / (ocean.std(0) + SD_FLOOR)
    views = [ocean @ broad, ocean * local]
    sizes = [(2 * view.square().sum(1).mean()).sqrt() for view in views]
    basis = _leading(
        torch.hstack([view / size for view, size in zip(views, sizes, strict=True)]), SST_PATTERNS
    )
    patterns = torch.zeros(maps.shape[1], basis.shape[1])
    patterns[OPEN_OCEAN] = (
        broad @ basis[: broad.shape[1]] / sizes[0] + local[:, None] * basis[broad.shape[1] :] / sizes[1]
    )
    return patterns


def fit(cases: Cases, seed: int) -> Fit:
    """The fit draws no random numbers, so `seed` changes nothing."""
    maps, steady, targets, seasons = (
        torch.from_numpy(values).float().nan_to_num()
        for values in (cases.maps, cases.steady, cases.targets, cases.seasons)
    )
    patterns, sites = _sst_patterns(maps), _leading(seasons, SITE_PATTERNS)
    features = torch.stack(
        [_features(view @ patterns, _harmonics()[cases.months % 12]) for view in (maps, steady)]
    )
    goals = (targets.transpose(1, 2) @ sites).flatten(1)
    folds = cases.folds(FOLDS)
    known = np.concatenate([held for _, held in folds])
    gram = features[0, known].T @ features[0, known] + PENALTY * torch.eye(features.shape[2])
    moments = features[0, known].T @ goals[known]

    def ridge(without: np.ndarray) -> torch.Tensor:
        rows = features[0, without]
        return torch.cholesky_solve(
            moments - rows.T @ goals[without], torch.linalg.cholesky(gram - rows.T @ rows)
        )

    held_out = torch.zeros(2, *goals.shape)
    for fitted, held in folds:
        held_out[:, held] = features[:, held] @ ridge(np.setdiff1d(known, fitted))
    # A gap counts as a season with no departure, which weakens the fit; half of that loss is given back.
    coverage = torch.from_numpy(np.isfinite(cases.seasons[known]).mean(0)).float()
    loadings = sites.T / (coverage / coverage.max()).sqrt()
    return Fit(
        OutlookNetwork(patterns, ridge(known[:0]), loadings),
        _at_sites(held_out.flatten(0, 1), loadings).unflatten(0, (2, -1)).numpy(),
        f"linear: {patterns.shape[1]} SST patterns × 5 harmonics of the month → {sites.shape[1]} site "
        "patterns "
        f"for each lead → {len(sites)} sites",
        np.zeros(targets.shape[1:], bool),
        FLAG_RULE,
    )
