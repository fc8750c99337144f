"""Borrowing strength from sites that vary alike. It needs no coordinates."""

import numpy as np
import xarray as xr

from tidings.forecast.statistics import Neighbours

# A larger domain pools over an even sample of its sites, so that memory grows with the sites and not their
# square.
MOST_REFERENCE_SITES = 2000
NEIGHBOURS = 48


class Pooling:
    """The pooling weight of site j for site i is wᵢⱼ = max(rᵢⱼ, 0)², with r the correlation of their
    anomalies.
    """

    def __init__(self, anomalies: xr.DataArray) -> None:
        series = np.nan_to_num(anomalies.transpose("time", "site").values).astype(np.float32)
        series /= np.linalg.norm(series, axis=0)
        sites = series.shape[1]
        self._reference = np.linspace(0, sites - 1, min(sites, MOST_REFERENCE_SITES)).round().astype(np.int32)
        self._weights = series.T @ series[:, self._reference]
        np.square(self._weights.clip(0, out=self._weights), out=self._weights)
        self._own = np.ones((sites, 1), np.float32)
        self._own[self._reference] = 0
        self._total = self._weights.sum(1, keepdims=True) + self._own

    @property
    def effective_neighbours(self) -> xr.DataArray:
        """Σⱼ wᵢⱼ, which counts the site itself as one."""
        return xr.DataArray(self._total[:, 0], dims="site")

    def mean(self, values: xr.DataArray) -> xr.DataArray:
        """Σⱼ wᵢⱼ xⱼ / Σⱼ wᵢⱼ, along `site`."""
        ordered = values.transpose("site", ...)
        flat = ordered.values.reshape(len(ordered), -1).astype(np.float32)
        pooled = (self._weights @ flat[self._reference] + self._own * flat) / self._total
        return ordered.copy(data=pooled.reshape(ordered.shape)).transpose(*values.dims)

    def nearest(self, area: xr.DataArray) -> Neighbours:
        """Each site's heaviest weights, scaled to add up to one: few enough for a model to carry."""
        count = min(NEIGHBOURS, self._reference.size)
        blocks = np.array_split(self._weights, len(self._weights) // 1000 + 1)
        chosen = np.sort(
            np.vstack([np.argpartition(block, -count, 1)[:, -count:].copy() for block in blocks])
        )
        weights = np.take_along_axis(self._weights, chosen, 1)
        return Neighbours(
            positions=xr.DataArray(self._reference[chosen], dims=("site", "rank")),
            weights=xr.DataArray(weights / weights.sum(1, keepdims=True).clip(1e-6), dims=("site", "rank")),
            area=area,
        )
