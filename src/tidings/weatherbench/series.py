"""A series of maps that stays on disk, and is read a piece at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tidings.geography import domains, grid
from tidings.geography.area_means import AreaMeans
from tidings.progress import progress
from tidings.weatherbench.clock import Clock

VALUES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Grid:
    lat: np.ndarray
    lon: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.lat.size, self.lon.size

    @property
    def cells(self) -> int:
        return self.lat.size * self.lon.size

    def matches(self, other: Grid) -> bool:
        """Equal, but for coordinates that were rounded to two decimals."""
        pairs = ((self.lat, other.lat), (self.lon, other.lon))
        return self.shape == other.shape and all(abs(ours - theirs).max() < 0.006 for ours, theirs in pairs)

    def __str__(self) -> str:
        ends = f"latitude {self.lat[0]:g} to {self.lat[-1]:g}, longitude {self.lon[0]:g} to {self.lon[-1]:g}"
        return f"{self.lat.size} × {self.lon.size} ({ends})"


FOUR_DEGREES = Grid(grid.LAT, grid.LON)


@dataclass(frozen=True)
class Series:
    """`ticks` ascend, perhaps with gaps. `fetch` gives the float32 maps of ascending ticks among them."""

    clock: Clock
    grid: Grid
    ticks: np.ndarray
    fetch: Callable[[np.ndarray], np.ndarray]

    @cached_property
    def step(self) -> int:
        """The commonest interval."""
        intervals, counts = np.unique(np.diff(self.ticks), return_counts=True)
        return int(intervals[counts.argmax()]) if counts.size else 1

    def has(self, ticks: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.ticks, ticks, "right") > np.searchsorted(self.ticks, ticks)

    def starts(self, lead: int) -> np.ndarray:
        """The ticks that have another one `lead` later."""
        return self.ticks[self.has(self.ticks + lead)]

    def read(self, ticks: np.ndarray) -> np.ndarray:
        """(time, lat, lon) at ascending ticks. A tick that the series lacks gives a map of NaN."""
        there = self.has(ticks)
        if there.all():
            return self.fetch(ticks)
        maps = np.full((ticks.size, *self.grid.shape), np.nan, np.float32)
        if there.any():
            maps[there] = self.fetch(ticks[there])
        return maps

    def pieces(self, ticks: np.ndarray, work: str = "") -> Iterator[np.ndarray]:
        """`ticks` in runs whose maps take a few megabytes. Progress is shown if the `work` is named."""
        size = max(1, VALUES_AT_ONCE // self.grid.cells)
        runs = [ticks[first : first + size] for first in range(0, ticks.size, size)]
        return progress(runs, work, len(runs)) if work else iter(runs)

    def within(self, years: range) -> Self:
        """Only these years: nothing outside them can be read from the result."""
        first, end = np.searchsorted(self.ticks, [self.clock.start(year) for year in (years[0], years.stop)])
        return replace(self, ticks=self.ticks[first:end])

    def trailing_mean(self, window: int, step: int) -> Self:
        """Means of `window` maps, each dated by its last, so that it is known at its own tick."""
        if window == 1:
            return self
        back = step * np.arange(window)

        def fetch(ticks: np.ndarray) -> np.ndarray:
            needed = np.unique(ticks[:, None] - back)
            maps = self.fetch(needed)
            total = np.zeros((ticks.size, *self.grid.shape))
            for lag in back:
                total += maps[np.searchsorted(needed, ticks - lag)]
            return (total / window).astype(np.float32)

        whole = np.all([self.has(self.ticks - lag) for lag in back], axis=0)
        return replace(self, ticks=self.ticks[whole], fetch=fetch)

    def on_four_degrees(self, *, land_only: bool = False) -> Self:
        """With `land_only`, a cell that has land is the mean over that, as Tidings forecasts it."""
        if self.grid.matches(FOUR_DEGREES):
            return self
        area_mean = grid.AreaMean(self.grid.lat, self.grid.lon)
        world = domains.Grid.world()
        over_land = AreaMeans(world, self.grid.lat, self.grid.lon) if land_only else None

        def regrid(maps: np.ndarray) -> np.ndarray:
            if over_land is None:
                return area_mean(maps)
            land = world.to_map(over_land(maps)[0])
            return np.where(np.isnan(land), area_mean(maps), land)

        def fetch(ticks: np.ndarray) -> np.ndarray:
            return np.concatenate(
                [regrid(self.fetch(piece)) for piece in self.pieces(ticks)], dtype=np.float32
            )

        return replace(self, grid=FOUR_DEGREES, fetch=fetch)
