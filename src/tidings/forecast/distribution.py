"""The distribution of a forecast. Nothing outside this module assumes its shape."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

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

    def terciles(self, climatology: "Normal") -> tuple[Any, Any, Any]:
        """The chances of the lower, middle and upper third of a climatology."""
        lower, upper = map(climatology.quantile, THIRDS)
        below, above = self.cdf(lower), self.above(upper)
        return below, 1 - below - above, above
