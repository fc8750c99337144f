"""Files of guidance: CPT grids, and netCDF as IRI's Data Library or PyCPT writes it."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.periods import LENGTHS, Period, Window
from tidings.concepts.predictands import PREDICTANDS, Predictand
from tidings.errors import InputError
from tidings.geography import grid
from tidings.geography.places import describe_point
from tidings.ingest import netcdf, titles
from tidings.ingest.guidance import Guidance, Run, name_from
from tidings.ingest.integrity import damaged, is_netcdf
from tidings.ingest.observed import cpt

log = logging.getLogger(__name__)
# Finer detail than this many degrees has no skill months ahead, and is averaged away as a file is read.
COARSE_STEP = 2.0
MAX_VALUES = 4 * 10**9
MAX_COARSE_VALUES = 10**8
LONGEST_LEAD_MONTHS = 24
_MEMBERS = ("m", "member", "members", "number", "realization")
_LEADS = ("l", "lead", "forecast_period")


class _Maps(NamedTuple):
    """A file's variable, and each run's ensemble mean on the `field`'s own grid."""

    field: netcdf.Field
    members: int
    runs: Iterable[tuple[Run, np.ndarray]]


def is_guidance(path: Path) -> bool:
    if not is_netcdf(path):
        return cpt.is_grid(path) and cpt.has_starts(path)
    with netcdf.open_dataset(path, path.name) as dataset:
        return netcdf.starts_in(dataset) is not None


def read(path: Path, title: str, predictand: Predictand | None, seasons: Sequence[Window]) -> Guidance:
    """`seasons` are those that are wanted, which say what a lead covers if the file does not."""
    if is_netcdf(path):
        with netcdf.open_dataset(path, title) as dataset:
            return _guidance(_of_netcdf(dataset, title, predictand, seasons), title, "netCDF")
    if not cpt.is_grid(path):
        raise InputError(f"{title} is neither a CPT grid nor netCDF, so it cannot be read as guidance.")
    return _guidance(_of_cpt(path, title), title, "IRI CPT v10 grid")


def _start(year: int, month: int, day: int) -> Month:
    """A start after the 1st is no earlier than the next month's, for what it could have known."""
    return Month.of(year, month).plus(day > 1)


def _not_a_forecast(title: str) -> InputError:
    return InputError(
        f"{title} does not say when its forecasts started, so it cannot be guidance.",
        "Observations go to --observed.",
    )


def _of_cpt(path: Path, title: str) -> _Maps:
    blocks = cpt.grid_blocks(path, title)
    if len({block.tags["field"] for block in blocks}) > 1:
        raise InputError(f"{title} has several fields. Give a file for each model.")
    if "C" in blocks[0].tags:
        raise InputError(f"{title} holds probabilities. Guidance is a model's own values.")
    dataset = cpt.as_dataset([blocks], title)
    field = netcdf.field_in(dataset, (), title)
    steps = defaultdict[Run, list[int]](list)
    for at, block in enumerate(blocks):
        if not (date := re.match(r"(\d{4})-(\d\d?)(?:-(\d\d?))?", block.tags.get("S", ""))):
            raise _not_a_forecast(title)
        start = _start(int(date[1]), int(date[2]), int(date[3] or 1))
        period = Period.parse(block.tags["T"])
        if not block.has_own_start:  # it is then as far ahead as the first block's
            start = next(iter(steps)).start.plus(
                period.first.year * 12 - next(iter(steps)).period.first.year * 12
            )
        steps[Run(start, period)].append(at)
    members = max(map(len, steps.values()))
    if members > 1 and "M" not in blocks[0].tags:
        raise InputError(f"{title} has several maps for one start and period, and no cpt:M to number them.")
    maps = field.read(slice(None))
    return _Maps(field, members, ((run, _mean(maps[own])) for run, own in steps.items()))


def _mean(members: np.ndarray) -> np.ndarray:
    """Over the first axis. Ensembles change their size over the years, which leaves members empty."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(members, 0) / np.isfinite(members).sum(0))


def _named(dataset: xr.Dataset, names: Sequence[str]) -> str | None:
    found = (
        str(name)
        for name, variable in dataset.variables.items()
        if str(name).lower() in names or variable.attrs.get("standard_name") in names
    )
    return next(found, None)


def _of_netcdf(
    dataset: xr.Dataset, title: str, predictand: Predictand | None, seasons: Sequence[Window]
) -> _Maps:
    if (starts := netcdf.starts_in(dataset)) is None:
        raise _not_a_forecast(title)
    field = netcdf.field_in(dataset, (*predictand.aliases, "prec", "tref") if predictand else (), title)
    variable = field.variable.variable
    months = [
        _start(day.year, day.month, day.day) for day in netcdf.dates(starts.values, starts.attrs, title)
    ]
    member = next((dim for dim in variable.dims if str(dim).lower() in _MEMBERS), None)
    if lead := _named(dataset, _LEADS):
        ahead = _leads(dataset[lead], months[0], seasons, title)
        periods = [[Period(month.plus(first), length) for first, length in ahead] for month in months]
        kept = [*starts.dims, *dataset[lead].dims]
    elif (
        "T" in dataset
        and (covered := netcdf.periods_of(dataset, dataset["T"], title))
        and len(covered) == len(months)
    ):
        periods = [[period] for period in covered]
        kept = list(dataset["T"].dims)
    else:
        raise InputError(f"{title} has starts, but neither a lead L nor the period of each forecast.")
    for dim in set(variable.dims) - {*kept, member, *field.dims}:
        if variable.sizes[dim] > 1:
            raise InputError(f"{title} has {variable.sizes[dim]} values along {dim!r}. Keep one of them.")
    if variable.size > MAX_VALUES:
        raise InputError(f"{title} has over {MAX_VALUES:,} values. Crop it, or average its members.")

    def runs() -> Iterator[tuple[Run, np.ndarray]]:
        for at, (month, own) in enumerate(zip(months, periods, strict=True)):
            try:
                values = variable.isel(dict.fromkeys(starts.dims, at), missing_dims="ignore").load()
            except (OSError, RuntimeError) as error:
                raise damaged(title) from error
            ordered = field.in_order(values.transpose(*filter(None, [member]), ...))
            means = _mean(ordered.reshape(-1, len(own), *ordered.shape[-2:]))
            yield from ((Run(month, period), mean) for period, mean in zip(own, means, strict=True))

    return _Maps(field, variable.sizes.get(member, 1), runs())


def _leads(lead: xr.DataArray, start: Month, seasons: Sequence[Window], title: str) -> list[tuple[int, int]]:
    """For each lead, the months from the start to its period, and the period's length."""
    middles = np.atleast_1d(lead.values).astype(float)
    if not str(lead.attrs.get("units", "months")).startswith("month"):
        raise InputError(f"{title} has its leads in {lead.attrs['units']}. Give months or seasons.")
    length = round(float(lead.attrs.get("pointwidth", 0))) or (1 if middles.min() == 0.5 else 0)
    if not length:
        fitting = [
            season
            for season in seasons
            if season.is_named
            and ((start + middles - season.months / 2 + 1) % 12 == int(season.start or 0) % 12).any()
        ]
        if not fitting:
            middle = Month(int(start + middles[0])).day()
            advice = (
                f"That is not the middle of {seasons[0].name}."
                if seasons and seasons[0].is_named
                else "Name it, as in --season Oct-Dec."
            )
            raise InputError(
                f"{title} starts on 1 {start.day():%B} with a lead of {middles[0]:g} months, which reaches "
                f"{middle:%B}. It does not say how long the period around that is. {advice}"
            )
        length = fitting[0].months
        log.info("%s does not say how long its periods are. They are taken for %s.", title, fitting[0].name)
    firsts = middles - length / 2
    if length not in LENGTHS or (abs(firsts - firsts.round()) > 0.1).any():
        raise InputError(
            f"{title} has leads of {middles[0]:g} months that cover {length}, which is not whole months from "
            "1 to 6."
        )
    return [(round(first), length) for first in firsts]


def _coarser(axis: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The coarse axis, and a (coarse, fine) matrix that adds the points of each of its steps."""
    centres = axis if step >= COARSE_STEP else (np.minimum(axis, 359.9) // COARSE_STEP + 0.5) * COARSE_STEP
    coarse, owner = np.unique(centres, return_inverse=True)
    return coarse.astype(float), np.eye(coarse.size, dtype=np.float32)[owner].T


def _guidance(found: _Maps, title: str, layout: str) -> Guidance:
    field = found.field
    steps = grid.steps(field.lat, field.lon)
    lat, rows = _coarser(np.minimum(field.lat, 89.9), steps[0])
    lon, columns = _coarser(field.lon, steps[1])
    label = str(field.attrs.get("units", "")).strip()
    unit = units.meant_by(label.replace("Kelvin_scale", "K").replace("Celsius_scale", "C"))
    quantity = PREDICTANDS.get(str(titles.read(str(field.variable.name)).quantity))
    maps: dict[Run, np.ndarray] = {}
    for run, fine in found.runs:
        if not 0 <= run.period.first - run.start <= LONGEST_LEAD_MONTHS:
            continue  # a late start has seen a part of its own month
        if len(maps) * lat.size * lon.size > MAX_COARSE_VALUES:
            raise InputError(f"{title} has too many starts and leads for its area. Crop it, or keep fewer.")
        is_present = np.isfinite(fine) & (fine > -900)
        with np.errstate(invalid="ignore"):
            coarse = rows @ np.where(is_present, fine, 0) @ columns.T / (rows @ is_present @ columns.T)
        if is_present.any():
            maps[run] = _in_base_units(coarse, unit, run.period).astype(np.float32)
    if not maps:
        raise InputError(f"{title} has no values for a period that follows its start.")
    corner = describe_point(float(field.lat[0]), grid.westmost(field.lon))
    return Guidance(
        name=name_from(title),
        title=title,
        layout=layout,
        grid=f"{field.lat.size} × {field.lon.size} points of {steps[0]:.3g}° × {steps[1]:.3g}° from {corner}",
        lat=lat,
        lon=lon,
        label=label,
        base=unit.base if unit else quantity.units if quantity else None,
        members=found.members,
        maps=maps,
    )


def _in_base_units(values: np.ndarray, unit: units.Unit | None, period: Period) -> np.ndarray:
    if unit is None:
        return values
    if unit.is_rate:
        return unit.to_base(values) * netcdf.DAYS_A_MONTH
    return unit.to_base(values) / (period.months if unit.base == "mm" and not unit.is_per_month else 1)
