"""What is to be scored: the years, the leads and the forecast files, checked before any work starts."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from tidings.errors import InputError
from tidings.weatherbench.clock import HOUR, Clock, Period, years_name
from tidings.weatherbench.forecasts import Forecasts
from tidings.weatherbench.series import Series

log = logging.getLogger(__name__)
MAX_LEADS = 40
MAX_WINDOW = 99
CHART_LEADS = 6
ITERATION = 6 * HOUR
SEASON = 3


@dataclass(frozen=True)
class Experiment:
    """`train` and `test` hold means of `window` steps, each dated by its last step.

    So the map at a forecast's start is wholly known then, and the mean centred one lead later is dated one
    `horizon` later.
    """

    train: Series
    test: Series
    step: int
    window: int
    leads: list[int]
    forecasts: Sequence[Forecasts]

    @property
    def clock(self) -> Clock:
        return self.test.clock

    @property
    def period(self) -> Period:
        """The name of the seasonal climatology which suits the data."""
        return "month" if self.clock.monthly else "week"

    def horizon(self, lead: int) -> int:
        return lead + self.window // 2 * self.step

    @cached_property
    def iteration(self) -> int:
        """The step of the iterated baselines: WeatherBench's six hours where the data and leads allow."""
        if self.clock.monthly or ITERATION % self.step:
            return self.step
        return math.gcd(ITERATION, *map(self.horizon, self.leads))

    def starts(self, lead: int) -> np.ndarray:
        """The starts of the cases at a lead.

        Without forecast files they reach back before the test years, where only the climatologies have a
        forecast: WeatherBench scores those at every test time.
        """
        if not self.forecasts:
            return self.test.ticks - self.horizon(lead)
        theirs = [forecasts.by_lead[lead].ticks for forecasts in self.forecasts]
        return reduce(np.intersect1d, theirs, self.test.starts(self.horizon(lead)))

    def chart_leads(self) -> list[int]:
        """The chosen leads, and if they are few, some shorter ones to draw a curve through."""
        last = self.leads[-1]
        shorter = [
            lead
            for lead in range(last, self.window // 2 * self.step, -self.iteration)
            if all(lead in forecasts.by_lead for forecasts in self.forecasts)
        ]
        spread = shorter[:: -(-len(shorter) // CHART_LEADS)] if len(self.leads) < CHART_LEADS else []
        return sorted({*self.leads, *spread})


def check_years(train: range, test: range) -> None:
    said = f"The training years ({years_name(train)}) and the test years ({years_name(test)})"
    if set(train) & set(test):
        raise InputError(f"{said} overlap. A baseline must be tested on years that it has not seen.")
    if train[0] > test[0]:
        raise InputError(f"{said} are the wrong way round. A baseline may learn only from the past.")


def design(
    series: Series, train: range, test: range, leads: list[int], window: int | None,
    forecasts: Sequence[Forecasts],
) -> Experiment:  # fmt: skip
    """`window` defaults to what the forecast files are of: seasons, or else single steps."""
    clock = series.clock
    step = series.step
    window = _window(window, forecasts)
    if len(leads) > MAX_LEADS:
        raise InputError(f"That is {len(leads)} leads, and the limit is {MAX_LEADS}.")
    parts = (_part(series, years, role) for years, role in ((train, "training"), (test, "test")))
    training, testing = (part.trailing_mean(window, step) for part in parts)
    if not training.ticks.size:
        raise InputError(f"The training years have no {window} steps in a row to take a mean of.")
    experiment = Experiment(training, testing, step, window, leads, forecasts)
    for lead in leads:
        name = clock.span_name(lead)
        if lead % step:
            raise InputError(f"Lead {name} is not a multiple of the data's step, {clock.span_name(step)}.")
        if lead <= window // 2 * step:
            raise InputError(
                f"At lead {name}, a mean of {window} steps has begun already. Choose a longer lead."
            )
        if not testing.starts(experiment.horizon(lead)).size:
            raise InputError(f"The test years have no two maps {name} apart. Choose a shorter lead.")
        if not experiment.starts(lead).size:
            names = " and ".join(each.name for each in forecasts)
            raise InputError(f"At lead {name}, no start in the test years has both data and {names}.")
    return experiment


def _window(window: int | None, forecasts: Sequence[Forecasts]) -> int:
    seasonal = [each.name for each in forecasts if each.seasonal]
    if window is None:
        return SEASON if seasonal else 1
    if window not in range(1, MAX_WINDOW + 1, 2):
        raise InputError(
            f"--mean takes an odd number of steps up to {MAX_WINDOW}, so that a mean has a centre."
        )
    if seasonal and window != SEASON:
        raise InputError(
            f"{seasonal[0]} forecasts three-month means, so it cannot be scored with --mean {window}."
        )
    return window


def _part(series: Series, years: range, role: str) -> Series:
    part = series.within(years)
    clock = series.clock
    if not part.ticks.size:
        span = " to ".join(clock.time_name(tick) for tick in series.ticks[[0, -1]])
        raise InputError(
            f"The data has nothing in the {role} years, {years_name(years)}. It runs from {span}."
        )
    lacking = [year for year in years if not series.within(range(year, year + 1)).ticks.size]
    if lacking:
        log.warning("The data lacks %d of the %s years, the first being %d.", len(lacking), role, lacking[0])
    return part
