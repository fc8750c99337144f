"""What a recipe learns from, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.periods import Horizon
from tidings.concepts.predictands import Predictand
from tidings.forecast.model import Inputs
from tidings.recipes import Recipe

GAP_MONTHS = 12


class Cases(NamedTuple):
    """One case for each SST month.

    `maps` (view, time, cell) are SST anomalies, or relative SST for rainfall, as they are and with warming
    removed. `departures` holds, by the periods' length, their (time, site) departures from the baseline in
    units of their sd, by the month at their centre.
    """

    maps: xr.DataArray
    departures: Mapping[int, xr.DataArray]
    horizons: Sequence[Horizon]
    predictand: Predictand

    @property
    def months(self) -> np.ndarray:
        return self.maps["time"].values

    def target(self, horizon: Horizon) -> xr.DataArray:
        """What followed each SST month, as (time, site), with NaN where it is unknown."""
        later = self.departures[horizon.months].reindex(time=self.months + horizon.lead)
        return later.assign_coords(time=self.months)

    @property
    def seasons(self) -> xr.DataArray:
        """The first length of period at no lead, which shows how the sites vary together."""
        return self.target(Horizon(next(iter(self.departures)), 0))

    def alike(self) -> list[list[int]]:
        """The positions of the horizons, in groups that are known from the same times of year."""
        groups: dict[bytes, list[int]] = {}
        for position, horizon in enumerate(self.horizons):
            is_known = self.target(horizon).notnull().values.any(1)
            groups.setdefault(np.unique(self.months[is_known] % 12).tobytes(), []).append(position)
        return list(groups.values())

    def folds(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """(fitted, held out) positions: consecutive blocks, each a year clear of what is fitted for it."""
        known = np.flatnonzero(np.any([self.target(one).notnull().values.any(1) for one in self.horizons], 0))
        months = self.months[known]
        return [
            (
                known[
                    (months < self.months[block[0]] - GAP_MONTHS)
                    | (months > self.months[block[-1]] + GAP_MONTHS)
                ],
                block,
            )
            for block in np.array_split(known, count)
        ]


class Fit(NamedTuple):
    """The ocean's side of a network.

    `held_out` gives, for a horizon's position, (view, time, site) scores by networks that were not fitted to
    the case, on the scale of the targets. `dead` (site, horizon) marks outputs for which training failed.
    """

    weights: dict[str, np.ndarray]
    held_out: Callable[[int], np.ndarray]
    architecture: str
    dead: np.ndarray


@dataclass(frozen=True)
class FittedNetwork:
    """A network that has not been exported, run by numpy."""

    recipe: Recipe
    weights: Mapping[str, np.ndarray]

    def __call__(self, predictors: Inputs) -> Sequence[np.ndarray]:
        return list(self.recipe.module("network").forward(self.weights, *predictors))
