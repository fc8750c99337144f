"""How often forecasts for one place had the right side of the trend."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon
from tidings.concepts.predictands import Predictand
from tidings.concepts.predictors import Delay
from tidings.forecast import downscaling
from tidings.forecast.model import Model
from tidings.forecast.site_forecast import Forecast
from tidings.forecast.sites import Site
from tidings.recipes import RECIPES
from tidings.skill import town_record
from tidings.skill.independence import BLOCK_MONTHS, FEWEST_TO_JUDGE, independent_cases
from tidings.skill.intervals import Estimate, wilson

# A site's own flags count as much as the rate that is expected of any flag once there are this many.
PRIOR_FLAGS = 60


class Tally(NamedTuple):
    """Overlapping periods share their weather, so the interval rests on the `independent` count."""

    hits: int
    total: int
    independent: int

    @property
    def rate(self) -> Estimate | None:
        """None while there are too few to judge."""
        return (
            wilson(self.hits / self.total, self.independent) if self.independent >= FEWEST_TO_JUDGE else None
        )


NONE = Tally(0, 0, 0)


class HeldOut(NamedTuple):
    """A model's track record for a site and horizon, from SST within a month of this time of year.

    `quoted` is how often a flag there can be expected to be right. A town has the record of many
    `towns`, which says where they are.
    """

    flagged: Tally
    every: Tally
    quoted: Estimate
    skilled: bool
    threshold: float
    towns: str | None = None

    @property
    def where(self) -> str:
        return f"at weather stations {self.towns}" if self.towns else "here"


def shrunk_hit_rate(model: Model, hits: Any, flags: Any) -> Any:
    """(hits + k p) / (flags + k): the mean of a beta posterior whose prior is the recipe's hit rate p.

    A raw rate rests on a few dozen overlapping flags, so the highest and the lowest are mostly luck.
    """
    return (hits + PRIOR_FLAGS * RECIPES[model.card.recipe].flag_hit_rate_for(model.card.quantity)) / (
        flags + PRIOR_FLAGS
    )


def quoted_hit_rates(model: Model, forecasts: xr.Dataset) -> xr.Variable:
    """What a bulletin would quote beside each forecast of `predict`, over (time, site, horizon)."""
    calibration = model.statistics.calibration
    rates = shrunk_hit_rate(model, calibration.flag_hits, calibration.flags)
    return calibration.for_cases(
        rates, forecasts["time"], forecasts["delay"], forecasts["guidance_set"]
    ).variable


def held_out(
    model: Model, site: Site, horizon: Horizon, month: Month, delay: Delay, guided_by: str | None
) -> HeldOut:
    if site.position is None:
        return HeldOut(NONE, NONE, wilson(0.5, 1), False, downscaling.NEVER)
    tables = model.statistics.calibration
    entry = partial(
        tables.entry,
        delay=delay,
        guidance=model.statistics.guidance_set(guided_by),
        month=month,
        site=site.position,
        horizon=model.position_of(horizon),
    )
    is_skilled = bool(entry(tables.skilled))
    if site.station:
        return _of_towns(model.card.quantity, town_record.zone_of(site.station.point[0]), horizon, is_skilled)
    flagged = Tally(*(int(entry(table)) for table in (tables.flag_hits, tables.flags, tables.flag_years)))
    every = Tally(*(int(entry(table)) for table in (tables.hits, tables.cases, tables.years)))
    rate = shrunk_hit_rate(model, flagged.hits, flagged.total)
    quoted = wilson(rate, flagged.independent + PRIOR_FLAGS // BLOCK_MONTHS)
    return HeldOut(flagged, every, quoted, is_skilled, entry(tables.threshold))


@cache
def _of_towns(predictand: Predictand, zone: str, horizon: Horizon, is_skilled: bool) -> HeldOut:
    counts = town_record.counts(predictand.name, zone, horizon)
    flagged = Tally(counts.flags_right, counts.flags, counts.flags_independent)
    every = Tally(counts.right, counts.forecasts, counts.independent)
    quoted = wilson(flagged.hits / flagged.total if flagged.total else 0.5, max(flagged.independent, 1))
    return HeldOut(flagged, every, quoted, is_skilled, downscaling.flag_confidence(predictand), zone)


def tally(forecasts: Sequence[Forecast]) -> Tally:
    """Of verified forecasts."""
    centres = np.array([one.period.centre for one in forecasts], int)
    return Tally(sum(one.was_right for one in forecasts), len(forecasts), independent_cases(centres))
