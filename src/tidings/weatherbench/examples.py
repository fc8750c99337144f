"""What the learned baselines learn from: pairs of standardised maps, one lead apart."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tidings.weatherbench.climate import Climate
from tidings.weatherbench.series import Series

type Model = Callable[[np.ndarray], np.ndarray]
"""From standardised maps, (time, lat, lon) without NaN, to the same one lead later."""
MIN_PAIRS = 10
HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Examples:
    """The training years and their climate."""

    series: Series
    climate: Climate

    @property
    def scale(self) -> np.float32:
        return np.float32(self.climate.sd or 1)

    @property
    def known(self) -> np.ndarray:
        """The cells that were ever observed."""
        return np.isfinite(self.climate.mean)

    def standardised(self, maps: np.ndarray) -> np.ndarray:
        return (maps - self.climate.mean.astype(np.float32)) / self.scale

    def restored(self, maps: np.ndarray) -> np.ndarray:
        return maps * self.scale + self.climate.mean.astype(np.float32)

    def split(self, lead: int) -> tuple[np.ndarray, np.ndarray]:
        """The starts to fit on, and the last ones, which are held out to choose a penalty or an epoch."""
        starts = self.series.starts(lead)
        held_out = max(1, round(HELD_OUT_SHARE * starts.size))
        return starts[:-held_out], starts[-held_out:]

    def pairs(self, starts: np.ndarray, lead: int) -> tuple[np.ndarray, np.ndarray]:
        """Inputs, in which a gap has the cell's mean, and targets, in which it is NaN."""
        ticks = np.union1d(starts, starts + lead)
        maps = self.standardised(self.series.read(ticks))
        inputs, targets = (maps[np.searchsorted(ticks, at)] for at in (starts, starts + lead))
        observed = np.isfinite(inputs).any((1, 2)) & np.isfinite(targets).any((1, 2))
        return filled(inputs[observed]), targets[observed]


def filled(maps: np.ndarray) -> np.ndarray:
    """Standardised maps with each gap set to the cell's mean."""
    return np.where(np.isnan(maps), 0, maps)
