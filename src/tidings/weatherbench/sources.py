"""Finding a variable in netCDF files, and joining their maps into one series."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from tidings.errors import InputError
from tidings.files import NETCDF_LOCK
from tidings.ingest.netcdf import Field, open_field
from tidings.progress import progress
from tidings.weatherbench.clock import Clock
from tidings.weatherbench.series import VALUES_AT_ONCE, Grid, Series

log = logging.getLogger(__name__)
MAX_CELLS = 1_100_000  # a global grid of 0.25° has 1,038,240
_BLOCK_VALUES = 2**25
_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
_LEVELS = ("level", "lev", "plev", "pressure_level", "isobaricinhpa")


@dataclass(frozen=True, eq=False)
class Source:
    """Maps in a file. `positions` are along its time axis, and `indices` fix its other dimensions.

    `block` is how many maps to read and keep together, or 0 to read just those that are asked for.
    """

    path: Path
    variable: str
    indices: dict[str, int]
    ticks: np.ndarray
    positions: np.ndarray
    block: int

    @classmethod
    def of(cls, path: Path, field: Field, level: float | None, ticks: np.ndarray) -> Source:
        indices = _level_index(field, level)
        return cls(path, str(field.variable.name), indices, ticks, np.arange(ticks.size), _block(field))

    def only(self, kept: np.ndarray) -> Source:
        return replace(self, ticks=self.ticks[kept], positions=self.positions[kept])

    def read(self, positions: np.ndarray) -> np.ndarray:
        wanted, order = np.unique(positions, return_inverse=True)
        runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > 1) + 1)
        return np.concatenate(self.read_spans([slice(run[0], run[-1] + 1) for run in runs]))[order]

    def read_spans(self, spans: Sequence[slice]) -> list[np.ndarray]:
        # Opened anew each time: a library cache for each of many open files would outgrow the data read.
        with open_field(self.path, [self.variable]) as field:
            return [field.read(span, self.indices).astype(np.float32, copy=False) for span in spans]


def _block(field: Field) -> int:
    """How many maps to read together, so that a deep chunk is unpacked few times; 0 if chunks are small."""
    depth = field.chunk_depth
    cells = field.lat.size * field.lon.size
    return (
        math.ceil(depth / math.ceil(depth * cells / _BLOCK_VALUES)) if depth * cells > VALUES_AT_ONCE else 0
    )


def fields_in(
    path: Path, variables: Sequence[str], predictand: str | None = None
) -> Iterator[tuple[Path, Field]]:
    """Open, one by one, the files at or below `path` that have one of `variables`. All share one grid.

    A file of Tidings that forecasts another `predictand` is passed over.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    files = [path]
    if path.is_dir():
        files = sorted(f for f in path.rglob("[!.]*") if f.suffix.lower() in _SUFFIXES and f.is_file())
    if not files:
        raise InputError(f"{path} holds no netCDF (.nc) files. Unpack any archives first.")
    wanted = {name.lower() for name in variables}
    others = set()
    first: tuple[Path, Grid] | None = None
    for file in progress(files, f"Looking through {path.name}", len(files)):
        if (names := _map_names(file, predictand)) and not wanted & {name.lower() for name in names}:
            others |= names
            continue
        with open_field(file, variables) as field:
            grid = Grid(field.lat, field.lon)
            if grid.cells > MAX_CELLS:
                raise InputError(f"{file.name} has {grid.cells:,} cells, and the limit is {MAX_CELLS:,}.")
            first = first or (file, grid)
            if not grid.matches(first[1]):
                raise InputError(
                    f"The grids differ: {first[0].name} is {first[1]}, and {file.name} is {grid}."
                )
            if field.times.size:
                yield file, field
    if not first:
        raise InputError(f"{path} has no variable {variables[0]!r}. It has: {', '.join(sorted(others))}.")


def _map_names(path: Path, predictand: str | None) -> set[str]:
    """Empty for a file that cannot be read, which `open_field` then explains."""
    try:
        with NETCDF_LOCK, netCDF4.Dataset(path) as dataset:
            if predictand and (own := vars(dataset).get("predictand", predictand)) != predictand:
                return {f"{own} forecasts"}
            bounds = {vars(variable).get("bounds") for variable in dataset.variables.values()}
            return {name for name, variable in dataset.variables.items() if variable.ndim > 1} - bounds
    except OSError:
        return set()


def coordinate(field: Field, names: Sequence[str]) -> xr.Variable | None:
    """A coordinate by one of these names: along a dimension of the maps, or else a scalar."""
    candidates = [
        variable
        for name, variable in field.dataset.variables.items()
        if str(name).lower() in names and variable.ndim < 2 and {*variable.dims} <= {*field.variable.dims}
    ]
    return max(candidates, key=lambda variable: variable.ndim, default=None)


def levels_in(field: Field) -> tuple[np.ndarray, tuple[str, ...]]:
    """The pressure levels in hPa, and their dimension if any. A WeatherBench file's name gives its level."""
    if (levels := coordinate(field, _LEVELS)) is None:
        return np.array(re.findall(r"_(\d+)hPa_", field.name), float), ()
    in_pascals = str(levels.attrs.get("units", "")).lower() == "pa"
    return np.ravel(levels.values) / (100 if in_pascals else 1), tuple(map(str, levels.dims))


def _level_index(field: Field, level: float | None) -> dict[str, int]:
    """Where the file keeps `level`. A file that names no level is taken at its word."""
    levels, dimensions = levels_in(field)
    if not levels.size or (level is None and levels.size == 1):
        return {}
    if level is None or not np.isclose(levels, level).any():
        problem = "several levels" if level is None else f"no level {level:g}"
        listed = ", ".join(f"{value:g}" for value in levels)
        raise InputError(f"{field.name} has {problem}. It has {listed}: choose one with --level.")
    return dict.fromkeys(dimensions, int(np.isclose(levels, level).argmax()))


def warn_of_units(units: dict[str, str]) -> None:
    """`units` maps each spelling to a file. Only a warning, because anomalies in K and in °C are alike."""
    kinds = {
        re.sub(r"[\s*^]", "", unit.lower()): f"{name} is in {unit}" for unit, name in units.items() if unit
    }
    if len(kinds) > 1:
        log.warning("The units differ, and nothing is converted: %s.", "; ".join(kinds.values()))


def join(sources: Sequence[Source], clock: Clock, grid: Grid) -> Series:
    ticks = np.concatenate([source.ticks for source in sources])
    order = np.argsort(ticks, kind="stable")
    ticks = ticks[order]
    owners = np.repeat(np.arange(len(sources)), [source.ticks.size for source in sources])[order]
    positions = np.concatenate([source.positions for source in sources])[order]
    if (repeats := np.diff(ticks) == 0).any():
        twice = repeats.argmax()
        paths = dict.fromkeys(str(sources[owner].path) for owner in owners[twice : twice + 2])
        raise InputError(
            f"{clock.time_name(ticks[twice])} is there twice, in {' and '.join(paths)}. Keep one."
        )

    @lru_cache(2)  # a start and its valid time may lie in neighbouring blocks
    def block(source: Source, number: int) -> np.ndarray:
        return source.read_spans([slice(number * source.block, (number + 1) * source.block)])[0]

    def read(source: Source, wanted: np.ndarray) -> np.ndarray:
        if not source.block:
            return source.read(wanted)
        maps = np.empty((wanted.size, *grid.shape), np.float32)
        numbers, offsets = np.divmod(wanted, source.block)
        for number in np.unique(numbers):
            maps[numbers == number] = block(source, number)[offsets[numbers == number]]
        return maps

    def fetch(wanted: np.ndarray) -> np.ndarray:
        at = np.searchsorted(ticks, wanted)
        maps = np.empty((wanted.size, *grid.shape), np.float32)
        for owner in np.unique(owners[at]):
            is_its = owners[at] == owner
            maps[is_its] = read(sources[owner], positions[at[is_its]])
        return maps

    return Series(clock, grid, ticks, fetch)
