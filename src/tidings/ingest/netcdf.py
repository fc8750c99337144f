"""One variable on a regular latitude-longitude grid, however its netCDF file is laid out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import cftime
import netCDF4
import numpy as np

from tidings.errors import InputError
from tidings.ingest.integrity import damaged, is_netcdf, open_netcdf, refuse_non_data
from tidings.months import Month

MAX_POINTS = 30_000_000  # a global map at 0.05° has 26 million
_AXES = {
    "lat": {"lat", "lats", "latitude", "y", "degrees_north", "degree_north", "degrees_n"},
    "lon": {"lon", "lons", "long", "longitude", "x", "degrees_east", "degree_east", "degrees_e"},
    "time": {"time", "t", "valid_time", "date", "time_counter"},
}


@contextmanager
def open_field(path: Path, variables: Sequence[str], name: str = "") -> Iterator["Field"]:
    """Open the first of `variables` that the file has, or else its only map. Errors call the file `name`."""
    name = name or path.name
    refuse_non_data(path, name)
    if not is_netcdf(path):
        raise InputError(f"{name} is not a netCDF file.")
    with open_netcdf(path, name) as dataset:
        dataset.set_auto_maskandscale(False)
        yield Field(dataset, variables, name)


def _axis(variable: netCDF4.Variable) -> str | None:
    attrs = vars(variable)
    clues = {str(attrs.get(key)).lower() for key in ("standard_name", "units", "axis")}
    for found in (clues, {variable.name.lower()}):
        for axis, words in _AXES.items():
            if found & words:
                return axis
    return "time" if " since " in str(attrs.get("units")) else None


class Field:
    """Maps in an open file. `lat` ascends, and `lon` ascends from 0 to 360, in `read` too."""

    def __init__(self, dataset: netCDF4.Dataset, variables: Sequence[str], name: str) -> None:
        self.dataset, self.name = dataset, name
        maps = {
            key: found
            for key, found in dataset.variables.items()
            if {"lat", "lon"} <= self._axes(found).keys()
        }
        if not maps:
            raise InputError(f"{name} has no variable on a regular latitude-longitude grid.")
        by_name = {key.lower(): key for key in maps}
        wanted = [by_name[key.lower()] for key in variables if key.lower() in by_name]
        timed = [key for key, found in maps.items() if found.ndim > 2] or list(maps)
        if not wanted and len(timed) > 1:
            raise InputError(f"{name} holds {', '.join(timed)}, and none is called {variables[0]!r}.")
        self.variable = maps[(wanted or timed)[0]]
        self.attrs: dict[str, Any] = vars(self.variable)
        self._coordinates = self._axes(self.variable)
        self._dimensions = {c.dimensions[0]: axis for axis, c in self._coordinates.items() if c.ndim}
        if self._coordinates["lat"].size * self._coordinates["lon"].size > MAX_POINTS:
            raise InputError(f"{name} has over {MAX_POINTS:,} points a map. Coarsen it first.")
        self.lat, self._rows = np.unique(self._decoded(self._coordinates["lat"]), return_index=True)
        east = np.round(self._decoded(self._coordinates["lon"]), 4) % 360
        self.lon, self._columns = np.unique(east.round(4), return_index=True)
        steps = (np.diff(self.lat), np.sort(np.diff(self.lon, append=self.lon[0] + 360))[:-1])
        if not abs(self.lat).max() <= 90.01 or any(
            s.size and not np.ptp(s) <= 0.05 * s.mean() for s in steps
        ):
            raise InputError(f"{name} is not on a regular latitude-longitude grid. Regrid it first.")

    def _axes(self, variable: netCDF4.Variable) -> dict[str, netCDF4.Variable]:
        candidates = [c for c in self.dataset.variables.values() if c.ndim < 2 and c is not variable]
        axes: dict[str, netCDF4.Variable] = {}
        for found in sorted(candidates, key=lambda c: (c.name not in variable.dimensions, -c.ndim)):
            axis = _axis(found)
            along = found.ndim == 1 and found.dimensions[0] in variable.dimensions
            if axis and (along or (axis == "time" and found.size == 1)) and variable.ndim > 1:
                axes.setdefault(axis, found)
        return axes

    def _decoded(self, variable: netCDF4.Variable, where: Any = Ellipsis) -> np.ndarray:
        try:
            raw = np.asarray(variable[where])
        except (OSError, RuntimeError) as error:
            raise damaged(self.name) from error
        attrs = vars(variable)
        if raw.dtype.kind not in "iuf":
            raise InputError(f"{self.name}: {variable.name} holds text where numbers belong.")
        missing = abs(raw) > 1e19 if raw.dtype.kind == "f" else np.zeros(raw.shape, bool)
        for key in ("_FillValue", "missing_value"):
            for fill in np.ravel(attrs.get(key, [])):
                missing |= raw == fill
        if str(attrs.get("_Unsigned")).lower() == "true":
            raw = raw.view(raw.dtype.str.replace("i", "u"))
        if "scale_factor" in attrs or "add_offset" in attrs:
            raw = raw * float(attrs.get("scale_factor", 1)) + float(attrs.get("add_offset", 0))
        return np.where(missing, np.nan, raw)

    @property
    def description(self) -> str:
        """What the file says it is. History and references name other products, so they are left out."""
        said = vars(self.dataset) | self.attrs
        keys = ("dataset", "title", "dataset_title", "Title")
        return "; ".join(str(said[key]) for key in keys if key in said)

    @property
    def is_global(self) -> bool:
        """All longitudes, and at least 70°S to 70°N."""
        gaps = np.diff(self.lon, append=self.lon[0] + 360)
        return (
            self.lon.size > 8 and gaps.max() < 1.5 * gaps.min() and self.lat[0] <= -70 and self.lat[-1] >= 70
        )

    @property
    def is_daily(self) -> bool:
        """Whether the file says that a map stands for less than a month, in words or by its time bounds."""
        said = vars(self.dataset) | self.attrs
        keys = ("long_name", "title", "frequency", "time_coverage_duration", "time_coverage_resolution")
        words = " ".join(str(said.get(key, "")) for key in keys).lower()
        if re.search(r"\bmonthly|\bmon\b|\bp1m\b", words):  # as in 'monthly means of daily means'
            return False
        if re.search(r"\b(daily|hourly|weekly|day|p0*[1-9]d|pt\d+h)\b", words):
            return True
        if "instant" in str(said.get("GRIB_stepType")) and "mon" not in str(said.get("GRIB_stream", "")):
            return True
        if "time" not in self._coordinates:
            return False
        bounds = self.dataset.variables.get(vars(self._time).get("bounds", ""))
        edges = np.array([np.nan]) if bounds is None else self._decoded(bounds).ravel()[:2]
        if np.isfinite(edges).all():
            start, end = self._dates(edges)
            return bool(timedelta(0) < end - start < timedelta(days=27))
        # Some monthly files give their one time stamp as both the start and the end.
        start, end = (str(said.get(f"time_coverage_{edge}", "")) for edge in ("start", "end"))
        return start != end and start[:10] == end[:10]

    @property
    def is_climatology(self) -> bool:
        time = self._coordinates.get("time")
        if time is None:
            return self.variable.size == 12 * self.lat.size * self.lon.size
        said = f"{self.attrs.get('statistic')} {self.attrs.get('cell_methods')} {self.attrs.get('long_name')}"
        named = any(word in said.lower() for word in ("long term mean", "over years", "climatology"))
        # Long-term means are often dated in the year 1.
        first_year = any(date.year < 100 for date in self._dates(self._decoded(time).ravel()[:1]))
        return named or first_year or "climatology" in vars(time)

    @cached_property
    def times(self) -> np.ndarray:
        """The stamps as cftime dates, in the file's order."""
        return self._dates(self._decoded(self._time))

    @cached_property
    def months(self) -> list[Month]:
        """The month of each map. Bounds decide where there are some: models stamp a mean at its end."""
        bounds = self.dataset.variables.get(vars(self._time).get("bounds", ""))
        middles = np.nan if bounds is None else self._decoded(bounds).mean(-1)
        dates = self._dates(middles) if np.isfinite(middles).all() else self.times
        months = [Month.of(date.year, date.month) for date in dates]
        if len(set(months)) < len(months):
            raise InputError(f"{self.name} has several maps for one month. Give monthly means.")
        return months

    @property
    def _time(self) -> netCDF4.Variable:
        if "time" not in self._coordinates:
            raise InputError(f"{self.name} has no time coordinate, so the date of its maps is unknown.")
        return self._coordinates["time"]

    def _dates(self, stamps: Any) -> np.ndarray:
        stamps, attrs = np.atleast_1d(stamps), vars(self._time)
        units, calendar = str(attrs.get("units", "")), str(attrs.get("calendar", "standard")).lower()
        if " since " not in units and ((stamps > 1000) & (stamps < 3000)).all():  # decimal years
            stamps, units = (stamps - 1000) * 12 + 0.1, "months since 1000-01-01"
        if units.startswith("month"):
            calendar = "360_day"
        try:
            if not np.isfinite(stamps).all():
                raise ValueError("a stamp is missing")
            return cftime.num2date(stamps, units, calendar)
        except (ValueError, OverflowError) as error:
            raise InputError(f"{self.name} has times that cannot be read, in {units!r}: {error}.") from error

    def read(self, steps: slice, levels: dict[str, int] | None = None) -> np.ndarray:
        """These time steps as (time, lat, lon), with NaN where missing. `levels` index other dimensions."""
        where: list[slice | int] = []
        for dimension, size in zip(self.variable.dimensions, self.variable.shape, strict=True):
            axis = self._dimensions.get(dimension)
            if not axis and size > 1 and dimension not in (levels or {}):
                raise InputError(f"{self.name} has {size} values along {dimension!r}. Keep one of them.")
            where.append(
                (steps if axis == "time" else slice(None)) if axis else (levels or {}).get(dimension, 0)
            )
        order = [self._dimensions[d] for d in self.variable.dimensions if d in self._dimensions]
        values = self._decoded(self.variable, tuple(where))
        if "time" not in order:
            values, order = values[None], ["time", *order]
        values = values.transpose([order.index(axis) for axis in ("time", "lat", "lon")])
        return values.take(self._rows, 1).take(self._columns, 2)
