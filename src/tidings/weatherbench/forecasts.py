"""Forecast files from elsewhere: by start and lead, like WeatherBench's and Tidings's, or by valid time."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import xarray as xr

from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS, TEMPERATURE
from tidings.errors import InputError
from tidings.ingest.netcdf import Field
from tidings.weatherbench import sources
from tidings.weatherbench.clock import Clock, calendar_of, minutes
from tidings.weatherbench.series import FOUR_DEGREES, Grid, Series
from tidings.weatherbench.sources import Source
from tidings.weatherbench.truth import Truth

log = logging.getLogger(__name__)
TIDINGS_VARIABLE = "mean"
_LEADS = ("lead", "lead_time", "leadtime", "step", "prediction_timedelta", "forecast_period")


@dataclass(frozen=True)
class Forecasts:
    """A series for each lead, dated by the forecast's start. `seasonal` ones are of three-month means."""

    name: str
    by_lead: dict[int, Series]
    seasonal: bool


def open_forecasts(name: str, path: Path, truth: Truth, leads: list[int], *, regrid: bool) -> Forecasts:
    """Index a file or folder, which must have all of `leads`, and be on the grid of the truth."""
    clock = truth.series.clock
    at_lead: dict[int, list[Source]] = defaultdict(list)
    issued: dict[Path, datetime | None] = {}
    in_training: set[int] = set()
    units = {truth.units: "the data"}
    seasonal = False
    for file, field in sources.fields_in(path, [truth.variable, TIDINGS_VARIABLE], _predictand_of(truth)):
        grid = Grid(field.lat, field.lon)
        _check_grid(name, grid, truth.series.grid, regrid)
        first_unseen = _first_unseen(field, clock)
        for lead, source in _sources(file, field, truth, leads):
            at_lead[lead].append(source.only(source.ticks >= first_unseen))
            in_training.update(source.ticks[source.ticks < first_unseen].tolist())
        issued[file] = _issued(field)
        units.setdefault(str(field.attrs.get("units", "")), name)
        seasonal |= (
            clock.monthly
            and field.variable.name == TIDINGS_VARIABLE
            and "forecast_reference_time" in field.dataset.variables
        )
    if lacking := [clock.span_name(lead) for lead in leads if lead not in at_lead]:
        there = ", ".join(map(clock.span_name, sorted(at_lead))) or "none"
        raise InputError(f"{name} has no forecasts at lead {', '.join(lacking)}. Its leads are: {there}.")
    if in_training:
        log.warning("%s: %d starts are left out, which its model was trained on.", name, len(in_training))
    sources.warn_of_units(units)
    by_lead = {}
    for lead in at_lead:
        if lead <= max(leads):
            series = sources.join(_first_issues(at_lead[lead], issued, clock), clock, grid)
            by_lead[lead] = series.on_four_degrees() if regrid else series
    return Forecasts(name, by_lead, seasonal)


def _predictand_of(truth: Truth) -> str:
    """A home's folder of forecasts holds every predictand."""
    named = (one.name for one in PREDICTANDS.values() if truth.variable.lower() in one.aliases)
    return next(named, TEMPERATURE.name)


def _check_grid(name: str, grid: Grid, wanted: Grid, regrid: bool) -> None:
    if not (grid.matches(wanted) or (regrid and grid.matches(FOUR_DEGREES))):
        advice = "Add --regrid to score at 4°." if grid.matches(FOUR_DEGREES) else "Regrid the forecasts."
        raise InputError(f"The grids differ: the data is {wanted}, and {name} is {grid}. {advice}")


def _sources(path: Path, field: Field, truth: Truth, leads: list[int]) -> Iterator[tuple[int, Source]]:
    """The file's maps at each of its leads, dated by their start."""
    clock = truth.series.clock
    if not clock.monthly and calendar_of(field.times) != clock.calendar:
        raise InputError(f"{path.name} has a {calendar_of(field.times)} calendar, unlike the data.")
    ticks = np.array(field.months) if clock.monthly else minutes(field.times)
    whole = Source.of(path, field, truth.level, ticks)
    axis = sources.coordinate(field, _LEADS)
    # Beside a scalar `forecast_period`, CF's `time` is the valid time.
    if axis is None or (axis is field.dataset.variables.get("forecast_period") and not axis.ndim):
        lead = leads[0] if axis is None else _leads(axis, clock, path)[0]
        if axis is None and len(leads) > 1:
            raise InputError(f"{path.name} does not say what its lead is, so give --lead that one lead.")
        yield lead, replace(whole, ticks=ticks - lead)
        return
    dimensions = tuple(map(str, axis.dims))
    by_valid_time = axis.ndim and _only_dated_along(field, dimensions)
    for index, lead in enumerate(_leads(axis, clock, path)):
        if by_valid_time:
            yield lead, replace(whole, ticks=ticks[[index]] - lead, positions=np.array([index]))
        else:
            yield lead, replace(whole, indices=whole.indices | dict.fromkeys(dimensions, index))


def _only_dated_along(field: Field, dimensions: tuple[str, ...]) -> bool:
    """Whether the file holds a single start, and dates each lead: `Field.times` are then valid times."""
    dated = {v.dims for v in field.dataset.variables.values() if " since " in str(v.attrs.get("units"))}
    return dated & {(dimension,) for dimension in field.variable.dims} == {dimensions}


def _leads(axis: xr.Variable, clock: Clock, path: Path) -> list[int]:
    """In ticks. WeatherBench's `lead_time` has no units, and is in hours."""
    unit = str(axis.attrs.get("units", "months" if clock.monthly else "hours"))
    size = clock.ticks_in(unit)
    values = np.ravel(axis.values)
    if size is None:
        kind = "monthly" if clock.monthly else "finer than monthly"
        raise InputError(f"{path.name} has leads in {unit!r}, which do not suit data that is {kind}.")
    if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise InputError(f"{path.name} has leads that are not numbers.")
    return [round(float(value) * size) for value in values]


def _first_unseen(field: Field, clock: Clock) -> float:
    """The first tick after the month that the file says its model was `trained_until`."""
    if (said := field.dataset.attrs.get("trained_until")) is None:
        return -np.inf
    try:
        month = Month.parse(str(said)).plus(1)
    except InputError as error:
        raise InputError(f"{field.name}, attribute 'trained_until': {error}") from None
    return clock.start(month.year, month.number)


def _issued(field: Field) -> datetime | None:
    try:
        when = datetime.fromisoformat(str(field.dataset.attrs.get("issued_at")))
    except ValueError:
        return None
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def _first_issues(indexed: list[Source], issued: dict[Path, datetime | None], clock: Clock) -> list[Source]:
    """One forecast for each start. The first revision issued counts, because a later one could know more."""
    counts = Counter(tick for source in indexed for tick in source.ticks.tolist())
    rivals: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for owner, source in enumerate(indexed):
        for at, tick in enumerate(source.ticks.tolist()):
            if counts[tick] > 1:
                rivals[tick].append((owner, at))
    kept = [np.ones(source.ticks.size, bool) for source in indexed]
    for tick, copies in rivals.items():
        dates = [date for owner, _ in copies if (date := issued[indexed[owner].path])]
        dated = len(dates) == len(copies)
        first = [copy for copy in copies if not dated or issued[indexed[copy[0]].path] == min(dates)]
        maps = (
            [indexed[owner].read(indexed[owner].positions[[at]]) for owner, at in first] if first[1:] else []
        )
        if not all(np.array_equal(other, maps[0], equal_nan=True) for other in maps[1:]):
            names = " and ".join(str(indexed[owner].path) for owner, _ in first)
            raise InputError(
                f"{names} give different forecasts from {clock.time_name(tick)}, and no 'issued_at' "
                "attribute tells which came first. Keep one."
            )
        for owner, at in copies:
            kept[owner][at] = (owner, at) == first[0]
    return list(map(Source.only, indexed, kept, strict=True))
