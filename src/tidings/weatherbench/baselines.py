"""The ladder of baselines. Each is fitted to the training years, and is then a function of the start."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from tidings.errors import InputError, require_extra
from tidings.weatherbench import linear
from tidings.weatherbench.climate import Climate, climate_of
from tidings.weatherbench.clock import Period
from tidings.weatherbench.examples import MIN_PAIRS, Examples, Model, filled
from tidings.weatherbench.experiment import Experiment
from tidings.weatherbench.forecasts import Forecasts

log = logging.getLogger(__name__)
CLIMATOLOGIES: dict[str, Period | None] = {
    "climatology": None,
    "weekly_climatology": "week",
    "monthly_climatology": "month",
}
LEARNED = ("linear", "linear_iterated", "cnn", "cnn_iterated")
NAMES = ("persistence", *CLIMATOLOGIES, *LEARNED)
MAX_LEARNED_CELLS = 4096
MAX_ITERATIONS = 240
_RUNAWAY = 1e6  # deviations: an unstable iteration gets a huge error, where NaN would drop the case

type Forecaster = Callable[[np.ndarray, np.ndarray, Sequence[int]], Iterator[np.ndarray | None]]
"""From starts, the maps at them and ascending leads, to the forecasts at each lead, or None for no forecast.

These maps are all that a baseline sees of the test years.
"""


def choose(text: str | None, experiment: Experiment) -> list[str]:
    """The baselines named in `text`. By default, those that are quick and can run on this data."""
    usual = ["persistence", "climatology", f"{experiment.period}ly_climatology"]
    if text is None:
        reasons = {name: _obstacle(name, experiment) for name in ("linear", "linear_iterated")}
        for name in filter(reasons.get, reasons):
            log.info("Leaving out %s, which %s", name, reasons[name])
        return usual + [name for name, reason in reasons.items() if not reason]
    names = []
    for typed in text.split(","):
        name = typed.strip().lower().replace("-", "_")
        if name not in (*NAMES, "all"):
            raise InputError(f"{typed.strip()!r} is not a baseline. Choose from: {', '.join(NAMES)}, all.")
        names += [*usual, *LEARNED] if name == "all" else [name]
    for name in names:
        if reason := _obstacle(name, experiment):
            raise InputError(f"{name} {reason}")
        if name.startswith("cnn"):
            require_extra("train", "The CNN")
    return [name for name in NAMES if name in names]


def _obstacle(name: str, experiment: Experiment) -> str | None:
    if name == "weekly_climatology" and experiment.clock.monthly:
        return "cannot be had from monthly data. Use monthly_climatology."
    if name not in LEARNED:
        return None
    if (cells := experiment.train.grid.cells) > MAX_LEARNED_CELLS:
        return f"takes grids of at most {MAX_LEARNED_CELLS:,} cells, and this has {cells:,}. Try --regrid."
    horizons = [experiment.horizon(lead) for lead in experiment.leads]
    if name.endswith("_iterated"):
        if (steps := horizons[-1] // experiment.iteration) > MAX_ITERATIONS:
            return f"takes at most {MAX_ITERATIONS} steps, and this lead needs {steps:,}."
        horizons = [experiment.iteration]
    if (pairs := min(experiment.train.starts(horizon).size for horizon in horizons)) < MIN_PAIRS:
        return f"needs {MIN_PAIRS} pairs of maps to learn from, and the training years have {pairs}."
    return None


class Ladder:
    """Fits baselines, and shares between them what they have in common."""

    def __init__(self, experiment: Experiment, epochs: int) -> None:
        self.experiment = experiment
        self.epochs = epochs
        self._climates: dict[Period | None, Climate] = {}
        self._model = cache(self._fit)

    def climate(self, period: Period | None) -> Climate:
        if period not in self._climates:
            climate = climate_of(self.experiment.train, period, "Averaging the training years")
            if np.isnan(climate.mean).all():
                raise InputError("Every value in the training years is missing.")
            self._climates[period] = climate
            self._climates.setdefault(None, replace(climate, period=None))
        return self._climates[period]

    def fit(self, names: Sequence[str]) -> dict[str, Forecaster]:
        for period in filter(None, map(CLIMATOLOGIES.get, names)):
            self.climate(period)  # first, because the same pass gives the plain mean
        return {name: self._forecaster(name) for name in names}

    def _forecaster(self, name: str) -> Forecaster:
        experiment = self.experiment
        if name == "persistence":
            return lambda starts, maps, leads: (maps for _ in leads)
        if name in CLIMATOLOGIES:
            climate = self.climate(CLIMATOLOGIES[name])
            return lambda starts, maps, leads: (climate.at(starts + experiment.horizon(x)) for x in leads)
        kind, _, iterated = name.partition("_")
        if iterated:
            return partial(self._iterated, self._model(kind, experiment.iteration))
        return partial(self._direct, {x: self._model(kind, experiment.horizon(x)) for x in experiment.leads})

    @property
    def _examples(self) -> Examples:
        return Examples(self.experiment.train, self.climate(None))

    def _fit(self, kind: str, horizon: int) -> Model:
        name = f"{kind} over {self.experiment.clock.span_name(horizon)}"
        if kind == "linear":
            return linear.fit(self._examples, horizon, name)
        from tidings.weatherbench import cnn

        return cnn.fit(self._examples, horizon, name, self.epochs)

    def _direct(
        self, models: dict[int, Model], starts: np.ndarray, maps: np.ndarray, leads: Sequence[int]
    ) -> Iterator[np.ndarray | None]:
        state = filled(self._examples.standardised(maps))
        for lead in leads:
            yield self._forecast(models[lead](state), maps) if lead in models else None

    def _iterated(
        self, model: Model, starts: np.ndarray, maps: np.ndarray, leads: Sequence[int]
    ) -> Iterator[np.ndarray]:
        state = filled(self._examples.standardised(maps))
        reached = 0
        for lead in leads:
            while reached < self.experiment.horizon(lead):
                state = model(state).clip(-_RUNAWAY, _RUNAWAY)
                reached += self.experiment.iteration
            yield self._forecast(state, maps)

    def _forecast(self, state: np.ndarray, maps: np.ndarray) -> np.ndarray:
        """In the data's units. There is no forecast from a start at which nothing was observed."""
        forecast = self._examples.restored(state)
        forecast[np.isnan(maps).all((1, 2))] = np.nan
        return forecast


def from_files(forecasts: Forecasts) -> Forecaster:
    return lambda starts, maps, leads: (forecasts.by_lead[lead].read(starts) for lead in leads)
