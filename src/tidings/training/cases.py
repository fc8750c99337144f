"""What a recipe learns from, and what it hands back."""

from typing import NamedTuple

import numpy as np
import torch

from tidings.forecast.model import network_inputs

GAP_MONTHS = 12


class Cases(NamedTuple):
    """One case for each SST month.

    `maps` (case, cell) are anomalies, and `steady` the same without their warming. `targets` (case, site,
    lead) are departures from the baseline in units of their season's sd, with NaN where unknown. `seasons`
    (case, site) are those departures at no lead, which show how sites vary together.
    """

    months: np.ndarray
    maps: np.ndarray
    steady: np.ndarray
    targets: np.ndarray
    seasons: np.ndarray

    def folds(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """(fitted, held out) positions: consecutive blocks, each a year clear of what is fitted for it."""
        known = np.flatnonzero(np.isfinite(self.targets).any((1, 2)))
        return [
            (
                known[
                    (self.months[known] < self.months[block[0]] - GAP_MONTHS)
                    | (self.months[known] > self.months[block[-1]] + GAP_MONTHS)
                ],
                block,
            )
            for block in np.array_split(known, count)
        ]


class FlagRule(NamedTuple):
    """The threshold is the lowest at which held-out flags reach `hit_rate`."""

    lowest_threshold: float
    hit_rate: float


class Fit(NamedTuple):
    """`held_out` is ([maps, steady], case, site, lead): scores by networks that were not fitted to the case.

    Scores are on the scale of the targets. `dead` (site, lead) marks outputs for which training failed.
    """

    module: torch.nn.Module
    held_out: np.ndarray
    architecture: str
    dead: np.ndarray
    rule: FlagRule

    def network(self, maps: np.ndarray, months: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self.module(*map(torch.from_numpy, network_inputs(maps, months).values())).numpy()
