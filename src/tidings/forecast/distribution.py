"""A forecast is `Normal` in transformed units. `Distribution` gives it in the predictand's own units."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from tidings.concepts.predictands import Predictand

SMALLEST_SD = 1e-4
THIRDS = (1 / 3, 2 / 3)
RANGE_80 = (0.1, 0.9)


class Normal(NamedTuple):
    """A normal distribution. Its parameters may be numbers, arrays or labelled arrays."""

    mean: Any
    sd: Any

    def cdf(self, value: Any) -> Any:
        return ndtr((value - self.mean) / self.sd)

    def above(self, value: Any) -> Any:
        return ndtr((self.mean - value) / self.sd)

    def quantile(self, probability: float) -> Any:
        return self.mean + float(ndtri(probability)) * self.sd

    def crps(self, observed: Any) -> Any:
        """σ [z (2Φ(z) − 1) + 2φ(z) − 1/√π], with z = (observed − μ) / σ (Gneiting et al. 2005, eq. 5)."""
        z = (observed - self.mean) / self.sd
        return self.sd * (z * (2 * ndtr(z) - 1) + np.sqrt(2 / np.pi) * np.exp(-z * z / 2) - np.pi**-0.5)

    def terciles(self, climatology: Normal) -> tuple[Any, Any, Any]:
        """The chances of the lower, middle and upper third of a climatology."""
        lower, upper = map(climatology.quantile, THIRDS)
        below = self.cdf(lower)
        above = self.above(upper)
        return below, 1 - below - above, above


class Distribution(NamedTuple):
    """A forecast in the predictand's units: a normal distribution of the transformed value.

    `sd` reaches from the median up to the 84th percentile. Without a transform that is the standard
    deviation.
    """

    median: Any
    sd: Any
    predictand: Predictand

    @classmethod
    def of(cls, transformed: Normal, predictand: Predictand) -> Distribution:
        median = predictand.untransform(transformed.mean)
        sd = transformed.sd * predictand.slope(root := predictand.transform(median), root + transformed.sd)
        return cls(median, sd, predictand)

    @property
    def transformed(self) -> Normal:
        root, upper = (self.predictand.transform(value) for value in (self.median, self.median + self.sd))
        return Normal(root, np.maximum(upper - root, SMALLEST_SD))

    def quantile(self, probability: float) -> Any:
        return self.predictand.untransform(self.transformed.quantile(probability))

    def above(self, value: Any) -> Any:
        return self.transformed.above(self.predictand.transform(value))

    @property
    def mean(self) -> Any:
        """By Gauss–Hermite quadrature, which is exact but for the censoring."""
        root, sd = self.transformed
        nodes, weights = np.polynomial.hermite_e.hermegauss(7)
        values = (self.predictand.untransform(root + node * sd) for node in nodes)
        return sum(weight * value for weight, value in zip(weights / weights.sum(), values, strict=True))
