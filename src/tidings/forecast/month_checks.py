"""Checks of whole months of observations: against the record's own past, and against the ocean.

A month is judged by itself and by earlier ones, so a later value never changes an earlier forecast. Beside
each fixed limit stands what GISTEMP reached from 1991 to 2020.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH
from tidings.forecast import anomalies, recent
from tidings.forecast.model import Model
from tidings.forecast.seasonality import in_months, timeline
from tidings.geography import grid
from tidings.geography.domains import Grid
from tidings.geography.oceans import OPEN_OCEAN
from tidings.ingest.records import Observed

# The (lat, lon) SST of those of the months whose map is at hand.
type Witness = Callable[[Sequence[Month]], Mapping[Month, np.ndarray]]

# The ocean can bear witness to a temperature record that has sites in this many of its 4° cells.
FEWEST_CELLS = 100
# Kelvins between the anomalies of those sites and of the sea beside them, at the median (−0.26 to 0.14). The
# sites on land alone stray further (−0.59 to 0.42).
LARGEST_GAP = 0.45
LARGEST_GAP_OF_LAND = 0.65
# Cells that are mostly sea hold SST. Their correlation with it (0.59 or more), and the factor between their
# spread and its spread (up to 1.28).
LEAST_CORRELATION = 0.45
LARGEST_FACTOR = 1.5
# Land follows the sea beside it less closely (−0.10 or more, and usually 0.43).
LEAST_CORRELATION_OF_LAND = -0.15

# The record's own limits are learned from at least this many of the model's training months.
FEWEST_MONTHS_LEARNED = 120
# A limit lies this many robust sds from what is usual, and beyond the training months by this factor.
LIMIT_SDS = 4.0
LIMIT_MARGIN = 1.25
# A few gauges can have a training record that is calmer than real weather. A month's anomalies may always be
# this many times their usual size, or as much smaller.
LEAST_SPREAD_FACTOR = 1.45
# A month's level is compared with that of this many sound months before it.
MONTHS_COMPARED = 3
# In sds. No one site counts for more than this.
LARGEST_ANOMALY = 6.0


class Fault(StrEnum):
    COPY = "copy"
    WILD = "wild"
    LEVEL = "level"
    SPREAD = "spread"
    UNLIKE_THE_SEA = "unlike the sea"
    OFF_THE_SEA = "off the sea"
    OUT_OF_SCALE_WITH_THE_SEA = "out of scale with the sea"


FOUND_BY_THE_SEA = (Fault.UNLIKE_THE_SEA, Fault.OFF_THE_SEA, Fault.OUT_OF_SCALE_WITH_THE_SEA)
_CAUSES = {
    Fault.COPY: "it is the same everywhere, or a copy of the month before",
    Fault.WILD: "most of its values are over three standard deviations from what is usual",
    Fault.LEVEL: "its level steps by {:+.1f} standard deviations from the months before",
    Fault.SPREAD: "its anomalies are {:.1f} times their usual size",
    Fault.UNLIKE_THE_SEA: "its coasts do not follow that month's SST (a correlation of {:.2f})",
    Fault.OFF_THE_SEA: "its coasts lie {:+.1f} K from that month's SST",
    Fault.OUT_OF_SCALE_WITH_THE_SEA: "its anomalies at sea are {:.1f} times those of that month's SST",
}


class Rejection(NamedTuple):
    """`size` is how far out the month is, in the terms of its fault."""

    month: Month
    fault: Fault
    size: float = 0.0

    @property
    def cause(self) -> str:
        return _CAUSES[self.fault].format(self.size)


class _Limit(NamedTuple):
    usual: float
    reach: float

    @classmethod
    def learned(cls, values: np.ndarray, least_reach: float = 0) -> _Limit:
        """With too few values, nothing lies outside it."""
        values = values[np.isfinite(values)]
        if values.size < FEWEST_MONTHS_LEARNED:
            return cls(0, np.inf)
        usual = float(np.median(values))
        median, furthest = np.quantile(abs(values - usual), [0.5, 0.995])
        return cls(usual, max(LIMIT_SDS * 1.4826 * median, LIMIT_MARGIN * furthest, least_reach))

    def excludes(self, value: float) -> bool:
        return abs(value - self.usual) > self.reach


def rejections(model: Model, observed: Observed, first: Month, witness: Witness) -> list[Rejection]:
    """The months from `first` on that cannot be right. `observed` must be on the model's domain."""
    if MONTH.months not in model.statistics.climates:  # it is of format 1, or of a record of seasons
        return []
    domain = model.domain
    months = observed.months
    monthly = model.statistics.climates[MONTH.months]
    time = timeline(months)
    scale = in_months(monthly.scale, time).values
    departures = (observed.periods(MONTH.months, time) - monthly.baseline.at(time)).values
    is_copy, is_wild = recent.unsound_months(observed, departures / scale, months)

    # One storm in a dry season is any number of sds out, and a grid's areas only repeat its cells.
    is_dry = observed.predictand.is_dry(in_months(monthly.normal, time).values, MONTH.months)
    is_repeat = domain.is_area & isinstance(domain, Grid)
    z = np.ma.masked_invalid(np.where(is_dry | is_repeat, np.nan, departures / scale))
    z = z.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)
    level = np.ma.median(z, 1).filled(np.nan)
    spread = np.ma.log(abs(z - level[:, None]).mean(1)).filled(np.nan)
    spread[z.count(1) < recent.FEWEST_TO_JUDGE_A_MONTH] = np.nan

    is_training = months <= model.card.last_month
    before = np.convolve(level, [0] + [1 / MONTHS_COMPARED] * MONTHS_COMPARED)[: level.size]
    step_limit = _Limit.learned((level - before)[is_training][MONTHS_COMPARED:])
    spread_limit = _Limit.learned(spread[is_training], np.log(LEAST_SPREAD_FACTOR))
    is_judged = months >= first
    by_the_sea = {
        one.month: one
        for one in _objections_of_the_sea(
            model, months[is_judged], departures[is_judged], scale[is_judged], witness
        )
    }

    found: list[Rejection] = []
    sound_levels: list[float] = []
    for row, month in enumerate(map(Month, months)):
        step = level[row] - np.mean(sound_levels[-MONTHS_COMPARED:] or [0])
        rejection: Rejection | None
        if is_copy[row] or is_wild[row]:
            rejection = Rejection(month, Fault.COPY if is_copy[row] else Fault.WILD)
        elif step_limit.excludes(step):
            rejection = Rejection(month, Fault.LEVEL, float(step))
        elif spread_limit.excludes(spread[row]):
            rejection = Rejection(month, Fault.SPREAD, float(np.exp(spread[row] - spread_limit.usual)))
        else:
            rejection = by_the_sea.get(month)
        if rejection:
            found.append(rejection)
        elif np.isfinite(level[row]):
            sound_levels.append(level[row])
    return [one for one in found if one.month >= first]


def _objections_of_the_sea(
    model: Model, months: np.ndarray, departures: np.ndarray, scale: np.ndarray, witness: Witness
) -> Iterator[Rejection]:
    """`departures` from the baseline, and their sd, are (month, site)."""
    domain = model.domain
    cells = grid.cells_at(np.nan_to_num(domain.lat, nan=-90), np.nan_to_num(domain.lon))
    is_coastal = OPEN_OCEAN[cells] & ~domain.is_area & model.card.quantity.has_trend

    def are_enough(sites: np.ndarray) -> bool:
        return np.unique(cells[sites]).size >= FEWEST_CELLS

    def judge(month: Month, own: np.ndarray, sea: np.ndarray, sd: np.ndarray) -> Rejection | None:
        coast = is_coastal & np.isfinite(own + sea)
        z = (np.stack([own, sea]) / sd).clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)
        if are_enough(at_sea := coast & domain.is_sea):
            if (correlation := np.corrcoef(z[:, at_sea])[0, 1]) < LEAST_CORRELATION:
                return Rejection(month, Fault.UNLIKE_THE_SEA, correlation)
            if not 1 / LARGEST_FACTOR < (factor := z[0, at_sea].std() / z[1, at_sea].std()) < LARGEST_FACTOR:
                return Rejection(month, Fault.OUT_OF_SCALE_WITH_THE_SEA, factor)
            if abs(gap := np.median((own - sea)[coast])) > LARGEST_GAP:
                return Rejection(month, Fault.OFF_THE_SEA, gap)
        if are_enough(on_land := coast & ~domain.is_sea):
            if (correlation := np.corrcoef(z[:, on_land])[0, 1]) < LEAST_CORRELATION_OF_LAND:
                return Rejection(month, Fault.UNLIKE_THE_SEA, correlation)
            if abs(gap := np.median((own - sea)[on_land])) > LARGEST_GAP_OF_LAND:
                return Rejection(month, Fault.OFF_THE_SEA, gap)
        return None

    if not (are_enough(is_coastal) and (maps := witness([Month(month) for month in months]))):
        return
    sst = anomalies.as_maps(np.stack(list(maps.values())), np.array(list(maps)))
    for month, ocean in zip(maps, anomalies.anomalies(model.statistics.ocean, sst).values, strict=True):
        row = month - months[0]
        if rejection := judge(month, departures[row], ocean[cells], scale[row]):
            yield rejection
