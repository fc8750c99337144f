"""The series that the baselines learn from and that all forecasts are scored against."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tidings.errors import InputError
from tidings.weatherbench import sources
from tidings.weatherbench.clock import DAY, Clock, calendar_of, minutes
from tidings.weatherbench.series import Grid, Series

USUAL_LEVELS = {"z": 500.0, "t": 850.0}


@dataclass(frozen=True)
class Truth:
    """`level` is in hPa. `units` may be empty."""

    series: Series
    variable: str
    level: float | None
    units: str


def _months_apart(ticks: np.ndarray) -> bool:
    return bool((np.diff(np.unique(ticks)) > 27 * DAY).all())


def open_truth(path: Path, variable: str, level: float | None) -> Truth:
    """Index a file or folder without reading its maps. `z` and `t` default to WeatherBench's levels."""
    indexed = []
    months = []
    calendars = set()
    units = {}
    for file, field in sources.fields_in(path, [variable]):
        if level is None:
            levels, _ = sources.levels_in(field)
            level = float(levels[0]) if levels.size == 1 else USUAL_LEVELS.get(variable.lower())
        ticks = minutes(field.times)
        grid = Grid(field.lat, field.lon)
        indexed.append(sources.Source.of(file, field, level, ticks))
        if _months_apart(ticks):
            months.append(np.array(field.months))
        calendars.add(calendar_of(field.times))
        units[str(field.attrs.get("units", ""))] = file.name
    if not indexed:
        raise InputError(f"{path} has no maps: its time axis is empty.")
    if _months_apart(np.concatenate([source.ticks for source in indexed])):
        clock = Clock(monthly=True)
        indexed = [replace(source, ticks=ticks) for source, ticks in zip(indexed, months, strict=True)]
    elif len(calendars) == 1:
        clock = Clock(monthly=False, calendar=calendars.pop())
    else:
        raise InputError(f"The files in {path} differ in calendar: {', '.join(sorted(calendars))}.")
    sources.warn_of_units(units)
    return Truth(sources.join(indexed, clock, grid), indexed[0].variable, level, max(units))
