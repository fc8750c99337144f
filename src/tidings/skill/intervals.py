"""90% intervals for scores of forecasts that are correlated in time."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

LEVEL = 0.90
RESAMPLES = 1000
FEWEST_BLOCKS = 3


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def block_bootstrap(
    sums: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], *, seed: int = 0
) -> Estimate:
    """A statistic of totals, with the percentile interval from resampling whole blocks.

    `sums` is (block, term): each block, such as a year, holds its own totals. `statistic` maps totals as
    (term, …) to a score. The interval is NaN with fewer than three blocks.
    """
    blocks = len(sums)
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(statistic(sums.sum(0)))
        if blocks < FEWEST_BLOCKS:
            return Estimate(value, np.nan, np.nan)
        draws = np.random.default_rng(seed).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
        scores = statistic((draws @ sums).T)
    scores = scores[np.isfinite(scores)]
    if not scores.size:
        return Estimate(value, np.nan, np.nan)
    low, high = np.quantile(scores, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(value, float(low), float(high))


def wilson(share: Any, independent: Any) -> Estimate:
    """A hit rate, with Wilson's interval for as many cases as are `independent`, such as one a year."""
    z = NormalDist().inv_cdf((1 + LEVEL) / 2)
    centre = share + z * z / (2 * independent)
    reach = z * (share * (1 - share) / independent + z * z / (4 * independent**2)) ** 0.5
    return Estimate(share, *((centre + side * reach) / (1 + z * z / independent) for side in (-1, 1)))
