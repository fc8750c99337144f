"""The second predictor: recent observations of the predictand itself, which carry the land's memory.

A forecast from the SST of a month sees the observations of that month and the 59 before it.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from tidings.concepts.periods import MONTH
from tidings.concepts.predictors import Delay
from tidings.forecast.seasonality import gaps_as_zero, in_months, timeline
from tidings.forecast.statistics import Climate, Neighbours
from tidings.ingest.records import Observed

MEMORY_MONTHS = 60
TIME_SCALES = (1, 3, 12, 24, 60)
# The time scales that a site's forecast takes from its own record, from its neighbours', and from all sites'.
SOURCES = {"own": (1, 3, 12, 60), "neighbours": (1, 3, 12), "all": (3, 24)}
FEATURES = [(source, scale) for source, scales in SOURCES.items() for scale in scales]
# In standard deviations from the baseline: a value beyond the first counts as no more than that, and one
# beyond the second is more likely a slip than weather.
LARGEST_ANOMALY = 3.0
IMPLAUSIBLE_ANOMALY = 5.0
FEWEST_OF_LAST_YEAR = 6
# With at least this many sites, a whole month can be judged. It is a fill value if all are equal, a copy if
# all repeat the previous month, and in other units if most are far out.
FEWEST_TO_JUDGE_A_MONTH = 5


class Recent(NamedTuple):
    """`features` is (view, time, site, feature), as they are and with warming removed.

    `delay` is (time, site).
    """

    features: xr.DataArray
    delay: xr.DataArray


def months_seen(first: int, last: int) -> np.ndarray:
    """The months whose observations count for the SST months from `first` to `last`."""
    return np.arange(first - MEMORY_MONTHS + 1, last + 1)


def standardised(monthly: Climate, observed: Observed, months: np.ndarray) -> xr.DataArray:
    """z = (value − baseline) / sd, for consecutive months. A value that cannot be right becomes a gap.

    Each month is judged by itself and the one before, so a later value never changes an earlier one.
    """
    time = timeline(months)
    z = (observed.periods(MONTH.months, time) - monthly.baseline.at(time)) / in_months(monthly.scale, time)
    is_copy, is_wild = unsound_months(observed, z.values, months)
    plausible = (abs(z) <= IMPLAUSIBLE_ANOMALY) & ~(is_copy | is_wild)[:, None]
    return z.where(plausible).clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)


def unsound_months(observed: Observed, z: np.ndarray, months: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each month is a fill value or a copy, and whether most of its (month, site) `z` are far out."""
    values = observed.at(months)
    count = np.isfinite(values).sum(1)
    is_repeated = (values == observed.at(months - 1)).sum(1) == count
    is_uniform = np.fmax.reduce(values, 1) == np.fmin.reduce(values, 1)
    is_copy = (count >= FEWEST_TO_JUDGE_A_MONTH) & (is_uniform | is_repeated)
    if observed.predictand.is_total:  # a month without rain anywhere is weather
        is_copy &= (values > 0).any(1)
    return is_copy, (abs(z) > LARGEST_ANOMALY).sum(1) > np.maximum(count / 2, FEWEST_TO_JUDGE_A_MONTH)


def _exponential_means(z: np.ndarray, *, without_last: bool) -> np.ndarray:
    """mₜ = Σₖ wₖ zₜ₋ₖ over the memory, with wₖ ∝ exp(−k / τ) and gaps as 0. (time, site) to (time, scale,
    site).
    """
    decay = np.exp(-1 / np.array(TIME_SCALES))[:, None]
    filled = gaps_as_zero(z)
    total = np.zeros((len(TIME_SCALES), z.shape[1]))
    means = np.empty((len(z), *total.shape), np.float32)
    for at, newest in enumerate(filled):
        total *= decay
        if at >= MEMORY_MONTHS:
            total -= decay**MEMORY_MONTHS * filled[at - MEMORY_MONTHS]
        means[at] = total if without_last else total + newest
        total += newest
    means *= (1 - decay) / (1 - decay**MEMORY_MONTHS)
    return means


def delays(z: xr.DataArray, months: np.ndarray, *, late: bool = False) -> np.ndarray:
    """The (time, site) delay of the observations for these SST months.

    The arguments are as for `predictors`.
    """
    rows = months - int(z["time"][0])
    present = z.notnull().values
    seen = np.cumsum(present, 0, dtype=np.int16)
    has_latest = np.zeros_like(present[rows]) if late else present[rows]
    in_last_year = seen[rows - 1] - seen[rows - 12] + has_latest
    return np.select(
        [in_last_year < FEWEST_OF_LAST_YEAR, has_latest, present[rows - 1]],
        [Delay.ABSENT, Delay.UP_TO_DATE, Delay.ONE_MONTH],
        Delay.ABSENT,
    )


def predictors(neighbours: Neighbours, z: xr.DataArray, months: np.ndarray, *, late: bool = False) -> Recent:
    """The network's input for these SST months, from `standardised` values that begin a memory before them.

    With `late`, each month's own observations are hidden from it. Warming is removed by taking each site's
    slowest mean from its others, which leaves nothing of a shift that has lasted the whole memory.
    """
    rows = months - int(z["time"][0])
    delay = delays(z, months, late=late)
    # (scale, site, time), so that training finds each site's series in one piece
    own = np.ascontiguousarray(_exponential_means(z.values, without_last=late)[rows].transpose(1, 2, 0))
    own *= (delay != Delay.ABSENT).T
    sites, count = neighbours.positions.shape
    pooling = sparse.csr_array(
        (
            neighbours.weights.values.ravel(),
            neighbours.positions.values.ravel(),
            count * np.arange(sites + 1),
        ),
        (sites, sites),
    )
    area = neighbours.area.values.astype(np.float32)
    weights = {"neighbours": pooling, "all": (area / area.sum())[None]}

    def mean(source: str, scale: int) -> np.ndarray:
        """As (site, time), or (1, time)."""
        of_each_site = own[TIME_SCALES.index(scale)]
        return np.asarray(of_each_site if source == "own" else weights[source] @ of_each_site)

    slowest = {source: mean(source, TIME_SCALES[-1]) for source in SOURCES}
    features = np.empty((2, sites, len(FEATURES), len(months)), np.float32)
    for at, (source, scale) in enumerate(FEATURES):
        features[0, :, at] = mean(source, scale)
        np.subtract(features[0, :, at], slowest[source], out=features[1, :, at])
    return Recent(
        xr.DataArray(features.transpose(0, 3, 1, 2), {"time": months}, ("view", "time", "site", "feature")),
        xr.DataArray(delay.astype(np.int8), {"time": months}, ("time", "site")),
    )


def absent(months: np.ndarray, sites: int) -> Recent:
    return Recent(
        xr.DataArray(
            np.zeros((2, len(months), sites, len(FEATURES)), np.float32),
            {"time": months},
            ("view", "time", "site", "feature"),
        ),
        xr.DataArray(
            np.full((len(months), sites), Delay.ABSENT, np.int8), {"time": months}, ("time", "site")
        ),
    )
