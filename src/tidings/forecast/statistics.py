"""All that a model knows besides its network's weights. Tables by `month` run from January."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from tidings.concepts.periods import Horizon
from tidings.concepts.predictors import Delay
from tidings.forecast.guidance import Guided
from tidings.forecast.seasonality import Trend


@dataclass(frozen=True, kw_only=True)
class Ocean:
    """The SST of the training years, by `cell`. NaN is land.

    `extent` is the training range. The patterns of warming, and the detectors that measure them, are the
    warming guard's. A model of relative SST has the monthly `mean` from which that is measured. If it
    `keeps_warming`, the ocean's own mean is left in.
    """

    trend: Trend
    normal: xr.DataArray
    extent: xr.DataArray
    warming_pattern: xr.DataArray
    warming_detector: xr.DataArray
    mean: xr.DataArray | None = None
    keeps_warming: xr.DataArray | None = None


@dataclass(frozen=True, kw_only=True)
class Climate:
    """The transformed periods of one length, by the `month` at their centre and by `site`.

    `scale` is the sd about the baseline. `offset` turns a value into an actual temperature.
    """

    baseline: Trend
    scale: xr.DataArray
    normal: xr.DataArray
    normal_sd: xr.DataArray
    offset: xr.DataArray


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """By `delay` from `least_delay` on, by `horizon`, and for most also by SST `month` and `site`.

    The ocean's part is score × slope × scale, and the sd is spread × scale. The rest count the held-out
    forecasts: `years` and `flag_years` are how many of the cases and of the flags are independent.

    With guidance, each table is also by `guidance` set, and the land's part is multiplied by `land_slope`.
    """

    least_delay: Delay
    slope: xr.DataArray
    spread: xr.DataArray
    threshold: xr.DataArray
    skilled: xr.DataArray
    cases: xr.DataArray
    hits: xr.DataArray
    years: xr.DataArray
    flags: xr.DataArray
    flag_hits: xr.DataArray
    flag_years: xr.DataArray
    land_slope: xr.DataArray | None = None

    def for_cases(
        self, table: xr.DataArray, time: xr.DataArray, delay: xr.DataArray, guidance: xr.DataArray | None
    ) -> xr.DataArray:
        """One table's entries for these SST months, and for each site's delay and guidance set."""
        chosen = {
            "delay": delay.variable - int(self.least_delay),
            "month": time.variable % 12,
            "site": xr.Variable("site", np.arange(delay.sizes["site"])),
        }
        if guidance is not None and "guidance" in table.dims:
            chosen["guidance"] = guidance.variable
            chosen["horizon"] = xr.Variable("horizon", np.arange(table.sizes.get("horizon", 0)))
        return xr.DataArray(table.variable.isel(chosen, missing_dims="ignore"))

    def entry(
        self, table: xr.DataArray, *, delay: Delay, guidance: int, month: int, site: int, horizon: int
    ) -> float:
        """One entry of one of its tables. `site` and `horizon` are positions."""
        where = {"delay": delay - self.least_delay, "month": month % 12, "site": site, "horizon": horizon}
        where["guidance"] = guidance
        return float(table.values[tuple(where[str(dim)] for dim in table.dims)])


@dataclass(frozen=True, kw_only=True)
class Neighbours:
    """The sites whose recent observations each site borrows, as (site, rank), and each site's own `area`."""

    positions: xr.DataArray
    weights: xr.DataArray
    area: xr.DataArray


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """`climates` are by the periods' length, and `horizons` are the network's outputs, in its order."""

    ocean: Ocean
    climates: Mapping[int, Climate]
    horizons: Sequence[Horizon]
    calibration: Calibration
    neighbours: Neighbours | None
    guided: Guided | None = None

    def guidance_set(self, names: str | None) -> int:
        """From a forecast's `guided_by`."""
        return self.guided.names.index(names) if self.guided else 0
