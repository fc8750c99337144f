"""Means of a series over time, in one pass."""

from dataclasses import dataclass

import numpy as np

from tidings.weatherbench.clock import SLOTS, Clock, Period
from tidings.weatherbench.series import Series


@dataclass(frozen=True)
class Climate:
    """`mean` is (lat, lon) and `by_slot` is (week or month, lat, lon), with NaN where nothing was observed.

    `sd` is one number, by which WeatherBench scales its inputs: the mean of the cells' deviations over time.
    """

    mean: np.ndarray
    sd: float
    by_slot: np.ndarray
    period: Period | None
    clock: Clock

    def at(self, ticks: np.ndarray) -> np.ndarray:
        """The means for these times of year: (time, lat, lon), or one map if there is no period."""
        return self.by_slot[self.clock.slots(ticks, self.period)] if self.period else self.mean


def climate_of(series: Series, period: Period | None, work: str) -> Climate:
    totals = np.zeros((SLOTS[period], *series.grid.shape))
    counts = np.zeros(totals.shape, np.int32)
    squares = np.zeros(series.grid.shape)
    for ticks in series.pieces(series.ticks, work):
        maps = series.read(ticks)
        slots = series.clock.slots(ticks, period)
        known = np.isfinite(maps)
        values = np.where(known, maps, 0).astype(float)
        squares += np.einsum("tij,tij->ij", values, values)
        for slot in np.unique(slots):
            totals[slot] += values[slots == slot].sum(0)
            counts[slot] += known[slots == slot].sum(0)
    with np.errstate(invalid="ignore"):
        mean = totals.sum(0) / counts.sum(0)
        deviations = np.sqrt(np.maximum(squares / counts.sum(0) - mean**2, 0))
        by_slot = np.divide(totals, counts, out=totals)
    if period == "week":  # only one year in five or six has a week 53
        by_slot[52] = np.where(counts[52], by_slot[52], by_slot[51])
    sd = np.nansum(deviations) / max(1, int(np.isfinite(deviations).sum()))
    return Climate(mean, float(sd), by_slot, period, series.clock)
