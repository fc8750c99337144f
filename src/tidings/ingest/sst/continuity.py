"""Whether an SST map can follow from an earlier one.

The limits are for one month, or for a revision of the same month. Over a gap they grow with the root of its
length. Beside each stands the most that a real month from 1950 to 2022 reached.
"""

from functools import partial

import numpy as np

from tidings.concepts.messages import Code, Message
from tidings.concepts.months import Month
from tidings.geography import oceans
from tidings.ingest.sst.plausibility import REGION_MARGIN, reference

# An older map says too little about this one.
LONGEST_GAP = 12
# Kelvins by which the open ocean's mean anomaly may move (0.12).
LARGEST_STEP = 0.2
# The same for a region, against the rest of the ocean (0.62). A small sea gets more (1.28).
LARGEST_REGIONAL_STEP = 0.6
SMALL_SEA_MARGIN = 1.5 * REGION_MARGIN
# The logarithm of the factor by which the size of the anomalies may change (0.33).
LARGEST_GROWTH = 0.5
# The least correlation of the two maps' anomalies, by the gap (0.55 and 0.24). It fades beyond that.
LEAST_CORRELATION = {1: 0.35, 2: 0.05}


def objection(values: np.ndarray, month: Month, earlier: np.ndarray, earlier_month: Month) -> Message | None:
    """Why one (lat, lon) map cannot follow from the other, if it cannot."""
    gap = max(month - earlier_month, 1)
    because = partial(Message.of, earlier=None if month == earlier_month else str(earlier_month))
    maps = np.stack(
        [values.ravel() - reference().expected(month), earlier.ravel() - reference().expected(earlier_month)]
    )
    is_shared = oceans.OPEN_OCEAN & np.isfinite(maps).all(0)
    shared = maps[:, is_shared]
    weights = oceans.OPEN_OCEAN_WEIGHTS[is_shared]

    step = np.average(shared[0] - shared[1], weights=weights)
    if abs(step) > LARGEST_STEP * gap**0.5:
        return because(Code.OCEAN_STEP, kelvins=float(step))
    covariance = np.cov(shared, aweights=weights)
    sizes = np.sqrt(covariance.diagonal())
    correlation = covariance[0, 1] / sizes.prod()
    if correlation < LEAST_CORRELATION.get(gap, -1):
        return because(Code.UNLIKE_ANOMALIES, correlation=float(correlation))
    if abs(np.log(sizes[0] / sizes[1])) > LARGEST_GROWTH * gap**0.5:
        return because(Code.RESIZED_ANOMALIES, factor=float(sizes[0] / sizes[1]))
    for name, change in oceans.regional_departures(maps[0] - maps[1]).items():
        limit = LARGEST_REGIONAL_STEP + SMALL_SEA_MARGIN / np.count_nonzero(oceans.regions()[name]) ** 0.5
        if abs(change) > limit * gap**0.5:
            return because(Code.REGIONAL_STEP, region=name, kelvins=float(change))
    return None
