"""Variables in netCDF files, however they are laid out: their axes, their dates, and maps on a
regular grid.
"""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import cftime
import numpy as np
import xarray as xr

from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.concepts.periods import LENGTHS, Period
from tidings.errors import InputError
from tidings.ingest import titles
from tidings.ingest.integrity import damaged, is_netcdf, open_netcdf, refuse_non_data
from tidings.ingest.readings import Request

MAX_POINTS = 30_000_000  # a global map at 0.05° has 26 million
DAYS_A_MONTH = 30.4
SHORTEST_MONTH = 27  # days, from the first of February to the last
DECODERS = ("mask_and_scale", "decode_times", "decode_timedelta", "concat_characters", "decode_coords")
_NO_UNIT = ("", "1", "deg", "degree", "degrees")
_AXES = {
    "lat": {"lat", "lats", "latitude", "y", "degrees_north", "degree_north", "degrees_n"},
    "lon": {"lon", "lons", "long", "longitude", "x", "degrees_east", "degree_east", "degrees_e"},
    "time": {"time", "t", "valid_time", "date", "time_counter"},
}


@contextmanager
def open_dataset(path: Path, name: str) -> Iterator[xr.Dataset]:
    """With fill values and packing undone, and times left as numbers. Errors call the file `name`."""
    refuse_non_data(path, name)
    if not is_netcdf(path):
        raise InputError(f"{name} is not a netCDF file.")
    with open_netcdf(path, name) as file:
        # xr.open_dataset would first look through every installed package for readers.
        undecoded: dict[str, Any] = dict.fromkeys(DECODERS, False)
        raw = xr.backends.StoreBackendEntrypoint().open_dataset(
            xr.backends.NetCDF4DataStore(file), **undecoded
        )
        for variable in raw.variables.values():
            # A fill value that is declared in double precision must still match.
            if "missing_value" in variable.attrs and variable.dtype.kind == "f":
                variable.attrs["missing_value"] = variable.dtype.type(variable.attrs["missing_value"])
        with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
            decoded = xr.decode_cf(raw, decode_times=False, decode_timedelta=False, decode_coords=False)
        yield decoded


def axes_of(dataset: xr.Dataset, dims: Sequence[Any] | None = None) -> dict[str, str]:
    """The variable that is each of `lat`, `lon` and `time`, by its attributes or else its name.

    With `dims`, only those along one of these dimensions count, and a time that is a single value.
    """
    axes: dict[str, str] = {}
    for name, variable in sorted(
        dataset.variables.items(), key=lambda item: (item[0] not in dataset.dims, not item[1].ndim)
    ):
        clues = {str(variable.attrs.get(key)).lower() for key in ("standard_name", "units", "axis")}
        named = (
            axis for said in (clues, {str(name).lower()}) for axis, words in _AXES.items() if said & words
        )
        axis = next(named, "time" if " since " in str(variable.attrs.get("units")) else None)
        if axis and (
            dims is None
            or (variable.ndim == 1 and variable.dims[0] in dims)
            or (axis == "time" and variable.size == 1)
        ):
            axes.setdefault(axis, str(name))
    return axes


def _maps_in(dataset: xr.Dataset) -> dict[str, xr.DataArray]:
    """The variables that have a dimension of latitudes and another of longitudes."""

    def is_map(values: xr.DataArray) -> bool:
        axes = axes_of(dataset, values.dims)
        return {"lat", "lon"} <= axes.keys() and dataset[axes["lat"]].dims != dataset[axes["lon"]].dims

    return {
        str(name): values for name, values in dataset.data_vars.items() if values.ndim > 1 and is_map(values)
    }


def has_maps(path: Path) -> bool:
    with open_dataset(path, path.name) as dataset:
        return bool(_maps_in(dataset))


def starts_in(dataset: xr.Dataset) -> xr.DataArray | None:
    """When each of a file's forecasts started. A reanalysis may have such times too, but has no lead."""
    for name, variable in dataset.variables.items():
        is_start = name == "S" or variable.attrs.get("standard_name") == "forecast_reference_time"
        has_lead = name == "S" or not {"L", "lead"}.isdisjoint(dataset.variables)
        if is_start and has_lead and " since " in str(variable.attrs.get("units")):
            return dataset[name]
    return None


def description_of(values: xr.DataArray) -> str:
    return " ".join(
        [str(values.name), *(str(values.attrs.get(key, "")) for key in ("long_name", "standard_name"))]
    )


def longer_period(dataset: xr.Dataset, values: xr.DataArray) -> str:
    """The words, if any, by which a variable or its file says that each value covers more than a month."""
    names = [str(values.attrs.get(key, "")) for key in ("long_name", "cell_methods")]
    captions = f"{dataset.attrs.get('title', '')}\n{values.attrs.get('comment', '')}"
    return titles.longer_period([*names, str(values.name)], captions, list(map(str, dataset.data_vars)))


def choose(
    variables: Mapping[str, xr.DataArray], request: Request, name: str
) -> tuple[xr.DataArray, titles.Title]:
    """The variable that holds the predictand, by its name, its other names and its units."""

    def label_of(key: str) -> str:
        return str(variables[key].attrs.get("units", "")).strip()

    def title(key: str) -> titles.Title:
        names = key, *(variables[key].attrs.get(other, "") for other in ("long_name", "standard_name"))
        said = (titles.read(str(text)).quantity for text in names)
        return titles.Title(key, next(filter(None, said), None), key, units.meant_by(label_of(key)))

    def has_unknown_unit(one: titles.Title) -> bool:
        return not (one.unit or request.unit) and label_of(one.text).lower() not in _NO_UNIT

    offered = [title(key) for key in variables]
    # A variable in an unknown unit is some other quantity, unless no other is said to be the predictand.
    wanted = [one for one in offered if one.quantity == request.predictand.name]
    if not (wanted and all(map(has_unknown_unit, wanted))):
        offered = [one._replace(quantity=titles.OTHER) if has_unknown_unit(one) else one for one in offered]
    (chosen,) = request.choose(offered, name, one=True)
    if re.search(r"\b(year|yr|week|pentad)", label_of(chosen.text)) and not request.unit:
        raise InputError(f"{name} is in {label_of(chosen.text)!r}. Give a value for each month.")
    if has_unknown_unit(chosen):
        hint = " ERA5's monthly means say 'm', and are in m/day." if label_of(chosen.text) == "m" else ""
        raise InputError(
            f"{chosen.text} in {name} is in {label_of(chosen.text)!r}, which is no unit of "
            f"{request.predictand.name} that Tidings knows. "
            f"If it is one of {units.choices(request.predictand.units)}, give that as --units.{hint}"
        )
    return variables[chosen.text], chosen


def dates(stamps: Any, attrs: Mapping[str, Any], name: str) -> np.ndarray:
    stamps = np.atleast_1d(stamps)
    said = str(attrs.get("units", ""))
    calendar = str(attrs.get("calendar", "standard")).lower()
    try:
        if stamps.dtype.kind not in "iuf" or not np.isfinite(stamps).all():
            raise ValueError("a stamp is missing, or is text")
        if " since " not in said and (stamps > 1e5).all():  # YYYYMMDD or YYYYMM
            days = np.where(stamps > 1e7, stamps, stamps * 100 + 1).astype(int)
            return np.vectorize(lambda day: cftime.datetime(day // 10_000, day // 100 % 100, day % 100))(days)
        if " since " not in said and ((stamps > 1000) & (stamps < 3000)).all():  # decimal years
            stamps = (stamps - 1000) * 12 + 0.1
            said = "months since 1000-01-01"
        return cftime.num2date(stamps, said, "360_day" if said.startswith("month") else calendar)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} has times that cannot be read, in {said!r}: {error}.") from error


def dates_of(dataset: xr.Dataset, time: xr.DataArray, name: str) -> np.ndarray:
    """The date that each step stands for.

    Bounds decide where there are some: models stamp a mean at its end.
    """
    bounds = time.attrs.get("bounds")
    middles = dataset[bounds].values.mean(-1) if bounds in dataset.variables else np.array(np.nan)
    if np.isfinite(middles).all() and abs(middles).max() < 1e19:
        return dates(middles, time.attrs, name)
    stamps = dates(time.values, time.attrs, name)
    if (
        bounds
        and bounds not in dataset.variables
        and stamps.flat[0].month == 2
        and all(date.day == 1 for date in stamps.flat)
    ):
        raise InputError(
            f"{name} names the time bounds {bounds!r}, which it does not hold. Its stamps begin on 1 "
            "February, so "
            "they may mark the ends of months. Keep the bounds when you subset the file."
        )
    return stamps


def periods_of(dataset: xr.Dataset, time: xr.DataArray, name: str) -> list[Period] | None:
    """The whole months that each step covers, if the file says.

    It may do so by CF's bounds, by PyCPT's `Ti` and `Tf`, or by the `pointwidth` of IRI's Data Library.
    """
    bounds = time.attrs.get("bounds")
    if bounds in dataset.variables and (abs(edges := dataset[bounds].values) < 1e19).all():
        starts, ends = dates(edges.reshape(-1, 2), time.attrs, name).T
    elif {"Ti", "Tf"} <= dataset.variables.keys():
        starts, ends = (dates(dataset[edge].values, dataset[edge].attrs, name) for edge in ("Ti", "Tf"))
    elif "pointwidth" in time.attrs:
        half = float(time.attrs["pointwidth"]) / 2
        starts, ends = (dates(time.values + step, time.attrs, name) for step in (-half, half))
    else:
        return None
    days = [(end - start).days for start, end in zip(starts, ends, strict=True)]
    lengths = [round(count / DAYS_A_MONTH) for count in days]
    if not all(lengths) or max(days) < SHORTEST_MONTH:
        # Means that are made from days often keep the bounds of one day.
        if 1 < max(days) < SHORTEST_MONTH and len({(day.year, day.month) for day in starts}) == len(days):
            raise InputError(f"{name} has steps that cover {max(days)} days. Give a value for each month.")
        return None
    if max(lengths) not in LENGTHS:
        raise InputError(f"{name} has steps of {max(lengths)} months. Give months, or seasons of up to six.")
    inside = (start + timedelta(days=5) for start in starts)  # a bound may be the end of the month before
    return [
        Period(Month.of(day.year, day.month), months) for day, months in zip(inside, lengths, strict=True)
    ]


@contextmanager
def open_field(path: Path, variables: Sequence[str] | Request, name: str = "") -> Iterator[Field]:
    """Open the map that a request asks for; or the first of `variables`, or else the file's only map."""
    name = name or path.name
    with open_dataset(path, name) as dataset:
        yield field_in(dataset, variables, name)


def field_in(dataset: xr.Dataset, variables: Sequence[str] | Request, name: str) -> Field:
    if not (maps := _maps_in(dataset)):
        raise InputError(f"{name} has no variable on a regular latitude-longitude grid.")
    timed = {key: found for key, found in maps.items() if "time" in axes_of(dataset, found.dims)} or maps
    if isinstance(variables, Request):
        variable, title = choose(timed, variables, name)
        return Field(dataset, variable, name, title.unit)
    wanted = [maps[key] for word in variables for key in maps if key.lower() == word.lower()]
    if not wanted and len(timed) > 1:
        which = f"none is called {variables[0]!r}" if variables else "only one can be read"
        raise InputError(f"{name} holds {', '.join(timed)}, and {which}.")
    return Field(dataset, next(iter(wanted or timed.values())), name)


class Field:
    """Maps in an open file. `lat` ascends, and `lon` ascends from 0 to 360, in `read` too."""

    def __init__(
        self, dataset: xr.Dataset, variable: xr.DataArray, name: str, unit: units.Unit | None = None
    ) -> None:
        self.unit = unit
        self.dataset = dataset
        self.variable = variable
        self.name = name
        self.attrs = variable.attrs
        self._axes = {axis: dataset[key] for axis, key in axes_of(dataset, variable.dims).items()}
        if self._axes["lat"].size * self._axes["lon"].size > MAX_POINTS:
            raise InputError(f"{name} has over {MAX_POINTS:,} points a map. Coarsen it first.")
        self.lat, self._rows = np.unique(self._axes["lat"].values, return_index=True)
        self.lon, self._columns = np.unique(
            (self._axes["lon"].values.astype(float).round(4) % 360).round(4), return_index=True
        )
        steps = (np.diff(self.lat), np.sort(np.diff(self.lon, append=self.lon[0] + 360))[:-1])
        if not abs(self.lat).max() <= 90.01 or any(
            s.size and not np.ptp(s) <= 0.05 * s.mean() for s in steps
        ):
            raise InputError(f"{name} is not on a regular latitude-longitude grid. Regrid it first.")

    @property
    def said(self) -> dict[Any, Any]:
        return self.dataset.attrs | self.attrs

    @property
    def description(self) -> str:
        """What the file says it is. History and references name other products, so they are left out."""
        return "; ".join(
            str(self.said[key]) for key in ("dataset", "title", "dataset_title", "Title") if key in self.said
        )

    @property
    def is_global(self) -> bool:
        """All longitudes, and at least 70°S to 70°N."""
        return self.is_all_round and self.lat[0] <= -70 and self.lat[-1] >= 70

    @property
    def is_all_round(self) -> bool:
        gaps = np.diff(self.lon, append=self.lon[0] + 360)
        return bool(self.lon.size > 8 and gaps.max() < 1.5 * gaps.min())

    @property
    def is_daily(self) -> bool:
        """Whether the file says that a map stands for less than a month, in words or by its time bounds."""
        keys = ("long_name", "title", "frequency", "time_coverage_duration", "time_coverage_resolution")
        words = " ".join(str(self.said.get(key, "")) for key in keys).lower()
        if re.search(r"\bmonthly|\bmon\b|\bp1m\b", words):  # as in 'monthly means of daily means'
            return False
        if (
            re.search(r"\b(daily|hourly|weekly|day|p0*[1-9]d|pt\d+h)\b", words)
            or self.said.get("GRIB_stepType") == "instant"
        ):
            return True
        bounds = self._axes["time"].attrs.get("bounds") if "time" in self._axes else None
        if (
            bounds in self.dataset.variables
            and (abs(edges := self.dataset[bounds].values.ravel()[:2]) < 1e19).all()
        ):
            start, end = dates(edges, self._time.attrs, self.name)
            return bool(timedelta(0) < end - start < timedelta(days=SHORTEST_MONTH))
        # Some monthly files give their one time stamp as both the start and the end.
        start, end = (str(self.said.get(f"time_coverage_{edge}", "")) for edge in ("start", "end"))
        return bool(start != end and start[:10] == end[:10])

    @property
    def is_climatology(self) -> bool:
        if "time" not in self._axes:
            return bool(self.variable.size == 12 * self.lat.size * self.lon.size)
        said = " ".join(
            str(self.attrs.get(key)) for key in ("statistic", "cell_methods", "long_name")
        ).lower()
        # Long-term means are often dated in the year 1.
        first_year = any(
            date.year < 100 for date in dates(self._time.values.ravel()[:1], self._time.attrs, self.name)
        )
        return (
            bool(re.search("long term mean|over years|climatology", said))
            or first_year
            or "climatology" in self._time.attrs
        )

    @property
    def chunk_depth(self) -> int:
        """The maps in a compressed chunk, which is unpacked whole however few of them are read; or 1."""
        chunks = dict(zip(self.variable.dims, self.variable.encoding.get("chunksizes") or (), strict=False))
        return max((chunks.get(dim, 1) for dim in self._time.dims), default=1)

    @cached_property
    def times(self) -> np.ndarray:
        """The stamps as cftime dates, in the file's order."""
        return dates(self._time.values, self._time.attrs, self.name)

    @cached_property
    def months(self) -> list[Month]:
        months = [Month.of(date.year, date.month) for date in dates_of(self.dataset, self._time, self.name)]
        if len(set(months)) < len(months):
            days = np.median([step.days for step in np.diff(np.sort(self.times))])
            step = f", {days:.0f} days apart" if 1 < days < SHORTEST_MONTH else ""
            raise InputError(
                f"{self.name} has several maps for one month{step}. Give monthly means or totals."
            )
        return months

    @cached_property
    def periods(self) -> list[Period] | None:
        return periods_of(self.dataset, self._time, self.name)

    @property
    def _time(self) -> xr.DataArray:
        if "time" not in self._axes:
            raise InputError(f"{self.name} has no time coordinate, so the date of its maps is unknown.")
        return self._axes["time"]

    def read(self, steps: slice, levels: dict[str, int] | None = None) -> np.ndarray:
        """These time steps as (time, lat, lon), with NaN where missing. `levels` index other dimensions.

        ERA5's two `expver` hold the final and the early months, and are merged.
        """
        variable = self.variable.variable
        own = [
            dim
            for axis in _AXES
            if axis in self._axes
            for dim in self._axes[axis].dims
            if dim in variable.dims
        ]
        lat, lon, *time = own
        where = {dim: (levels or {}).get(str(dim), 0) for dim in variable.dims if dim not in (*own, "expver")}
        for dim in where.keys() - (levels or {}).keys():
            if variable.sizes[dim] > 1:
                raise InputError(
                    f"{self.name} has {variable.sizes[dim]} values along {dim!r}. Keep one of them."
                )
        try:
            loaded = variable.isel(where | dict.fromkeys(time, steps)).load()
        except (OSError, RuntimeError) as error:
            raise damaged(self.name) from error
        values = self.in_order(loaded.transpose(..., *time, lat, lon))
        values = np.fmax.reduce(values) if "expver" in variable.dims else values
        return values.reshape(-1, *values.shape[-2:])

    @property
    def dims(self) -> tuple[Any, ...]:
        """Those of latitude and longitude."""
        return self._axes["lat"].dims + self._axes["lon"].dims

    def in_order(self, part: xr.Variable) -> np.ndarray:
        """A part of its variable as (…, lat, lon), with NaN where missing."""
        values = part.transpose(..., *self.dims).values.take(self._rows, -2).take(self._columns, -1)
        return np.where(abs(values) < 1e19, values, np.nan)
